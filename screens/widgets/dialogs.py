"""The small dialogs that every screen shares. Esc always cancels."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, TypeVar

from rich.cells import cell_len
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from flowboard.i18n import tr, translated
from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.keyboard.words import MOVES
from flowboard.screens.widgets.literal import literal
from flowboard.views.words import printable

_T = TypeVar("_T")
MAX_LABEL_WIDTH = 26  # details line up after the labels, up to this many cells in


class Dialog(BurstRules, ModalScreen[_T]):
    """Put the content in `self.frame()`. The classes in the CSS below are for its parts."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog .frame {
        width: 72; max-width: 100%; height: auto; max-height: 100%;
        padding: 0 2; border: round $primary; background: $surface; scrollbar-size-vertical: 1;
    }
    Dialog .question { text-style: bold; margin: 1 0; }
    Dialog .detail { margin-bottom: 1; }
    Dialog .hint { color: $text-muted; }
    Dialog .problem { color: $text-error; }
    Dialog .frame > LineInput, Dialog .frame > TextBox { margin-bottom: 1; background: $panel; }
    Dialog .buttons { height: 1; margin-bottom: 1; align-horizontal: right; }
    Dialog .buttons Button { margin-left: 2; }
    Dialog OptionList { height: auto; max-height: 14; border: none; padding: 0; margin-bottom: 1; }
    Dialog OptionList:focus { border: none; }
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "scroll_frame(-1)", show=False),
        Binding("pagedown", "scroll_frame(1)", show=False),
        Binding("j", "move_option('cursor_down')", show=False),
        Binding("k", "move_option('cursor_up')", show=False),
    ]

    _decides = True

    def submit_decides(self) -> bool:
        return self._decides

    def field_keys(self) -> frozenset[str]:
        return frozenset()

    def showing_keys(self) -> frozenset[str]:
        return frozenset("q")

    async def action_move_option(self, action: str) -> None:
        if isinstance(self.focused, OptionList):
            await self.focused.run_action(action)

    def action_scroll_frame(self, pages: int) -> None:
        for frame in self.query(".frame"):
            frame.scroll_relative(y=pages * (frame.size.height - 1), animate=False)

    def frame(self) -> VerticalScroll:
        return VerticalScroll(classes="frame", can_focus=False)


class ConfirmDialog(Dialog[bool]):
    AUTO_FOCUS = "#no"  # a stray Enter must not destroy anything
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n,escape", "dismiss(False)", "No"),
        Binding("left,right", "app.focus_next", show=False),
    ]

    def __init__(self, question: str, detail: str = "", confirm: str = "", decline: str = "") -> None:
        """`confirm` and `decline` name what each button does."""
        super().__init__()
        self.question, self.detail = question, detail
        self.confirm, self.decline = translated(confirm) or tr("Yes"), translated(decline) or tr("Go back")

    def showing_keys(self) -> frozenset[str]:
        return frozenset("n")

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self.question), classes="question")
            if self.detail:
                yield Static(literal(self.detail), classes="detail")
            with Horizontal(classes="buttons"):
                yield Button(literal(f"{self.confirm} (y)"), "primary", id="yes", compact=True)
                yield Button(literal(f"{self.decline} (n)"), id="no", compact=True)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class TextDialog(Dialog[str | None]):
    """One line of text, which may be empty. None means that the person cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Cancel")]

    def __init__(
        self,
        title: str,
        placeholder: str = "",
        value: str = "",
        detail: str = "",
        *,
        decides: bool = True,
        verb: str = "",
    ) -> None:
        """`verb` is what Enter does. If it `decides`, an Enter that arrives with the text is not taken."""
        super().__init__()
        self.question, self.placeholder, self.value, self.detail = title, placeholder, value, detail
        self._decides, self._verb = decides, verb or tr("confirm")

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self.question), classes="question")
            if self.detail:
                yield Static(literal(self.detail), classes="detail")
            yield LineInput(printable(self.value), printable(self.placeholder), compact=True)
            yield Static(literal(tr("enter {verb} · esc go back", verb=self._verb)), classes="hint")

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class LineInput(Input):
    """Joins the lines of a paste, where Textual's Input keeps only the first."""

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        if event.text:
            self.replace(" ".join(event.text.splitlines()), *self.selection)


class Choice(NamedTuple):
    key: str  # a shortcut that selects it; may be empty
    label: str
    detail: str = ""


class ChoiceDialog(Dialog[int | None]):
    """Returns the index of the chosen item, or None if the person cancelled."""

    DEFAULT_CSS = "ChoiceDialog .frame { width: 80; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Cancel")]

    def __init__(self, question: str, choices: Sequence[Choice], detail: str = "") -> None:
        super().__init__()
        self.question, self.choices, self.detail = question, choices, detail

    def harmless_keys(self) -> frozenset[str]:
        return MOVES - {choice.key for choice in self.choices}

    def showing_keys(self) -> frozenset[str]:
        return frozenset()

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self.question), classes="question")
            if self.detail:
                yield Static(literal(self.detail), classes="detail")
            column = max((cell_len(choice.label) for choice in self.choices if choice.detail), default=0)
            yield OptionList(*(_option_text(choice, min(column, MAX_LABEL_WIDTH)) for choice in self.choices))
            yield Static(tr("enter choose · esc cancel"), classes="hint")

    @on(OptionList.OptionSelected)
    def _selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)

    def on_key(self, event: events.Key) -> None:
        for position, choice in enumerate(self.choices):
            if choice.key and choice.key == event.character:
                event.stop()
                self.dismiss(position)


def _option_text(choice: Choice, column: int) -> Content:
    gap = " " * (2 + max(0, column - cell_len(choice.label)))
    return Content.assemble(
        (f" {choice.key or ' '}  ", "bold"), literal(choice.label), gap, literal(choice.detail, "dim")
    )
