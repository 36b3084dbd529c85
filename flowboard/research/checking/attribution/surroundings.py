"""The figures and rates in and around a cited quote, each with what the source says it of."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from flowboard.domain.words import one_line
from flowboard.research.checking.attribution.mentions import Mention, Terms, Wording, terms_of
from flowboard.research.checking.attribution.rates import Rate, rates_in
from flowboard.research.checking.attribution.tables import Row, rows_in
from flowboard.research.checking.blocks import Span
from flowboard.research.checking.figures import Figure, figures_in
from flowboard.research.checking.passages import Passage, declared_units, with_units
from flowboard.research.language import is_chinese

REACH = 1_500  # characters on each side of a quote
_CARRIED = 300  # characters before a sentence that may hold its subject
_HEADING = re.compile(r"^(#{1,6}) (.*)", re.MULTILINE)


class Statement(NamedTuple):
    """A mention in a source."""

    mention: Mention
    own: Terms  # what it is said of
    implied: Terms  # what else it may be said of, going by what comes before it
    is_quoted: bool
    shown: str


class Surroundings(NamedTuple):
    statements: list[Statement]
    quoted_rates: list[Rate]  # with those in the header of a quoted row
    rates_nearby: set[str]  # their meanings
    is_chinese: bool


def surroundings_of(passage: Passage) -> Surroundings:
    whole, quote = passage.source.layout, passage.span
    start = max(0, quote.start - REACH)
    start = max(whole.rfind("\n", 0, start) + 1, start - REACH)
    end = min(len(whole), quote.end + REACH)
    line_end = whole.find("\n", end, end + REACH)
    text = whole[start : max(end, line_end)]
    rows = [_moved(row, -start) for row in rows_in(whole, start, start + len(text), passage.headers)]
    quote = Span(quote.start - start, quote.end - start)
    wording = Wording(text, _figures(text, rows))
    statements = []
    for mention, shown, before in _mentions(text, wording, rows):
        said = mention.said
        title, *above = _headings(whole, start + said.start) or [""]
        own = mention.clause | mention.lead | terms_of(title)
        implied = (mention.earlier | mention.later | before).union(*map(terms_of, above))
        settled = {term.partition("=")[0] for term in own if "=" in term}  # its own year rules out another
        implied = frozenset(term for term in implied if term.rpartition("=")[0] not in settled)
        is_quoted = said.start < quote.end and said.end > quote.start
        statements.append(Statement(mention, own, implied, is_quoted, shown))
    rates = [each.mention.said for each in statements if each.is_quoted]
    for row in rows:
        if row.cells[0].start < quote.end and row.cells[-1].end > quote.start:
            rates += rates_in(" | ".join(row.titles))
    quoted_rates = [each for each in rates if isinstance(each, Rate)]
    return Surroundings(statements, quoted_rates, {each.meaning for each in rates_in(text)}, is_chinese(text))


def _moved(row: Row, by: int) -> Row:
    return row._replace(cells=[Span(start + by, end + by) for start, end in row.cells])


def _figures(text: str, rows: list[Row]) -> list[Figure]:
    """Cell by cell in a table, where a bare number has the unit of its column."""
    figures = []
    for start, end in _between(rows, len(text)):
        figures += _shifted(figures_in(text[start:end]), start)
    for row in rows:
        for (start, end), title in zip(row.cells, row.titles, strict=True):
            figures += _shifted(_in_cell(text[start:end], title), start)
    return sorted(figures, key=lambda each: each.start)


@lru_cache(maxsize=2048)  # neighbouring rows are often quoted
def _in_cell(cell: str, title: str) -> list[Figure]:
    declared = declared_units(title)
    return [with_units(each, declared) for each in figures_in(cell)]


def _shifted(figures: list[Figure], by: int) -> list[Figure]:
    return [each.moved(by) for each in figures]


def _between(rows: list[Row], length: int) -> list[Span]:
    starts = [0, *(row.cells[-1].end for row in rows)]
    ends = [*(row.cells[0].start for row in rows), length]
    return [Span(start, end) for start, end in zip(starts, ends, strict=True) if end - start > 4]


def _mentions(text: str, wording: Wording, rows: list[Row]) -> Iterator[tuple[Mention, str, Terms]]:
    """Each with how to show it to a model, and the terms of the text before it."""
    for row in rows:
        for mention in wording.in_row(row):
            column = sum(cell.end <= mention.said.start for cell in row.cells)
            name, cell = (text[slice(*row.cells[index])].strip() for index in (0, column))
            yield mention, one_line(f"{name}, {row.titles[column]}: {cell}", 240), frozenset()
    for part in _between(rows, len(text)):
        for sentence in wording.sentences(part):
            first = max(part.start, sentence.start - _CARRIED, text.rfind("\n#", 0, sentence.start + 1))
            for mention in wording.in_sentence(sentence):
                start, end = mention.said.start, mention.said.end
                if "|" not in text[max(sentence.start, start - 80) : min(sentence.end, end + 80)]:  # a header
                    shown = text[max(sentence.start, start - 120) : min(sentence.end, end + 60)]
                    before = Span(max(first, start - 3 * _CARRIED), start)
                    yield mention, one_line(shown), wording.terms(before)


@lru_cache(maxsize=8)
def _outline(text: str) -> list[tuple[int, list[str]]]:
    """Where each heading is, with its title and those that it stands under."""
    outline, above = [], dict[int, str]()
    for found in _HEADING.finditer(text):
        level = len(found[1])
        above = {each: title for each, title in above.items() if each < level} | {level: found[2][:200]}
        outline.append((found.start(), [*reversed(above.values())]))
    return outline


def _headings(text: str, at: int) -> list[str]:
    outline = _outline(text)
    index = bisect_right(outline, at, key=lambda each: each[0])
    return outline[index - 1][1] if index else []
