"""A document: its text, the places that a person can find in it, and what was not read.

Places are kept beside the text and never parsed from it, so that no text can pass for a place.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from flowboard.domain.words import one_line
from flowboard.research.readers import limits

CELL_DIVIDER = "|"
_TITLE_CHARS = 60
_MAX_LACKS = 10
_LINE_END = re.compile("[\n\f]")
_OTHER_LINE_ENDS = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
# The start of a line that would pass for a heading, the rule under one, or a place as `read` marks it.
_LIKE_MARKUP = re.compile(r"^(?=#|([=~^*\"-])\1\1|\[.*\]$)", re.MULTILINE)
_NUMBERED = re.compile(r"(.*\b(?:page|slide|paragraph|row)) (\d+)( \(OCR\))?")


class Place(NamedTuple):
    """It lasts until the next one."""

    line: int
    name: str  # such as `page 3` or `heading "Leave", paragraph 2`
    row: int = 0  # in a sheet: the row of that line. Each further line is the next row.
    columns: str = ""  # in a sheet: the letters of each line's cells, such as "A B D"


@dataclass(frozen=True)
class Document:
    text: str  # a line ends at a line feed, or at the form feed between two pages of a PDF
    places: tuple[Place, ...] = ()  # none in plain text, which is cited by line
    unread: tuple[str, ...] = ()  # what the text lacks, such as "pictures on page 3"
    # In a PDF, by the line at which each begins: the number printed on a page, and the heading of a section.
    # Either is empty where it is not known.
    printed: tuple[tuple[int, str], ...] = ()
    sections: tuple[tuple[int, str], ...] = ()

    @property
    def notes(self) -> str:
        """All but the text, for storing."""
        fields = {"places": self.places, "unread": self.unread}
        return json.dumps(fields | {"printed": self.printed, "sections": self.sections}, ensure_ascii=False)

    @classmethod
    def stored(cls, text: str, notes: str) -> "Document":
        fields = json.loads(notes)
        places = tuple(Place(*each) for each in fields["places"])
        printed, sections = (tuple(map(tuple, fields.get(name, ()))) for name in ("printed", "sections"))
        return cls(text, places, tuple(fields["unread"]), printed, sections)

    @property
    def lacks(self) -> str:
        more = len(self.unread) - _MAX_LACKS
        return "; ".join(self.unread[:_MAX_LACKS]) + (f"; and {more} more" if more > 0 else "")

    def masked(self, mask: Callable[[str], str]) -> "Document":
        """A key has no line break, so each place keeps its line."""
        return Document.stored(mask(self.text), mask(self.notes))

    def line_at(self, offset: int) -> int:
        return 1 + self.text.count("\n", 0, offset) + self.text.count("\f", 0, offset)

    def place_at(self, line: int) -> Place:
        after = bisect_right(self.places, line, key=lambda place: place.line)
        return self.places[max(0, after - 1)]

    def place_of_line(self, line: int) -> str:
        place = self.place_at(line)
        return f"{place.name}, row {place.row + line - place.line}" if place.row else place.name

    def locate(self, start: int, end: int) -> str:
        """Where a person finds `text[start:end]`."""
        top, bottom = self.line_at(start), self.line_at(end)
        first, last = self.place_at(top), self.place_at(bottom)
        if first.row and last.row and first.name == last.name:
            return f"{first.name}, {self._cells(start, end)}"
        place = _span(self.place_of_line(top), self.place_of_line(bottom))
        labels = dict.fromkeys(_in_force(self.printed, line) for line in (top, bottom))
        if all(labels):
            place += f" (printed {' to '.join(labels)})"
        if title := _in_force(self.sections, top):
            place += f", {titled('heading', title)}"
        return place

    def _cells(self, start: int, end: int) -> str:
        (left, top), (right, bottom) = self._cell(start), self._cell(end)
        if top != bottom:
            return f"rows {top}-{bottom}"
        return f"cell {left}{top}" if left == right else f"cells {left}{top}:{right}{top}"

    def _cell(self, offset: int) -> tuple[str, int]:
        line = self.line_at(offset)
        place = self.place_at(line)
        columns = place.columns.split()
        dividers = self.text.count(CELL_DIVIDER, self.text.rfind("\n", 0, offset) + 1, offset)
        return columns[min(max(dividers, 1), len(columns)) - 1], place.row + line - place.line


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removesuffix("\n"))


def _in_force(marks: tuple[tuple[int, str], ...], line: int) -> str:
    after = bisect_right(marks, line, key=lambda mark: mark[0])
    return marks[after - 1][1] if after else ""


def _span(first: str, last: str) -> str:
    if first == last:
        return first
    if last.startswith(f"{first}, "):
        return f"{first}, with {last.removeprefix(f'{first}, ')}"
    start, end = _NUMBERED.fullmatch(first), _NUMBERED.fullmatch(last)
    if start and end and start.group(1, 3) == end.group(1, 3):
        return f"{start[1]}s {start[2]}-{end[2]}{start[3] or ''}"
    return f"{first} to {last}"


def titled(kind: str, title: str) -> str:
    """A place that has the document's own words. They cannot close the quotation marks around them."""
    words = "".join(filter(str.isprintable, one_line(title[: 8 * _TITLE_CHARS])))
    if len(words) > _TITLE_CHARS:  # not within a word: the first half of a key would not be masked
        words = re.sub(r"[!-~]*$", "", words[:_TITLE_CHARS], count=1).rstrip() + "…"
    return '{} "{}"'.format(kind, re.sub('["“”„‟＂″「」]', "'", words))


def cleaned(text: str) -> str:
    return _CONTROL.sub("", _OTHER_LINE_ENDS.sub("\n", text))


def as_body(text: str) -> str:
    """Indents what would pass for markup, so that only a real heading starts its line with `#`."""
    return _LIKE_MARKUP.sub(" ", cleaned(text))


def as_heading(level: int, title: str) -> str:
    return "#" * min(level, 6) + " " + one_line(cleaned(title))


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Such as "pages 1-3, 7"."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    names = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    if len(names) > 12:
        names[12:] = ["…"]
    return f"{noun}{'s' if sum(map(len, runs)) > 1 else ''} {', '.join(names)}"


class Builder:
    """Collects a document, block by block."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._places: list[Place] = []
        self._unread: dict[str, None] = {}
        self._line, self._length = 1, 0

    def add(self, text: str, place: str, *, after: str = "\n\n", row: int = 0, columns: str = "") -> None:
        """`text` comes from `as_body` or `as_heading`. `after` divides it from the block before."""
        if self._pieces:
            self._write(after)
        new, last = Place(self._line, place, row, columns), self._places[-1] if self._places else None
        if not last or not _continues(last, new):
            self._places.append(new)
        self._write(text)

    @property
    def line(self) -> int:
        """The last line so far."""
        return self._line

    def not_read(self, what: str) -> None:
        self._unread[what] = None

    def document(self) -> Document:
        return Document("".join(self._pieces), tuple(self._places), tuple(self._unread))

    def _write(self, text: str) -> None:
        self._length += len(text)
        limits.check_length(self._length)
        self._pieces.append(text)
        self._line += text.count("\n") + text.count("\f")


def _continues(last: Place, new: Place) -> bool:
    next_row = last.row + new.line - last.line if last.row else 0
    return (new.name, new.row, new.columns) == (last.name, next_row, last.columns)
