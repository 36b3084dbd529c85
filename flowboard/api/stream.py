"""The async form of a call: its events as they are logged, and then its Run."""

import asyncio
import json
import threading
import weakref
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowboard.api.errors import file_errors
from flowboard.api.handle import Run
from flowboard.api.hosting import Session
from flowboard.api.threads import LoopThread
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.store.folder import RunFolder
from flowboard.store.lines import whole_lines

if TYPE_CHECKING:
    from flowboard.engine.starting.launch import Prepared

# Starts or resumes a run. Returns the number of the last event that it saw.
Work = Callable[[Session], Coroutine[Any, Any, int]]


@dataclass(frozen=True)
class Event:
    """One line of a run's log."""

    seq: int  # from 1
    at: float  # Unix time
    type: str  # such as "attempt.started" or "node.moved"
    node: str | None
    data: dict[str, Any]  # its other fields, as they are stored
    run: Run = field(repr=False, compare=False)  # as it is now, which may be after this event


class _Feed(Session):
    """Hosts the run in another thread, and reads its new events from the log."""

    def __init__(self, project: Path, run: Run | None) -> None:
        super().__init__(project)
        self.run = run
        self.wake: Callable[[], None] = lambda: None
        self._offset = 0
        self._lines: deque[bytes] = deque()

    def on_created(self, prepared: "Prepared") -> None:
        self.run = Run(self.project, prepared.folder, prepared.left_out, prepared.warnings)
        self.wake()

    def on_events(self, state: RunState, events: list[ev.Event]) -> None:
        self.wake()

    def skip_old_events(self) -> None:
        if self.run:
            _, self._offset = whole_lines(RunFolder(self.run.path).events)

    def next_event(self) -> Event | None:
        if self.run is None:
            return None
        if not self._lines:
            with file_errors(), suppress(FileNotFoundError):  # the consumer has deleted the run
                lines, self._offset = whole_lines(RunFolder(self.run.path).events, self._offset)
                self._lines.extend(lines)
        if not self._lines:
            return None
        data = json.loads(self._lines.popleft())
        return Event(
            data.pop("seq"), data.pop("at"), data.pop("type"), data.pop("node", None), data, self.run
        )


class RunStream:
    """A call that starts when it is iterated or awaited.

    `async for` yields each Event until the run ends or needs a person, and `await` gives the Run then.
    If a command from inside the loop lets the run continue, it does. Leaving the loop early, or cancelling
    the task, pauses the run: its processes have ended and its lock is free before the next statement.
    """

    def __init__(self, project: Path, work: Work, run: Run | None = None) -> None:
        self._feed = _Feed(project, run)
        self._work = work
        self._thread: LoopThread[int] | None = None
        self._woken = asyncio.Event()
        self._last_seq = 0
        self._closed = False

    @property
    def run(self) -> Run:
        """The run, once it has been created."""
        if self._feed.run is None:
            raise InputError("the run has not started. Iterate over the stream, or await it.")
        return self._feed.run

    def __aiter__(self) -> AsyncIterator[Event]:
        return _Events(self)

    def __await__(self) -> Generator[Any, None, Run]:
        return self.wait().__await__()

    async def wait(self) -> Run:
        """`await stream` as a coroutine, which `asyncio.create_task` and `asyncio.run` need."""
        async for _ in self:
            pass
        return self.run

    async def aclose(self) -> None:
        """Pause the run if this stream is hosting it, and wait for its processes to end."""
        self._closed = True
        if self._thread is None:
            return
        self._thread.cancel()
        try:
            while not self._thread.done:
                await self._wait_for_news()
        finally:
            self._thread.stop()  # after a second cancellation, this blocks for the rest

    def _abandon(self, consumer: threading.Thread) -> None:
        """`aclose` for a loop that was left early, where nothing can be awaited."""
        self._closed = True
        if self._thread is None:
            return
        self._thread.cancel()
        if threading.current_thread() is consumer:  # the garbage collector may call from the run's own thread
            self._thread.stop()

    async def _next(self) -> Event:
        try:
            event = await self._next_event()
        except BaseException:
            await self.aclose()
            raise
        if event is None:
            raise StopAsyncIteration
        return event

    async def _next_event(self) -> Event | None:
        if self._thread is None:
            if self._closed:
                return None
            with file_errors():
                self._feed.skip_old_events()
            self._start(self._work)
        await asyncio.sleep(0)  # a backlog of events must not keep other tasks from running
        while self._thread:
            done = self._thread.done  # asked first, so that its last events are read
            event = self._feed.next_event()
            if event:
                self._last_seq = event.seq
                return event
            if not done:
                await self._wait_for_news()
            elif not self._closed and self._was_unblocked(self._thread):
                self._start(partial(self.run._resume, {}))
            else:
                break
        self._closed = True
        return None

    def _was_unblocked(self, thread: LoopThread[int]) -> bool:
        """Whether a command came after the engine had exited to wait for one. Raises the work's error."""
        with file_errors():
            seen = thread.result()
        if self._last_seq <= seen or not self.run.path.exists():
            return False
        reason = self.run.reason
        return reason is not None and reason.cause == "waiting"

    def _start(self, work: Work) -> None:
        loop, woken = asyncio.get_running_loop(), self._woken

        def wake() -> None:
            with suppress(RuntimeError):  # the consumer's loop has closed
                loop.call_soon_threadsafe(woken.set)

        self._feed.wake = wake
        self._thread = LoopThread(partial(work, self._feed), on_done=wake)
        self._thread.start()

    async def _wait_for_news(self) -> None:
        await self._woken.wait()
        self._woken.clear()


class _Events(AsyncIterator[Event]):
    """Not an async generator: after `break`, one of those is closed only at some later turn of the loop."""

    def __init__(self, stream: RunStream) -> None:
        self._stream = stream
        weakref.finalize(self, stream._abandon, threading.current_thread())

    async def __anext__(self) -> Event:
        return await self._stream._next()
