"""A change under review: its files beside its lines. It is one attempt's, or else the whole run's."""

import asyncio
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from flowboard.domain.errors import InputError
from flowboard.domain.state import Node
from flowboard.i18n import tr, translated, trn
from flowboard.screens.diff.commenting import COMMENTING
from flowboard.screens.diff.moving import LEAVING, LOOKING, MOVING
from flowboard.screens.diff.pane import DiffPane
from flowboard.screens.keyboard.bursts import ENTER
from flowboard.screens.keys import GENERAL, KeyedScreen, bindings_of
from flowboard.screens.widgets.lines import Bar, Rows, redraw
from flowboard.screens.widgets.literal import literal
from flowboard.store.comments import Comment, Drafts
from flowboard.views.diff import changes
from flowboard.views.diff.characters import visible
from flowboard.views.diff.comments import WHOLE_FILE
from flowboard.views.diff.layout import NO_FILE, Layout, file_line
from flowboard.views.diff.patch import ChangedFile
from flowboard.views.names import name_of
from flowboard.views.spans import Line, Span, notice, said, spread

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard
    from flowboard.screens.board.screen import Board

_REFRESH_SECONDS = 0.5
_WIDE = 110  # the width in columns from which the files are beside the lines
_STACKED_FILES = 3  # rows of the list while it is above the lines, and has not the focus


