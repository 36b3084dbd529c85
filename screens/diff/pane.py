"""The lines of a change, with a cursor that keeps its line when the rows are made again."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable, Sequence

from textual import work

from flowboard.screens.widgets.lines import Lines
from flowboard.store.comments import Comment
from flowboard.views.diff.changes import ShownChange
from flowboard.views.diff.colours import Colours, colours_of
from flowboard.views.diff.comments import WHOLE_FILE
from flowboard.views.diff.layout import NO_FILE, Layout, Row, place_of, row_index
from flowboard.views.spans import Line, marked

Place = tuple[int, int]  # a file, and a line of its diff
_COLOURED_AT_ONCE = 500  # lines
_GROUNDS = {"+": "added", "-": "removed"}


class DiffPane(Lines):
    def __init__(self, moved: Callable[[], None]) -> None:
        super().__init__("diff")
        self.laid_out = Layout(ShownChange(), 0)
        self.rows: list[Row] = []
        self.folded: set[str] = set()
        self.range_start: Place | None = None
        self.needle = ""
        self.hits: list[Place] = []
        self._comments: Sequence[Comment] = ()
        self._moved = moved
        self._colours: dict[tuple[str, int], list[Colours]] = {}  # by a file's digest, and a first line
        self._uncoloured = asyncio.Event()

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def place(self) -> Place:
        return place_of(self.row) if self.row else (NO_FILE, WHOLE_FILE)

    def on_mount(self) -> None:
        self._colour_loop()

    def show(self, layout: Layout) -> None:
        """The cursor stays in its file, and on its line if that file's diff is the same."""
        (index, line), before = self.place, self.laid_out
        place = NO_FILE, WHOLE_FILE
        if index != NO_FILE:
            was = before.files[index]
            for position, file in enumerate(layout.files):
                if file.path == was.path:
                    place = position, line if file.digest == was.digest else WHOLE_FILE
        if layout.change is not before.change:
            self.range_start = None
        self.laid_out = layout
        self.hits = layout.find(self.needle) if self.needle else []
        self._make_rows(place)

    def show_comments(self, comments: Sequence[Comment]) -> None:
        self._comments = comments
        self._make_rows(self.place)

    def reveal_comment(self, comment: Comment) -> None:
        """If it is under the cursor's line, which may be the last in view."""
        end = bisect_right(self.rows, self.place, key=place_of) - 1
        last = self.rows[end].comment if end >= 0 else None
        if last and last.anchor == comment.anchor:
            self.move_to(end)

    def fold(self, paths: set[str]) -> None:
        self.folded, self.range_start = paths, None
        self._make_rows((self.place[0], WHOLE_FILE))

    def search(self, needle: str, start: Place) -> None:
        self.needle, self.hits = needle, self.laid_out.find(needle) if needle else []
        if self.hits:
            self.go_to(next((hit for hit in self.hits if hit >= start), self.hits[0]))
        self.redraw()

    def go_to(self, place: Place) -> None:
        """Show it near the top, so that what follows it can be read."""
        index, line = place
        if line != WHOLE_FILE and self.laid_out.files[index].path in self.folded:
            self.folded.discard(self.laid_out.files[index].path)
            self._make_rows(place)
        self.move_to(row_index(self.rows, place))
        top = self.cursor if line == WHOLE_FILE else self.cursor - self.page // 5
        self.scroll_to(y=max(0, top), animate=False, force=True)

    def _make_rows(self, place: Place) -> None:
        self.rows = self.laid_out.rows(self._comments, self.folded)
        self.cursor = max(0, min(row_index(self.rows, place), len(self.rows) - 1))
        self.redraw(reveal=True)

    def count(self) -> int:
        return len(self.rows)

    def moved(self) -> None:
        self._moved()

    def line(self, index: int, width: int) -> Line:
        row, colours = self.rows[index], []
        if row.drawn is None:
            coloured = self._colours.get(self._colour_key(row))
            if coloured is None:
                self._uncoloured.set()
            else:
                colours = coloured[row.line % _COLOURED_AT_ONCE]
        line = self.laid_out.draw(row, colours)
        return marked(line, self.needle) if self.needle else line

    def ground(self, index: int) -> str:
        if index == self.cursor:
            return super().ground(index)
        row = self.rows[index]
        if self.range_start is not None:
            first, last = sorted([self.range_start, self.place])
            if first <= place_of(row) <= last:
                return "cursor"
        if row.comment:
            return "resting" if not self.app.no_color else ""
        line = self.laid_out.line_at(row)
        return _GROUNDS.get(line.sign, "") if line else ""

    def _colour_key(self, row: Row) -> tuple[str, int]:
        return self.laid_out.files[row.file].digest, row.line - row.line % _COLOURED_AT_ONCE

    @work
    async def _colour_loop(self) -> None:
        """Only what is in view is coloured, after it is drawn, so that no key waits for a lexer."""
        while await self._uncoloured.wait():
            self._uncoloured.clear()
            top = self.scroll_offset.y
            in_view = [row for row in self.rows[top : top + self.size.height] if row.drawn is None]
            wanted = {self._colour_key(row): self.laid_out.files[row.file] for row in in_view}
            for (digest, first), file in wanted.items():
                if (digest, first) not in self._colours:
                    lines = file.lines[first : first + _COLOURED_AT_ONCE]
                    self._colours[digest, first] = await asyncio.to_thread(colours_of, file.path, lines)
            self.redraw()
