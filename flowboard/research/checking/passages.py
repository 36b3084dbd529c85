"""The figures that a cited quote holds, those that stand beside it, and those in the rest of its source."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from flowboard.domain.result import Evidence
from flowboard.research.checking.attribution.tables import with_bars
from flowboard.research.checking.blocks import Span
from flowboard.research.checking.figures import Amount, Figure, figures_in
from flowboard.research.checking.matching import matches
from flowboard.research.checking.numerals import SCALES, folded, value_of
from flowboard.research.checking.units import BARE, CURRENCY, UNIT, units_named
from flowboard.research.quotes import QuoteMatch, find_quote

_NEAR = 300  # characters on each side of a quote, and at the start of its source, where the title is
_UNIT_REACH = 2_000  # characters before a quote in which a unit may be declared for bare numbers
_SCALE = f"[百千万亿]{{1,2}}|(?i:{'|'.join(SCALES)})s?"
_DECLARED = re.compile(
    rf"(?:[(\[_/]|\bin |单位[:为是]? ?|以)(?=\S)(?P<currency>{CURRENCY})? ?(?P<scale>{_SCALE})?(?: of)? ?"
    rf"(?P<unit>{UNIT})?"
)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_CELL_EDGE = re.compile(r"(?<!\\)\||\t")


class Source:
    """One saved text. Its figures are read only if a draft has one that is not beside its quote."""

    def __init__(self, text: str, name: str = "") -> None:
        self.text = text
        self.name = name

    @cached_property
    def layout(self) -> str:
        """The text in which to read figures. It has the same offsets."""
        return with_bars(self.name, self.text)

    def find(self, figure: Figure) -> Figure | None:
        """A figure of this source that says the same, with no rounding."""
        alike = (each for key in _keys(figure) for each in self._by_key.get(key, ()))
        return next((each for each in alike if matches(figure, each)), None)

    @cached_property
    def _by_key(self) -> dict[object, list[Figure]]:
        index: dict[object, list[Figure]] = {}
        for figure in figures_in(self.layout, in_names=True):
            for key in _keys(figure):
                index.setdefault(key, []).append(figure)
        return index


def _keys(figure: Figure) -> list[object]:
    """Two figures that say the same share one of these."""
    values = [value for each in figure.amounts for value in (each.value, each.value * each.unit.size)]
    return [*dict.fromkeys(values), *figure.labels, *(("month", date.month) for date in figure.dates)]


class Passage(NamedTuple):
    quoted: list[Figure]
    near: list[Figure]
    source: Source
    span: Span  # of the quote
    headers: tuple[str, ...] = ()  # of the table that the quote is from


def passage_of(evidence: Evidence, sources: Mapping[str, Source]) -> Passage:
    source = sources.get(evidence.sha256 or "") or Source(evidence.quote)
    span = find_quote(source.text, evidence.quote)
    if not isinstance(span, QuoteMatch):  # a quote of a diff, which was matched in another way
        return Passage(figures_in(evidence.quote, in_names=True), [], source, Span(0, 0))
    headers = (with_bars(evidence.source, evidence.row.header),) if evidence.row else ()
    return passage_at(source, span)._replace(headers=headers)


def passage_at(source: Source, span: QuoteMatch) -> Passage:
    text = source.layout
    # More is read than is kept, so that no number or unit is cut in two.
    first = max(0, span.start - _NEAR - 50)
    around = [each.moved(first) for each in figures_in(text[first : span.end + _NEAR + 50], in_names=True)]
    declared = declared_units(text[max(0, span.start - _UNIT_REACH) : span.end + _NEAR])
    quoted, near = [], []
    for figure in around:
        figure = with_units(figure, declared_units(_column_title(text, figure.start)) or declared)
        if figure.start < span.end and figure.end > span.start:
            quoted.append(figure)
        elif span.start - _NEAR <= figure.start < span.end + _NEAR:
            near.append(figure)
    titles = [*_HEADING.findall(text, 0, span.start)[-1:], _table_header(text, span.start)]
    near += figures_in("\n\n".join(titles), in_names=True)
    near += [each for each in figures_in(text[: _NEAR + 50], in_names=True) if each.start < _NEAR]
    return Passage(quoted, near, source, Span(*span))


def declared_units(text: str) -> list[Amount]:
    """What a bare 1 stands for after "(TB)", "in millions" or "单位：万元"."""
    declared = []
    for found in _DECLARED.finditer(folded(text)):
        scale, name = found["scale"], found["currency"] or found["unit"]
        if scale or name:
            size = value_of(f"1 {scale or ''}".strip())
            assert size is not None
            declared += [Amount(size, unit) for unit in units_named(name or "") or [BARE]]
    return declared


def with_units(figure: Figure, declared: list[Amount]) -> Figure:
    """A number that names nothing may also be read in each declared unit."""
    if figure.kind not in ("amount", "year", "version") or figure.noun or len(figure.amounts) != 1:
        return figure
    value, unit = figure.amounts[0]
    if unit != BARE:
        return figure
    more = (Amount(value * each.value, each.unit) for each in declared)
    return replace(figure, amounts=tuple(dict.fromkeys((*figure.amounts, *more))))


def _table_header(text: str, at: int) -> str:
    """The first row of the table that has this place in it, if there is one."""
    start = text.rfind("\n", 0, at) + 1
    header = ""
    while True:
        end = text.find("\n", start)
        line = text[start:] if end < 0 else text[start:end]
        if not _CELL_EDGE.search(line):
            return header
        header = line
        if start == 0:
            return header
        start = text.rfind("\n", 0, start - 1) + 1


def _column_title(text: str, at: int) -> str:
    row = text[text.rfind("\n", 0, at) + 1 : at]
    column = len(_CELL_EDGE.findall(row))
    if not column:
        return ""
    return "".join(_CELL_EDGE.split(_table_header(text, at))[column : column + 1])
