"""The question of an `ask` node, over what its needs delivered."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList, Static

from flowboard.domain.question import Question
from flowboard.i18n import tr, translated
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.literal import literal
from flowboard.screens.widgets.text_box import KEYS, TextBox
from flowboard.views.text.gates import Delivered

_FRAME_LINES = 8  # the border, the title, the hint and the gaps between the parts
_MOST_OPTION_LINES = 8
_TYPED_LINES = 3


class GateDialog(Dialog[str | None]):
    """The text scrolls by itself, so the options stay in view however much was delivered."""

    DEFAULT_CSS = """
    GateDialog .frame { width: 100; }
    GateDialog #text { height: auto; margin-bottom: 1; scrollbar-size-vertical: 1; }
    GateDialog TextBox { max-height: 3; }
    GateDialog .source { margin-top: 1; color: $text-accent; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel"),
        Binding("pageup", "scroll_text(-1)", show=False, priority=True),
        Binding("pagedown", "scroll_text(1)", show=False, priority=True),
    ]

    def __init__(self, gate: str, question: Question, delivered: Sequence[Delivered]) -> None:
        super().__init__()
        self._gate, self._question, self._delivered = gate, question, delivered
        self._text = VerticalScroll(id="text", can_focus=False)
        self._answer_lines = min(len(question.options), _MOST_OPTION_LINES) or _TYPED_LINES + 1

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(tr("{node} asks", node=self._gate)), classes="question")
            with self._text:
                yield Static(literal(self._question.text, "bold"))
                for title, text in self._delivered:
                    yield Static(literal(tr("From {node}", node=title)), classes="source")
                    yield Static(literal(text))
            if self._question.options:
                options = OptionList(*(literal(f" {option}") for option in self._question.options))
                options.highlighted = None  # a stray Enter answers nothing
                options.styles.max_height = _MOST_OPTION_LINES
                yield options
                yield Static(tr("↑ ↓ choose · enter answer · pgup pgdn scroll · esc not now"), classes="hint")
            else:
                yield TextBox(placeholder=tr("Your answer"))
                yield Static(translated(KEYS), classes="hint")
                yield Static(tr("enter answer · pgup pgdn scroll · esc not now"), classes="hint")

    def on_resize(self) -> None:
        self._text.styles.max_height = max(3, self.size.height - _FRAME_LINES - self._answer_lines)

    def action_scroll_text(self, pages: int) -> None:
        self._text.scroll_relative(y=pages * (self._text.size.height - 1), animate=False, immediate=True)

    @on(OptionList.OptionSelected)
    def _selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._question.options[event.option_index])

    @on(TextBox.Submitted)
    def _submitted(self, event: TextBox.Submitted) -> None:
        if event.value.strip():
            self.dismiss(event.value.strip())
