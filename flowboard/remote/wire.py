"""Calls as JSON, and messages as frames that each fit in one Temporal payload."""

import asyncio
import base64
import inspect
import json
import zlib
from functools import cache
from typing import Any, Literal, get_type_hints

from pydantic import TypeAdapter

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json, Value
from flowboard.remote.protocol import RemoteHost

PART_BYTES = 480 << 10  # Temporal refuses a payload of 2 MB, and its SDK warns at 512 KB
MAX_MESSAGE_BYTES = 96 << 20  # holds a file of 50 MB in base64
BATCH_BYTES = 8 << 20  # of files in one message, unless a single one is larger
HEAVY_BYTES = 64 << 10  # from here on, packing is done in a thread


class Request(Value):
    """The head of a worker's frame. An exchange is one batch of calls, and its answer."""

    workflow: str
    version: str
    exchange: int
    part: int = 0
    parts: int = 1
    wants: int | None = None  # in a frame with no body: a part of the answer


class Reply(Value):
    """`next`: send the next part. `pending`: ask again. `again`: send it all again. `gone`: end the work."""

    status: Literal["answer", "next", "pending", "again", "gone"]
    parts: int = 0
    watched: bool = False  # someone is looking at live text


def frame(head: Value, body: bytes = b"") -> bytes:
    return head.model_dump_json().encode() + b"\n" + body


def unframe(data: bytes) -> tuple[bytes, bytes]:
    head, _, body = data.partition(b"\n")
    return head, body


def dump(message: Json) -> bytes:
    """Each end hides its own keys, which the other does not know."""
    data = last_known_keys().data(json.dumps(message, separators=(",", ":")).encode())
    if len(data) > MAX_MESSAGE_BYTES:
        raise InputError(
            f"a message of {len(data) >> 20} MB cannot pass between a worker and its engine. "
            f"The limit is {MAX_MESSAGE_BYTES >> 20} MB. Give this node `queue: local`."
        )
    return data


def split(data: bytes) -> list[bytes]:
    packed = zlib.compress(data, 1)
    return [packed[start : start + PART_BYTES] for start in range(0, len(packed), PART_BYTES)]


async def split_without_blocking(data: bytes) -> list[bytes]:
    return await asyncio.to_thread(split, data) if len(data) > HEAVY_BYTES else split(data)


def join(parts: list[bytes]) -> Json:
    unpacker = zlib.decompressobj()
    data = unpacker.decompress(b"".join(parts), MAX_MESSAGE_BYTES + 1)
    if not unpacker.eof:
        raise InputError(f"a message is cut short, or is over {MAX_MESSAGE_BYTES >> 20} MB.")
    return json.loads(data)


@cache
def _adapters(method: str) -> dict[str, TypeAdapter[Any]]:
    """For each parameter in order, and last for the result."""
    function = getattr(RemoteHost, method)
    hints = get_type_hints(function)
    names = [*list(inspect.signature(function).parameters)[1:], "return"]
    return {name: TypeAdapter(hints[name]) for name in names}


def pack_arguments(method: str, *arguments: object) -> list[Json]:
    pairs = zip(_adapters(method).values(), arguments, strict=False)
    return [_pack(adapter, value) for adapter, value in pairs]


def unpack_arguments(method: str, arguments: list[Json]) -> list[Any]:
    pairs = zip(_adapters(method).values(), arguments, strict=False)
    return [_unpack(adapter, value) for adapter, value in pairs]


def pack_result(method: str, value: object) -> Json:
    return _pack(_adapters(method)["return"], value)


def unpack_result(method: str, value: Json) -> Any:
    return _unpack(_adapters(method)["return"], value)


def _pack(adapter: TypeAdapter[Any], value: object) -> Json:
    """Not pydantic's JSON, which rejects a lone surrogate. Bytes come alone or in a list."""
    plain = adapter.dump_python(value)
    return [_encoded(each) for each in plain] if isinstance(plain, list) else _encoded(plain)


def _unpack(adapter: TypeAdapter[Any], value: Json) -> Any:
    plain = [_decoded(each) for each in value] if isinstance(value, list) else _decoded(value)
    return adapter.validate_python(plain)


def _encoded(value: Json) -> Json:
    return {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value


def _decoded(value: Json) -> Json:
    if isinstance(value, dict) and value.keys() == {"base64"}:
        return base64.b64decode(value["base64"])
    return value
