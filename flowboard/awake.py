"""A clock that stands still while this process is asleep, and time limits that go by it.

The monotonic clock already stands still while the machine is suspended, but it runs on while a process is
stopped or frozen. Only the main thread could hear SIGCONT, and a frozen container gets none. So a thread
beats while something is being timed, and a beat that comes late for no other reason means sleep.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

_BEAT_SECONDS = 0.25
SHORTEST_SLEEP = 1.0  # seconds; a shorter gap counts as work


class _Heartbeat:
    def __init__(self) -> None:
        self.reset()
        self._slept = 0.0

    def reset(self) -> None:
        """Also for a forked child, which has no thread and may have inherited the lock while it was held."""
        self._changed = threading.Condition()
        self._users = 0
        self._hurry = threading.Event()
        self._thread: threading.Thread | None = None
        self._last_beat: float | None = None  # None while there is no thread

    def now(self) -> float:
        with self._changed:
            while True:
                moment = time.monotonic()
                if self._last_beat is None or moment - self._last_beat < SHORTEST_SLEEP:
                    return moment - self._slept
                self._changed.wait()  # the beat is overdue, and will say whether this was sleep

    def join(self) -> None:
        with self._changed:
            if self._last_beat is None:
                beat = partial(self._beat, time.process_time())
                self._thread = threading.Thread(target=beat, name="flowboard-heartbeat", daemon=True)
                self._thread.start()
                self._last_beat = time.monotonic()
            self._users += 1

    def leave(self) -> None:
        with self._changed:
            self._users = max(0, self._users - 1)

    def rest(self) -> None:
        with self._changed:
            thread = self._thread
            if self._users or thread is None:
                return
            if self._last_beat is not None:
                self._hurry.set()
                self._changed.wait()
            if self._last_beat is not None:  # another thread has begun to time something
                return
        thread.join()

    def _beat(self, held_up_before: float) -> None:
        while True:
            self._hurry.wait(_BEAT_SECONDS)
            # Read on both sides of the beat, as the thread may be held up between any two of its lines.
            held_up_until_now = _time_held_up()
            with self._changed:
                assert self._last_beat is not None
                moment = time.monotonic()
                held_up = _time_held_up() - held_up_before
                unexplained = moment - self._last_beat - _BEAT_SECONDS - held_up
                if unexplained >= SHORTEST_SLEEP:
                    self._slept += unexplained
                held_up_before = held_up_until_now
                self._last_beat = moment if self._users else None
                self._hurry.clear()
                self._changed.notify_all()
                if not self._users:
                    return


def _time_held_up() -> float:
    """A running total of what can delay this thread in a process that is awake. It errs on the high side.

    That is the process's own work and, where Linux tells, waits for a processor and for the interpreter's
    lock. A thread that waits for that lock is woken once in each switch interval.
    """
    seconds = time.process_time()
    try:
        _, queued_ns, wakings = map(int, Path("/proc/thread-self/schedstat").read_bytes().split())
    except (OSError, ValueError):
        return seconds
    return seconds + queued_ns / 1e9 + wakings * sys.getswitchinterval() * 2


_HEARTBEAT = _Heartbeat()
os.register_at_fork(after_in_child=_HEARTBEAT.reset)


def now() -> float:
    """Seconds, as `time.monotonic`, less any sleep that fell inside a `watching` block."""
    return _HEARTBEAT.now()


def rest() -> None:
    """End the thread now if nothing is being timed. Left alone, it waits one beat for more work."""
    _HEARTBEAT.rest()


@contextmanager
def watching() -> Iterator[None]:
    _HEARTBEAT.join()
    try:
        yield
    finally:
        _HEARTBEAT.leave()


@asynccontextmanager
async def timeout(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """As `asyncio.timeout`, for seconds awake."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle
    async with asyncio.timeout(None) as limit:
        if seconds is None:
            yield limit
            return

        def check() -> None:
            nonlocal timer
            left = deadline - now()
            if left > 0:
                timer = loop.call_later(left, check)
            else:
                limit.reschedule(loop.time())

        with watching():
            deadline = now() + seconds
            timer = loop.call_later(seconds, check)
            try:
                yield limit
            finally:
                timer.cancel()
