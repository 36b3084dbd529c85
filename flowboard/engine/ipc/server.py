"""The engine's socket. A client sends one command and reads the answer, or asks to watch."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.errors import InputError
from flowboard.domain.job import LiveText
from flowboard.domain.messages.message import Message
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.address import DONE, LOG_GREW, MAX_MESSAGE, WATCH, socket_path
from flowboard.engine.stopping.guard import CHECK_SECONDS
from flowboard.store.codec import encode

# A watcher that has fallen this far behind misses live text, and finds it in the transcript later.
_MAX_BACKLOG = 1024 * 1024


class _Server:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._watchers: set[asyncio.StreamWriter] = set()
        self._reading: set[asyncio.StreamWriter] = set()  # the clients that are owed no answer
        self._handlers: set[asyncio.Task[None]] = set()
        self._open = True
        controller.log.listeners.append(lambda events: self._broadcast(LOG_GREW))

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Makes the handler's task itself: asyncio would log a traceback if its own were cancelled."""
        if not self._open:
            writer.close()
            return
        self._reading.add(writer)
        handler = asyncio.create_task(self._serve(reader, writer))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)

    def close(self) -> None:
        """Take no more commands. One that has been submitted is still answered."""
        self._open = False
        for writer in self._reading:
            writer.transport.abort()  # `close` would wait for a watcher that has stopped reading

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError, ValueError):
                line = await reader.readline()
                if not self._open:
                    return  # the client gets no answer, and takes the lock itself
                if line == WATCH:
                    await self._watch(reader, writer)
                elif line:
                    self._reading.discard(writer)
                    refusal = await self._submit(line)
                    if not self._controller.guard.lost():  # if it is, the client tries again without us
                        writer.write(encode(refusal) if refusal else DONE)
        finally:
            self._reading.discard(writer)
            writer.close()

    async def _submit(self, line: bytes) -> Refusal | None:
        try:
            command: Command = TypeAdapter(Command).validate_python(json.loads(line))
        except ValueError:
            return Refusal.because(Message.of("engine_version_differs"))
        refusal = self._controller.submit(command)
        error = self._controller.log.try_sync()  # now, because a busy loop would delay the answer
        if error:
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


class _Socket:
    """The socket's file, which a cleaner of /tmp may remove at any time."""

    def __init__(self, controller: Controller, server: _Server) -> None:
        self._controller, self._server = controller, server
        self._bound: tuple[Path, os.stat_result, asyncio.Server] | None = None

    async def bind(self) -> None:
        path = socket_path(self._controller.folder)
        self.close()
        path.unlink(missing_ok=True)  # we hold the lock, so an existing socket is a dead engine's
        listener = await asyncio.start_unix_server(self._server.accept, path, limit=MAX_MESSAGE)
        try:
            self._bound = path, path.lstat(), listener
        except OSError:
            listener.close()
            raise

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            # After a loss, the path may be that of a new run with the same id.
            if not self._is_there() and not self._controller.guard.lost():
                with suppress(OSError, InputError):
                    await self.bind()

    def close(self) -> None:
        if self._bound:
            path, _, listener = self._bound
            if self._is_there():
                path.unlink(missing_ok=True)
            listener.close()
            self._bound = None

    def _is_there(self) -> bool:
        try:
            return self._bound is not None and os.path.samestat(self._bound[0].lstat(), self._bound[1])
        except OSError:
            return False


@asynccontextmanager
async def listening(controller: Controller) -> AsyncIterator[None]:
    """Serve the run's socket for the length of the block."""
    server = _Server(controller)
    socket = _Socket(controller, server)
    if not controller.guard.lost():
        await socket.bind()
    keeper = asyncio.create_task(socket.keep())
    try:
        yield
    finally:
        keeper.cancel()
        socket.close()
        server.close()
