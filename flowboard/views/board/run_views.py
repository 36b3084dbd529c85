"""The views that do not follow the graph's rows: events, costs and the todo list."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from flowboard.domain.events import Event
from flowboard.domain.messages.terms import term
from flowboard.domain.state import RunState
from flowboard.i18n import mark, tr, translated
from flowboard.views.board.graph_views import Choices
from flowboard.views.board.model import BoardModel
from flowboard.views.board.replay_log import is_fault
from flowboard.views.bundled_texts import shown_name
from flowboard.views.event_lines import describe, event_line, node_of
from flowboard.views.names import name_of, shown_label
from flowboard.views.spans import Line, Span, fitted, said
from flowboard.views.spending.costs import CostRow, spend_line, spend_titles, spending
from flowboard.views.styles import STYLES
from flowboard.views.todo import todo


class EventView:
    @property
    def empty(self) -> str:
        return tr("No events.")

    def __init__(self, events: Sequence[Event], choices: Choices) -> None:
        self._events, self._choices = events, choices
        self._criteria: object = None
        self._kept: list[int] = []
        self._filtered = self._count = 0

    def update(self, board_model: BoardModel) -> None:
        self._state: RunState = board_model.state
        choices, seq = self._choices, board_model.state.seq
        criteria = (choices.text, choices.faults)
        if criteria != self._criteria:
            self._criteria, self._kept, self._filtered = criteria, [], 0
        new = range(self._filtered, seq)
        self._kept += filter(self._keeps, new) if choices.filtering else new
        self._filtered, self._count = max(self._filtered, seq), bisect_left(self._kept, seq)

    def event_at(self, index: int) -> Event:
        return self._events[self._kept[index]]

    def count(self) -> int:
        return self._count

    def key_at(self, index: int) -> str | None:
        return node_of(self.event_at(index))

    def index_of(self, key: str) -> int | None:
        return next((index for index in reversed(range(self._count)) if self.key_at(index) == key), None)

    def heading(self, width: int) -> list[Line]:
        return []

    def line(self, index: int, width: int) -> Line:
        own = self.key_at(index) is not None and self.key_at(index) == self._choices.selected
        return [
            Span("·" if own else " ", "accent"),
            *event_line(self.event_at(index), self._events[0].at, width - 1, self._state),
        ]

    def _keeps(self, index: int) -> bool:
        event = self._events[index]
        if self._choices.faults and not is_fault(event):
            return False
        if not self._choices.text:
            return True
        node_id = node_of(event)
        return self._choices.matches(node_id, node_id and name_of(self._state, node_id), *describe(event))


class _Keyed:
    """A view with a key for each line, rebuilt whenever the run changes."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._keys: list[str | None] = []
        self._cache_key: object = None

    def update(self, board_model: BoardModel) -> None:
        self._board_model, choices = board_model, self._choices
        cache_key = (board_model.state.seq, choices.text, choices.faults)
        if cache_key != self._cache_key:
            self._cache_key = cache_key
            self._keys = self._make(choices.keeps(board_model) if choices.filtering else lambda node_id: True)

    def _make(self, keep: Callable[[str], bool]) -> list[str | None]:
        raise NotImplementedError

    def count(self) -> int:
        return len(self._keys)

    def key_at(self, index: int) -> str | None:
        return self._keys[index]

    def index_of(self, key: str) -> int | None:
        return self._keys.index(key) if key in self._keys else None

    def heading(self, width: int) -> list[Line]:
        return []


class CostView(_Keyed):
    @property
    def empty(self) -> str:
        return tr("No model has been called, so nothing is spent.")

    def _make(self, keep: Callable[[str], bool]) -> list[str | None]:
        self._rows: list[CostRow] = [
            row for row in spending(self._board_model.state) if not row.node or keep(row.node)
        ]
        return [row.node for row in self._rows]

    def heading(self, width: int) -> list[Line]:
        return [spend_titles(width)]

    def line(self, index: int, width: int) -> Line:
        return spend_line(self._board_model.state, self._rows[index], width)


_TODO_STATUS = {"accepted": "", "pending": "", "completed": mark("needs a verdict")}


class TodoView(_Keyed):
    @property
    def empty(self) -> str:
        return tr("Nothing is planned yet.")

    def _make(self, keep: Callable[[str], bool]) -> list[str | None]:
        rows: list[tuple[str | None, Line]] = []
        state = self._board_model.state
        for phase in todo(state)["phases"]:
            nodes = phase["nodes"]
            progress = term(phase["status"].replace("_", " "))
            tally = f" {sum(node['done'] for node in nodes)}/{len(nodes)} {progress}"
            rows.append((None, [said(shown_name(state, phase["name"]), "strong"), Span(tally, "muted")]))
            for node in (node for node in nodes if keep(node["id"])):
                shown = node["display_status"]
                style = STYLES.get(shown, "muted")
                box = Span("  [x] ", style) if node["done"] else Span("  [ ] ")
                status = "  " + translated(_TODO_STATUS.get(shown, term(shown)))
                label = said(shown_label(state, state.node(node["id"])), "muted" if node["done"] else "")
                rows.append((node["id"], [box, label, Span(status, style)]))
        self._lines = [line for _, line in rows]
        return [key for key, _ in rows]

    def line(self, index: int, width: int) -> Line:
        return fitted(self._lines[index], width)
