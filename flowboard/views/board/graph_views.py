"""The interface of a board view, and the graph and timeline views."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from flowboard.domain.messages.terms import term
from flowboard.i18n import tr
from flowboard.views.board import graph_lines
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import Outline, OutlineRow
from flowboard.views.board.timeline import Timeline
from flowboard.views.names import shown_label
from flowboard.views.spans import Line, Span, fitted


@dataclass
class Choices:
    """What the person has chosen to see. All the views share it."""

    selected: str | None = None  # the key of a row
    marks: set[str] = field(default_factory=set)
    folds: dict[str, bool] = field(default_factory=dict)
    text: str = ""
    faults: bool = False

    @property
    def filtering(self) -> bool:
        return bool(self.text or self.faults)

    def matches(self, *texts: str | None) -> bool:
        haystack = " ".join(filter(None, texts)).casefold()
        return all(word in haystack for word in self.text.casefold().split())

    def keeps(self, board_model: BoardModel) -> Callable[[str], bool]:
        def keep(node_id: str) -> bool:
            node = board_model.state.node(node_id)
            if self.faults and not board_model.has_problem(node):
                return False
            spec, model = node.spec, node.last and node.last.model
            label = shown_label(board_model.state, node)
            return self.matches(
                node.id,
                label,
                spec.group,
                spec.executor_name,
                node.status,
                board_model.status(node),
                term(board_model.status(node)),
                model,
                node.fault,
            )

        return keep


class BoardView(Protocol):
    @property
    def empty(self) -> str:
        """What to say when it has no lines."""

    def update(self, board_model: BoardModel) -> None: ...
    def count(self) -> int: ...
    def key_at(self, index: int) -> str | None: ...
    def index_of(self, key: str) -> int | None: ...
    def heading(self, width: int) -> list[Line]: ...
    def line(self, index: int, width: int) -> Line: ...


class GraphView:
    @property
    def empty(self) -> str:
        return tr("No nodes yet.")

    def __init__(self, board_model: BoardModel, choices: Choices) -> None:
        self.board_model, self.choices = board_model, choices
        self.outline = Outline(board_model.state)
        self.rows: list[OutlineRow] = []
        self._cache_key: object = None
        self._highlighted: int | None = None
        self._cache: dict[str, tuple[object, Line]] = {}
        self.update(board_model)

    def update(self, board_model: BoardModel) -> None:
        self.board_model, choices = board_model, self.choices
        if not self.outline.fits(board_model.state):
            self.outline = Outline(board_model.state)
        criteria = (choices.text, choices.faults, board_model.state.seq) if choices.filtering else None
        cache_key = (self.outline, dict(choices.folds), criteria)
        if cache_key != self._cache_key:
            self._cache_key, self._highlighted = cache_key, None
            self.rows = self.outline.rows(choices.folds, choices.keeps(board_model) if criteria else None)
            self._at = {row.key: index for index, row in enumerate(self.rows)}
            self._gutter = self.outline.gutter([] if criteria else self.rows)
            self.longest = graph_lines.longest(board_model, self.rows)

    def count(self) -> int:
        return len(self.rows)

    def key_at(self, index: int) -> str | None:
        return self.rows[index].key

    def index_of(self, key: str) -> int | None:
        return self._at.get(key)

    def heading(self, width: int) -> list[Line]:
        margin = self._gutter.width + 1
        return [[Span(" " * margin), *graph_lines.column_titles(self._columns(width - margin))]]

    def line(self, index: int, width: int) -> Line:
        row, gutter = self.rows[index], self._gutter
        selected = None if self.choices.filtering else self._at.get(self.choices.selected or "")
        chosen = self.rows[selected] if selected is not None else None
        highlighted = selected
        while chosen and chosen.kind == "item" and chosen.under:
            highlighted = self._at[chosen.under]
            chosen = self.rows[highlighted]
        if highlighted != self._highlighted:
            self._highlighted = highlighted
            gutter.highlight(highlighted)
        related = index != highlighted and (index in gutter.ancestors or index in gutter.descendants)
        arrow = " "
        style = "strong" if index == selected else ""
        if related:
            arrow = "↑" if index in gutter.ancestors else "↓"
            style = "accent"
        sizes = self._columns(width - gutter.width - 1)
        return [
            self.mark(row) or Span(arrow, "accent"),
            *gutter.line(index),
            *self._cells(row, sizes, style),
        ]

    def _cells(self, row: OutlineRow, sizes: graph_lines.Columns, style: str) -> Line:
        """Nodes are immutable, so a row's line is cached until its node, clock or live text changes."""
        board_model = self.board_model
        node = None if row.members else board_model.state.node(row.key)
        moving = node is None or node.status == "running" or node is board_model.state.supervisor
        streamed = node and board_model.streams.last_line(node)[: sizes.note]
        cache_key = (
            row,
            sizes,
            style,
            node,
            row.key in board_model.inbox_nodes,
            moving and board_model.moment,
            streamed,
        )
        if self._cache.get(row.key, (None,))[0] != cache_key:
            self._cache[row.key] = cache_key, graph_lines.graph_line(board_model, row, sizes, style)
        return self._cache[row.key][1]

    def mark(self, row: OutlineRow) -> Span | None:
        marks = self.choices.marks
        marked = marks and (row.key in marks or not marks.isdisjoint(row.members))
        return Span("▌", "code") if marked else None

    def _columns(self, width: int) -> graph_lines.Columns:
        return graph_lines.columns(self.board_model, self.longest, width)


class TimelineView:
    @property
    def empty(self) -> str:
        return tr("No nodes yet.")

    def __init__(self, graph: GraphView) -> None:
        self._graph = graph
        self.count, self.key_at, self.index_of = graph.count, graph.key_at, graph.index_of
        self._cache_key: object = None

    def update(self, board_model: BoardModel) -> None:
        if board_model.moment != self._cache_key:
            self._cache_key, self._timeline = board_model.moment, Timeline(board_model)

    def heading(self, width: int) -> list[Line]:
        names = self._names(width)
        axis = [Span(" " * names), *self._timeline.axis(max(1, width - names))]
        return [fitted([Span(self._timeline.summary(), "muted")], width), axis]

    def line(self, index: int, width: int) -> Line:
        board_model, row, names = self._graph.board_model, self._graph.rows[index], self._names(width)
        name = [self._graph.mark(row) or Span(" "), *graph_lines.row_name(board_model, row)]
        bar = self._timeline.bar(
            graph_lines.workers(board_model, row, folded_only=True), max(1, width - names)
        )
        return [*fitted(name, names - 1), Span(" "), *bar]

    def _names(self, width: int) -> int:
        return min(self._graph.longest.name + 2, width * 2 // 5)
