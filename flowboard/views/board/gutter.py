"""The gutter that draws a graph's edges beside its rows.

Edges to the same set of rows form a bundle that takes one column, so a fan of any width needs three columns.
What still does not fit goes into one dashed column.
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
class _Bundle:
    column: int
    end: int  # its last row
    sources: set[int] = field(default_factory=set)
    targets: set[int] = field(default_factory=set)


class _Crossing(NamedTuple):
    """What is in the gutter at one row."""

    above: tuple[_Bundle | None, ...]
    below: tuple[_Bundle | None, ...]
    dot: int | None = None
    feeds: int | None = None  # the column that carries this row's result


class Gutter:
    def __init__(self, needs: Sequence[Collection[int] | None]) -> None:
        """`needs` gives for each row the earlier rows that it waits for, or None if it is not a node."""
        self._needs = needs
        self._feeds: dict[int, list[int]] = defaultdict(list)
        for row, sources in enumerate(needs):
            for source in sources or ():
                self._feeds[source].append(row)
        self._open: list[_Bundle | None] = [None] * COLUMNS
        self._shared: dict[tuple[int, ...], _Bundle] = {}
        self._columns = 0
        self._crossings = [self._cross(row) for row in range(len(needs))] if self._feeds else []
        self.highlight(None)

    @property
    def width(self) -> int:
        return self._columns * 2

    def highlight(self, row: int | None) -> None:
        """Find the rows that this one waits for, and those that wait for it, at any distance."""
        self._row = row
        self.ancestors = self._reach(row, up=True)
        self.descendants = self._reach(row, up=False)
        self._highlighted: dict[_Bundle, bool] = {}

    def line(self, row: int) -> Line:
        if not self._crossings:
            return []
        above, below, dot, feeds = self._crossings[row]
        joined = [bundle.column for bundle in above if bundle and row in bundle.targets]
        ends = [column for column in (*joined, dot, feeds) if column is not None]
        first, last = min(ends, default=0), max(ends, default=0)
        own = "accent" if row in self.ancestors or row in self.descendants else "faint"
        line: Line = []
        for column in range(self._columns):
            bundle = above[column] or below[column]
            if column == dot:
                line.append(Span("●" if self._needs[row] else "◆", own if own == "accent" else "muted"))
            elif bundle and column in ends:
                joints = _JOINTS[above[column] is not None, below[column] is not None]
                left = 1 if column > first else 0
                right = 2 if column < last else 0
                line.append(Span(joints[left + right], self._style(bundle)))
            elif bundle:
                line.append(Span("┊" if column == _DASHED else "│", self._style(bundle)))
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

    def _style(self, bundle: _Bundle) -> str:
        if bundle not in self._highlighted:
            leads_here = not self.ancestors.isdisjoint(bundle.targets)
            self._highlighted[bundle] = leads_here or not self.descendants.isdisjoint(bundle.sources)
        return "accent" if self._highlighted[bundle] else "faint"

    def _cross(self, row: int) -> _Crossing:
        above = tuple(self._open)
        if not self._needs[row] and row not in self._feeds:
            return _Crossing(above, above)
        ending = [bundle.column for bundle in above if bundle and bundle.end == row]
        for column in ending:
            self._open[column] = None
        free = (column for column in range(_DASHED) if above[column] is None)
        dot = ending[0] if ending else next(free, _DASHED)
        feeds = self._feed(row, dot) if row in self._feeds else None
        self._columns = max(self._columns, dot + 1)
        return _Crossing(above, tuple(self._open), dot, feeds)

    def _feed(self, row: int, dot: int) -> int:
        targets = tuple(self._feeds[row])
        bundle = self._shared.get(targets) or self._open[dot] or _Bundle(dot, row)
        bundle.sources.add(row)
        bundle.targets.update(targets)
        bundle.end = max(bundle.end, targets[-1])
        self._open[bundle.column] = self._shared[targets] = bundle
        return bundle.column


def _between(column: int, dot: int | None, feeds: int | None) -> str:
    """The cell right of `column`. An arrow marks an outgoing edge that joins a bundle."""
    if dot is None or feeds is None:
        return "─"
    if dot <= column == feeds - 1:
        return "▸"
    return "◂" if column == feeds < dot else "─"
