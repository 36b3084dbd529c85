"""The engine's socket. A client sends one command and reads the answer, or asks to watch."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pydantic import TypeAdapter

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.job import LiveText
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.address import DONE, LOG_GREW, MAX_MESSAGE, WATCH, socket_path
from flowboard.store.codec import encode

# A watcher that has fallen this far behind misses live text, and finds it in the transcript later.
_MAX_BACKLOG = 1024 * 1024


class _Server:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._watchers: set[asyncio.StreamWriter] = set()
        self._clients: set[asyncio.StreamWriter] = set()
        self.open = True
        controller.log.listeners.append(lambda events: self._broadcast(LOG_GREW))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        try:
            with suppress(ConnectionError, ValueError):
                line = await reader.readline()
                if line == WATCH and self.open:
                    await self._watch(reader, writer)
                elif line and self.open:  # otherwise the client finds no answer, and takes the lock itself
                    self._clients.discard(writer)
                    refusal = await self._obey(line)
                    writer.write(encode(refusal) if refusal else DONE)
        finally:
            self._clients.discard(writer)
            writer.close()

    def hang_up(self) -> None:
        for writer in self._clients:
            writer.close()

    async def _obey(self, line: bytes) -> Refusal | None:
        try:
            command: Command = TypeAdapter(Command).validate_python(json.loads(line))
        except ValueError:
            return Refusal(reason="This run's engine is of another version. Pause and resume the run.")
        refusal = self._controller.submit(command)
        if self._controller.log.try_sync():  # at once: on a busy loop the next pass is a while off
            await self._controller.synced()
        return refusal

    async def _watch(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._watchers:
            self._controller.watchers.append(self._stream)
        self._watchers.add(writer)
        writer.write(LOG_GREW)
        try:
            await reader.read()
        finally:
            self._watchers.discard(writer)
            if not self._watchers:
                self._controller.watchers.remove(self._stream)

    def _stream(self, text: LiveText) -> None:
        self._broadcast(encode(text))

    def _broadcast(self, line: bytes) -> None:
        for writer in self._watchers:
            if not writer.is_closing() and writer.transport.get_write_buffer_size() < _MAX_BACKLOG:
                writer.write(line)


@asynccontextmanager
async def listening(controller: Controller) -> AsyncIterator[None]:
    path = socket_path(controller.log.folder)
    server = _Server(controller)
    path.unlink(missing_ok=True)  # the lock is ours, so one that is there is a dead engine's
    listener = await asyncio.start_unix_server(server.serve, path, limit=MAX_MESSAGE)
    try:
        yield
    finally:
        server.open = False
        listener.close()
        path.unlink(missing_ok=True)
        server.hang_up()
