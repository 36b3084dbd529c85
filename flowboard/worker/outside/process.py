"""The agent's process. Nothing that it started is left when the block ends, or when the engine dies."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil

from flowboard.worker.outside.wire import MAX_LINE_BYTES, JsonLines
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import Launch, exit_of, signal_group, start_process
from flowboard.worker.shell.watchdog import WATCHDOG

_SAVE_SECONDS = 3.0  # for the agent to save its session, once its input has ended
_EXIT_SECONDS = 1.0
_SCAN_SECONDS = 0.5
_KEPT_STDERR = 16 << 10


class _Stderr(asyncio.Protocol):
    def __init__(self) -> None:
        self.capture = Capture(_KEPT_STDERR)
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.capture(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()


class AgentProcess:
    lines: JsonLines

    def __init__(self, launch: Launch, *, contained: bool) -> None:
        self._process = start_process(launch, separate_stderr=True)
        self._contained = contained
        self._stderr = _Stderr()
        self._pipes: list[asyncio.BaseTransport] = []
        self._groups = {self._process.pid}
        self._exited = asyncio.create_task(exit_of(self._process))
        self._exited.add_done_callback(lambda _: self._kill())  # a child that holds its output would hide it
        self._scanner = None if contained else asyncio.create_task(self._follow_groups())

    @property
    def stderr(self) -> str:
        return self._stderr.capture.text

    @property
    def exited_cleanly(self) -> bool:
        return self._process.returncode == 0

    async def exit_code(self) -> int | None:
        """For an agent whose output has ended. None if it still runs."""
        await asyncio.wait([self._exited], timeout=_EXIT_SECONDS)
        await self._stderr_closed()
        code = self._process.returncode
        return code if code is None or code >= 0 else 128 - code

    async def connect(self) -> None:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(MAX_LINE_BYTES)
        process = self._process
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        self._pipes.append(writer)
        for pipe, protocol in (
            (process.stdout, lambda: asyncio.StreamReaderProtocol(reader)),
            (process.stderr, lambda: self._stderr),
        ):
            self._pipes.append((await loop.connect_read_pipe(protocol, pipe))[0])
        writer.write(b"\n")  # it is registered with the watchdog, and may start
        self.lines = JsonLines(reader, writer)

    async def end(self, seconds: float) -> None:
        """Closing its input only asks: some agents run on."""
        try:
            self.find_groups()
            if self._pipes:
                self._pipes[0].close()
            await asyncio.wait([self._exited], timeout=seconds)
        finally:
            self.find_groups()
            self._kill()
        try:
            await self.exit_code()  # so that nothing still writes when its change is taken
        finally:
            self._exited.cancel()
            for pipe in self._pipes:
                pipe.close()

    async def _stderr_closed(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                await self._stderr.closed.wait()

    def _kill(self) -> None:
        if self._scanner:
            self._scanner.cancel()
        while self._groups:
            group = self._groups.pop()
            signal_group(group, signal.SIGKILL)
            WATCHDOG.forget(group)

    async def _follow_groups(self) -> None:
        while True:
            await asyncio.sleep(_SCAN_SECONDS)
            self.find_groups()

    def find_groups(self) -> None:
        """Agents give each command a group of its own. With no PID namespace, those must be looked for."""
        if self._contained or not self._groups:
            return
        with suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(OSError):
                    group = os.getpgid(child.pid)
                    if group not in self._groups:
                        self._groups.add(group)
                        WATCHDOG.watch(group)
        for group in [each for each in self._groups if not _group_exists(each)]:
            self._groups.remove(group)  # its number may be given to another's process
            WATCHDOG.forget(group)


def _group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


@asynccontextmanager
async def agent_process(launch: Launch, *, contained: bool) -> AsyncIterator[AgentProcess]:
    """`contained` says that it has a PID namespace, whose processes all end with it."""
    process = AgentProcess(launch, contained=contained)
    seconds = _EXIT_SECONDS  # if it is cancelled
    try:
        await process.connect()
        yield process
        seconds = _SAVE_SECONDS
    finally:
        await process.end(seconds)
