"""Whether a figure of a draft says what a figure of a source says."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from flowboard.research.checking.figures import Amount, Figure
from flowboard.research.checking.units import BARE

Hedge = Literal["", "about", "over", "under"]
_HEDGES: dict[Hedge, tuple[str, str]] = {  # the words before a figure, and those in or after it
    "over": (r"\b(?:over|more than|above|at least)|超过|逾|至少", r"[多余+]|以上"),
    "under": (r"\b(?:under|less than|fewer than|nearly|almost)|不到|不足|近", r"以下"),
    "about": (r"\b(?:about|around|roughly|some|approx(?:imately|\.)?)|[~≈]|约[为有是]?|大概", r"左右"),
}
_MAX_CASUAL_COUNT = 12


def hedge_of(text: str, figure: Figure) -> Hedge:
    before, rest = text[max(0, figure.start - 20) : figure.start], text[figure.start : figure.end + 2]
    for hedge, (leading, trailing) in _HEDGES.items():
        if re.search(rf"(?:{leading})[\s*]*$", before, re.IGNORECASE) or re.search(trailing, rest):
            return hedge
    return ""


def matches(ours: Figure, theirs: Figure, hedge: Hedge = "") -> bool:
    if ours.kind == "date":
        return any(date.is_within(other) for date in ours.dates for other in theirs.dates)
    if ours.kind == "clock" or (ours.kind == "version" and (theirs.labels or not ours.amounts)):
        return ours.labels[0] in theirs.labels
    if theirs.kind == "version" and ours.labels:
        return ours.labels[0] in theirs.labels
    if ours.per and theirs.per and ours.per != theirs.per:
        return False
    if _is_article(theirs) and not ours.casual and ours.noun and not _has_same_noun(ours, theirs):
        return False
    if ours.kind == "year":
        return Amount(ours.amounts[0].value) in theirs.amounts
    if ours.is_bare and theirs.is_bare and _is_symbol(ours.noun) and _is_symbol(theirs.noun):
        return ours.noun == theirs.noun and ours.amounts[0] in theirs.amounts
    return any(_same(ours, one, other, hedge) for one in ours.amounts for other in theirs.amounts)


class FigureSet:
    """Many amounts or years, in which one is looked up without comparing it with each."""

    def __init__(self) -> None:
        self._by_key: dict[tuple[str, Fraction], dict[object, Figure]] = {}
        self._keys: list[tuple[str, Fraction]] = []  # in order

    def add(self, figure: Figure) -> None:
        for key in _keys(figure):
            if key not in self._by_key:
                insort(self._keys, key)
            self._by_key.setdefault(key, {}).setdefault((figure.amounts, figure.per), figure)

    def has(self, ours: Figure, hedge: Hedge) -> bool:
        """If any figure rounds to ours, then the nearest below it or above it does."""
        for key in _keys(ours):
            at = bisect_left(self._keys, key)
            for near in self._keys[max(0, at - 1) : at + 2]:
                if any(matches(ours, each, hedge) for each in self._by_key[near].values()):
                    return True
        return False


def _keys(figure: Figure) -> Iterator[tuple[str, Fraction]]:
    for value, unit in figure.amounts:
        yield "", value
        yield unit.dimension, abs(value) * unit.size
        if unit.binary:
            yield unit.dimension, abs(value) * unit.binary


def _is_article(figure: Figure) -> bool:
    """The "one" of "one of them", and 一个, are in too many sentences to vouch for a 1."""
    return figure.in_words and figure.is_bare and figure.amounts[0].value == 1


def _has_same_noun(ours: Figure, theirs: Figure) -> bool:
    if not (ours.noun.isascii() or theirs.noun.isascii()):  # where a Chinese word ends is not known
        return ours.noun.startswith(theirs.noun) or theirs.noun.startswith(ours.noun)
    return bool(ours.noun) and ours.noun.removesuffix("s") == theirs.noun.removesuffix("s")


def _is_symbol(word: str) -> bool:
    """Whether it looks like a unit that is not in the table, such as mSv."""
    return bool(re.fullmatch(r"[a-zµ][A-Z][A-Za-z]?", word))


def _same(figure: Figure, ours: Amount, theirs: Amount, hedge: Hedge) -> bool:
    if ours.unit.dimension != theirs.unit.dimension:
        # Only a number that names nothing, as in a table's cell, may leave its unit unsaid.
        return (
            len(figure.amounts) == 1 and ours.unit == BARE and not figure.noun and ours.value == theirs.value
        )
    if ours.value == theirs.value:
        return ours.unit == theirs.unit
    if ours.unit.dimension in ("percent", "points") and ours.value > 0:  # "fell by 5%" for "-5%"
        theirs = Amount(abs(theirs.value), theirs.unit)
    exact = {
        theirs.value * theirs.unit.size / ours.unit.size,
        theirs.value * (theirs.unit.binary or theirs.unit.size) / (ours.unit.binary or ours.unit.size),
    }
    if ours.value in exact:
        return True
    is_rounded = bool(hedge) or ours.unit != theirs.unit or figure.step > 1
    return is_rounded and any(rounds_to(each, ours.value, figure.step, hedge) for each in exact)


def rounds_to(exact: Fraction, written: Fraction, step: Fraction, hedge: Hedge) -> bool:
    """A rounded figure keeps two digits at least, so "about 90,000" does not stand for 86,000."""
    if not written:
        return False
    while hedge and written % (step * 10) == 0:
        step *= 10
    while abs(written) < 10 * step:
        step /= 10
    if hedge == "over":
        return written <= exact < written + step
    if hedge == "under":
        return written - step < exact <= written
    return abs(exact - written) <= step / 2


def could_replace(ours: Figure, theirs: Figure) -> bool:
    """Whether ours may be a changed copy of theirs: it is of the same sort, or has the same digits."""
    if ours.casual:
        return _could_replace_count(ours, theirs)
    if _is_article(theirs):
        return False
    if ours.kind != "amount" or theirs.kind != "amount":
        return ours.kind == theirs.kind or bool(ours.labels and theirs.labels)
    return any(
        one.unit.dimension == other.unit.dimension or one.value == other.value
        for one in ours.amounts
        for other in theirs.amounts
    )


def _could_replace_count(ours: Figure, theirs: Figure) -> bool:
    if theirs.kind != "amount":
        return False
    one, other = ours.amounts[0], theirs.amounts[0]
    if one.unit != BARE:
        return one.unit.dimension == other.unit.dimension
    if _has_same_noun(ours, theirs):
        return True
    # Nouns in two languages cannot be compared, so any small count may be the one that was changed.
    is_translated = bool(ours.noun and theirs.noun) and ours.noun.isascii() != theirs.noun.isascii()
    return is_translated and theirs.is_bare and one.value > 1 and 1 < other.value <= _MAX_CASUAL_COUNT
