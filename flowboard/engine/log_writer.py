"""Writes a run's log. Events are applied at once, and synced in batches before anything acts on them."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress

from flowboard.domain.apply import apply
from flowboard.domain.events import Event
from flowboard.engine.completion import publish_research
from flowboard.engine.run_clock import RunClock
from flowboard.engine.stopping.guard import RunGuard
from flowboard.store.codec import encode, without_keys
from flowboard.store.folder import RunFolder
from flowboard.store.lines import Appender
from flowboard.store.log import LogFollower
from flowboard.store.manifest import write_manifest
from flowboard.views.status import status_of

# Disk space held while the engine runs, and freed when the disk is full so that the run can log its pause.
_RESERVED_BYTES = 512 * 1024


class EventLogWriter:
    def __init__(self, folder: RunFolder, guard: RunGuard | None = None) -> None:
        self.folder, self._guard = folder, guard
        follower = LogFollower(folder.events)
        self.state = follower.catch_up()
        self.clock = RunClock(self.state)
        self.listeners: list[Callable[[list[Event]], None]] = []
        self._file = Appender(folder.events, follower.offset)
        if guard:
            guard.log = self._file
        self.set_aside = self._file.set_aside
        self._unsynced: list[Event] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._cached_seq = 0
        self._caches_due = 0.0
        self._reserve_file = folder.path / ".ballast"

    def record(self, event: Event) -> None:
        self._append(without_keys(event), self.now())
        self.clock.follow()

    def now(self) -> float:
        """The time, up to which the run's working time is right: any sleep before it has been recorded."""
        at, correction = self.clock.read()
        if correction:
            self._append(correction, at)
        return at

    def _append(self, event: Event, at: float) -> None:
        stamped = event.model_copy(update={"seq": self.state.seq + 1, "at": at})
        apply(self.state, stamped)
        self._unsynced.append(stamped)

    async def synced(self) -> None:
        if self._unsynced:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append(waiter)
            await waiter

    def try_sync(self) -> OSError | None:
        """After an error the log is as it was, and the events are kept for the next try."""
        if not self._unsynced:
            return None
        try:
            if self._guard is None or self._guard.log_is_whole():  # what is in its place is not ours
                self._file.append(b"".join(map(encode, self._unsynced)))
        except OSError as error:
            return error
        batch, self._unsynced = self._unsynced, []
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
        self._waiters.clear()
        for listener in self.listeners:
            listener(batch)
        return None

    def hold_space(self) -> None:
        try:
            self._reserve_file.write_bytes(bytes(_RESERVED_BYTES))
        except OSError:  # a partial file would use up the last free space
            self.free_space()

    def free_space(self) -> None:
        if self._guard is None:
            self._reserve_file.unlink(missing_ok=True)
            return
        with suppress(FileNotFoundError):  # through the descriptor, since the folder may have been moved
            os.unlink(self._reserve_file.name, dir_fd=self._guard.folder_descriptor)

    def refresh_caches(self, *, now: bool = False) -> float | None:
        """Rewrite the files that are derived from the state, if due. Returns when to call again, if ever."""
        if self._cached_seq == self.state.seq or self._unsynced:
            return None
        began = time.time()
        if not now and began < self._caches_due:
            return self._caches_due
        if self._guard and self._guard.lost():
            return None
        # Delivery writes the bundles again, and a failure there pauses the run.
        with suppress(OSError, ImportError):
            publish_research(self.state, self.folder)
            write_manifest(self.folder, status_of(self.state))
        self._cached_seq = self.state.seq
        # Their cost grows with the run, so the pause between writes grows with it.
        self._caches_due = began + max(1.0, (time.time() - began) * 40)
        return None

    def close(self) -> None:
        self.clock.close()
        self.try_sync()  # recovery repairs the state if this fails
        self.refresh_caches(now=True)
        if self._guard:
            self._guard.log = None
        self._file.close()
