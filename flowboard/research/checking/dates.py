"""Finding dates and times of day, in their usual English and Chinese forms."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.research.checking.numerals import value_of


class Date(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def is_within(self, other: "Date") -> bool:
        """Whether `other` says all that this does. A year that `other` leaves out is checked by itself."""
        same_year = self.year is None or other.year in (None, self.year)
        return same_year and self.month == other.month and self.day in (None, other.day)


class FoundDate(NamedTuple):
    start: int
    end: int
    readings: tuple[Date, ...]  # 3/5/2024 has two


_MONTHS = "January February March April May June July August September October November December"
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(_MONTHS.split(), 1)}
_FULL = "|".join(_MONTHS.split())
_SHORT = "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
_MONTH = rf"(?<![A-Za-z])(?P<month>May|MAY|(?!may)(?i:{_FULL}|(?:{_SHORT})\.?))(?![A-Za-z])"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?!\d)"
_TH = "(?:st|nd|rd|th)?"
_TO = r"\s?(?:-|~|to|and|至|到)\s?"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_HAN_YEAR = r"(?P<year>[12]\d{3}|[一二][〇零一二三四五六七八九]{3})\s?年\s?"
_HAN_DAY = rf"(?:{_DAY}|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九])"
_NUMBER_START = r"(?<![\d.])"
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_NUMBER_START}{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>{_DAY})(?!\.\d)",
        rf"{_NUMBER_START}(?P<either>{_DAY})(?P<mark>[-/.])(?P<other>{_DAY})(?P=mark){_YEAR}",
        rf"(?<![\d./])(?P<either>{_DAY})/(?P<other>{_DAY})/(?P<year>\d\d)(?![\d/])",
        rf"(?:{_HAN_YEAR})?(?<![\d十])(?P<month>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九])\s?月份?"
        rf"(?:\s?(?P<day>{_HAN_DAY})\s?(?:[日号]|(?={_TO}{_HAN_DAY}\s?[日号]))"
        rf"(?:{_TO}(?P<last>{_HAN_DAY})\s?[日号])?)?",
        rf"(?<![\d.:])(?P<day>{_DAY}){_TH}(?:{_TO}(?P<last>{_DAY}){_TH})?(?:\sof)?[\s-]{_MONTH}"
        rf"(?!\s{_DAY}(?!:))(?:,?[\s-]{_YEAR})?",
        rf"{_MONTH}\s?(?:the\s)?(?P<day>{_DAY}){_TH}(?![.,:]\d\d?(?!\d)|%)"
        rf"(?:{_TO}(?P<last>{_DAY}){_TH}(?![.,]\d|%))?(?:(?:\s?,\s?|\s){_YEAR})?",
        rf"{_MONTH}(?:,|\sof)?\s{_YEAR}",
        rf"{_NUMBER_START}{_YEAR}[-/](?P<month>0[1-9]|1[0-2])(?![\d/-])",
        rf"(?<![\d./])(?P<month>0[1-9]|1[0-2])/{_YEAR}",
        rf"(?:(?<=[a-z] )|(?<=mid-))(?P<month>{_FULL})(?![A-Za-z]| [A-Z])",
    )
]
_CLOCK = re.compile(
    r"(?P<part>上午|早上|凌晨|下午|晚上)\s?(?P<han_hour>[01]?\d|十[一二]?|[一二两三四五六七八九])\s?[点时:]"
    r"(?:\s?(?P<han_minute>[0-5]?\d|半|[二三四五]?十[一二三四五六七八九]?(?=分))\s?分?)?"
    r"|(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?=:[0-5]\d(?!\d)|(?:\.[0-5]\d)?\s?(?i:[ap]\.?m)\b)"
    r"(?:[:.](?P<minute>[0-5]\d))?(?::(?P<second>[0-5]\d))?(?:\s?(?P<half>(?i:[ap]))\.?[mM]\b)?"
)


def dates_in(text: str) -> Iterator[FoundDate]:
    """`text` is folded. A range of days gives a date for each end."""
    for form in _FORMS:
        found = [(match, list(_dates(match))) for match in form.finditer(text)]
        spans = [match.span() for match, dates in found if dates]
        yield from (date for _, dates in found for date in dates)
        text = blanked(text, spans)


def clocks_in(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, the end and the 24-hour form of each time of day."""
    for found in _CLOCK.finditer(text):
        hour = _number(found["hour"] or found["han_hour"])
        minute = _number((found["minute"] or found["han_minute"] or "0").replace("半", "30"))
        half = (found["half"] or "").lower()
        if half == "p" or found["part"] in ("下午", "晚上"):
            hour = hour % 12 + 12
        elif half == "a":
            hour %= 12
        yield found.start(), found.end(), f"{hour}:{minute:02}:{found['second'] or '00'}"


def blanked(text: str, spans: list[tuple[int, int]], filler: str = "\0") -> str:
    """The text with these spans, which are in order, overwritten. Offsets stay valid."""
    parts, done = [], 0
    for start, end in spans:
        if end > done:
            start = max(start, done)
            parts += [text[done:start], filler * (end - start)]
            done = end
    return "".join([*parts, text[done:]])


def _dates(match: re.Match[str]) -> Iterator[FoundDate]:
    parts = {name: _number(text) for name, text in match.groupdict().items() if text and name != "mark"}
    year = parts.get("year")
    if year is not None and year < 100:
        year += 2000 if year < 70 else 1900
    if "either" in parts:
        one, other = parts["either"], parts["other"]
        ends = [[Date(year, one, other), Date(year, other, one)]]
    else:
        days = [parts.get("day"), parts["last"]] if "last" in parts else [parts.get("day")]
        ends = [[Date(year, parts["month"], day)] for day in days]
    for readings in ends:
        valid = tuple(date for date in readings if 1 <= date.month <= 12)
        if valid:
            yield FoundDate(*match.span(), valid)


def _number(text: str) -> int:
    return _MONTH_NUMBERS.get(text[:3].casefold()) or int(value_of(text) or 0)
