"""CSV and TSV as spreadsheets save them: finding the separator and the header, and reading the rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from flowboard.config.parsing.table_layout import MOST_TITLE_ROWS, TableRow, best_layout
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import MAX_ITEMS
from flowboard.domain.value import Json

MAX_CELLS = 2_000_000
_MAX_CELL = 4 * 1024 * 1024
_SEPARATORS = ("\t", ",", ";", "|")  # of two that fit equally well, the earlier wins
_SAMPLE_ROWS, _SAMPLE_SIZE = 50, 256 * 1024
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合计|总计)[:：]? [\W\d]+", re.IGNORECASE)
_END = "\n\0"  # found inside a cell only if a quote never closed


def read_table(text: str, path: Path, used: frozenset[str]) -> list[tuple[int, Json]]:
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
    header, *body = rows
    _check_no_total(body, path)
    columns = _columns(header, body, path)
    _check_cells(len(columns) * len(body), path)
    return [(row.line, _record(row, header, columns, path)) for row in body if row.cells != header.cells]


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
        *rows, last = islice(_rows(text + _END, separator), MAX_ITEMS + MOST_TITLE_ROWS + 3)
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
    cells = row.cells
    return {name: cells[position] if position < len(cells) else "" for position, name in columns.items()}