class DiffScreen(KeyedScreen):
    DEFAULT_CSS = """
    DiffScreen {
        #panes, #diff { height: 1fr; }
        #footer { dock: bottom; background: $panel; }
        &.-wide #panes { layout: horizontal; }
        &.-wide #files { width: 25%; max-width: 48; }
        &.-wide #diff { width: 1fr; }
    }
    """
    AUTO_FOCUS = "#diff"
    ACTIONS = (*COMMENTING, *MOVING, *LOOKING, *GENERAL, *LEAVING)
    BINDINGS: ClassVar[list[BindingType]] = bindings_of(ACTIONS)

    def __init__(self, board: "Board", live: "LiveBoard | None", node_id: str = "", attempt: int = 0) -> None:
        """`live` is the same board, if it can send commands. Without it nothing can be commented on."""
        super().__init__()
        self.board, self.live, self.node_id, self.attempt = board, live, node_id, attempt
        self.drafts = Drafts(board.state, node_id, attempt)
        self.comments: list[Comment] = []
        self.pane = DiffPane(self._draw)
        self.file_list: Rows = Rows(
            "files", lambda: len(self.files), self._file_line, moved=self._file_chosen
        )
        self._bars = [Bar(self._header, "header"), Bar(self.footer, "footer")]
        self._commented: Counter[str] = Counter()
        self._notes: list[Span] = []  # that were found when the comments were read
        self._loaded = False
        self._resized, self._reading = asyncio.Event(), asyncio.Lock()

    @property
    def files(self) -> Sequence[ChangedFile]:
        return self.pane.laid_out.files

    @property
    def file(self) -> ChangedFile | None:
        index = self.pane.place[0]
        return None if index == NO_FILE else self.pane.laid_out.files[index]

    @property
    def node(self) -> Node | None:
        return self.board.state.nodes.get(self.node_id)

    @property
    def loaded(self) -> bool:
        return self._loaded

    @property
    def busy(self) -> bool:
        return super().busy or not self._loaded

    def harmless_keys(self) -> frozenset[str]:
        return frozenset(f"jkhlgGnNvzZC[] {ENTER}")

    def field_keys(self) -> frozenset[str]:
        return super().field_keys() | frozenset("c")

    def compose(self) -> ComposeResult:
        self.file_list.border_title = tr("Files")
        yield self._bars[0]
        yield Container(self.file_list, self.pane, id="panes")
        yield self._bars[1]

    def on_mount(self) -> None:
        self._arrange()
        self.call_after_refresh(self._follow)

    def on_resize(self) -> None:
        self._arrange()

    def on_lines_resized(self) -> None:
        self._resized.set()

    def on_descendant_focus(self) -> None:
        self._arrange()
        self._draw()

    def on_lines_chosen(self) -> None:
        self.action_do("choose")

    def acted(self) -> None:
        self._draw()

    async def read_comments(self) -> None:
        if self.live is None:
            return
        async with self._reading:  # or an earlier reading could end later, and hide a new comment
            try:
                comments, self._notes = await asyncio.to_thread(self._read_drafts)
            except (InputError, OSError) as error:
                self._notes = [Span(translated(str(error)), "bad")]
                return
            if comments != self.comments:
                self.comments, self._commented = comments, Counter(comment.path for comment in comments)
                self.pane.show_comments(comments)

    def _read_drafts(self) -> tuple[list[Comment], list[Span]]:
        node = self.node
        return self.drafts.read(), changes.unsent_notes(self.board.state, node, self.attempt) if node else []

    @work
    async def _follow(self) -> None:
        """An attempt's change is read once. The run's is read again whenever it has changed."""
        change: changes.ShownChange | None = None
        version: object = None
        while True:
            self._resized.clear()
            await self.read_comments()  # another terminal may have added to them, or sent them
            state, folder, node = self.board.state, self.board.board_model.folder, self.node
            if node and change is None:
                change = await asyncio.to_thread(changes.attempt_change, folder, node, self.attempt)
            elif change is None or (node is None and version != changes.change_version(state)):
                version = changes.change_version(state)
                change = await asyncio.to_thread(changes.run_change, state.copy(), folder)
            shown, width = self.pane.laid_out, self.pane.inner_width
            if change is not shown.change or width != shown.width:
                layout = await asyncio.to_thread(Layout, change, width)
                self._loaded = True
                self.pane.show(layout)
                self._arrange()
            self._draw()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._resized.wait(), _REFRESH_SECONDS)

    def _arrange(self) -> None:
        width, height = self.app.size
        self.set_class(width >= _WIDE, "-wide")
        rows = height // 2 if self.focused is self.file_list else _STACKED_FILES
        count = len(self.files)
        self.file_list.styles.height = "1fr" if width >= _WIDE else min(count, rows) + 2
        self.file_list.display = width >= _WIDE or count > 1

    def _draw(self) -> None:
        pane = self.pane
        if not pane.is_attached:
            return
        index, file, hunks = pane.place[0], self.file, pane.laid_out.hunks
        facts = []
        if file:
            self.file_list.cursor = index
            self.file_list.border_subtitle = f"{index + 1}/{len(self.files)}"
            if hunk := bisect_right(hunks, pane.place):
                facts.append(tr("hunk {number}/{count}", number=hunk, count=len(hunks)))
        if pane.needle:
            facts.append(tr("/{text} · {count} found", text=pane.needle, count=len(pane.hits)))
        pane.border_title = literal(visible(file.path)) if file else None
        pane.border_subtitle = literal(" · ".join(facts)) if facts else None
        self.file_list.redraw(reveal=True)
        redraw(pane, *self._bars)

    def _file_chosen(self) -> None:
        if self.files:
            self.pane.go_to((self.file_list.cursor, WHOLE_FILE))

    def _file_line(self, index: int, width: int) -> Line:
        file = self.files[index]
        return file_line(file, self._commented[file.path], width)

    def _header(self, width: int) -> list[Line]:
        state, node, change = self.board.state, self.node, self.pane.laid_out.change
        if node:
            title = tr("The change of {node}, attempt {n}", node=name_of(state, node.id), n=self.attempt)
            notes = changes.attempt_notes(state, node, self.attempt)
        else:
            title, notes = tr("The change of {run}", run=state.id), changes.run_notes(state)
        if change.error:
            notes.insert(0, Span(change.error, "bad"))
        lines = [spread([said(title, "strong accent")], [Span("  "), *self._totals()], width)]
        return lines + [
            line
            for note in (*notes, *self._notes)
            for line in notice(translated(note.text), note.style, width)
        ]

    def _totals(self) -> Line:
        files = self.files
        if not self._loaded:
            return [Span(tr("Reading the change…"), "busy")]
        if not files:
            return [] if self.pane.laid_out.change.error else [Span(tr("Nothing is changed"))]
        totals = [
            Span(trn("{n} file changed", "{n} files changed", len(files))),
            Span(f" +{sum(file.added for file in files)}", "good"),
            Span(f" -{sum(file.removed for file in files)}", "bad"),
        ]
        if self.comments:
            totals.append(Span("  " + tr("✎ {n} to send", n=len(self.comments)), "strong accent"))
        return totals
