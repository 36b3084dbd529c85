"""Calls in both directions over a socket, as lines of JSON, typed by the seam's own protocols."""

import asyncio
import base64
import inspect
import itertools
import json
from contextlib import suppress
from functools import cache
from typing import get_type_hints

from pydantic import TypeAdapter

LINE_LIMIT = 1 << 28


class Disconnected(Exception):
    pass


class RemoteError(Exception):
    pass


@cache
def _adapter(protocol, method, name):
    return TypeAdapter(get_type_hints(getattr(protocol, method))[name])


def pack(protocol, method, name, value):
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    return _adapter(protocol, method, name).dump_python(value)


def unpack(protocol, method, name, value):
    if isinstance(value, dict) and set(value) == {"base64"}:
        return base64.b64decode(value["base64"])
    return _adapter(protocol, method, name).validate_python(value)


def pack_arguments(protocol, method, *arguments):
    names = list(inspect.signature(getattr(protocol, method)).parameters)[1:]
    return {name: pack(protocol, method, name, value) for name, value in zip(names, arguments, strict=False)}


def unpack_arguments(protocol, method, arguments):
    return {name: unpack(protocol, method, name, value) for name, value in arguments.items()}


class Peer:
    """`serve(method, **fields)` answers the other side's calls."""

    def __init__(self, reader, writer, serve):
        self._reader, self._writer, self._serve = reader, writer, serve
        self._numbers, self._waiting, self._serving = itertools.count(), {}, set()
        self.listening = asyncio.create_task(self._listen())

    async def call(self, method, **fields):
        if self.listening.done():
            raise Disconnected
        number = next(self._numbers)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send({"call": number, "method": method, "fields": fields})
        try:
            return await answer
        finally:
            del self._waiting[number]

    async def close(self):
        self._writer.close()
        await self.listening

    def _send(self, message):
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def _listen(self):
        with suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                self._take(json.loads(line))
        self._writer.close()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(Disconnected())

    def _take(self, message):
        if "call" in message:
            task = asyncio.create_task(self._answer(message))
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)
        elif (answer := self._waiting.get(message["answers"])) and not answer.done():
            if "error" in message:
                answer.set_exception(RemoteError(message["error"]))
            else:
                answer.set_result(message["value"])

    async def _answer(self, message):
        try:
            reply = {"value": await self._serve(message["method"], **message["fields"])}
        except (Exception, asyncio.CancelledError) as error:
            reply = {"error": repr(error)}
        self._send({"answers": message["call"], **reply})
