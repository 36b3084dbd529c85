"""The base of the live board and the replay: their panes, and when to redraw them. It sends no commands."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import cast

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.timer import Timer

from flowboard.domain.errors import InputError
from flowboard.domain.state import Node, RunState
from flowboard.screens.board.inspector import Inspector
from flowboard.screens.board.navigator import Navigator
from flowboard.screens.keyboard.bursts import ENTER
from flowboard.screens.keys import KeyedScreen
from flowboard.screens.widgets.lines import Bar
from flowboard.views.board.header import guidance_lines, status_line
from flowboard.views.board.inspector.pages import Tab
from flowboard.views.board.model import BoardModel
from flowboard.views.board.replay_log import LONG_LOG, ReplayLog
from flowboard.views.spans import Line, notice

FLUSH_SECONDS = 0.05
LOADING_SECONDS = 0.3  # between redraws while a long log is read
SLICE_SECONDS = 0.012  # spent applying a long log before yielding to drawing and input
_FRAME_SECONDS = 0.025
WIDE = 110  # the width in columns from which the panes are side by side

# Forks this run at an event (None: at its end), runs the named nodes again, and opens the new run.
Fork = Callable[[int | None, Sequence[str]], Awaitable[None]]


class Board(KeyedScreen):
    CSS_PATH = Path(__file__).with_name("board.tcss")
    AUTO_FOCUS = "#navigator"

    def __init__(self, history: ReplayLog, board_model: BoardModel, fork: Fork | None) -> None:
        super().__init__()
        self.history, self.board_model, self.fork = history, board_model, fork
        self.ask_again: Callable[[], Awaitable[None]] | None = None  # only the live board has it
        self.navigator = Navigator(board_model, history.events, self._cursor_moved)
        self.inspector = Inspector()
        self.following = True  # the selection follows the activity until the person moves it
        self.damage = ""  # why the log cannot be read to its end
        self._bars = [Bar(self.header, "header"), Bar(self.footer, "footer")]
        self._next_flush: tuple[float, Timer] | None = None
        self._flushed_at = self._flush_seconds = 0.0

    @property
    def state(self) -> RunState:
        return self.board_model.state

    @property
    def node(self) -> Node | None:
        row = self.navigator.row
        return self.state.node(row.key) if row and row.task is None else None

    @property
    def inspecting(self) -> bool:
        return self.focused is self.inspector

    @property
    def busy(self) -> bool:
        return super().busy or (self.inspecting and not self.inspector.current.is_set())

    def harmless_keys(self) -> frozenset[str]:
        return frozenset(f"jkhlgGnNvfzZ12345[],. {ENTER}")

    def showing_keys(self) -> frozenset[str]:
        return super().showing_keys() | frozenset("idDRQH")

    def compose(self) -> ComposeResult:
        yield self._bars[0]
        yield Container(self.navigator, self.inspector, id="panes")
        yield self._bars[1]

    def on_mount(self) -> None:
        self.flush()

    def current_model(self) -> BoardModel:
        raise NotImplementedError

    def node_to_follow(self) -> str | None:
        raise NotImplementedError

    def header(self, width: int) -> list[Line]:
        damage = notice(self.damage, "bad", width, 3) if self.damage else []
        return [status_line(self.board_model, width, self.dead_end), *self.guidance(width), *damage]

    @property
    def dead_end(self) -> str:
        """The status to show if the run cannot be steered through this log any more."""
        return ""

    def guidance(self, width: int) -> list[Line]:
        return guidance_lines(self.board_model, width)

    def touch(self, every: float = FLUSH_SECONDS) -> None:
        """Schedule a redraw. However often this is called, the board is drawn once in `every` seconds."""
        # Drawing a batch of thousands is slow, and most of the time must stay free for input.
        at = self._flushed_at + max(every, min(1.0, 5 * self._flush_seconds))
        if self._next_flush is None or at < self._next_flush[0]:
            self._flush_at(at)

    def _flush_at(self, at: float) -> None:
        if self._next_flush:
            self._next_flush[1].stop()
        self._next_flush = at, self.set_timer(max(0.001, at - time.monotonic()), self.flush)

    def flush(self) -> None:
        if self._next_flush:
            self._next_flush[1].stop()
        self._next_flush, self._flushed_at = None, time.monotonic()
        self.board_model = self.current_model()
        if not self.navigator.is_attached:  # it is closing
            return
        node_id = self.node_to_follow() if self.following else None
        if node_id:
            self.navigator.choices.selected = node_id
        self.navigator.show(self.board_model)
        self._arrange()
        self.inspector.show(self.board_model, self.navigator.row)
        for bar in self._bars:
            bar.redraw()
        self._flush_seconds = time.monotonic() - self._flushed_at

    def action_do(self, name: str) -> None:
        if self._next_flush and not self.following:  # the inspector may not have caught up with the cursor
            self.flush()
        super().action_do(name)

    def acted(self) -> None:
        self.flush()

    def go_to(self, node_id: str, attempt: int | None = None) -> None:
        self.following = False
        if self.navigator.graph.index_of(node_id) is None:
            self.navigator.choices.text, self.navigator.choices.faults = "", False
        self.navigator.select(node_id)
        self.flush()
        self.inspector.attempt = attempt
        self.inspector.tab = "Live" if attempt else None  # English: a page's name in the code
        self.flush()

    def inspect(self, inspecting: bool) -> None:
        pane = self.inspector if inspecting else self.navigator
        if inspecting:
            self.following = False
        pane.display = True
        self.set_focus(pane)

    async def catch_up(self) -> None:
        """Apply the log's new events. A long log is applied in slices, so that the board stays usable."""
        history, seq = self.history, self.history.state.seq
        try:
            await asyncio.to_thread(history.read)
            long = history.backlog > LONG_LOG
            while history.backlog:
                history.fold(SLICE_SECONDS)
                if history.backlog:
                    self.touch(LOADING_SECONDS if long else FLUSH_SECONDS)
                    await asyncio.sleep(0.001)
        except (InputError, OSError) as error:
            self.damage = str(error)
        if history.state.seq != seq or self.damage:
            self.touch()

    def action_view(self, view: str) -> None:
        self.inspect(False)
        self.navigator.switch(view, following=self.following)
        self.flush()

    def action_tab(self, tab: str) -> None:
        self.inspector.tab = cast(Tab, tab)
        self.flush()

    def action_fold(self, key: str) -> None:
        index = self.navigator.graph.index_of(key)
        if index is not None:
            self.following = False
            self.navigator.choices.folds[key] = not self.navigator.graph.rows[index].folded
            self.flush()

    def on_descendant_focus(self) -> None:
        self.touch()

    def on_screen_resume(self) -> None:
        self.touch()

    def on_resize(self, event: events.Resize) -> None:
        self.flush()

    def on_lines_resized(self) -> None:
        self.touch()

    def on_lines_chosen(self) -> None:
        self.action_do("choose")

    def _cursor_moved(self) -> None:
        """Paint the cursor now and the rest a frame later. A held key may delay that only so long."""
        self.following = False
        now = time.monotonic()
        if self._next_flush is None or now < self._flushed_at + LOADING_SECONDS:
            self._flush_at(now + _FRAME_SECONDS)

    def _arrange(self) -> None:
        """Side by side, one above the other, or one pane at a time."""
        width, height = self.app.size
        wide = width >= WIDE
        stacked = 60 <= width < WIDE and height >= 20
        self.set_class(wide, "-wide")
        self.navigator.display = wide or not self.inspecting
        self.inspector.display = wide or stacked or self.inspecting
        if stacked:
            lines = self.navigator.count() + len(self.navigator.heading(width))
            max_height = (height - 3) * 3 // 5
            self.navigator.styles.height = min(max(lines + 2, 5), max_height)
        else:
            self.navigator.styles.height = "1fr"
