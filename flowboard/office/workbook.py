"""The cells of an XLSX workbook, as they are stored. Batches and research each word them in their own way."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from flowboard.office.archive import Archive, Element, attribute, find, name_of, parts_of
from flowboard.office.number_formats import BUILT_IN

ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TRUE = ("1", "true")

Kind = Literal["text", "number", "boolean", "date", "error", "uncalculated"]
_KINDS: dict[str, Kind] = {"n": "number", "b": "boolean", "d": "date", "e": "error"}


class Tab(NamedTuple):
    name: str
    hidden: bool
    part: str | None  # None if the file lacks it


class Cell(NamedTuple):
    column: int  # from 1
    kind: Kind
    value: str  # a number's digits, TRUE or FALSE, or a date in ISO form
    number_format: str
    formula: str | None


class Row(NamedTuple):
    number: int
    hidden: bool
    cells: list[Cell]  # those that hold something


class Merge(NamedTuple):
    rows: range  # from 1, as a spreadsheet numbers them
    columns: range  # from 0


class Workbook:
    def __init__(self, archive: Archive) -> None:
        main = archive.main_part("xl/workbook.xml")
        root, links = archive.xml(main), archive.links(main)
        if name_of(root) != "workbook":
            raise ValueError("another kind of Office file")
        self.archive = archive
        self.from_1904 = _is_set(root, "workbookPr", "date1904")
        # A program that cannot calculate stores 0 for each formula, and asks Excel to do it.
        self._never_calculated = _is_set(root, "calcPr", "fullCalcOnLoad")
        shared = (archive.markup(part) for part in parts_of(links, "sharedStrings"))
        self._strings = [rich_text(each) for markup in shared for each in archive.stream(markup, "si")]
        self._formats = [code for part in parts_of(links, "styles") for code in _formats(archive.xml(part))]
        self.tabs = []
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            link = links.get(attribute(sheet, "id"))
            hidden = sheet.get("state", "visible") != "visible"
            self.tabs.append(Tab(sheet.get("name", ""), hidden, link.part if link else None))

    def may_be_placeholder(self, cell: Cell) -> bool:
        """Whether a formula's stored 0 may only stand in for a result."""
        return self._never_calculated and cell.formula is not None and cell.value == "0"

    def cells(self, row: Element) -> Iterator[Cell]:
        column = 0
        for element in row.iterchildren("{*}c"):
            address = ADDRESS.fullmatch(element.get("r", ""))
            column = column_number(address[1]) if address else column + 1
            if len(element):
                cell = self._cell(element, column)
                if cell.value or cell.formula is not None:
                    yield cell

    def _cell(self, element: Element, column: int) -> Cell:
        parts = {name_of(child): child for child in element}
        stored_as, stored = element.get("t", "n"), parts["v"].text if "v" in parts else None
        formula = parts["f"].text or "" if "f" in parts else None
        kind, number_format = _KINDS.get(stored_as, "text"), ""
        if "is" in parts:
            kind, value = "text", rich_text(parts["is"])
        elif not stored:
            is_empty_text = stored_as == "str" and "v" in parts
            kind, value = "text" if formula is None or is_empty_text else "uncalculated", ""
        elif kind == "text":
            value = self._strings[int(stored)] if stored_as == "s" else _unescaped(stored)
        elif kind == "boolean":
            value = "TRUE" if stored in _TRUE else "FALSE"
        else:
            style = int(element.get("s", 0))
            value, number_format = stored, self._formats[style] if style < len(self._formats) else "General"
        return Cell(column, kind, value, number_format, formula)


class Worksheet:
    """`merges` and `headers` are filled once all the rows have been read."""

    def __init__(self, book: Workbook, part: str) -> None:
        self._book, self._markup = book, book.archive.markup(part)
        self.merges: list[Merge] = []
        self.headers: list[str] = []  # and footers, with their codes for fonts and page numbers

    @property
    def size(self) -> int:
        """About how many cells hold something. It is known before any is read."""
        return self._markup.count(b"</c>")

    def rows(self) -> Iterator[Row]:
        number = 0
        for element in self._book.archive.stream(self._markup, "row", "mergeCell", "headerFooter"):
            name = name_of(element)
            if name == "headerFooter":
                self.headers += [each.text or "" for each in element]
            elif name == "mergeCell":
                self.merges += _merged(element.get("ref", ""))
            elif name_of(element.getparent()) == "sheetData":
                number = int(element.get("r", number + 1))
                yield Row(number, element.get("hidden") in _TRUE, list(self._book.cells(element)))


def rich_text(element: Element) -> str:
    runs = (each for each in element.iter("{*}t") if name_of(each.getparent()) != "rPh")  # pronunciation
    return _unescaped("".join(each.text or "" for each in runs))


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def column_letters(column: int) -> str:
    return column_letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs


def _merged(area: str) -> Iterator[Merge]:
    corners = ADDRESS.findall(area.replace("$", ""))
    if len(corners) == 2:
        (left, top), (right, bottom) = corners
        yield Merge(range(int(top), int(bottom) + 1), range(column_number(left) - 1, column_number(right)))


def _is_set(root: Element, tag: str, name: str) -> bool:
    element = find(root, tag)
    return element is not None and element.get(name) in _TRUE


def _formats(styles: Element) -> list[str]:
    """The number format of each style."""
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = BUILT_IN | {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in own}
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [codes.get(int(each.get("numFmtId", 0)), "General") for each in used]
