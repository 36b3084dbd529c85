"""Dividing a sentence's clauses among its figures."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from flowboard.research.checking.blocks import Span

# After one of these, the words are about something else than the sentence's subject.
_CONTRAST = (
    r"(?i:\b(?:unlike|than|versus|vs|against|compared|except|besides|instead of|apart from|ahead of|half)\b)"
    r"|(?<![同环占对分相])比(?![例率重较])|[高低快慢多少优]于|不同于|除|与(?=[^，,]{1,12}相比)"
)
_CLAUSE_END = re.compile(
    rf"(?P<aside>{_CONTRAST})(?!\s*\0)"
    r"|(?P<turn>(?i:\b(?:but|while|whereas)\b|(?<=\0 )(?:before|after)\b)|[而但])"
    r"|[,;，、]|(?i:\b(?:and|or)\b)|(?<=\0)[ )]*+(?:\n|[和与及])|(?<=\0)\)"
    r"|(?P<to>(?:\bto|[至到])(?=[^\0,，]{0,8}\0))"
)
_FROM = re.compile(r"(?:\bfrom |[从由][^\0,，]{0,10})\0")
_REACH = 8  # clauses on each side


class Clause(NamedTuple):
    span: Span
    opening: str | None  # "aside" for a comparison, "turn" after "but"


class Parts(NamedTuple):
    clause: Span
    lead: list[Span]
    earlier: list[Span]
    later: list[Span]


def clauses_of(text: str, sentence: Span) -> list[Clause]:
    """`text` has NUL in place of its figures."""
    breaks = list(_CLAUSE_END.finditer(text, *sentence))
    change = _FROM.search(text, *sentence)
    breaks = [each for each in breaks if not each["to"] or (change and change.end() <= each.start())]
    edges = [sentence.start, *(found.start() for found in breaks), sentence.end]
    openings = [None, *(found.lastgroup for found in breaks)]
    return [Clause(Span(*pair), opening) for pair, opening in zip(pairwise(edges), openings, strict=True)]


def parts_around(figures: Sequence[Span], clauses: Sequence[Clause]) -> Iterator[Parts]:
    """For each of a sentence's figures of one sort. Two in one clause share the words between them."""
    starts = [each.span.start for each in clauses]
    places = [(bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1) for start, end in figures]
    for n, (first, last) in enumerate(places):
        previous = places[n - 1][1] if n else -1
        following = places[n + 1][0] if n + 1 < len(places) else len(clauses)
        start = figures[n - 1].end if previous == first else clauses[first].span.start
        end = figures[n + 1].start if following == last else clauses[last].span.end
        lead: list[Span] = []
        earlier: list[Span] = []
        for index in range(max(0, first - _REACH), first + 1):
            span, opening = clauses[index]
            if opening == "turn":
                lead, earlier = [], earlier + lead
            if index < first and opening != "aside":
                (lead if index > previous else earlier).append(span)
        if clauses[first].opening == "aside":
            lead, earlier = [], []
        later = [each.span for each in clauses[last + 1 : min(following, last + _REACH)]]
        yield Parts(Span(start, end), lead, earlier, later)
