"""A field for a goal, feedback or a message: several lines, which Enter submits."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import TextArea

from flowboard.domain.errors import InputError
from flowboard.i18n import mark
from flowboard.views.words import printable

KEYS = mark("ctrl+j new line · ctrl+o $EDITOR")


class TextBox(TextArea):
    DEFAULT_CSS = """
    TextBox { height: auto; max-height: 6; padding: 0; background: $panel; scrollbar-size-vertical: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", show=False, priority=True),
        # Most terminals send shift+enter as a plain Enter.
        Binding("ctrl+j,shift+enter,alt+enter", "new_line", show=False),
        Binding("ctrl+o", "editor", show=False),
    ]

    @dataclass
    class Submitted(Message):
        value: str

    def __init__(self, value: str = "", placeholder: str = "", name: str | None = None) -> None:
        super().__init__(
            _cleaned(value),
            placeholder=printable(placeholder),
            name=name,
            compact=True,
            highlight_cursor_line=False,
        )
        self._suggestion = self.text

    def on_focus(self) -> None:
        if self.text and self.text == self._suggestion:  # typing replaces it, as in a one-line field
            self.select_all()

    def on_blur(self) -> None:
        self.move_cursor(self.cursor_location)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        self.write(_cleaned(event.text))

    def write(self, text: str) -> None:
        """In place of the selection."""
        self.move_cursor(self.replace(text, *self.selection).end_location)

    def action_submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def action_new_line(self) -> None:
        self.write("\n")

    def action_cursor_up(self, select: bool = False) -> None:
        if not select and self.navigator.is_first_wrapped_line(self.cursor_location):
            self.screen.focus_previous()
        else:
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if not select and self.navigator.is_last_wrapped_line(self.cursor_location):
            self.screen.focus_next()
        else:
            super().action_cursor_down(select)

    async def action_editor(self) -> None:
        from flowboard.screens.configuring.editor import edit_text

        try:
            edited = await edit_text(self.app, self.text)
        except InputError as error:
            self.notify(str(error), severity="error")
            return
        self.select_all()
        self.write(_cleaned(edited).rstrip("\n"))


def _cleaned(text: str) -> str:
    """Lines and tabs stay. Other control characters would reach the terminal."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return "\t".join(map(printable, lines.split("\t")))
