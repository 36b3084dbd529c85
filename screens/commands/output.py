"""What a command has to say, on a screen that scrolls."""

from textual.app import ComposeResult

from flowboard.screens.commands.host import Host
from flowboard.screens.reading import ReadingScreen
from flowboard.screens.widgets.lines import Rows
from flowboard.screens.widgets.literal import literal
from flowboard.views.remedies import on_screen
from flowboard.views.spans import Span, wrapped
from flowboard.views.words import safe_text


def _with_keys(line: str) -> str:
    """The shell's warnings and errors name its commands."""
    if line.startswith(("! ", "✗ ")):
        return line[:2] + on_screen(line[2:])
    return line


class OutputScreen(ReadingScreen):
    DEFAULT_CSS = """
    OutputScreen #output { height: 1fr; }
    OutputScreen #footer { dock: bottom; background: $panel; }
    """

    def __init__(self, title: str, text: str) -> None:
        super().__init__()
        self._text = safe_text("\n".join(map(_with_keys, text.split("\n"))))
        self._lines: list[str] = []
        self._rows = Rows("output", lambda: len(self._lines), lambda index, width: [Span(self._lines[index])])
        self._rows.border_title = literal(title)

    def compose(self) -> ComposeResult:
        yield self._rows
        yield self.footer()

    def on_lines_resized(self) -> None:
        self._lines = wrapped(self._text, self._rows.inner_width)
        self._rows.redraw()


async def show_output(host: Host, title: str, text: str) -> None:
    """It replaces the output of the command before, so that one Esc leads back."""
    if isinstance(host.screen, OutputScreen):
        await host.screen.dismiss()
    await host.push_screen(OutputScreen(title, text))
