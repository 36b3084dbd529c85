"""A run's events and state, with checkpoints from which a cursor can seek to any event."""

import time
from bisect import bisect_left, bisect_right
from contextlib import suppress

from flowboard.domain import events as ev
from flowboard.domain.apply import apply
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.i18n import tr
from flowboard.store.folder import RunFolder
from flowboard.store.log import LogFollower
from flowboard.store.runs import read_events

CHECKPOINT_EVERY = 1500  # events between checkpoints, until the state is large
LONG_LOG = 2000  # events
_FIRST_SLICE_SECONDS = 0.02
# A checkpoint costs as much as the state is large, so a large state gets them further apart. All of them
# together then hold at most this many entries for each event or node, and a seek stays linear in the state.
_ENTRIES_PER_STEP = 8


class ReplayLog:
    """It never writes. `read` does the I/O and may run in a thread; `fold` applies events in time slices."""

    def __init__(self, folder: RunFolder, every: int = CHECKPOINT_EVERY) -> None:
        self.folder, self.every = folder, every
        converted = read_events(folder) if folder.legacy else None
        self._follower = LogFollower(folder.events, converted)
        self.state = self._follower.state
        self.events: list[ev.Event] = [self.state.start]
        self.landmarks: list[int] = []  # the `seq` of each failure, and of each verdict that someone gave
        self._checkpoints = [self.state.copy()]

    @classmethod
    def opened(cls, folder: RunFolder) -> "ReplayLog":
        """Open a log and apply all of it, or only the beginning if it is long."""
        try:
            log = cls(folder)
        except OSError as error:
            raise InputError(
                tr("the log cannot be read: {strerror}.", strerror=error.strerror), file=folder.events
            ) from error
        with suppress(InputError):  # the next fold raises it again, for the screen to show
            log.fold(_FIRST_SLICE_SECONDS if log.backlog > LONG_LOG else float("inf"))
        return log

    @property
    def backlog(self) -> int:
        """The number of events that are read but not yet applied."""
        return self._follower.backlog

    def read(self) -> None:
        self._follower.read()

    def fold(self, seconds: float = float("inf")) -> None:
        """Apply the backlog for up to `seconds`. After an InputError, the earlier events stay usable."""
        deadline = time.monotonic() + seconds
        for event in self._follower.apply_backlog():
            self.events.append(event)
            if is_landmark(event):
                self.landmarks.append(event.seq)
            if self._checkpoint_is_due():
                self._checkpoints.append(self.state.copy())
            if time.monotonic() > deadline:
                return

    def checkpoint(self, seq: int) -> RunState:
        """The last saved state at or before `seq`. Copy it before applying anything."""
        after = bisect_right(self._checkpoints, seq, key=lambda saved: saved.seq)
        return self._checkpoints[after - 1]

    def _checkpoint_is_due(self) -> bool:
        state, last = self.state, self._checkpoints[-1]
        # One event can add thousands of nodes, and each takes about as long to replay as an event.
        steps = (state.seq - last.seq) + (len(state.nodes) - len(last.nodes))
        return steps >= self.every and steps * _ENTRIES_PER_STEP >= _size(state)


def _size(state: RunState) -> int:
    """The number of entries in the parts of the state that grow with the run."""
    return len(state.nodes) + len(state.decisions) + len(state.user_messages) + len(state.supervisor.attempts)


def is_fault(event: ev.Event) -> bool:
    """Whether the event records a failure, a `fail`, a rejection, a cancellation or a merge conflict."""
    if isinstance(event, ev.AttemptFinished):
        verdict = event.result.verdict if event.result else None
        return event.failure is not None or (verdict or "").strip().casefold() == "fail"
    if isinstance(event, ev.ReviewFinished):
        return event.outcome != "pass"
    if isinstance(event, ev.CheckFinished):
        return not event.passed
    return getattr(event, "to", None) in ("failed", "rejected", "cancelled", "clashed")


def is_landmark(event: ev.Event) -> bool:
    is_verdict = isinstance(event, ev.NodeStatusChanged | ev.NodeReopened) and event.by != "engine"
    return is_verdict or is_fault(event)


class Cursor:
    """The state of the run at one event."""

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
        """The `seq` of the next or the previous landmark."""
        landmarks = self.history.landmarks
        if forward:
            index = bisect_right(landmarks, self.state.seq)
        else:
            index = bisect_left(landmarks, self.state.seq) - 1
        return landmarks[index] if 0 <= index < len(landmarks) else None
