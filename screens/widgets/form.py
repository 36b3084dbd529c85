"""A dialog of labelled fields. Invalid input stays on screen with the error, so that it can be fixed."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Checkbox, Input, Static

from flowboard.domain.errors import InputError
from flowboard.i18n import tr, translated
from flowboard.screens.widgets.dialogs import Dialog, LineInput
from flowboard.screens.widgets.literal import MUTED, literal
from flowboard.screens.widgets.text_box import KEYS, TextBox
from flowboard.views.remedies import on_screen
from flowboard.views.words import printable

_T = TypeVar("_T")
Answers = Mapping[str, str]  # by field name; a checkbox gives "yes" or ""


class Field(NamedTuple):
    name: str
    label: str
    value: str | bool = ""  # a bool makes it a checkbox
    hint: str = ""
    multiline: bool = False


class _Checkbox(Checkbox):
    """Draws [x] or [ ]. Textual's checkbox shows its state by colour alone, and has no outline."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.submit", show=False)]

    def render(self) -> Content:
        label = self.label.pad(1, 1).stylize_before(self.get_visual_style("toggle--label"))
        return Content.assemble(("[x]" if self.value else "[ ]", "bold"), label)


class FormDialog(Dialog[_T | None]):
    DEFAULT_CSS = """
    FormDialog .frame { width: 78; }
    FormDialog .field { height: auto; }
    FormDialog .label { width: 15; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
    FormDialog .field:focus-within > .label { color: $text-primary; text-style: bold; }
    FormDialog Input, FormDialog TextBox { width: 1fr; background: $panel; }
    FormDialog Checkbox { width: 1fr; }
    FormDialog .problem { margin: 1 0 0 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        submit: Callable[[Answers], Awaitable[_T]],
        button: str,
        detail: str = "",
        *,
        focus: str = "",
    ) -> None:
        """`submit` does the work, and raises InputError for bad input. `focus` names the first field."""
        super().__init__()
        self._title, self._submit, self._button, self._detail = title, submit, button, detail
        self._fields = [(field, _widget(field)) for field in fields]
        self._problem = Static(classes="problem")
        self._working, self._focus = False, focus

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self._title), classes="question")
            if self._detail:
                yield Static(literal(self._detail), classes="detail")
            for field, widget in self._fields:
                yield Horizontal(Static(literal(field.label), classes="label"), widget, classes="field")
            if any(field.multiline for field, _ in self._fields):
                self._problem.update(literal(translated(KEYS), MUTED))
            yield self._problem
            with Horizontal(classes="buttons"):
                yield Button(
                    tr("{button} (enter)", button=self._button),
                    "primary",
                    compact=True,
                    action="screen.submit",
                )
                yield Button(tr("Cancel (esc)"), compact=True, action="screen.cancel")

    def on_mount(self) -> None:
        for field, widget in self._fields:
            if field.name == self._focus:
                self.set_focus(widget)

    @on(Input.Submitted)
    @on(TextBox.Submitted)
    def action_submit(self) -> None:
        if not self._working:
            self._working = True
            self._problem.update(literal(tr("Working…"), MUTED))
            self.run_worker(self._submit_answers())

    def action_cancel(self) -> None:
        if not self._working:  # otherwise a run could start without being shown
            self.dismiss(None)

    async def _submit_answers(self) -> None:
        answers = {field.name: _answer(widget) for field, widget in self._fields}
        try:
            self.dismiss(await self._submit(answers))
        except (InputError, OSError) as error:
            self._problem.update(literal(on_screen(str(error))))
            self._problem.scroll_visible(animate=False)
            self._working = False


def _answer(widget: Input | TextBox | Checkbox) -> str:
    if isinstance(widget, TextBox):
        return widget.text.strip()
    if isinstance(widget, Input):
        return widget.value.strip()
    return "yes" if widget.value else ""


def _widget(field: Field) -> Input | TextBox | Checkbox:
    if isinstance(field.value, bool):
        return _Checkbox(literal(field.hint), field.value, compact=True, name=field.name)
    if field.multiline:
        return TextBox(field.value, translated(field.hint), name=field.name)
    return LineInput(printable(field.value), printable(translated(field.hint)), compact=True, name=field.name)
