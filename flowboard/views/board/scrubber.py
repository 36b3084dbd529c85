"""A replay's position bar, and its playback clock."""

from collections.abc import Sequence

from flowboard.domain.events import Event
from flowboard.views.board.replay_log import ReplayLog, is_fault
from flowboard.views.event_lines import event_line
from flowboard.views.spans import Line, Span

SPEEDS = (0.5, 1.0, 2.0, 4.0, 16.0, 64.0, 256.0)
_LEFT_CELLS = 7  # cells before the track
LONGEST_WAIT = 4.0  # seconds of run time; a longer gap between two events is shortened to this


class Playback:
    """Plays events at their original pace, multiplied by the speed."""

    def __init__(self, events: Sequence[Event], seq: int, now: float) -> None:
        self._events, self._seq, self._now = events, seq, now
        self._played = 0.0  # run time that has been played since the last event

    def reached(self, now: float, speed: float) -> int:
        """The `seq` of the event that playback has reached by `now`."""
        self._played += min(now - self._now, 0.5) * speed
        self._now, events = now, self._events
        while self._seq < len(events):
            wait = min(max(events[self._seq].at - events[self._seq - 1].at, 0.0), LONGEST_WAIT)
            if wait > self._played:
                break
            self._seq += 1
            self._played -= wait
        return self._seq


class Track:
    """The scrubber: a cell for each stretch of the log, with its failures and verdicts marked."""

    def __init__(self, history: ReplayLog, width: int) -> None:
        self._history, self._width = history, width
        self._total = len(history.events) + history.backlog
        self._cells = max(2, width - _LEFT_CELLS - 2 * len(str(self._total)) - 2)
        self._marks: dict[int, int] = {}
        stride = 1 + len(history.landmarks) // 1000  # a sample is enough to fill the cells
        for seq in history.landmarks[::stride]:
            if self._cell(seq) not in self._marks or is_fault(history.events[seq - 1]):
                self._marks[self._cell(seq)] = seq

    def seq_at(self, x: int) -> int | None:
        """The event that a click in this column selects."""
        cell = x - _LEFT_CELLS
        if not 0 <= cell < self._cells:
            return None
        return self._marks.get(cell, 1 + round(cell / (self._cells - 1) * (self._total - 1)))

    def lines(self, seq: int, speed: float, playing: bool) -> list[Line]:
        events, total = self._history.events, self._total
        here, read = self._cell(seq), self._cell(len(events))
        track = [Span("━", "code")] * here + [Span("─", "faint")] * (read + 1 - here)
        track += [Span("┄", "faint")] * (self._cells - len(track))
        for cell, mark in self._marks.items():
            track[cell] = Span("✗", "bad") if is_fault(events[mark - 1]) else Span("◆", "warn")
        track[here] = Span("●", "strong code")
        left = [Span("▶" if playing else "‖", "strong code", "do('play')"), Span(f" {speed:>3g}× ", "muted")]
        right = Span(f" {seq:>{len(str(total))}}/{total}")
        return [
            [*left, *track, right],
            event_line(events[seq - 1], events[0].at, self._width, self._history.state),
        ]

    def _cell(self, seq: int) -> int:
        return round((seq - 1) / max(1, self._total - 1) * (self._cells - 1))
