"""Which separator a table has, and which of its first rows is the header."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

MOST_TITLE_ROWS = 10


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
    first = enumerate(rows[: MOST_TITLE_ROWS + 1])
    naming = [position for position, row in first if used and used <= set(map(column_key, row.cells))]
    return next(
        (position for position in naming if position >= _header_by_shape(rows)), min(naming, default=None)
    )


def _header_by_shape(rows: Sequence[TableRow]) -> int:
    widths = Counter(row.width for row in rows)
    usual = max(widths, key=lambda width: (widths[width] * min(width, 3), width), default=0)
    for position, row in enumerate(rows[: min(MOST_TITLE_ROWS + 1, len(rows) - 1)]):
        if not _is_title(row, rows[position + 1], usual):
            body = rows[position + 1 :]
            return position if sum(len(each.cells) > 1 for each in body) * 2 >= len(body) else 0
    return 0


def _is_title(row: TableRow, below: TableRow, usual: int) -> bool:
    """A title or a note fills few of the table's columns, or stands apart from a wider row."""
    if row.width >= usual:
        return row.filled * 2 <= usual and row.filled < usual - 1
    return row.filled * 2 <= usual or below.after_gap or row.cells[0].endswith((":", "："))
