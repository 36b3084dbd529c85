"""A line at the foot of the screen that filters or searches as it is typed."""

from collections.abc import Callable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from flowboard.i18n import tr
from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.widgets.dialogs import LineInput


class SearchBar(BurstRules, ModalScreen[None]):
    """Enter keeps the text, and Esc clears it."""

    DEFAULT_CSS = """
    SearchBar { background: transparent; }
    SearchBar Horizontal { dock: bottom; height: 1; background: $panel; }
    SearchBar Static { width: auto; padding: 0 1; color: $text-primary; text-style: bold; }
    SearchBar Input, SearchBar Input:focus { width: 1fr; background: $panel; background-tint: transparent; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "clear")]

    def __init__(self, label: str, value: str, typed: Callable[[str], None]) -> None:
        super().__init__()
        self._label, self._typed = label, typed
        self._input = LineInput(value, tr("enter keep · esc clear"), compact=True)

    def submit_decides(self) -> bool:
        return False

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(self._label), self._input)

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        self._typed(event.value.strip())

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        self._typed(event.value.strip())
        self.dismiss()

    def action_clear(self) -> None:
        self._typed("")
        self.dismiss()
