"""CSV and TSV as spreadsheets save them: finding the separator and the header, and reading the rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from flowboard.config.parsing.units import units_in
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import MAX_ITEMS
from flowboard.domain.value import Json
from flowboard.domain.words import one_line

MAX_CELLS = 2_000_000
MAX_TITLE_ROWS = 10
_MAX_CELL = 4 * 1024 * 1024
_SEPARATORS = ("\t", ",", ";", "|")  # of two that fit equally well, the earlier wins
_SAMPLE_ROWS, _SAMPLE_SIZE = 50, 256 * 1024
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合计|总计)[:：]? [\W\d]+", re.IGNORECASE)
_END = "\n\0"  # found inside a cell only if a quote never closed
# Takes what a person should know of how a table was read, and the line that it is about.
Note = Callable[[str, int | None], None]


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # at least one is not empty
    after_gap: bool  # the row above it is empty

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not empty."""
        return max(position for position, cell in enumerate(self.cells, 1) if cell)


def read_table(
    text: str, path: Path, used: frozenset[str], note: Note = lambda *_: None
) -> list[tuple[int, Json]]:
    """Each row under the header, with its line. Cells stay text, so that 007 stays 007."""
    csv.field_size_limit(_MAX_CELL)
    if declared := _SEP_LINE.match(text):
        text = text[declared.end() :]
    separators: tuple[str, ...] = _SEPARATORS
    if declared:
        separators = (declared[1],)
    elif path.suffix.lower() == ".tsv":
        separators = ("\t",)
    _check_cells(max(map(text.count, separators)), path)
    samples = {each: list(islice(_rows(text[:_SAMPLE_SIZE], each), _SAMPLE_ROWS)) for each in separators}
    separator, position = best_layout(samples, used)
    rows = _checked_rows(text, separator, path)[position:]
    if not rows:
        return []
    return records(rows[0], rows[1:], path, note)


def records(header: TableRow, body: list[TableRow], path: Path, note: Note) -> list[tuple[int, Json]]:
    _check_no_total(body, path)
    columns = _columns(header, body, path)
    _check_cells(len(columns) * len(body), path)
    body = _without_units([row for row in body if row.cells != header.cells], columns, note)
    return [(row.line, _record(row, header, columns, path)) for row in body]


def _without_units(body: list[TableRow], columns: dict[int, str], note: Note) -> list[TableRow]:
    if len(body) < 2:
        return body
    first, *below = ([_cell(row, position) for position in columns] for row in body[:_SAMPLE_ROWS])
    verdict = units_in(first, below)
    shown = one_line(", ".join(filter(None, first)), 60)
    if verdict == "surely":
        note(f"this row is taken for units ({shown}), and left out. To run it, move it down.", body[0].line)
        return body[1:]
    if verdict == "perhaps":
        note(f"this row runs as an item, but may hold units ({shown}). If so, delete it.", body[0].line)
    return body


def _check_cells(count: int, path: Path) -> None:
    if count > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells. Split it, or remove columns.", file=path)


def _rows(text: str, separator: str) -> Iterator[TableRow]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line, after_gap = 1, False
    for cells in reader:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield TableRow(line, stripped, after_gap)
        line, after_gap = reader.line_num + 1, not any(stripped)


def _checked_rows(text: str, separator: str, path: Path) -> list[TableRow]:
    """The csv module's strict mode would also refuse a harmless space after a closing quote."""
    try:
        *rows, last = islice(_rows(text + _END, separator), MAX_ITEMS + MAX_TITLE_ROWS + 3)
    except csv.Error as error:
        raise InputError(f"a cell cannot be read: {error}. Check the quotes.", file=path) from error
    if last.cells != ["\0"] and last.cells[-1].endswith("\0"):
        message = "a quote opens in this row and never closes. A quote inside a cell is written twice."
        raise InputError(message, file=path, line=last.line)
    return rows


def _check_no_total(body: list[TableRow], path: Path) -> None:
    if len(body) > 1 and _TOTAL.fullmatch(" ".join(filter(None, body[-1].cells))):
        message = "the last row looks like a total. Delete it or, if it is an item, move it up."
        raise InputError(message, file=path, line=body[-1].line)


def _columns(header: TableRow, body: list[TableRow], path: Path) -> dict[int, str]:
    """The name of each column in use. One without a name gets its number; a name twice is refused."""
    filled = {position for row in body for position, cell in enumerate(row.cells) if cell}
    columns = {
        position: " ".join(name.split()) or f"column{position + 1}"
        for position, name in enumerate(header.cells)
        if name or position in filled
    }
    for name, count in Counter(name.casefold() for name in columns.values()).items():
        if count > 1:
            message = (
                f"{count} columns are named '{name}'. Rename them, so that a placeholder can tell which."
            )
            raise InputError(message, file=path, line=header.line)
    return columns


def _record(row: TableRow, header: TableRow, columns: dict[int, str], path: Path) -> dict[str, str]:
    if row.width > len(header.cells):
        message = (
            f"this row has {row.width} cells, but the header on line {header.line} has {len(header.cells)}. "
            "Put a cell that holds the separator in quotes, or name the extra column."
        )
        raise InputError(message, file=path, line=row.line)
    return {name: _cell(row, position) for position, name in columns.items()}


def _cell(row: TableRow, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""


def column_key(name: str) -> str:
    return " ".join(name.split()).casefold()


def best_layout(samples: Mapping[str, Sequence[TableRow]], used: frozenset[str]) -> tuple[str, int]:
    """`samples` are the first rows as each separator splits them; `used`, the columns the node reads."""
    layouts = []
    for separator, rows in samples.items():
        named = _row_that_names(used, rows)
        position = _header_by_shape(rows) if named is None else named
        table = rows[position:]
        width = len(table[0].cells) if table else 0
        even = sum(len(row.cells) == width for row in table) if width > 1 else 0
        # A single column has no separator. A comma in it then shows as a ragged row, and is not guessed at.
        score = (named is not None, even, width, not even and separator == ",")
        layouts.append((score, separator, position))
    _, separator, position = max(layouts, key=lambda layout: layout[0])
    return separator, position


def _row_that_names(used: frozenset[str], rows: Sequence[TableRow]) -> int | None:
    """A title may spell a column's name too, so a row that looks like the header is preferred."""
    first = enumerate(rows[: MAX_TITLE_ROWS + 1])
    naming = [position for position, row in first if used and used <= set(map(column_key, row.cells))]
    return next(
        (position for position in naming if position >= _header_by_shape(rows)), min(naming, default=None)
    )


def _header_by_shape(rows: Sequence[TableRow]) -> int:
    widths = Counter(row.width for row in rows)
    usual = max(widths, key=lambda width: (widths[width] * min(width, 3), width), default=0)
    for position, row in enumerate(rows[: min(MAX_TITLE_ROWS + 1, len(rows) - 1)]):
        if not _is_title(row, rows[position + 1], usual):
            body = rows[position + 1 :]
            return position if sum(len(each.cells) > 1 for each in body) * 2 >= len(body) else 0
    return 0


def _is_title(row: TableRow, below: TableRow, usual: int) -> bool:
    """A title or a note fills few of the table's columns, or stands apart from a wider row."""
    if row.width >= usual:
        return row.filled * 2 <= usual and row.filled < usual - 1
    return row.filled * 2 <= usual or below.after_gap or row.cells[0].endswith((":", "："))
