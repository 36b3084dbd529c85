"""Runs a child process. Its group is killed on exit, timeout, cancellation, or the engine's death."""

import asyncio
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flowboard import awake
from flowboard.config.secrets import child_environment
from flowboard.worker.context import RunResources
from flowboard.worker.shell.watchdog import WATCHDOG

Sink = Callable[[bytes], object]

# The child waits here until it is registered with the watchdog, and exits if the engine dies first.
WAIT_FOR_WATCHDOG = "read -r _ || exit; "
_GRACE_SECONDS = 1.0
_CHUNK = 1 << 16
_LAST_CHUNKS = 16  # the largest pipe holds no more; a writer that left the group could write forever


def environment(resources: RunResources) -> dict[str, str]:
    """What the run's children inherit. Get it with `resources.shared`."""
    variables = child_environment(resources.snapshot) | {"FLOWBOARD_PROJECT": str(resources.project)}
    variables.pop("FLOWBOARD_BRANCH", None)  # that of a run which started this one
    if resources.settings.branch:
        variables["FLOWBOARD_BRANCH"] = resources.settings.branch
    return variables


@cache
def shell() -> tuple[str, ...]:
    bash = shutil.which("bash")
    return (bash, "--norc", "-c") if bash else ("/bin/sh", "-c")  # under sshd, bash would read ~/.bashrc


@dataclass(frozen=True)
class Launch:
    command: str | Sequence[str]  # a shell's command line, or a program and its arguments
    folder: Path
    environment: Mapping[str, str]

    @property
    def argv(self) -> list[str]:
        if isinstance(self.command, str):
            return [*shell(), WAIT_FOR_WATCHDOG + self.command]
        return ["/bin/sh", "-c", WAIT_FOR_WATCHDOG + 'exec "$@"', "sh", *self.command]


async def run_process(
    launch: Launch, out: Sink, err: Sink | None = None, *, stdin: bytes = b"", seconds: float | None = None
) -> int | None:
    """The exit code as a shell gives it, or None if time ran out. Without `err`, `out` gets both streams."""
    child = _Child(start_process(launch, separate_stderr=err is not None), out, err)
    try:
        child.feed(b"\n" + stdin)
        return await child.wait(seconds)
    finally:
        await child.end()


def start_process(launch: Launch, *, separate_stderr: bool) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        launch.argv,
        cwd=launch.folder,
        env=launch.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if separate_stderr else subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )
    WATCHDOG.watch(process.pid)
    return process


def signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group of zombies
        os.killpg(group, number)


class _Child:
    """Driven by the loop's readers. asyncio's subprocesses take a thread each, and wait for every pipe."""

    def __init__(self, process: subprocess.Popen[bytes], out: Sink, err: Sink | None) -> None:
        self._loop, self._process = asyncio.get_running_loop(), process
        pipes = ((process.stdout, out), (process.stderr, err))
        self._sinks = {pipe.fileno(): sink for pipe, sink in pipes if pipe and sink is not None}
        for descriptor in self._sinks:
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, self._read, descriptor)

    def feed(self, data: bytes | memoryview) -> None:
        pipe = self._process.stdin
        assert pipe
        os.set_blocking(pipe.fileno(), False)
        try:
            rest = memoryview(data)[os.write(pipe.fileno(), data) :]
        except BlockingIOError:
            rest = memoryview(data)
        except BrokenPipeError:
            rest = memoryview(b"")
        if rest:
            self._loop.add_writer(pipe.fileno(), self.feed, rest)
        else:
            self._loop.remove_writer(pipe.fileno())
            pipe.close()

    def _read(self, descriptor: int) -> bool:
        try:
            data = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return False
        if data:
            self._sinks[descriptor](data)
        else:
            self._loop.remove_reader(descriptor)
        return bool(data)

    async def wait(self, seconds: float | None) -> int | None:
        with suppress(TimeoutError):
            async with awake.timeout(seconds):
                await exit_of(self._process)
        code = self._process.returncode
        return code if code is None or code >= 0 else 128 - code

    async def end(self) -> None:
        try:
            if self._process.returncode is None:
                signal_group(self._process.pid, signal.SIGTERM)  # lets a tool remove its lock files
                await self.wait(_GRACE_SECONDS)
        finally:
            signal_group(self._process.pid, signal.SIGKILL)
            WATCHDOG.forget(self._process.pid)
            self._close()
        await self.wait(_GRACE_SECONDS)

    def _close(self) -> None:
        for descriptor in self._sinks:
            for _ in range(_LAST_CHUNKS):
                if not self._read(descriptor):
                    break
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            if pipe and not pipe.closed:
                self._loop.remove_reader(pipe.fileno())
                self._loop.remove_writer(pipe.fileno())
                pipe.close()


async def exit_of(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None and (descriptor := _exit_descriptor(process.pid)) is not None:
        loop, exited = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, exited.set)
        try:
            await exited.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)
    pause = 0.001
    while process.poll() is None:
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 0.05)


def _exit_descriptor(pid: int) -> int | None:
    """Readable once the process exits. macOS and old kernels have none, and are polled."""
    with suppress(OSError):
        if hasattr(os, "pidfd_open"):
            return os.pidfd_open(pid)
    return None
