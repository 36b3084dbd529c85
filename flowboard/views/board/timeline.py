"""A bar for each attempt on the run's clock, and the chain of nodes that set the run's length."""

from bisect import bisect_right
from collections.abc import Sequence

from flowboard.domain.messages.terms import term
from flowboard.domain.state import Node, RunState
from flowboard.i18n import tr
from flowboard.views import words
from flowboard.views.board.model import BoardModel
from flowboard.views.spans import Line, Span

LONGEST_GAP = 20.0  # seconds with nothing running; a longer gap, such as a night's pause, is cut out
QUEUED, RUNNING, CRITICAL, CUT = "┄", "▬", "▇", "≈"
_STYLES = {"running": "busy", "waiting": "warn", "completed": "good", "failed": "bad", "cancelled": "muted"}


def critical_path(state: RunState) -> list[str]:
    """From the first node to the last: each is the dependency that its successor waited for longest."""

    def freed_at(node: Node) -> float:
        return float("inf") if node.status == "running" else node.since

    def worked(node: Node) -> bool:
        return bool(node.attempts or node.children)

    def ended_at(node: Node) -> float:
        return node.attempts[-1].ended_at or freed_at(node)

    path: dict[str, None] = {}
    node = max((node for node in state.nodes.values() if node.attempts), key=ended_at, default=None)
    while node and node.id not in path:
        path[node.id] = None
        dependencies = filter(worked, map(state.node, node.dependencies))
        node = max(dependencies, key=freed_at, default=None)
    return list(reversed(path))


class Timeline:
    def __init__(self, board_model: BoardModel) -> None:
        self._board_model = board_model
        state = board_model.state
        self.critical = set(critical_path(state))
        nodes = (state.supervisor, *state.nodes.values())
        spans = [(each.started_at, board_model.end(node, each)) for node in nodes for each in node.attempts]
        self.queued = sum(
            each.started_at - each.queued_at for node in nodes for each in node.attempts if not each.made_by
        )
        self.running = sum(map(board_model.seconds, nodes))
        self._start = reached = state.start.at
        self._cuts: list[tuple[float, float, float]] = []  # from, to, and the seconds cut out before it
        removed = 0.0
        for started, ended in sorted(spans):
            if started - reached > LONGEST_GAP:
                self._cuts.append((reached, started, removed))
                removed += started - reached
            reached = max(reached, ended)
        self.length = max(reached - self._start - removed, 1e-3)

    def axis(self, width: int) -> Line:
        cells = ["─"] * width
        for began, _, _ in self._cuts:
            cells[self._cell(began, width)] = CUT
        end = f" {words.duration(self.length)}"
        return [Span("0 ", "muted"), Span("".join(cells[2 : -len(end)]), "faint"), Span(end, "muted")]

    def summary(self) -> str:
        nodes = (self._board_model.state.nodes[node_id] for node_id in self.critical)
        critical, running, queued = sum(map(self._board_model.seconds, nodes)), self.running, self.queued
        parts = (
            (CRITICAL, tr("critical path"), critical),
            (RUNNING, term("running"), running),
            (QUEUED, tr("queued"), queued),
        )
        return "  ".join(f"{glyph} {name} {words.duration(seconds)}" for glyph, name, seconds in parts)

    def bar(self, nodes: Sequence[Node], width: int) -> Line:
        """Of one node, or of all that are folded into a row."""
        cells = [Span(" ")] * width

        def paint(start: float, end: float, span: Span) -> None:
            first, last = self._cell(start, width), self._cell(end, width)
            cells[first : last + 1] = [span] * (last + 1 - first)

        for node in nodes:
            for attempt in node.attempts:
                paint(attempt.queued_at, attempt.started_at, Span(QUEUED, "muted"))
            if node.status == "ready":
                paint(node.since, self._board_model.now, Span(QUEUED, "muted"))
        for node in sorted(nodes, key=lambda node: node.id in self.critical):
            for attempt in node.attempts:
                end, style = self._board_model.end(node, attempt), _STYLES[attempt.status]
                glyph = CRITICAL if node.id in self.critical else RUNNING
                paint(attempt.started_at, end, Span(glyph, style))
                if attempt.failure and not (node.candidate_of and attempt.failure.kind == "cancelled"):
                    paint(end, end, Span(words.GLYPHS["failed"], "bad"))
        return cells

    def _cell(self, at: float, width: int) -> int:
        removed = 0.0
        if passed := bisect_right(self._cuts, at, key=lambda cut: cut[0]):
            began, ended, before = self._cuts[passed - 1]
            removed = before + min(at, ended) - began
        return max(0, min(width - 1, int((at - self._start - removed) / self.length * width)))
