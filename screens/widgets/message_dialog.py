"""The dialog for feedback, a reason or a message."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from flowboard.i18n import tr
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.literal import literal
from flowboard.screens.widgets.text_box import KEYS, TextBox


class MessageDialog(Dialog[str | None]):
    """Any number of lines, or none. None means that the person went back."""

    DEFAULT_CSS = "MessageDialog TextBox { min-height: 3; max-height: 10; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Cancel")]

    def __init__(
        self, title: str, verb: str, placeholder: str = "", detail: str = "", *, decides: bool = True
    ) -> None:
        """`verb` is what Enter does. If it `decides`, an Enter that arrives with the text is not taken."""
        super().__init__()
        self.question, self.verb, self.placeholder, self.detail = title, verb, placeholder, detail
        self._decides = decides

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self.question), classes="question")
            if self.detail:
                yield Static(literal(self.detail), classes="detail")
            yield TextBox(placeholder=self.placeholder)
            hint = tr("enter {verb} · {keys} · esc go back", verb=self.verb, keys=KEYS)
            yield Static(literal(hint), classes="hint")

    @on(TextBox.Submitted)
    def _submitted(self, event: TextBox.Submitted) -> None:
        self.dismiss(event.value.strip())
