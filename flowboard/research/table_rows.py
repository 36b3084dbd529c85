"""The header of the table that a quote is from, without which nobody can tell one column from another."""

import re
from collections.abc import Iterator

from flowboard.domain.result import TableRow
from flowboard.domain.words import one_line
from flowboard.research.quotes import QuoteMatch
from flowboard.research.readers.document import CELL_DIVIDER, Document, lines_of
from flowboard.research.sources.shown import is_excerpt, runs_of
from flowboard.research.sources.urls import is_url

_MAX_CHARS = 600
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")  # under the header of a Markdown table
_WORD_ROW = re.compile(r"(.*\btable \d+, row )\d+")


def table_row(source: str, document: Document, quote: QuoteMatch) -> TableRow | None:
    """None for a quote that does not begin in a table, or that begins in the header."""
    lines, at = lines_of(document.text), document.line_at(quote.start) - 1
    header = _header(source, document, lines, at)
    if header is None or header >= at:
        return None
    row = lines[at]
    is_whole = row.strip(' |\t\r".。') in document.text[quote.start : quote.end]
    return TableRow(header=_shown(lines[header]), whole=None if is_whole else _shown(row))


def _shown(row: str) -> str:
    return one_line(row.replace("\t", " | ").lstrip("\ufeff"), _MAX_CHARS)


def _header(source: str, document: Document, lines: list[str], at: int) -> int | None:
    """The index of its line."""
    name = source.casefold()
    if name.endswith((".csv", ".tsv")):
        starts = (offset for offset, run in runs_of(document.text) if run.first == 1)
        return next((document.line_at(offset) - 1 for offset in starts), None)
    place = document.place_at(at + 1).name if document.places else ""
    if CELL_DIVIDER not in lines[at] or place.endswith("chart"):  # a chart's rows omit empty cells
        return None
    if row := _WORD_ROW.fullmatch(place):
        rows = _word_rows(document, row[1], at)
        return min((each for each in rows if CELL_DIVIDER in lines[each]), default=None)
    top = _top(lines, at, step=1)
    for index in range(top + 1, at + 1):
        if _RULE.fullmatch(lines[index]) and "--" in lines[index]:
            return index - 1
    if is_excerpt(document.text):  # it may begin in the middle of a table
        return None
    if top == at and (is_url(source) or name.endswith((".html", ".htm", ".xhtml", ".epub"))):
        return _top(lines, at, step=2)  # in HTML, each row is a paragraph
    return top if place else None  # in plain text, lines with bars may be code


def _top(lines: list[str], at: int, step: int) -> int:
    """The first of the rows that lead up to this one."""
    while at >= step and CELL_DIVIDER in lines[at - step]:
        at -= step
    return at


def _word_rows(document: Document, table: str, at: int) -> Iterator[int]:
    """Upwards from `at`. Word's rows are blocks of their own, with their comments between them."""
    for place in reversed(document.places):
        if place.line > at + 1:
            continue
        if not place.name.startswith(table):
            return
        if place.name.removeprefix(table).isdigit():
            yield place.line - 1
