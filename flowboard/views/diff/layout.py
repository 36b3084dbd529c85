"""A change as the rows of a pane. A row only points into its line, and is drawn when it is in view."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flowboard.i18n import tr, translated
from flowboard.store.comments import Comment
from flowboard.views.diff.changes import ShownChange
from flowboard.views.diff.characters import Whitespace, visible
from flowboard.views.diff.colours import Colours
from flowboard.views.diff.comments import WHOLE_FILE, is_outdated, numbers_of
from flowboard.views.diff.patch import ChangedFile, DiffLine
from flowboard.views.spans import Line, Span, fitted, spread, width_of, wrapped

NO_FILE = -1  # in place of a file's index, for the comments whose lines have changed
_LETTER_STYLES = {"A": "good", "D": "bad", "R": "busy", "M": "warn"}
_SIGN_STYLES = {"+": "strong good", "-": "strong bad", " ": ""}
_LINK, _PROGRAM = "120000", "100755"
_LEAST_WIDTH = 10  # of the code, in which the longest spelling of one character fits


class Row(NamedTuple):
    file: int
    line: int  # among the file's lines, or WHOLE_FILE
    start: int = 0  # the part of that line's text
    end: int = 0
    drawn: Line | None = None  # for a row that is not code
    comment: Comment | None = None


def place_of(row: Row) -> tuple[int, int]:
    """Rows are sorted by it."""
    return row.file, row.line


class Layout:
    """Making one takes time in proportion to the change, so do that in a thread."""

    def __init__(self, change: ShownChange, width: int) -> None:
        self.change, self.files, self.width = change, change.files, width
        self._whitespace = [Whitespace.of(file) for file in self.files]
        self._digits = [_digits(file) for file in self.files]
        self._heads = [list(self._head(index)) for index in range(len(self.files))]
        self._bodies = [list(self._body(index)) for index in range(len(self.files))]
        self.hunks = [
            (index, number)
            for index, file in enumerate(self.files)
            for number, line in enumerate(file.lines)
            if line.sign == "@"
        ]
        # A rename or a binary file has no hunk, and jumping must not pass it unseen.
        bare = [(index, WHOLE_FILE) for index, file in enumerate(self.files) if not file.lines]
        self.stops = sorted([*self.hunks, *bare])

    def rows(self, comments: Sequence[Comment], folded: Collection[str]) -> list[Row]:
        rows: list[Row] = []
        for index, file in enumerate(self.files):
            rows += self._heads[index]
            if file.path not in folded:
                rows += self._bodies[index]
            elif file.lines:
                rows.append(
                    Row(index, WHOLE_FILE, drawn=[Span(tr("Folded. Press enter to open it."), "muted")])
                )
        indexes = {file.path: index for index, file in enumerate(self.files)}
        for comment in comments:
            place = NO_FILE, WHOLE_FILE
            if not is_outdated(comment, self.files):
                place = indexes[comment.path], comment.last
            at = bisect_right(rows, place, key=place_of)
            rows[at:at] = [
                Row(*place, drawn=line, comment=comment) for line in self._comment(comment, place[0])
            ]
        return rows

    def draw(self, row: Row, colours: Colours) -> Line:
        if row.drawn is not None:
            return row.drawn
        line, whitespace = self.files[row.file].lines[row.line], self._whitespace[row.file]
        if not line.is_code:
            return [
                Span(whitespace.shown(line.text[row.start : row.end]), "busy" if line.sign == "@" else "warn")
            ]
        digits = self._digits[row.file]
        numbers = f"{line.old or '':>{digits}} {line.new or '':>{digits}} "
        if row.start:
            numbers = "↪ ".rjust(len(numbers))
        spans, start = [Span(numbers, "faint"), Span(f"{line.sign} ", _SIGN_STYLES[line.sign])], row.start
        for end, style in (*colours, (row.end, "")):
            end = min(end, row.end)
            if end > start:
                spans += whitespace.spans(line.text[start:end], style)
                start = end
        return spans

    def line_at(self, row: Row) -> DiffLine | None:
        return None if row.drawn is not None else self.files[row.file].lines[row.line]

    def find(self, needle: str) -> list[tuple[int, int]]:
        """The places of the lines and the paths that hold this text."""
        needle, found = needle.casefold(), []
        for index, file in enumerate(self.files):
            if needle in file.path.casefold():
                found.append((index, WHOLE_FILE))
            found += [(index, at) for at, line in enumerate(file.lines) if needle in line.text.casefold()]
        return found

    def _body(self, index: int) -> Iterator[Row]:
        whitespace = self._whitespace[index]
        room = max(_LEAST_WIDTH, self.width - 2 * self._digits[index] - 4)
        for number, line in enumerate(self.files[index].lines):
            for start, end in whitespace.pieces(whitespace.body(line.text), room):
                yield Row(index, number, start, end)

    def _head(self, index: int) -> Iterator[Row]:
        file = self.files[index]
        counts = [Span(" "), *_counts(file)]
        first, *rest = wrapped(_name(file.path), self.width - width_of(counts) - 6)
        title = [Span("━ ", "faint"), _letter(file), Span(f"{first} ", "strong")]
        rule = Span("━" * (self.width - width_of(title) - width_of(counts)), "faint")
        lines = [[*title, rule, *counts], *([Span(f"    {piece}", "strong")] for piece in rest)]
        for fact in self._facts(index):
            lines += [[Span(piece, "warn")] for piece in wrapped(fact, self.width)]
        return (Row(index, WHOLE_FILE, drawn=line) for line in lines)

    def _facts(self, index: int) -> Iterator[str]:
        """What the lines do not show."""
        file = self.files[index]
        if file.old_path:
            yield tr("Renamed from {path}.", path=_name(file.old_path))
        if file.new_mode == _LINK:
            yield tr("It is a symbolic link, and its line is where it points.")
        elif file.old_mode == _LINK:
            yield tr("It was a symbolic link.")
        if file.new_mode == _PROGRAM != file.old_mode:
            yield tr("It is now executable.")
        elif file.old_mode == _PROGRAM != file.new_mode and file.new_mode:
            yield tr("It is no longer executable.")
        if file.binary:
            yield tr("A binary file: its content is not shown.")
        elif not file.lines and file.letter in "AD":
            yield tr("An empty file.")
        if not file.is_utf8:
            yield tr("It is not UTF-8, so some bytes are shown by their number.")
        if self._whitespace[index].all_crlf:
            yield tr("Its lines end in CRLF.")
        if warning := translated(self.change.warnings.get(file.path, "")):
            yield warning[:1].upper() + warning[1:]

    def _comment(self, comment: Comment, index: int) -> list[Line]:
        room = self.width - 2
        lines = [[Span(piece, "strong accent")] for piece in wrapped(comment_title(comment), room)]
        if index == NO_FILE:
            text = tr("The file has changed since. The comment is sent with the lines that you saw:")
            lines += [[Span(piece, "warn")] for piece in wrapped(text, room)]
            lines += [[Span(piece, "muted")] for piece in wrapped("\n".join(comment.quote), room)]
        lines += [[Span(piece)] for piece in wrapped(comment.text, room)]
        return [[Span("┃ ", "accent"), *line] for line in lines]


def row_index(rows: Sequence[Row], place: tuple[int, int]) -> int:
    """The first row at or after this place."""
    return bisect_left(rows, place, key=place_of)


def comment_title(comment: Comment) -> str:
    path, numbers = _name(comment.path), numbers_of(comment)
    if not numbers:
        return tr("Comment on {path}", path=path)
    if comment.new is None:
        return tr("Comment on {path}:{lines}, which was removed", path=path, lines=numbers)
    return tr("Comment on {path}:{lines}", path=path, lines=numbers)


def file_line(file: ChangedFile, comments: int, width: int) -> Line:
    """For the list of files. A long path loses its start, since its end tells files apart."""
    right = [Span(f" ✎{comments}" if comments else "", "strong accent"), Span(" "), *_counts(file)]
    name, room = _name(file.path), width - width_of(right) - 2
    if cell_len(name) > room:
        name = fitted([Span(name[::-1])], room)[-1].text[::-1] if room > 0 else ""
    return spread([_letter(file), Span(name)], right, width)


def _name(path: str) -> str:
    return visible(path).replace("\t", "␉")


def _letter(file: ChangedFile) -> Span:
    return Span(f"{file.letter} ", f"strong {_LETTER_STYLES[file.letter]}")


def _counts(file: ChangedFile) -> Line:
    if file.binary:
        return [Span(tr("binary"), "warn")]
    return [Span(f"+{file.added}", "good"), Span(f" -{file.removed}", "bad")]


def _digits(file: ChangedFile) -> int:
    return max(2, len(str(max((max(line.old, line.new) for line in file.lines), default=0))))
