"""The board's second pane: a page about what is selected."""

import asyncio
from dataclasses import replace

from textual import work

from flowboard.i18n import tr
from flowboard.screens.widgets.lines import CANNOT_DRAW, Lines, tab_title
from flowboard.screens.widgets.literal import literal
from flowboard.views.board.inspector import pages
from flowboard.views.board.inspector.blocks import Block, Placed, lay_out
from flowboard.views.board.inspector.transcript import TranscriptReader
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import OutlineRow
from flowboard.views.spans import Line, marked, text_of


class Inspector(Lines):
    """Pages are built in a thread, so that a long one never delays a key press."""

    def __init__(self) -> None:
        super().__init__("inspector")
        self.subject: pages.Subject | None = None
        self.tab: pages.Tab | None = None  # None leaves it to the node's state
        self.attempt: int | None = None  # None is the latest
        self.on_screen: dict[str, int] = {}  # the node whose page is drawn, and its attempt that has ended
        self.needle = ""
        self.blocks: list[Block] = []
        self._board_model: BoardModel | None = None
        self._placed: list[Placed] = []
        self._folds: dict[str, bool] = {}
        self._reader = TranscriptReader()
        self._at_end = True
        self._seeking = False
        self._stale = asyncio.Event()
        self.current = asyncio.Event()  # the page that is shown is the one last requested
        self._cache_key: object = None
        self._shown: object = None
        self._title_key: object = None

    @property
    def block(self) -> Block | None:
        return self._placed[self.cursor].block if self.cursor < len(self._placed) else None

    def on_mount(self) -> None:
        self._refresh_loop()

    def show(self, board_model: BoardModel, row: OutlineRow | None) -> None:
        if self.subject and (row is None or row.key != self.subject.row.key):
            self.attempt = None
        self._board_model = board_model
        self.subject = subject = row and pages.subject_of(board_model, row, self.attempt, self.tab)
        version = subject and pages.version(board_model, subject)
        cache_key = (version, self.inner_width, self.needle, dict(self._folds))
        if cache_key != self._cache_key:
            self._cache_key = cache_key
            self._stale.set()
            self.current.clear()

    def fold(self, folded: bool | None = None) -> None:
        if (block := self.block) and block.key:
            self._folds[block.key] = block.open if folded is None else folded
            while self.cursor and self._placed[self.cursor - 1].block.key == block.key:
                self.cursor -= 1
            self._at_end = False

    def fold_all(self) -> None:
        keys = [block.key for block in self.blocks if block.key]
        any_folded = any(each.block.key and not each.block.open for each in self._placed)
        self._folds, self._at_end = dict.fromkeys(keys, not any_folded), False

    def search(self, needle: str) -> None:
        self.needle, self._seeking = needle, bool(needle)

    def next_hit(self, by: int) -> None:
        hits = self._hits()
        ahead = [index for index in hits if (index - self.cursor) * by > 0] or hits
        if ahead:
            self.move_to(ahead[0 if by > 0 else -1])

    def count(self) -> int:
        return len(self._placed)

    def heading(self, width: int) -> list[Line]:
        if self._board_model is None or self.subject is None:
            return []
        lines = pages.heading(self._board_model, self.subject, width)
        if self.size.height > 14:
            lines.append([])
        return lines

    def line(self, index: int, width: int) -> Line:
        line = self._placed[index].line
        return marked(line, self.needle) if self.needle else line

    def ground(self, index: int) -> str:
        return "resting" if self.has_focus and index == self.cursor else ""

    def moved(self) -> None:
        self._at_end = self.cursor >= self.count() - 1

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < min(old_value, self.max_scroll_y):
            self._at_end = False

    @work
    async def _refresh_loop(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            board_model, subject = self._board_model, self.subject
            shown = subject and (subject.row.key, subject.attempt and subject.attempt.number, subject.tab)
            page_changed = shown != self._shown
            if page_changed:
                self._shown, self._folds = shown, {}
            if board_model and subject and self.inner_width:
                # The thread gets a copy, which new events cannot change.
                snapshot = replace(board_model, state=board_model.state.copy())
                made = await asyncio.to_thread(
                    self._make, snapshot, subject, self.inner_width, dict(self._folds)
                )
            else:
                made = [], []
            self.blocks, self._placed = made
            self._present(subject, page_changed)
            if not self._stale.is_set():
                self.current.set()

    def _make(
        self, board_model: BoardModel, subject: pages.Subject, width: int, folds: dict[str, bool]
    ) -> tuple[list[Block], list[Placed]]:
        try:
            blocks = pages.page(board_model, subject, self._reader)
            return blocks, lay_out(blocks, width, folds, self.needle)
        except Exception as error:
            return [], lay_out([Block(body=f"{CANNOT_DRAW}: {error!r}", style="bad")], width, {})

    def _present(self, subject: pages.Subject | None, page_changed: bool) -> None:
        live = subject is not None and subject.tab == "Live" and subject.attempt is not None
        self.on_screen = {}
        if subject and subject.node and subject.attempt:
            number = subject.attempt.number
            self.on_screen[subject.node.id] = number if subject.attempt.ended_at else number - 1
        if page_changed:
            self.cursor, self._at_end = 0, live
        if self._seeking and (hits := self._hits()):
            self.cursor, self._at_end = hits[0], False
        elif self._at_end and live:
            self.cursor = self.count() - 1
        self._update_title(subject)
        self.redraw(reveal=page_changed or self._seeking or (self._at_end and live))
        self._seeking = False

    def _hits(self) -> list[int]:
        needle = self.needle.casefold()
        return [
            at for at, each in enumerate(self._placed) if needle and needle in text_of(each.line).casefold()
        ]

    def _update_title(self, subject: pages.Subject | None) -> None:
        found = (
            tr("/{text} · {count} found", text=self.needle, count=len(self._hits())) if self.needle else ""
        )
        title_key = (subject and (subject.tabs, subject.tab), found, self.outer_size.width)
        if title_key != self._title_key:
            self._title_key = title_key
            self.border_title = subject and tab_title(subject.tabs, subject.tab, "tab", self.outer_size.width)
            self.border_subtitle = literal(found, "bold $text-warning") if found else None
