"""An Excel workbook as a document, cited by sheet and cell. Each row is a line of a Markdown table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.words import one_line
from flowboard.office.archive import Archive, parts_of
from flowboard.office.number_formats import shown_number
from flowboard.office.workbook import ADDRESS, Cell, Row, Workbook, Worksheet, column_letters, rich_text
from flowboard.research.readers import limits
from flowboard.research.readers.document import (
    CELL_DIVIDER,
    Builder,
    Document,
    as_body,
    as_heading,
    cleaned,
    titled,
)
from flowboard.research.readers.drawings import Drawings

_PRINT_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-F]{6}|\d+|[A-Z])')  # in a header: a font, the page's number


class _Row(NamedTuple):
    number: int
    hidden: bool
    cells: dict[int, str]  # by column, from 1


def read_sheets(archive: Archive) -> Document:
    return _Reader(archive).document()


class _Reader:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._book = archive, Workbook(archive)
        self._builder = Builder()
        self._uncalculated: list[str] = []
        self._length = 0

    def document(self) -> Document:
        for name, hidden, part in self._book.tabs:
            place = titled("sheet", name) + (" (hidden)" if hidden else "")
            if part:
                self._add_sheet(part, name, place)
            else:
                self._builder.not_read(place)
        return self._builder.document()

    def _add_sheet(self, part: str, name: str, place: str) -> None:
        sheet, rows = Worksheet(self._book, part), []
        for row in sheet.rows():
            if cells := dict(self._cells(row)):
                rows.append(_Row(row.number, row.hidden, cells))
        printed = (one_line(_PRINT_CODE.sub(" ", each)) for each in sheet.headers)
        asides = [("page header or footer", text) for text in printed if text]
        asides += self._asides(part, place)
        if rows or asides:
            self._builder.add(as_heading(1, name), place)
        self._add_rows(rows, place)
        for kind, text in asides:
            self._builder.add(as_body(text), f"{place}, {kind}")
        if self._uncalculated:
            names = listed(self._uncalculated)
            self._builder.not_read(f"formulas with no stored value in {place} ({names}; save it in Excel)")
            self._uncalculated = []

    def _add_rows(self, rows: list[_Row], place: str) -> None:
        """The first row that fills over half of the columns is the table's header. Titles come before it."""
        columns = sorted({column for row in rows for column in row.cells})
        limits.check_length(2 * len(columns) * len(rows))
        letters = " ".join(map(column_letters, columns))
        header = next((row for row in rows if len(row.cells) > max(1, len(columns) / 2)), None)
        for row in rows:
            cells = (f" {row.cells[column]} " if column in row.cells else " " for column in columns)
            line = CELL_DIVIDER.join(["", *cells, ""])
            name = f"{place} (hidden row)" if row.hidden else place
            after = "\n\n" if row is header or row is rows[0] else "\n"
            if row is header and row is not rows[-1]:
                line += "\n|" + " --- |" * len(columns)
            self._builder.add(line, name, after=after, row=row.number, columns=letters)

    def _cells(self, row: Row) -> Iterator[tuple[int, str]]:
        for cell in row.cells:
            if text := _in_cell(self._shown(cell, row.number)):
                self._length += len(text)  # one long text can be shared by every cell
                limits.check_length(self._length)
                yield cell.column, text

    def _shown(self, cell: Cell, row: int) -> str:
        if cell.kind == "uncalculated" or self._book.may_be_placeholder(cell):
            self._uncalculated.append(f"{column_letters(cell.column)}{row}")
            return f"={cell.formula or '…'} (no stored value)"
        if cell.kind == "number":
            return shown_number(cell.value, cell.number_format, from_1904=self._book.from_1904)
        return cell.value

    def _asides(self, part: str, place: str) -> Iterator[tuple[str, str]]:
        links = self._archive.links(part)
        yield from _comments(self._archive, parts_of(links, "threadedComment"), parts_of(links, "comments"))
        if parts_of(links, "oleObject", "package"):
            self._builder.not_read(f"embedded files in {place}")
        for drawing in parts_of(links, "drawing"):
            for kind, text in Drawings(self._archive, drawing).items(self._archive.xml(drawing)):
                if kind != "unread":
                    yield "text box" if kind == "text" else kind, text
                elif text != "the values of a chart":  # they are in the cells
                    self._builder.not_read(f"{text} in {place}")


def _comments(archive: Archive, threads: list[str], notes: list[str]) -> Iterator[tuple[str, str]]:
    """A thread is stored as a note too, for older programs."""
    comments = [
        (each.get("ref", ""), each.findtext("{*}text", ""))
        for part in threads
        for each in archive.xml(part).iter("{*}threadedComment")
    ]
    threaded = {address for address, _ in comments}
    for part in notes:
        for each in archive.xml(part).iter("{*}comment"):
            if each.get("ref") not in threaded:
                text = " ".join(map(rich_text, each.iterfind("{*}text")))
                comments.append((each.get("ref", ""), _in_cell(text)))
    for address, text in comments:
        yield f"cell {address}, comment" if ADDRESS.fullmatch(address) else "comment", f"Comment: {text}"


def _in_cell(text: str) -> str:
    """A cell's own bar would pass for the start of the next cell."""
    return one_line(cleaned(text)).replace(CELL_DIVIDER, "¦")
