"""The process that holds a run's lock. It is signalled only when that is proven.

A process id alone proves nothing: ids are reused, and a lock file can come with a clone.
"""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from flowboard.domain.messages.message import Message
from flowboard.store.lock import is_locked, read_owner

_GRACE_SECONDS = 0.6  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.02
_OWN_MODULES = ("flowboard", "flowboard.engine.process")


@dataclass(frozen=True)
class Owner:
    process: psutil.Process  # it refuses to signal a later process that has the same id
    is_flowboard: bool  # False for a user's own program that hosts the run

    def wake(self) -> None:
        """Let it go on, if it is suspended."""
        with suppress(psutil.Error):
            if self.process.status() == psutil.STATUS_STOPPED:
                self.process.resume()

    async def end(self, warn: Callable[[str], None]) -> None:
        """Its watchdog then kills the commands that it ran."""
        if self.is_flowboard:
            warn(Message.of("engine_ended", pid=self.process.pid).text)
        else:
            warn(Message.of("host_ended", pid=self.process.pid).text)
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(psutil.Error):
                if self._is_running():
                    self.process.send_signal(number)
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRACE_SECONDS):
                    while self._is_running():
                        await asyncio.sleep(_POLL_SECONDS)

    def _is_running(self) -> bool:
        try:
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def find_owner(lock: Path) -> Owner | None:
    """The process that the held lock names, if it is this user's and has that very file open to write."""
    with suppress(psutil.Error, OSError, OverflowError):
        pid = read_owner(lock)
        if pid is None or pid == os.getpid() or not is_locked(lock):
            return None
        process = psutil.Process(pid)
        if process.uids().real == os.getuid() and _has_open(process, lock):
            return Owner(process, _is_flowboard(process.cmdline()))
    return None


def _has_open(process: psutil.Process, lock: Path) -> bool:
    for file in process.open_files():
        reads_only = getattr(file, "mode", "") == "r"  # as a board does. macOS gives no mode.
        with suppress(OSError):
            if not reads_only and lock.samefile(file.path):
                return True
    return False


def _is_flowboard(command: Sequence[str]) -> bool:
    """Whether Python was started on flowboard's command line or its engine, and on nothing else."""
    words = iter(command[1:])
    for word in words:
        if word == "-m":
            return next(words, "") in _OWN_MODULES
        if word in ("-W", "-X"):
            next(words, "")
        elif word == "-" or word.startswith(("-c", "-m")):
            return False
        elif not word.startswith("-"):
            return Path(word).name == "flowboard"
    return False
