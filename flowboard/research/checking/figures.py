"""Finding the figures in a text: amounts with their units, years, dates, times of day and versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple

from flowboard.research.checking.dates import Date, blanked, clocks_in, dates_in
from flowboard.research.checking.numerals import (
    IN_DIGITS,
    IN_HAN,
    IN_WORDS,
    ORDINALS,
    folded,
    step_of,
    value_of,
)
from flowboard.research.checking.units import BARE, CURRENCY, PERCENT, UNIT, Unit, units_named
from flowboard.research.language import HAN


class Amount(NamedTuple):
    value: Fraction  # in `unit`
    unit: Unit = BARE


@dataclass(frozen=True)
class Figure:
    start: int
    end: int
    kind: Literal["amount", "year", "date", "clock", "version"]
    amounts: tuple[Amount, ...] = ()  # each way to read it, the likeliest first: 5m is metres or millions
    dates: tuple[Date, ...] = ()
    labels: tuple[str, ...] = ()  # its text, for what is compared as text: 3.10 is not the version 3.1
    step: Fraction = Fraction(1)  # what its last written digit is worth
    per: Fraction | None = None  # of a rate: the seconds in its period
    noun: str = ""  # the word after it
    # A small count in words, or a label such as "step 2". It may be the writer's own, so it needs no source.
    casual: bool = False
    in_words: bool = False  # of a count with no unit

    @property
    def is_bare(self) -> bool:
        return self.kind == "amount" and all(each.unit == BARE for each in self.amounts)

    def moved(self, by: int) -> "Figure":
        return replace(self, start=self.start + by, end=self.end + by)


_GAP = r"[ \t*_`]{0,4}(?:\r?\n[ \t]*+)?"  # markup or a line break may divide a number from its unit
_NUMBER = re.compile(
    r"(?P<version>(?<![\d.])\d{1,9}(?:\.\d{1,9}){2,7})"
    rf"|(?P<share>(?P<whole>[百千万]|{IN_HAN})分之\s?(?P<part>{IN_HAN}|{IN_DIGITS}|百))"
    r"|(?P<fraction>(?i:\b(?P<above>a|one|two|three|four)[ -](?P<below>third|quarter|fifth)s?\b(?= of|[,.])"
    r"|\bhalf\b(?! an? |-))|一半)"
    rf"|(?P<ordinal>(?i:\b(?:{'|'.join(ORDINALS)})\b))"
    r"|(?P<sign>(?<![A-Za-z0-9%)/.+\0-])(?<![\d%] )-|负|零下\s?|\bminus )?"
    rf"(?:(?P<currency>{CURRENCY})\s?)?"
    rf"(?:(?P<digits>{IN_DIGITS})|(?P<words>{IN_WORDS}|(?i:\bhalf an?\b))|(?P<han>{IN_HAN}|半))"
)
_UNIT = re.compile(rf"(?P<half>个半)?[多余+]?{_GAP}-?(?P<unit>{UNIT})(?P<and_half>半(?!导))?")
_NOUN = re.compile(rf"[ *_`-]{{0,3}}([A-Za-zµ]+|[{HAN}]{{1,3}})")
_NOT_A_NOUN = re.compile(
    r"(?:and|or|to|in|on|at|by|for|of|is|was|with|as|if|when|but|the|x)$|[和或与及到至的时]"
)
_PERIODS = "second|sec|s|minute|min|hour|hr|h|day|d|week|month|mo|year|yr|秒|分钟|小时|天|日|周|月|年"
_PER_AFTER = re.compile(rf"(?: ?[a-z]+|[{HAN}]{{1,2}})??(?: ?/ ?| per | an? | ?每)({_PERIODS})(?![a-z])")
_PER_BEFORE = re.compile(rf"每个?({_PERIODS})[{HAN}]{{0,6}}[\s*]{{0,3}}$")
_CLASSIFIERS = tuple("个台次种名位人条项件份家座只张套部类层页行节款路核字篇折")
_LABEL = re.compile(
    r"(?:\b(?i:step|option|table|figure|section|chapter|phase|part|item|question|top)|方案|步骤|选项|阶段|[第表图])\s*$"
)
_NAME = re.compile(r"(?:[A-Za-z_]|\b[A-Z][A-Za-z]*-|[A-Za-z]\d+[-_])$")
_VERSION_OF = re.compile(r"(?:(?<![A-Za-z])[vV]|\b(?i:version) |版本[为是]?\s?|[A-Z][A-Za-z]+ ?)$")
_RANGE = re.compile(r"\s?(?:-|~|/|to|and|or|,|、|至|到|或|和|×|x)\s?")


def figures_in(text: str, *, in_names: bool = False) -> list[Figure]:
    """In order. With `in_names`, for a source, also the digits of names such as RFC5322, in every reading."""
    text = folded(text)
    figures: list[Figure] = []
    for start, end, dates in dates_in(text):
        figures.append(Figure(start, end, "date", dates=dates))
        if dates[0].year:
            figures.append(Figure(start, end, "year", (Amount(Fraction(dates[0].year)),)))
    rest = blanked(text, sorted((each.start, each.end) for each in figures))
    clocks = [Figure(start, end, "clock", labels=(label,)) for start, end, label in clocks_in(rest)]
    rest = blanked(rest, [(each.start, each.end) for each in clocks])
    figures += [*clocks, *_with_ranges(rest, list(_numbers(rest, in_names)))]
    if in_names:
        figures += _other_readings(text)
    return sorted(figures, key=lambda each: each.start)


def _numbers(text: str, in_names: bool) -> Iterator[Figure]:
    done = 0
    for found in _NUMBER.finditer(text):
        if found.start() < done:  # part of the last one's unit, such as the "second" of "a 5 second delay"
            continue
        figure = _special(found) or _amount(text, found, in_names)
        if figure:
            done = figure.end
            yield figure


def _special(found: re.Match[str]) -> Figure | None:
    start, end = found.span()
    if found["version"]:
        parts = found["version"].split(".")
        return Figure(start, end, "version", labels=(found["version"], ".".join(parts[:2])))
    if found["ordinal"]:
        place = Amount(Fraction(ORDINALS.get(found["ordinal"].casefold(), 0)))
        return Figure(start, end, "amount", (place,), noun=_noun(found.string, end), casual=True)
    if found["share"]:
        share = (value_of(found["part"]) or 0) / (
            value_of("一" * (found["whole"] == "万") + found["whole"]) or 1
        )
    elif found["below"]:
        below = {"third": 3, "quarter": 4}.get(found["below"].lower(), 5)
        share = (value_of(found["above"]) or Fraction(1)) / below
    elif found["fraction"]:
        share = Fraction(1, 2)
    else:
        return None
    amount = Amount(100 * Fraction(share), PERCENT)
    return Figure(start, end, "amount", (amount,), casual=bool(found["fraction"]))


def _amount(text: str, found: re.Match[str], in_names: bool) -> Figure | None:
    number = found["digits"] or found["words"] or found["han"]
    start, end = found.span()
    before = text[max(0, start - 20) : start]
    is_half = number.lower().startswith(("half", "半"))
    value = Fraction(1, 2) if is_half else value_of(number)
    if value is None or (found["han"] and (before.endswith(("数", "几")) or text.startswith("几", end))):
        return None
    if found["digits"] and not found["currency"] and _NAME.search(before):
        if "." in number or re.search(r"(?<![A-Za-z])[vV]$", before):
            return Figure(start, end, "version", (Amount(value),), labels=(number,))
        if not in_names:
            return None
    if found["sign"]:
        value = -value
    figure = Figure(start, end, "amount", (Amount(value),), step=step_of(number, value))
    unit = _UNIT.match(text, end)
    if _is_year(found, value, unit):
        return replace(figure, kind="year")
    if found["currency"] or unit:
        figure = _with_unit(figure, found["currency"], unit, text)
        figure = replace(figure, casual=not found["digits"] and (value <= 1 or figure.is_bare))
    else:
        figure = replace(figure, noun=_noun(text, end))
        if found["digits"]:
            figure = _in_digits(figure, number, before, text)
        elif is_half or not _is_count(figure, found, before):
            return None
        else:
            figure = replace(figure, casual=value <= 10 or before.endswith("第"), in_words=True)
    return replace(figure, per=_period(text, figure))


def _is_year(found: re.Match[str], value: Fraction, unit: re.Match[str] | None) -> bool:
    number = found["digits"] or found["han"] or ""
    if found["currency"] or not re.fullmatch(r"\d{4}|[〇零一二三四五六七八九]{4}", number):
        return False
    return 1000 <= value < 2200 and (unit is None or unit["unit"] in ("年", "s"))


def _with_unit(figure: Figure, currency: str | None, unit: re.Match[str] | None, text: str) -> Figure:
    value = figure.amounts[0].value
    units = units_named(unit["unit"]) if unit else ()
    if currency:
        scale = next((each.size for each in units if not each.dimension), Fraction(1))  # as in $5m
        amounts = tuple(Amount(value * scale, each) for each in units_named(currency))
        end = unit.end() if unit and scale != 1 else figure.end
        return replace(figure, end=end, amounts=amounts, step=figure.step * scale)
    assert unit is not None
    if unit["half"] or unit["and_half"]:
        value += Fraction(1, 2)
    amounts = tuple(Amount(value, each) if each.dimension else Amount(value * each.size) for each in units)
    return replace(figure, end=unit.end(), amounts=amounts or figure.amounts, noun=_noun(text, unit.end()))


def _in_digits(figure: Figure, number: str, before: str, text: str) -> Figure:
    """A number in digits that has no known unit."""
    is_dotted = bool(re.fullmatch(r"\d+\.\d+", number))
    label = _LABEL.search(before)
    is_counted = figure.noun.startswith(_CLASSIFIERS) and not before.rstrip().endswith("第")  # 发表 12 篇
    if label and not is_counted and re.fullmatch(r"\d\d?(?:\.\d\d?)?", number):
        return replace(figure, casual=True, noun=label[0].strip().lower())
    if re.search(r"\bage(?:d| of)? $", before):
        years = Amount(figure.amounts[0].value, units_named("year")[0])
        return replace(figure, amounts=(*figure.amounts, years))
    if is_dotted and _VERSION_OF.search(before):
        return replace(figure, kind="version", labels=(number,))
    if len(number) == 1 and re.match("[A-Z]", text[figure.end : figure.end + 1]):  # a name, such as 3D
        return replace(figure, casual=True)
    return replace(figure, labels=(number,) if is_dotted else ())


def _is_count(figure: Figure, found: re.Match[str], before: str) -> bool:
    """Chinese numerals are also in ordinary words, such as 统一, 十分 and 二进制."""
    if found["words"]:
        return True
    return len(found["han"]) > 1 or before.endswith("第") or figure.noun.startswith(_CLASSIFIERS)


def _noun(text: str, at: int) -> str:
    found = _NOUN.match(text, at)
    return found[1] if found and not _NOT_A_NOUN.match(found[1]) else ""


def _period(text: str, figure: Figure) -> Fraction | None:
    found = _PER_AFTER.match(text, figure.end)
    found = found or _PER_BEFORE.search(text[max(0, figure.start - 14) : figure.start])
    if found is None:
        return None
    return units_named({"月": "month", "mo": "month"}.get(found[1], found[1]))[0].size


def _with_ranges(text: str, figures: list[Figure]) -> list[Figure]:
    """Both ends of "3 to 5 million" and of "$3-5" may have what is written only at one."""
    for index, next_index in reversed(list(pairwise(range(len(figures))))):
        first, last = figures[index], figures[next_index]
        if not (first.amounts and last.amounts and _RANGE.fullmatch(text, first.end, last.start)):
            continue
        low, high = first.amounts[0], last.amounts[0]
        if first.kind == "year" and re.fullmatch(r"[-/]\d\d", text[first.end : last.end]):  # 1936-38
            year = Amount(low.value - low.value % 100 + high.value)
            figures[next_index] = replace(last, kind="year", amounts=(year,))
        elif first.kind == last.kind == "amount":
            figures[index] = replace(first, amounts=_low_end(first, last, text))
            if last.is_bare:
                more = (Amount(high.value, each.unit) for each in first.amounts if each.unit != BARE)
                figures[next_index] = replace(last, amounts=(*last.amounts, *more))
    return figures


def _low_end(first: Figure, last: Figure, text: str) -> tuple[Amount, ...]:
    low = first.amounts[0]
    plain = re.search(r"\d[\d,]*(?:\.\d+)?", text[last.start : last.end])
    written = Fraction(plain[0].replace(",", "")) if plain else None
    scales = {Fraction(1)}
    if written and text[first.end - 1].isdigit():
        scales.add(abs(last.amounts[0].value) / written)
    units = [each.unit for each in (last if first.is_bare else first).amounts]
    more = (Amount(low.value * scale, unit) for scale in sorted(scales) for unit in units)
    return tuple(dict.fromkeys((*first.amounts, *more)))


def _other_readings(text: str) -> Iterator[Figure]:
    """In a source, "12 345" may be two cells, "2,4" a decimal, and "2020²" a year with a footnote."""
    for found in re.finditer(r"(?<![\d.,])\d{1,3}(?:[ ，]\d{3}){1,8}(?!\d)|\d{1,9}(?=[⁰¹²³⁴-⁹])", text):
        for part in re.finditer(r"\d+", found[0]):
            start = found.start() + part.start()
            yield Figure(start, start + len(part[0]), "amount", (Amount(Fraction(part[0])),))
    for found in re.finditer(r"(?<![\d.,])(\d{1,9}),(\d\d?)(?![\d,])", text):
        decimal = Figure(*found.span(), "amount", (Amount(Fraction(f"{found[1]}.{found[2]}")),))
        unit = _UNIT.match(text, found.end())
        yield _with_unit(decimal, None, unit, text) if unit else decimal
