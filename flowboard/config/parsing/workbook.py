"""A workbook's sheets as rows of text for a batch, with the cells that cannot be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from flowboard.config.parsing.cell_text import cell_text, has_lost_digits, stored_value
from flowboard.config.parsing.table import MAX_CELLS, MAX_TITLE_ROWS, TableRow
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import MAX_ITEMS
from flowboard.office import workbook as stored
from flowboard.office.archive import Archive, reading
from flowboard.office.limits import MAX_UNPACKED
from flowboard.office.workbook import Cell, Merge

_MAX_ROWS = MAX_ITEMS + MAX_TITLE_ROWS + 3
_MAX_TAGS = 10 * MAX_CELLS
_NO_RESULT = "#N/A"
_NOT_CALCULATED = "holds a formula that was never calculated. Recalculate it in a spreadsheet, and save"
_LOST_DIGITS = "holds a number of which Excel kept 15 digits. Format it as text, and type it again"


@dataclass
class Sheet:
    rows: list[TableRow] = field(default_factory=list)  # all of one length
    merges: list[Merge] = field(default_factory=list)
    faults: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column
    has_hidden_rows: bool = False


def _too_large() -> InputError:
    return InputError(f"it has more than {MAX_CELLS:,} cells. Split it, or remove columns.")


class Workbook:
    def __init__(self, data: bytes) -> None:
        with reading("XLSX"):
            self._book = stored.Workbook(Archive(data, "XLSX", MAX_UNPACKED, _MAX_TAGS))
        self._parts = {tab.name: tab.part for tab in self._book.tabs if tab.part}
        self._readers: dict[str, _SheetReader] = {}
        self.names = list(self._parts)

    def is_hidden(self, name: str) -> bool:
        return any(tab.hidden for tab in self._book.tabs if tab.name == name)

    def first_rows(self, name: str) -> list[TableRow]:
        with reading("XLSX"):
            return self._reader(name).first(MAX_TITLE_ROWS + 1)

    def sheet(self, name: str) -> Sheet:
        with reading("XLSX"):
            return self._reader(name).whole()

    def _reader(self, name: str) -> "_SheetReader":
        if name not in self._readers:
            self._readers[name] = _SheetReader(self._book, self._parts[name])
        return self._readers[name]


class _SheetReader:
    """It reads only as far as it is asked to, since a sheet that is not chosen may be very long."""

    def __init__(self, book: stored.Workbook, part: str) -> None:
        self._book, self._stored = book, stored.Worksheet(book, part)
        self._sheet = Sheet()
        self._unread = self._rows()
        self._zeros: list[tuple[int, int]] = []  # results of formulas that may be placeholders
        self._is_calculated = False

    def first(self, count: int) -> list[TableRow]:
        self._sheet.rows += islice(self._unread, max(0, count - len(self._sheet.rows)))
        return self._sheet.rows[:count]

    def whole(self) -> Sheet:
        sheet = self._sheet
        if self._stored.size > MAX_CELLS:
            raise _too_large()
        if len(self.first(_MAX_ROWS)) == _MAX_ROWS:
            raise InputError(f"it has more than {MAX_ITEMS:,} rows. Split it.")
        width = max((len(row.cells) for row in sheet.rows), default=0)
        if width * len(sheet.rows) > MAX_CELLS:
            raise _too_large()
        by_line = {row.line: row for row in sheet.rows}
        for row in sheet.rows:
            row.cells.extend([""] * (width - len(row.cells)))
        if not self._is_calculated:
            for line, place in self._zeros:
                by_line[line].cells[place], sheet.faults[line, place] = _NO_RESULT, _NOT_CALCULATED
        sheet.merges = self._stored.merges
        return sheet

    def _rows(self) -> Iterator[TableRow]:
        """The rows that are not empty."""
        seen, previous = 0, 0
        for row in self._stored.rows():
            self._sheet.has_hidden_rows |= row.hidden
            texts = {cell.column: text for cell in row.cells if (text := self._text(cell, row.number))}
            if not texts:
                continue
            width = max(texts)
            seen += width
            if seen > 10 * MAX_CELLS:  # empty ones too, which cost less
                raise _too_large()
            cells = [""] * width
            for column, text in texts.items():
                cells[column - 1] = text
            yield TableRow(row.number, cells, after_gap=row.number > previous + 1)
            previous = row.number

    def _text(self, cell: Cell, line: int) -> str:
        place, faults = (line, cell.column - 1), self._sheet.faults
        if cell.kind == "uncalculated":
            faults[place] = _NOT_CALCULATED
            return _NO_RESULT
        if self._book.may_be_placeholder(cell):
            self._zeros.append(place)
        elif cell.formula is not None and cell.kind != "text":
            self._is_calculated = True
        value = stored_value(cell, from_1904=self._book.from_1904)
        if cell.kind == "error":
            faults[place] = f"holds the error {value}. Correct the cell, or empty it"
        elif has_lost_digits(value):
            faults[place] = _LOST_DIGITS
        return cell_text(value, cell.number_format)
