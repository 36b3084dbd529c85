"""JSON-RPC messages, one a line, from a program that may send anything."""

import asyncio
import json
import logging

from flowboard.domain.value import Json

MAX_LINE_BYTES = 32 << 20
MAX_JUNK_LINES = 200  # a banner or a warning is harmless, but not a stream of them
_SHOWN_JUNK = 4000  # bytes

logging.getLogger("acp").addHandler(logging.NullHandler())  # or its tracebacks reach stderr unmasked


def fields(value: Json, *path: str) -> dict[str, Json]:
    """The object at this path, or an empty one if something else is there."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects(value: Json) -> list[dict[str, Json]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


class JsonLines:
    """A transport for the SDK's connection. The SDK's own has no limit on a line, and hides junk."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader, self._writer = reader, writer
        self._junk_lines = 0
        self.junk = ""  # the first line that was not a message
        self.broken = False  # reading was given up, because of junk
        self.ended = asyncio.Event()

    async def send(self, message: dict[str, Json]) -> None:
        if self._writer.is_closing():
            raise ConnectionError("The other side has gone.")
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Json] | None:
        while not self.broken:
            await asyncio.sleep(0)  # the last message is handled first, and a flood cannot hold up the engine
            try:
                line = await self._reader.readline()
            except ValueError:
                self.junk, self.broken = f"a line of over {MAX_LINE_BYTES >> 20} MB", True
                break
            except OSError:
                break
            if not line:
                break
            if message := _message(line):
                self._junk_lines = 0
                return message
            self._skip(line)
        self.ended.set()
        return None

    async def close(self) -> None:
        self._writer.close()

    def _skip(self, line: bytes) -> None:
        self.junk = self.junk or line[:_SHOWN_JUNK].decode(errors="replace").strip()
        self._junk_lines += 1
        self.broken = self._junk_lines > MAX_JUNK_LINES


def _message(line: bytes) -> dict[str, Json] | None:
    try:
        message = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return None
    if not isinstance(message.get("method", ""), str) or not isinstance(message.get("error") or {}, dict):
        return None
    return message
