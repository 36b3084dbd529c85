"""The gutter that draws a graph's edges beside its rows.

Nodes that feed the same set of rows share one lane, so a fan of any width needs three columns. What still
does not fit goes into one dashed lane.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from flowboard.views.spans import Line, Span

COLUMNS = 6  # the last is the dashed one
_DASHED = COLUMNS - 1
# By (up, down), then by which of left and right the horizontal line leaves on.
_JOINTS = {(True, True): "│┤├┼", (True, False): "│╯╰┴", (False, True): "│╮╭┬"}


@dataclass(eq=False)
class _Lane:
    column: int
    end: int  # its last row
    sources: set[int] = field(default_factory=set)
    targets: set[int] = field(default_factory=set)


class _Crossing(NamedTuple):
    """What is in the gutter at one row."""

    above: tuple[_Lane | None, ...]
    below: tuple[_Lane | None, ...]
    dot: int | None = None
    feeds: int | None = None  # the column that carries this row's result


class Gutter:
    def __init__(self, needs: Sequence[Collection[int] | None]) -> None:
        """`needs` gives for each row the earlier rows that it waits for, or None if it is no node."""
        self._needs = needs
        self._feeds: dict[int, list[int]] = defaultdict(list)
        for row, sources in enumerate(needs):
            for source in sources or ():
                self._feeds[source].append(row)
        self._open: list[_Lane | None] = [None] * COLUMNS
        self._shared: dict[tuple[int, ...], _Lane] = {}
        self._columns = 0
        self._crossings = [self._cross(row) for row in range(len(needs))] if self._feeds else []
        self.light(None)

    @property
    def width(self) -> int:
        return self._columns * 2

    def light(self, row: int | None) -> None:
        """Find the rows that this one waits for, and those that wait for it, at any distance."""
        self._row = row
        self.ancestors = self._reach(row, up=True)
        self.descendants = self._reach(row, up=False)
        self._lit: dict[_Lane, bool] = {}

    def line(self, row: int) -> Line:
        if not self._crossings:
            return []
        above, below, dot, feeds = self._crossings[row]
        joined = [lane.column for lane in above if lane and row in lane.targets]
        ends = [column for column in (*joined, dot, feeds) if column is not None]
        first, last = min(ends, default=0), max(ends, default=0)
        own = "accent" if row in self.ancestors or row in self.descendants else "faint"
        line: Line = []
        for column in range(self._columns):
            lane = above[column] or below[column]
            if column == dot:
                line.append(Span("●" if self._needs[row] else "◆", own if own == "accent" else "muted"))
            elif lane and column in ends:
                joints = _JOINTS[above[column] is not None, below[column] is not None]
                line.append(Span(joints[(column > first) + 2 * (column < last)], self._tone(lane)))
            elif lane:
                line.append(Span("┊" if column == _DASHED else "│", self._tone(lane)))
            else:
                line.append(Span("─" if first < column < last else " ", own))
            line.append(Span(_between(column, dot, feeds) if first <= column < last else " ", own))
        return line

    def _reach(self, row: int | None, *, up: bool) -> set[int]:
        found: set[int] = set() if row is None else {row}
        frontier = list(found)
        while frontier:
            at = frontier.pop()
            for other in (self._needs[at] if up else self._feeds.get(at)) or ():
                if other not in found:
                    found.add(other)
                    frontier.append(other)
        return found

    def _tone(self, lane: _Lane) -> str:
        if lane not in self._lit:
            leads_here = not self.ancestors.isdisjoint(lane.targets)
            self._lit[lane] = leads_here or not self.descendants.isdisjoint(lane.sources)
        return "accent" if self._lit[lane] else "faint"

    def _cross(self, row: int) -> _Crossing:
        above = tuple(self._open)
        if not self._needs[row] and row not in self._feeds:
            return _Crossing(above, above)
        ending = [lane.column for lane in above if lane and lane.end == row]
        for column in ending:
            self._open[column] = None
        free = (column for column in range(_DASHED) if above[column] is None)
        dot = ending[0] if ending else next(free, _DASHED)
        feeds = self._feed(row, dot) if row in self._feeds else None
        self._columns = max(self._columns, dot + 1)
        return _Crossing(above, tuple(self._open), dot, feeds)

    def _feed(self, row: int, dot: int) -> int:
        targets = tuple(self._feeds[row])
        lane = self._shared.get(targets) or self._open[dot] or _Lane(dot, row)
        lane.sources.add(row)
        lane.targets.update(targets)
        lane.end = max(lane.end, targets[-1])
        self._open[lane.column] = self._shared[targets] = lane
        return lane.column


def _between(column: int, dot: int | None, feeds: int | None) -> str:
    """The cell right of `column`. An arrow tells a result that joins a lane from a need that leaves it."""
    if dot is None or feeds is None:
        return "─"
    return "▸" if dot <= column == feeds - 1 else "◂" if column == feeds < dot else "─"
