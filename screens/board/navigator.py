"""The board's first pane: five views of one selection."""

from collections.abc import Callable, Sequence

from flowboard.domain.events import Event
from flowboard.i18n import tr
from flowboard.screens.widgets.lines import Lines, tab_title
from flowboard.screens.widgets.literal import literal
from flowboard.views.board import graph_views, run_views
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import OutlineRow
from flowboard.views.spans import Line, notice

VIEWS = ("Graph", "Timeline", "Events", "Costs", "Todo")  # English: `tab_title` looks them up


class Navigator(Lines):
    def __init__(self, board_model: BoardModel, events: Sequence[Event], picked: Callable[[], None]) -> None:
        """`picked` is called when the person has selected something."""
        super().__init__("navigator")
        self.choices = choices = graph_views.Choices()
        self.graph = graph_views.GraphView(board_model, choices)
        self.log_view = run_views.EventView(events, choices)
        views: tuple[graph_views.BoardView, ...] = (
            self.graph,
            graph_views.TimelineView(self.graph),
            self.log_view,
            run_views.CostView(choices),
            run_views.TodoView(choices),
        )
        self._listings = dict(zip(VIEWS, views, strict=True))
        self.view = VIEWS[0]
        self._picked = picked
        self._at_end = True  # of the event list, which it then follows
        self._title_key: object = None

    @property
    def listing(self) -> graph_views.BoardView:
        return self._listings[self.view]

    @property
    def row(self) -> OutlineRow | None:
        """What is selected, also when it is folded away or filtered out of the graph."""
        key, state = self.choices.selected, self.graph.board_model.state
        if key is not None and (index := self.graph.index_of(key)) is not None:
            return self.graph.rows[index]
        return OutlineRow("node", key) if key in state.nodes and key is not None else None

    def show(self, board_model: BoardModel, *, reveal: bool = False) -> None:
        self.graph.update(board_model)
        listing, before = self.listing, self.cursor
        listing.update(board_model)
        if listing is self.log_view:
            if self._at_end:
                self.cursor = listing.count() - 1
            if self.choices.filtering and 0 <= self.cursor < listing.count():
                self.choices.selected = listing.key_at(self.cursor) or self.choices.selected
        elif self.view in ("Graph", "Timeline"):
            self._sync_selection()
        elif self.cursor < listing.count() and listing.key_at(self.cursor):
            self._find_selected()
        self._update_title()
        self.redraw(reveal=reveal or self.cursor != before)

    def switch(self, view: str, *, following: bool) -> None:
        self.view, self.cursor = view, 0
        self.listing.update(self.graph.board_model)
        found = view != "Costs" and self._find_selected()  # the totals are at its top
        self._at_end = following or not found or self.cursor == self.count() - 1
        self.show(self.graph.board_model, reveal=True)

    def select(self, node_id: str) -> None:
        """Select a node, and unfold whatever hides it."""
        self.choices.selected = node_id
        if self.graph.index_of(node_id) is None:
            enclosing_rows = self.graph.outline.enclosing_rows(self.graph.board_model.state.node(node_id))
            self.choices.folds |= dict.fromkeys(enclosing_rows, False)

    def filter(self, text: str) -> None:
        """The selection stays if it matches, and otherwise goes to the first node that does."""
        self.choices.text = text
        self.graph.update(self.graph.board_model)
        if self.graph.index_of(self.choices.selected or "") is None:
            self.choices.selected = next((row.key for row in self.graph.rows if row.task is None), None)

    def follow_log(self) -> None:
        self._at_end = True

    def count(self) -> int:
        return self.listing.count()

    def heading(self, width: int) -> list[Line]:
        if not self.count():
            text = (
                tr("Nothing matches. Press esc to see all.") if self.choices.filtering else self.listing.empty
            )
            return notice(text, "muted", width)
        return [] if self.view == "Graph" and self.app.size.height < 30 else self.listing.heading(width)

    def line(self, index: int, width: int) -> Line:
        return self.listing.line(index, width)

    def moved(self) -> None:
        self._at_end = self.cursor >= self.count() - 1
        if self.count() and (key := self.listing.key_at(self.cursor)):
            self.choices.selected = key
        self._picked()

    def _find_selected(self) -> bool:
        index = self.listing.index_of(self.choices.selected or "")
        if index is not None:
            self.cursor = index
        return index is not None

    def _sync_selection(self) -> None:
        """In the graph the cursor is the selection, so that a key never acts on a node out of sight."""
        if self._find_selected():
            return
        node = self.graph.board_model.state.nodes.get(self.choices.selected or "")
        keys = self.graph.outline.enclosing_rows(node) if node and not self.choices.filtering else []
        shown = [index for index in map(self.graph.index_of, keys) if index is not None]
        self.cursor = shown[-1] if shown else max(0, min(self.cursor, self.count() - 1))
        self.choices.selected = self.graph.key_at(self.cursor) if self.count() else None

    def _update_title(self) -> None:
        choices = self.choices
        notes = []
        if choices.text:
            notes.append(f"/{choices.text}")
        if choices.faults:
            notes.append(tr("failures only"))
        if choices.marks:
            notes.append(tr("{count} marked", count=len(choices.marks)))
        note = " · ".join(notes)
        title_key = (self.view, note, self.outer_size.width)
        if title_key != self._title_key:
            self._title_key = title_key
            self.border_title = tab_title(VIEWS, self.view, "view", self.outer_size.width or 80)
            run_id = literal(self.graph.board_model.state.id)
            self.border_subtitle = literal(note, "bold $text-warning") if note else run_id
