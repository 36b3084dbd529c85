"""A workbook as a batch's rows: choosing the sheet, and finding the table on it."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from flowboard.config.parsing.table import (
    MAX_CELLS,
    MAX_TITLE_ROWS,
    Note,
    TableRow,
    best_layout,
    column_key,
    records,
)
from flowboard.config.parsing.workbook import Sheet, Workbook
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.value import Json
from flowboard.office.workbook import Merge, column_letters

_SAMPLE_ROWS = 50


def chosen_sheet(book: Workbook, wanted: str | None, used: frozenset[str], path: Path, note: Note) -> str:
    if wanted is not None:
        for name in book.names:
            if column_key(name) == column_key(wanted):
                return name
        raise InputError(f"it has no sheet '{wanted}'.{suggest(wanted, book.names)}")
    filled = {name: rows for name in book.names if (rows := book.first_rows(name))}
    if not filled:
        raise InputError("it has no rows, so there is nothing to run.")
    shown = [name for name in filled if not book.is_hidden(name)]
    fitting = shown
    if len(shown) > 1:
        fitting = [name for name in shown if any(_names(row, used) for row in filled[name])]
    if len(fitting) != 1:
        names = fitting or shown or list(filled)
        which = "several sheets have data" if shown else "only hidden sheets have data"
        raise InputError(f'{which}: {_quoted(names)}. Choose one, as in for_each: "{path.name}#{names[0]}".')
    (name,) = fitting
    if others := [each for each in filled if each != name]:
        choice = f'for_each: "{path.name}#{name}"'
        note(f"read the sheet '{name}', and not {_quoted(others)}. To choose, write {choice}.", None)
    return name


def _quoted(names: list[str]) -> str:
    return listed((f"'{name}'" for name in names), 12)


def _names(row: TableRow, used: frozenset[str]) -> bool:
    return bool(used) and used <= set(map(column_key, row.cells))


def sheet_records(sheet: Sheet, used: frozenset[str], path: Path, note: Note) -> list[tuple[int, Json]]:
    if not sheet.rows:
        return []
    header, *body = sheet.rows[_header_position(sheet.rows[:_SAMPLE_ROWS], used) :]
    header, body = _whole_header(header, body, sheet, note)
    _fill_merged(header, body, sheet.merges)
    _check_faults(header, sheet, used, note)
    if sheet.has_hidden_rows:
        note("its hidden and filtered rows are items too. Delete those that should not run.", None)
    for row in _stray_notes(header, body):
        note("this row looks like a note, and runs as an item. If it is none, delete it.", row.line)
    return records(header, body, path, note)


def _header_position(rows: list[TableRow], used: frozenset[str]) -> int:
    """Empty columns beside a narrow table would make its header look like a title, so they are left out."""
    table = rows[len(rows) // 2 :] + [row for row in rows if _names(row, used)]
    margin = min(_first_filled(row) for row in table)
    shifted = [row._replace(cells=row.cells[min(margin, _first_filled(row)) :]) for row in rows]
    return best_layout({",": shifted}, used)[1]


def _first_filled(row: TableRow) -> int:
    return next(place for place, cell in enumerate(row.cells) if cell)


def _whole_header(
    header: TableRow, body: list[TableRow], sheet: Sheet, note: Note
) -> tuple[TableRow, list[TableRow]]:
    """A header of several rows: a name may be merged down, or a group's name across its columns."""
    by_line = {row.line: row for row in sheet.rows[:_SAMPLE_ROWS]}
    merges = [merge for merge in sheet.merges if header.line in merge.rows]
    for merge in merges:
        if len(merge.rows) > MAX_TITLE_ROWS:
            raise InputError(
                "a cell of the header is merged far into the rows. Unmerge it.", line=header.line
            )
        place = merge.columns.start
        if merge.rows.start in by_line and place < len(header.cells):
            header.cells[place] = by_line[merge.rows.start].cells[place]
    if not body:
        return header, body
    below = body[0]
    groups = [merge for merge in merges if sum(map(bool, _under(merge, below))) > 1]
    if not any(below.line in merge.rows for merge in merges):
        if groups:
            message = "a column's name is merged across several columns. Give each its own name, in one row."
            raise InputError(message, line=header.line)
        return header, body
    grouped = {place for merge in groups for place in merge.columns}
    names = [below.cells[place] if place in grouped else name for place, name in enumerate(header.cells)]
    if any(cell and place not in grouped for place, cell in enumerate(below.cells)):
        note("this row is merged with the header, so it is not an item.", below.line)
    return _whole_header(TableRow(below.line, names, False), body[1:], sheet, note)


def _under(merge: Merge, row: TableRow) -> list[str]:
    return row.cells[merge.columns.start : merge.columns.stop]


def _fill_merged(header: TableRow, body: list[TableRow], merges: list[Merge]) -> None:
    """A merged cell's value belongs to each row and each named column that it covers."""
    lines = [row.line for row in body]
    named = [place for place, name in enumerate(header.cells) if name]
    covered = 0
    for merge in merges:
        rows = body[bisect_left(lines, merge.rows.start) : bisect_left(lines, merge.rows.stop)]
        places = named[bisect_left(named, merge.columns.start) : bisect_left(named, merge.columns.stop)]
        covered += len(rows) * max(len(places), 1)
        if covered > MAX_CELLS:
            raise InputError("its merged cells overlap. Unmerge them.", line=merge.rows.start)
        if not rows or not places or rows[0].line != merge.rows.start:
            continue
        value = rows[0].cells[merge.columns.start]
        if value and len(places) > 1 and rows[0].filled == 1:
            message = "this row is one merged cell, like a heading or a note. Delete it, or unmerge it."
            raise InputError(message, line=rows[0].line)
        for row in rows:
            for place in places:
                row.cells[place] = value


def _check_faults(header: TableRow, sheet: Sheet, used: frozenset[str], note: Note) -> None:
    """A bad cell stops the batch if the node reads its column."""
    unread = []
    for (line, place), fault in sorted(sheet.faults.items()):
        if line < header.line:
            continue
        address = f"{column_letters(place + 1)}{line}"
        if not used or column_key(header.cells[place]) in {*used, "id"}:
            raise InputError(f"{address} {fault}.", line=line)
        unread.append((line, f"{address} {fault}."))
    if unread:
        line, first = unread[0]
        note(f"{first} The node does not name its column. Cells with such faults: {len(unread):,}.", line)


def _stray_notes(header: TableRow, body: list[TableRow]) -> Iterator[TableRow]:
    """The first of the lone cells that stand apart below the table."""
    start = len(body)
    while start > 1 and body[start - 1].filled == 1:
        start -= 1
    if body and header.filled > 1 and body[start - 1].filled > 1:
        yield from [row for row in body[start:] if row.after_gap][:1]
