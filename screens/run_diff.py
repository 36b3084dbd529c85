"""The whole run's change, by file."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flowboard.domain.state import RunState
from flowboard.screens.reading import ReadingScreen
from flowboard.screens.widgets.lines import Rows
from flowboard.screens.widgets.literal import literal
from flowboard.store.folder import RunFolder
from flowboard.views.board.inspector.blocks import Block, Placed, as_plain_text, lay_out
from flowboard.views.board.run_change import change_version, run_change_blocks

_REFRESH_SECONDS = 0.5


class RunDiffScreen(ReadingScreen):
    DEFAULT_CSS = """
    RunDiffScreen #files { height: 1fr; }
    RunDiffScreen #footer { dock: bottom; background: $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,z,space", "fold", "fold"),
        Binding("Z", "fold_all", "fold all"),
        Binding("n", "next_file(1)", "next file"),
        Binding("N", "next_file(-1)", "previous"),
        Binding("y", "copy", "copy"),
        Binding("D", "dismiss", show=False),
    ]

    def __init__(self, current: Callable[[], RunState], folder: RunFolder) -> None:
        """`current` gives the run's state, which may advance while the screen is open."""
        super().__init__()
        self._current, self._folder = current, folder
        self._version: object = None
        self._blocks = [Block(body="Reading the change…", style="muted")]
        self._placed: list[Placed] = []
        self._folds: dict[str, bool] = {}
        self._rows = Rows("files", lambda: len(self._placed), lambda index, width: self._placed[index].line)

    def compose(self) -> ComposeResult:
        self._rows.border_title = literal(f"The change of {self._current().id}")
        yield self._rows
        yield self.footer()

    def on_mount(self) -> None:
        self._follow()

    @work
    async def _follow(self) -> None:
        while True:
            state = self._current()
            version = change_version(state)
            if version != self._version:
                self._version = version
                self._blocks = await asyncio.to_thread(run_change_blocks, state.copy(), self._folder)
                self._lay_out()
            await asyncio.sleep(_REFRESH_SECONDS)

    def on_lines_resized(self) -> None:
        self._lay_out()

    def on_lines_chosen(self) -> None:
        self.action_fold()

    def action_fold(self) -> None:
        if not self._placed:
            return
        block = self._placed[self._rows.cursor].block
        if block.key:
            self._folds[block.key] = block.open
            self._rows.cursor = self._file_lines()[block.key]
            self._lay_out()

    def action_fold_all(self) -> None:
        any_open = any(each.block.key and each.block.open for each in self._placed)
        self._folds, self._rows.cursor = dict.fromkeys(self._file_lines(), any_open), 0
        self._lay_out()

    def action_next_file(self, by: int) -> None:
        ahead = [index for index in self._file_lines().values() if (index - self._rows.cursor) * by > 0]
        if ahead:
            self._rows.move_to(min(ahead) if by > 0 else max(ahead))
            self._rows.scroll_to(y=self._rows.cursor, animate=False)

    def action_copy(self) -> None:
        text = as_plain_text(self._blocks)
        self.app.copy_to_clipboard(text.encode("utf-8", "backslashreplace").decode())
        self.notify(f"Sent {len(text):,} characters to the terminal's clipboard.")

    def _file_lines(self) -> dict[str, int]:
        """The first line of each file."""
        lines: dict[str, int] = {}
        for index, each in enumerate(self._placed):
            if each.block.key:
                lines.setdefault(each.block.key, index)
        return lines

    def _lay_out(self) -> None:
        if self._rows.inner_width:
            self._placed = lay_out(self._blocks, self._rows.inner_width, self._folds)
            self._rows.redraw(reveal=True)
