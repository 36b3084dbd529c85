"""A run's events with the state that they lead to, and a cursor that can stand at any of them."""

import time
from bisect import bisect_left, bisect_right
from collections import deque
from contextlib import suppress
from pathlib import Path

from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.store.folder import RunFolder
from flowboard.store.lines import whole_lines
from flowboard.store.log import apply_stored, parse_event
from flowboard.store.runs import read_events

CHECKPOINT_EVERY = 1500  # events; a seek applies at most this many
LONG_LOG = 2000  # events
_FIRST_SLICE = 0.02  # seconds


class ReplayLog:
    """It only ever reads. `read` does the I/O and suits a thread; `fold` does the rest in short slices."""

    def __init__(self, folder: RunFolder, every: int = CHECKPOINT_EVERY) -> None:
        self.folder, self.every = folder, every
        self._offset = 0
        self._unread: deque[bytes | ev.Event] = deque(read_events(folder) if folder.legacy else ())
        self.read()
        first = self._parsed(self._unread.popleft(), 1) if self._unread else None
        if not isinstance(first, ev.RunStarted):
            raise InputError("the log is empty, so the run never started.", file=self._path)
        self.state = begin(first)
        self.events: list[ev.Event] = [first]
        self.landmarks: list[int] = []  # the failures and the verdicts that someone gave
        self._checkpoints = [self.state.copy()]

    @classmethod
    def opened(cls, folder: RunFolder) -> "ReplayLog":
        """With a short log folded whole, and a long one begun."""
        try:
            history = cls(folder)
        except OSError as error:
            raise InputError(f"the log cannot be read: {error.strerror}.", file=folder.events) from error
        with suppress(InputError):  # the next fold raises it again, for the screen to show
            history.fold(_FIRST_SLICE if history.backlog > LONG_LOG else float("inf"))
        return history

    @property
    def backlog(self) -> int:
        """Events that are read and not folded yet."""
        return len(self._unread)

    @property
    def _path(self) -> Path:
        return self.folder.events

    def read(self) -> None:
        if not self.folder.legacy:
            lines, self._offset = whole_lines(self._path, self._offset)
            self._unread.extend(lines)

    def fold(self, seconds: float = float("inf")) -> None:
        """A damaged line raises InputError each time, and all before it stays usable."""
        deadline = time.monotonic() + seconds
        while self._unread:
            event = self._parsed(self._unread[0], len(self.events) + 1)
            apply_stored(self.state, event, self._path)
            self._unread.popleft()
            self.events.append(event)
            if is_landmark(event):
                self.landmarks.append(event.seq)
            if (event.seq - 1) % self.every == 0:
                self._checkpoints.append(self.state.copy())
            if time.monotonic() > deadline:
                return

    def checkpoint(self, seq: int) -> RunState:
        """The last saved state at or before `seq`. Copy it before applying anything."""
        return self._checkpoints[(seq - 1) // self.every]

    def _parsed(self, entry: bytes | ev.Event, number: int) -> ev.Event:
        return parse_event(entry, number, self._path) if isinstance(entry, bytes) else entry


def is_fault(event: ev.Event) -> bool:
    if isinstance(event, ev.AttemptFinished):
        return event.failure is not None
    if isinstance(event, ev.CheckFinished):
        return not event.passed
    return getattr(event, "to", None) in ("failed", "rejected", "cancelled", "clashed")


def is_landmark(event: ev.Event) -> bool:
    judged = isinstance(event, ev.NodeStatusChanged | ev.NodeReopened) and event.by != "engine"
    return judged or is_fault(event)


class Cursor:
    """The run as it stood at one event."""

    def __init__(self, history: ReplayLog) -> None:
        self.history = history
        self.state = history.checkpoint(1).copy()

    def seek(self, seq: int) -> None:
        seq = max(1, min(seq, len(self.history.events)))
        nearest = self.history.checkpoint(seq)
        if not nearest.seq <= self.state.seq <= seq:
            self.state = nearest.copy()
        for event in self.history.events[self.state.seq : seq]:
            apply(self.state, event)

    def landmark(self, *, forward: bool) -> int | None:
        marks = self.history.landmarks
        at = bisect_right(marks, self.state.seq) if forward else bisect_left(marks, self.state.seq) - 1
        return marks[at] if 0 <= at < len(marks) else None
