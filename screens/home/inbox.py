"""One inbox for the runs of every folder."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flowboard.i18n import tr, trn
from flowboard.screens.keyboard.bursts import ENTER
from flowboard.screens.keyboard.words import MOVES
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.lines import Bar, Rows
from flowboard.views.run_lists.all_folders import Waiting
from flowboard.views.run_lists.home_inbox import item_details, item_line
from flowboard.views.spans import Line, Span

_MOST_ROWS = 12


class HomeInbox(Dialog[Waiting | None]):
    """It lists what waited when it was opened, so that no row moves under the cursor."""

    DEFAULT_CSS = """
    HomeInbox .frame { width: 110; padding: 0 1; }
    HomeInbox Rows, HomeInbox Rows:focus { border: none; background: $surface; margin: 1 0; }
    """
    AUTO_FOCUS = "#items"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,i", "dismiss(None)", "Close"),
        Binding("enter", "open", "Open"),
    ]

    def __init__(self, items: Sequence[Waiting]) -> None:
        super().__init__()
        self._items = items
        self._details = Bar(self._detail_lines, "details")
        self._rows = Rows("items", lambda: len(items), self._line, moved=self._details.redraw)

    def harmless_keys(self) -> frozenset[str]:
        return MOVES | frozenset(f"gG{ENTER}")

    def compose(self) -> ComposeResult:
        self._rows.styles.height = min(len(self._items), _MOST_ROWS, max(3, self.app.size.height - 14))
        with self.frame() as frame:
            count = len(self._items)
            frame.border_title = trn(
                "Inbox of all folders: {n} item", "Inbox of all folders: {n} items", count
            )
            yield self._rows
            yield self._details

    def _line(self, index: int, width: int) -> Line:
        return item_line(self._items[index], width)

    def _detail_lines(self, width: int) -> list[Line]:
        hint = [Span(tr("enter open · esc close"), "muted")]
        return [*item_details(self._items[self._rows.cursor], width), hint]

    def on_lines_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.dismiss(self._items[self._rows.cursor])
