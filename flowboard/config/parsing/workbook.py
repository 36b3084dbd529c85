"""The cells of an XLSX workbook.

openpyxl reads them, because a batch needs what calamine drops: number formats and errors.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from flowboard.config.parsing.archive import checked_archive, unreadable
from flowboard.config.parsing.cell_text import cell_text, has_lost_digits
from flowboard.config.parsing.table import MAX_CELLS, MAX_TITLE_ROWS, TableRow
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import MAX_ITEMS

_LAST_ROW = 1_048_576
_MAX_ROWS = MAX_ITEMS + MAX_TITLE_ROWS + 3
# Libraries that write formulas and cannot calculate them mark the file with this, and store a 0 or nothing.
_LIBRARY_CALCULATION_ID = 124519
# Built-in formats such as 2026年1月31日, which openpyxl takes for plain numbers.
_EAST_ASIAN_DATES = frozenset((*range(27, 37), *range(50, 59)))
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')
_FORMULA_OR_MERGE = re.compile(rb"<(?:\w+:)?(?:f|mergeCell)[ >/]")
_NOT_CALCULATED = "holds a formula that was never calculated. Recalculate it in a spreadsheet, and save"
_LOST_DIGITS = "holds a number of which Excel kept 15 digits. Format it as text, and type it again"


@dataclass(frozen=True)
class Merge:
    rows: range  # from 1, as a spreadsheet numbers them
    columns: range  # from 0


@dataclass
class Sheet:
    rows: list[TableRow] = field(default_factory=list)  # all of one length
    merges: list[Merge] = field(default_factory=list)
    faults: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column
    has_hidden_rows: bool = False


@contextmanager
def _reading() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of features that openpyxl could not write back
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # a damaged part can raise nearly anything
            raise unreadable("XLSX") from error


def _too_large() -> InputError:
    return InputError(f"it has more than {MAX_CELLS:,} cells. Split it, or remove columns.")


class Workbook:
    def __init__(self, data: bytes) -> None:
        from openpyxl.reader.excel import ExcelReader

        self._archive = checked_archive(data, "XLSX")
        with _reading():
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            reader.read()
            self._parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        self._book = reader.wb
        self.names: list[str] = [sheet.title for sheet in self._book.worksheets]

    def is_hidden(self, name: str) -> bool:
        return bool(self._book[name].sheet_state != "visible")

    def first_rows(self, name: str) -> list[TableRow]:
        with _reading():
            return list(islice(self._rows(name, Sheet(), {}), MAX_TITLE_ROWS + 1))

    def sheet(self, name: str) -> Sheet:
        sheet = Sheet()
        with _reading():
            xml = self._archive.read(self._parts[name])
            if xml.count(b"</c>") > MAX_CELLS:
                raise _too_large()
            sheet.has_hidden_rows = bool(_HIDDEN_ROW.search(xml))
            sheet.merges, formulas = self._merges_and_formulas(xml)
            sheet.rows = list(islice(self._rows(name, sheet, formulas), _MAX_ROWS))
        if len(sheet.rows) == _MAX_ROWS:
            raise InputError(f"it has more than {MAX_ITEMS:,} rows. Split it.")
        width = max((len(row.cells) for row in sheet.rows), default=0)
        if width * len(sheet.rows) > MAX_CELLS:
            raise _too_large()
        for row in sheet.rows:
            row.cells.extend([""] * (width - len(row.cells)))
        return sheet

    def _rows(self, name: str, sheet: Sheet, uncalculated: dict[int, list[int]]) -> Iterator[TableRow]:
        """The rows that are not empty. Cells that cannot be trusted are added to `sheet.faults`."""
        worksheet = self._book[name]
        worksheet.reset_dimensions()  # many programs declare a wrong size
        seen, previous = 0, 0
        for number, row in enumerate(islice(worksheet.iter_rows(), _LAST_ROW), 1):
            seen += len(row)
            if seen > 10 * MAX_CELLS:  # empty ones too, which cost less
                raise _too_large()
            cells = ["" if cell.value is None else _text(cell, sheet) for cell in row]
            for column in uncalculated.get(number, ()):
                cells[column] = "#N/A"
                sheet.faults[number, column] = _NOT_CALCULATED
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield TableRow(number, cells, after_gap=number > previous + 1)
                previous = number

    def _merges_and_formulas(self, xml: bytes) -> tuple[list[Merge], dict[int, list[int]]]:
        """What openpyxl leaves out when it streams: merges, and each row's formulas that have no result."""
        from lxml import etree
        from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

        if not _FORMULA_OR_MERGE.search(xml):
            return [], {}
        merges, results = [], {}
        tags = ("{*}row", "{*}mergeCell")
        for _, element in etree.iterparse(io.BytesIO(xml), tag=tags, resolve_entities=False):
            if area := element.get("ref"):
                left, top, right, bottom = range_boundaries(area)
                merges.append(Merge(range(top, bottom + 1), range(left - 1, right)))
            for cell in element.iterfind("{*}c[@r][{*}f]"):
                if cell.get("t") not in ("str", "inlineStr"):  # whose result may be the empty text
                    results[cell.get("r")] = cell.findtext("{*}v") or ""
            element.clear()
        by_library = getattr(self._book.calculation, "calcId", None) == _LIBRARY_CALCULATION_ID
        placeholders = by_library and set(results.values()) == {"0"}
        uncalculated: dict[int, list[int]] = {}
        for address, result in results.items():
            if placeholders or not result:
                row, column = coordinate_to_tuple(address)
                uncalculated.setdefault(row, []).append(column - 1)
        return merges, uncalculated


def _text(cell: Any, sheet: Sheet) -> str:
    place = (cell.row, cell.column - 1)
    if cell.data_type == "n" and cell.style_array.numFmtId in _EAST_ASIAN_DATES:
        from openpyxl.utils.datetime import from_excel

        return cell_text(from_excel(cell.value, cell.parent.parent.epoch), "")
    if cell.data_type == "e":
        sheet.faults[place] = f"holds the error {cell.value}. Correct the cell, or empty it"
    elif has_lost_digits(cell.value):
        sheet.faults[place] = _LOST_DIGITS
    return cell_text(cell.value, cell.number_format if cell.data_type == "n" else "")
