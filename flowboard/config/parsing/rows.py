"""The rows of a file that a batch runs over."""

from collections.abc import Callable
from pathlib import Path

from flowboard.config.parsing.table import Note, column_key, read_table
from flowboard.config.parsing.yaml_text import (
    check_json_size,
    parse_json,
    read_bytes,
    read_text,
    unfenced,
    unix_lines,
)
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import MAX_ITEMS, own_id
from flowboard.domain.value import Json

MAX_BYTES = 16 * 1024 * 1024
ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".txt")
_Rows = list[tuple[int, Json]]  # each with its line


def _text_lines(text: str) -> _Rows:
    return [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _json_lines(text: str, path: Path) -> _Rows:
    if text.lstrip().startswith("[\n"):
        raise InputError("this is one JSON list, not a value a line. Name it .json.", file=path, line=1)
    check_json_size(text, path)
    return [(number, parse_json(line, path, number).data) for number, line in _text_lines(text)]


def _json_list(text: str, path: Path) -> _Rows:
    document = parse_json(text, path)
    keys: tuple[str, ...] = ()
    values = document.data
    if isinstance(values, dict):
        keys = tuple(key for key, value in values.items() if isinstance(value, list))
        values = values[keys[0]] if len(keys) == 1 else None
    if not isinstance(values, list):
        raise InputError("expected a list, or an object that holds exactly one list.", file=path, line=1)
    return [(document.line_of((*keys, index)), value) for index, value in enumerate(values)]


def _rows(text: str, path: Path, used: frozenset[str], note: Note) -> _Rows:
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return read_table(text, path, used, note)
        case ".json":
            return _json_list(text, path)
        case ".txt":
            return _text_lines(text)
    return _json_lines(text, path)


def read_rows(
    path: Path, used: frozenset[str], sheet: str | None = None, warn: Callable[[str], None] = lambda _: None
) -> list[Json]:
    """`used` names the columns that the node reads, which tell a table's header from its title.

    `warn` is told of each guess that leaves something out, or takes in something doubtful.
    """
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"rows are read from {', '.join(ENDINGS)}. Save it as one of those.", file=path)
    if path.suffix.lower() == ".xlsx":
        return _sheet_values(path, used, sheet, warn)
    text = unfenced(unix_lines(read_text(path, MAX_BYTES)))
    if text.count("\n") > 10 * MAX_ITEMS:
        raise InputError(f"it has more than {10 * MAX_ITEMS:,} lines. Split it.", file=path)
    rows = _rows(text, path, used, lambda message, line: warn(f"{path.name}:{line}: {message}"))
    return _values(rows, path, "line")


def _sheet_values(
    path: Path, used: frozenset[str], wanted: str | None, warn: Callable[[str], None]
) -> list[Json]:
    # Only a graph with a workbook pays for importing lxml.
    from flowboard.config.parsing.sheet_table import chosen_sheet, sheet_records
    from flowboard.config.parsing.workbook import Workbook

    data = read_bytes(path, MAX_BYTES)
    sheet = ""

    def place(file: object, row: int | None) -> str:
        if row:
            return f"{file}, sheet '{sheet}', row {row}"
        return f"{file}, sheet '{sheet}'" if sheet else str(file)

    def note(message: str, row: int | None) -> None:
        warn(f"{place(path.name, row)}: {message}")

    try:
        book = Workbook(data)
        sheet = chosen_sheet(book, wanted, used, path, note)
        return _values(sheet_records(book.sheet(sheet), used, path, note), path, "row")
    except InputError as error:
        raise InputError(error.message, file=place(path, error.line)) from error


def _values(rows: _Rows, path: Path, place: str) -> list[Json]:
    if not rows:
        raise InputError("it has no rows, so there is nothing to run.", file=path)
    _check_ids(rows, path, place)
    return [value for _, value in rows]


def holds_any(path: Path, values: list[Json]) -> bool:
    """Whether this is a file of rows, with one of these among them."""
    columns = values[0] if values and isinstance(values[0], dict) else ()
    try:
        rows = read_rows(path, frozenset(map(column_key, columns))) if path.is_file() else []
    except InputError:
        return False
    return not set(map(repr, rows)).isdisjoint(map(repr, values))


def _check_ids(rows: _Rows, path: Path, place: str) -> None:
    seen: dict[str, int] = {}
    for line, value in rows:
        row_id = own_id(value)
        if row_id in seen:
            message = (
                f"the id '{row_id}' is already on {place} {seen[row_id]}. Change one, or rename the column."
            )
            raise InputError(message, file=path, line=line)
        if row_id is not None:
            seen[row_id] = line
