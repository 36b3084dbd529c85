"""An Excel workbook as a document, cited by sheet and cell. Each row is a line of a Markdown table."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.words import one_line
from flowboard.research.readers import limits
from flowboard.research.readers.archive import Archive, Element, attribute, find, name_of, parts_of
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
from flowboard.research.readers.number_formats import BUILT_IN, shown_number

_ADDRESS = re.compile(r"([A-Z]{1,3})\d{1,7}")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PRINT_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-F]{6}|\d+|[A-Z])')  # in a header: a font, the page's number
_TRUE = ("1", "true")


class _Row(NamedTuple):
    number: int
    hidden: bool
    cells: dict[int, str]  # by column, from 1


def read_sheets(archive: Archive) -> Document:
    return _Reader(archive).document()


class _Reader:
    def __init__(self, archive: Archive) -> None:
        main = archive.main_part("xl/workbook.xml")
        self._archive, self._root, self._links = archive, archive.xml(main), archive.links(main)
        if name_of(self._root) != "workbook":
            raise ValueError("another kind of Office file")
        self._builder = Builder()
        shared = parts_of(self._links, "sharedStrings")
        self._strings = [_string(each) for part in shared for each in archive.stream(part, "si")]
        self._formats = [code for part in parts_of(self._links, "styles") for code in _formats(archive, part)]
        self._from_1904 = self._is_set("workbookPr", "date1904")
        # A program that cannot calculate stores 0 for each formula, and asks Excel to do it.
        self._never_calculated = self._is_set("calcPr", "fullCalcOnLoad")
        self._uncalculated: list[str] = []
        self._length = 0

    def document(self) -> Document:
        for sheet in self._root.iterfind("{*}sheets/{*}sheet"):
            name = sheet.get("name", "")
            place = titled("sheet", name) + (
                "" if sheet.get("state", "visible") == "visible" else " (hidden)"
            )
            link = self._links.get(attribute(sheet, "id"))
            if link:
                self._add_sheet(link.part, name, place)
            else:
                self._builder.not_read(place)
        return self._builder.document()

    def _is_set(self, tag: str, name: str) -> bool:
        element = find(self._root, tag)
        return element is not None and element.get(name) in _TRUE

    def _add_sheet(self, part: str, name: str, place: str) -> None:
        rows: list[_Row] = []
        asides, number = [], 0
        for element in self._archive.stream(part, "row", "headerFooter"):
            if name_of(element) == "headerFooter":
                printed = (one_line(_PRINT_CODE.sub(" ", each.text or "")) for each in element)
                asides += [("page header or footer", text) for text in printed if text]
            elif name_of(element.getparent()) == "sheetData":
                number = int(element.get("r", number + 1))
                if cells := dict(self._cells(element, number)):
                    rows.append(_Row(number, element.get("hidden") in _TRUE, cells))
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
        letters = " ".join(map(_letters, columns))
        header = next((row for row in rows if len(row.cells) > max(1, len(columns) / 2)), None)
        for row in rows:
            cells = (f" {row.cells[column]} " if column in row.cells else " " for column in columns)
            line = CELL_DIVIDER.join(["", *cells, ""])
            name = f"{place} (hidden row)" if row.hidden else place
            after = "\n\n" if row is header or row is rows[0] else "\n"
            if row is header and row is not rows[-1]:
                line += "\n|" + " --- |" * len(columns)
            self._builder.add(line, name, after=after, row=row.number, columns=letters)

    def _cells(self, row: Element, number: int) -> Iterator[tuple[int, str]]:
        column = 0
        for cell in row.iterchildren("{*}c"):
            address = _ADDRESS.fullmatch(cell.get("r", ""))
            column = _column(address[1]) if address else column + 1
            text = self._value(cell, column, number) if len(cell) else ""
            if text:
                self._length += len(text)  # one long text can be shared by every cell
                limits.check_length(self._length)
                yield column, text

    def _value(self, cell: Element, column: int, row: int) -> str:
        parts = {name_of(child): child for child in cell}
        kind, stored = cell.get("t", "n"), parts["v"].text if "v" in parts else None
        if "is" in parts:
            return _string(parts["is"])
        is_missing = stored is None and not (kind == "str" and "v" in parts)
        if "f" in parts and (is_missing or (stored == "0" and self._never_calculated)):
            self._uncalculated.append(f"{_letters(column)}{row}")
            return _in_cell(f"={parts['f'].text or '…'} (no stored value)")
        if not stored:
            return ""
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored in _TRUE else "FALSE"
        if kind == "n":
            style = int(cell.get("s", 0))
            code = self._formats[style] if style < len(self._formats) else "General"
            stored = shown_number(stored, code, from_1904=self._from_1904)
        return _in_cell(stored)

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
                comments.append((each.get("ref", ""), " ".join(map(_string, each.iterfind("{*}text")))))
    for address, text in comments:
        yield f"cell {address}, comment" if _ADDRESS.fullmatch(address) else "comment", f"Comment: {text}"


def _formats(archive: Archive, part: str) -> list[str]:
    """The number format of each style."""
    root = archive.xml(part)
    own = root.iterfind("{*}numFmts/{*}numFmt")
    codes = BUILT_IN | {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in own}
    return [codes.get(int(each.get("numFmtId", 0)), "General") for each in root.iterfind("{*}cellXfs/{*}xf")]


def _string(element: Element) -> str:
    runs = (each for each in element.iter("{*}t") if name_of(each.getparent()) != "rPh")  # pronunciation
    text = "".join(each.text or "" for each in runs)
    return _in_cell(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text))


def _in_cell(text: str) -> str:
    """A cell's own bar would pass for the start of the next cell."""
    return one_line(cleaned(text)).replace(CELL_DIVIDER, "¦")


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""
