"""A form that saves to a file. A failed save keeps it open, and leaving it asks first."""

import asyncio
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Button, Label, Static

from flowboard.config.saving import ChangedOutside, Seen
from flowboard.domain.errors import InputError
from flowboard.domain.validation import FieldError, Problem
from flowboard.domain.value import Json
from flowboard.i18n import tr, translated
from flowboard.screens.widgets.dialogs import ConfirmDialog, Dialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.remedies import on_screen


def labelled(label: str, *widgets: Widget) -> Horizontal:
    return Horizontal(Label(translated(label), classes="label"), *widgets, classes="field")


class Form(Dialog[Path | None]):
    """Dismisses with the path of the file that it saved."""

    DEFAULT_CSS = """
    Form .frame { width: 80; border-title-color: $foreground; border-title-style: bold; padding: 1 2 0 2; }
    Form .field { height: 1; }
    Form .label { width: 14; color: $text-muted; }
    Form .field:focus-within .label { color: $text-primary; text-style: bold; }
    Form .field Input, Form .field Select { width: 1fr; }
    Form .field Input, Form .field SelectCurrent { background: $panel; }
    Form .field Input:focus { background: $primary 25%; }
    Form .field Input.-wrong { color: $text-error; background: $error 20%; }
    Form .field Checkbox { margin-right: 2; background: transparent; }
    Form .field .between { padding: 0 1; color: $text-muted; }
    Form #status { height: auto; min-height: 2; margin-top: 1; }
    Form .buttons { margin-bottom: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("ctrl+s", "save", "Save"),
    ]

    def __init__(self, seen: Seen | None) -> None:
        super().__init__()
        self.seen = seen
        self.initial: dict[str, Json] = {}

    def values(self) -> dict[str, Json]:
        raise NotImplementedError

    def store(self, values: dict[str, Json]) -> Path:
        """Runs in a thread."""
        raise NotImplementedError

    def compose_footer(self, *more: Button) -> ComposeResult:
        yield Static(id="status")
        with Horizontal(classes="buttons"):
            yield from more
            yield Button(tr("Save (ctrl+s)"), "primary", id="save", compact=True)
            yield Button(tr("Cancel (esc)"), id="cancel", compact=True)

    def on_mount(self) -> None:
        self.initial = self.values()

    def set_status(self, text: str, style: str = "dim") -> None:
        self.query_one("#status", Static).update(literal(text, style))

    @on(Button.Pressed)
    async def _pressed(self, event: Button.Pressed) -> None:
        await self.run_action(event.button.id or "")

    async def action_save(self) -> None:
        try:
            self.dismiss(await asyncio.to_thread(self.store, self.values()))
        except ChangedOutside:
            self.seen = None
            message = tr(
                "The file was changed outside this form. Save again to put your changes on top of that."
            )
            self.set_status(f"! {message}", "$text-warning")
        except FieldError as error:
            path, message = error.problems[0]
            if path[:1] == ("value",):  # the edit request's wrapper, which the form does not show
                path = path[1:]
            self.set_status("✗ " + str(Problem(path, message)), "$text-error")
        except InputError as error:
            self.set_status(f"✗ {on_screen(error.message)}", "$text-error")

    @work
    async def action_cancel(self) -> None:
        question = ConfirmDialog(
            tr("Discard what you have typed?"), confirm=tr("Discard"), decline=tr("Keep editing")
        )
        if self.values() == self.initial or await self.app.push_screen_wait(question):
            self.dismiss(None)
