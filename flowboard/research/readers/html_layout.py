"""What a browser works out and the markup does not say: the numbers of a list, and the columns of a table."""

from collections.abc import Iterator
from typing import Any, TypeAlias

_Element: TypeAlias = Any  # lxml ships no types

_MAX_COLUMNS = 64  # merged cells further right are not followed


def item_numbers(ordered: _Element) -> Iterator[tuple[_Element, int]]:
    """None for a list that is lettered or styled, whose numbers would not be those that a reader sees."""
    style = f"{ordered.get('style', '')} {ordered.get('class', '')}"
    is_styled = any(word in style for word in ("list-style", "alpha", "roman"))
    if is_styled or ordered.get("type", "1") != "1" or ordered.get("reversed") is not None:
        return
    number = _whole_number(ordered, "start", 1)
    for item in ordered.iterchildren("li"):
        number = _whole_number(item, "value", number)
        yield item, number
        number += 1


def gaps_before_cells(table: _Element) -> Iterator[tuple[_Element, int]]:
    """How many columns merged cells cover just before a cell. Without them it is under another's header."""
    covered: dict[int, int] = {}  # by column, the first row in which it is free again
    for number, row in enumerate(table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")):
        column = expected = 0
        for cell in row.iterchildren("td", "th"):
            while covered.get(column, 0) > number:
                column += 1
            if column > expected:
                yield cell, column - expected
            end = min(column + _whole_number(cell, "colspan", 1), _MAX_COLUMNS)
            covered.update(dict.fromkeys(range(column, end), number + _whole_number(cell, "rowspan", 1)))
            column = expected = column + 1


def _whole_number(element: _Element, name: str, default: int) -> int:
    value = element.get(name, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
