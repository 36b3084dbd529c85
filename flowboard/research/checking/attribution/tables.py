"""The cells of the tables in a text: in Markdown, from an office file, with tabs, in CSV or from a PDF."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from flowboard.research.checking.blocks import Span

_EDGE = re.compile(r"(?<!\\)\||(?<=[^\s])\t|(?<=\t)\t")
_RULE = re.compile(r"[\s|:]*+--[\s|:-]*+")
_FIELD = re.compile(r'"(?:[^"]|"")*+"|[,;]')
_SPACED_NUMBER = re.compile(r"[-$€£¥]?\d[\d,.]*+[^\s\d,.，。、]{0,2}")
_SPACED_CELL = re.compile(r"\S++(?: \(\S+\))?")


class Row(NamedTuple):
    cells: list[Span]
    titles: list[str]  # one for each cell; empty ones if the header is not known
    table: int  # where the first of its rows that was read begins


def with_bars(name: str, text: str) -> str:
    """A CSV file with bars between its cells, so that "120,340" is two numbers. Offsets stay valid."""
    if not name.casefold().endswith(".csv"):
        return text
    first = text[:2_000].partition("\n")[0]
    divider = ";" if first.count(";") > first.count(",") else ","
    return _FIELD.sub(lambda found: "|" if found[0] == divider else found[0], text)


def rows_in(text: str, start: int, end: int, headers: Collection[str] = ()) -> Iterator[Row]:
    """The rows that begin in this range, which begins a line. `headers` are known to be header rows."""
    known = [_texts(each, _cells(each, 0)) for each in headers]
    titles: list[str] = []
    table = None
    for found in re.finditer(r"[^\r\n]+", text[start:end]):
        line, at = found[0], start + found.start()
        if _RULE.fullmatch(line) or not line.strip():
            continue
        cells = _cells(line, at) or _spaced_cells(line, at)
        if not cells:
            table = None
            continue
        is_header = _texts(text, cells) in known or _RULE.fullmatch(_line_after(text, at))
        if table is None or is_header or len(cells) != len(titles):
            table = at
            titles = _texts(text, cells) if is_header else _header(text, at, len(cells), known)
        if titles != _texts(text, cells):
            yield Row(cells, titles, table)


def row_under(header: str, line: str) -> Row:
    """Of a draft, whose rows may have more or fewer cells than its header."""
    cells = _cells(line.rstrip(), 0) or [Span(0, len(line))]
    titles = _texts(header, _cells(header.rstrip(), 0)) + [""] * len(cells)
    return Row(cells, titles[: len(cells)], 0)


def _line_after(text: str, at: int) -> str:
    start = text.find("\n", at) + 1
    return text[start : start + 2_000].partition("\n")[0] if start else ""


def _texts(text: str, cells: list[Span]) -> list[str]:
    return [text[start:end].strip(" \ufeff") for start, end in cells]


def _cells(line: str, at: int) -> list[Span]:
    edges = [found.start() for found in _EDGE.finditer(line)]
    if not edges:
        return []
    cells = [Span(a + 1, b) for a, b in zip([-1, *edges], [*edges, len(line)], strict=True)]
    if line.lstrip().startswith("|"):
        cells = cells[1:-1] if line.rstrip().endswith("|") else cells[1:]
    return [Span(at + start, at + end) for start, end in cells]


def _spaced_cells(line: str, at: int) -> list[Span]:
    """A PDF gives a row as its name and then its numbers, with nothing but spaces between them."""
    words = list(re.finditer(r"\S+", line))
    numbers: list[tuple[int, int]] = []
    while len(words) > 1 and _SPACED_NUMBER.fullmatch(words[-1][0]):
        numbers.insert(0, words.pop().span())
    if len(numbers) < 2 or len(words) > 5 or line.rstrip().endswith((".", ",")):
        return []
    if _is_of_years([line[start:end] for start, end in numbers]):  # a header
        return []
    return [Span(at + start, at + end) for start, end in [(0, words[-1].end()), *numbers]]


def _header(text: str, at: int, columns: int, known: list[list[str]]) -> list[str]:
    """The top row of as many cells, from this one upwards."""
    line = text[at : at + 2_000].partition("\n")[0]
    if not _cells(line, 0):
        return _spaced_header(text, at, columns)
    titles = _texts(line, _cells(line.rstrip("\r"), 0))
    for line in _lines_above(text, at):
        if _RULE.fullmatch(line):
            continue
        cells = _texts(line, _cells(line, 0))
        if len(cells) != columns:
            break
        if cells in known:
            return cells
        if sum(map(bool, cells)) > 1:  # not a title above the table
            titles = cells
    else:
        titles = next((each for each in known if len(each) == columns), titles)
    return titles if len(titles) == columns else [""] * columns


def _spaced_header(text: str, at: int, columns: int) -> list[str]:
    for line in _lines_above(text, at):
        words = _SPACED_CELL.findall(line)
        if len(_spaced_cells(line, 0)) != columns:
            if len(words) == columns:
                return words
            break
    return [""] * columns


def _is_of_years(words: list[str]) -> bool:
    return all(re.fullmatch(r"(?:19|20)\d\d年?", word) for word in words)


def _lines_above(text: str, at: int) -> Iterator[str]:
    """Nearest first, without the empty ones, which Word and HTML put between rows."""
    lines = text[max(0, at - 20_000) : at].splitlines()
    return (line for line in reversed(lines) if line.strip())
