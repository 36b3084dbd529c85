"""Each figure and rate of a text, with the words around it that say what it is of."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from flowboard.research.checking.attribution.clauses import clauses_of, parts_around
from flowboard.research.checking.attribution.rates import Rate, rates_in
from flowboard.research.checking.attribution.tables import Row
from flowboard.research.checking.attribution.terms import Term, terms_in
from flowboard.research.checking.blocks import Span
from flowboard.research.checking.dates import blanked
from flowboard.research.checking.figures import Figure, figures_in
from flowboard.research.checking.numerals import folded
from flowboard.research.language import HAN

Terms = frozenset[str]
_NONE: Terms = frozenset()
ROLES = frozenset({"<from>", "<to>"})  # the terms of the two ends of a change

_SENTENCE_END = re.compile(r"[。!?]|\.(?=\s+[^a-z\s])|\n\s*\n|\n(?=\s*(?:[-*+•#]|\d\d?[.)、]))")
_NEGATED = re.compile(rf"(?i:\bnon-\w+)|非(?!常)[{HAN}]{{2}}")
_LIST = re.compile(r"\s?(?:,? ?(?:and|or)|[,、和与及或/])\s?")
_RANGE = re.compile(r"\s?(?:-|~|to|至|到)\s?")
_ITEM_END = re.compile(r",? (?:and|or) |, |[、和与及]")
_FROM = re.compile(r"(?:\bfrom|[从由][^，,]{0,10})\s*$")
_TO = re.compile(
    r"(?:\b(?:rose|risen|fell|fallen|grew|grown|dropped|climbed|(?:in|de)creased|raised|reduced|cut) to"
    r"|(?:[增升降涨跌减]|提高|增加|增长|减少|降低)[至到])\s*$"
)


class Mention(NamedTuple):
    said: Figure | Rate
    sort: str  # only one of the same sort can have been put in its place
    clause: Terms = _NONE  # in a table, the title of its column and the name of its row
    lead: Terms = _NONE  # of the clauses that lead up to it and have nothing of its sort
    earlier: Terms = _NONE  # of the sentence before those
    later: Terms = _NONE  # of the clauses that follow it and have nothing of its sort
    head: str = ""  # the last word before it in its clause
    table: int | None = None


def sort_of(said: Figure | Rate) -> str:
    if isinstance(said, Rate):
        return said.sort
    if said.kind != "amount":
        return said.kind
    return next((each.unit.dimension for each in said.amounts if each.unit.dimension), "count")


def is_label(figure: Figure) -> bool:
    """Such as "option 2", "third" or "one": it names a thing, and does not measure one."""
    return figure.casual and figure.is_bare and not (figure.in_words and figure.amounts[0].value > 1)


@lru_cache(maxsize=1024)
def terms_of(text: str) -> Terms:
    """Of a title or a name, with its figures and rates."""
    return Wording(text, figures_in(text)).terms(Span(0, len(text)))


class Wording:
    """A text that has been taken apart once. Its figures and rates are terms too."""

    def __init__(self, text: str, figures: Sequence[Figure]) -> None:
        self._text = folded(text)
        rates = rates_in(text)
        self._said: list[Figure | Rate] = [*(each for each in figures if not is_label(each)), *rates]
        self._said.sort(key=lambda each: each.start)
        self._masked = blanked(self._text, sorted((each.start, each.end) for each in figures))
        words = blanked(self._masked, [(each.start, each.end) for each in rates if each.is_known])
        words = blanked(words, [found.span() for found in _NEGATED.finditer(words)])
        said: list[Figure | Rate] = [*figures, *rates]
        terms = [*terms_in(words), *(Term(each.start, _term_of(each)) for each in said)]
        self._terms = sorted(terms)

    def terms(self, *spans: Span, but: str = "") -> Terms:
        """`but` is a sort to leave out. A year says what a sum is of, but not the other way round."""
        found: set[str] = set()
        for start, end in spans:
            first, last = (bisect_left(self._terms, (at, "")) for at in (start, end))
            found.update(each.text for each in self._terms[first:last])
        left_out = "=" if but in ("year", "date") else f"{but}="
        return frozenset(each for each in found if not (but and left_out in each))

    def _within(self, span: Span) -> list[Figure | Rate]:
        first, last = (bisect_left(self._said, at, key=lambda each: each.start) for at in span)
        return self._said[first:last]

    def sentences(self, span: Span) -> list[Span]:
        ends = [found.end() for found in _SENTENCE_END.finditer(self._masked, *span)]
        return [Span(*pair) for pair in pairwise([span.start, *ends, span.end])]

    def in_row(self, row: Row) -> Iterator[Mention]:
        names = [cell for cell in row.cells[1:] if not self._within(cell)]
        others = self.terms(*names)
        for index, (cell, title) in enumerate(zip(row.cells, row.titles, strict=True)):
            if not self._within(cell):
                continue
            # The first cell names the row, even with a figure in it, such as a year.
            name = self.terms(*row.cells[: min(index, 1)]) or self.terms(*names[:1])
            for mention in self.in_sentence(cell):
                clause = mention.clause | name | terms_of(title)
                yield mention._replace(clause=clause, later=mention.later | others, table=row.table)

    def in_sentence(self, sentence: Span) -> Iterator[Mention]:
        by_sort: dict[str, list[Figure | Rate]] = {}
        for each in self._within(sentence):
            by_sort.setdefault(sort_of(each), []).append(each)
        clauses = clauses_of(self._masked, sentence) if by_sort else []
        for sort, alike in by_sort.items():
            groups = self._groups(alike)
            spans = [Span(group[0].start, group[-1].end) for group in groups]
            for group, parts in zip(groups, parts_around(spans, clauses), strict=True):
                shared = Mention(
                    group[0],
                    sort,
                    clause=self.terms(parts.clause, but=sort),
                    lead=self.terms(*parts.lead, but=sort),
                    earlier=self.terms(*parts.earlier, but=sort),
                    later=self.terms(*parts.later, but=sort),
                    head=self._last_word(Span(parts.clause.start, group[0].start)),
                )
                first = parts.lead[0] if parts.lead else parts.clause
                yield from self._of_group(shared, group, Span(first.start, group[0].start))

    def _last_word(self, span: Span) -> str:
        index = bisect_left(self._terms, (span.end, ""))
        return self._terms[index - 1].text if index and self._terms[index - 1].at >= span.start else ""

    def _groups(self, alike: list[Figure | Rate]) -> list[list[Figure | Rate]]:
        """The figures of a list or a range have no words of their own."""
        groups = [[alike[0]]]
        for one, other in pairwise(alike):
            gap = self._text[one.end : other.start]
            if other.start <= one.end or _LIST.fullmatch(gap) or _RANGE.fullmatch(gap):
                groups[-1].append(other)
            else:
                groups.append([other])
        return groups

    def _of_group(self, shared: Mention, group: list[Figure | Rate], before: Span) -> Iterator[Mention]:
        """In "A and B cost 1 and 2", the last items before the list of figures go with them in order."""
        items: list[Span] = []
        if len(group) > 1:
            if _LIST.fullmatch(self._text, group[0].end, max(group[0].end, group[1].start)):
                ends = [found.start() for found in _ITEM_END.finditer(self._masked, *before)]
                items = [Span(*pair) for pair in pairwise([before.start, *ends, before.end])][-len(group) :]
            every = shared.clause | shared.lead
            shared = shared._replace(clause=every, lead=_NONE)
        subject = shared.clause - self.terms(*items[:-1])
        for n, said in enumerate(group):
            mention = shared._replace(said=said, clause=shared.clause | self._role(said))
            if len(items) == len(group):
                own = self.terms(items[n], but=shared.sort)
                mention = mention._replace(clause=own, lead=subject)
            yield mention

    def _role(self, said: Figure | Rate) -> Terms:
        """Whether a change begins or ends at it."""
        before = self._masked[max(0, said.start - 40) : said.start]
        if isinstance(said, Rate):
            return _NONE
        if _TO.search(before) or re.search(r"(?:\bfrom|[从由]) ?\0[^,，]*(?: to|[至到]) ?$", before):
            return frozenset({"<to>"})
        if _FROM.search(before) and said.kind == "amount":
            return frozenset({"<from>"})
        return _NONE


def _term_of(said: Figure | Rate) -> str:
    if isinstance(said, Rate):
        return f"{said.sort}={said.meaning}"
    if said.amounts:
        return f"{sort_of(said)}={said.amounts[0].value}"
    if said.dates:
        return f"date={said.dates[0].month}"
    return f"{said.kind}={said.labels[0]}"
