"""A spreadsheet's number as its cell shows it: 0.125 as 12.5%, and 45366 as a date."""

import calendar
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Literal

_ISO_DATE = "yyyy-mm-dd"
# The formats that a workbook names only by number. Those that follow the reader's country are ISO dates.
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"}
BUILT_IN |= dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), _ISO_DATE)
BUILT_IN |= {15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM"}
BUILT_IN |= dict.fromkeys((20, 32, 34, 55), "h:mm") | dict.fromkeys((21, 33, 35, 56), "h:mm:ss")
BUILT_IN |= {22: f"{_ISO_DATE} h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "0.0E+0"}
BUILT_IN |= dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)")
BUILT_IN |= dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)")

_LONGEST_CODE = 255
_TOKEN = re.compile(r'"[^"]*"|[\\_*!].|\[[^\]]*\]|general|am/pm|e[+-]|y+|m+|d+|h+|s+|a{3,}|.', re.I | re.S)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,}|am/pm|\[(?:h+|m+|s+)\]", re.I)
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=700)
_DAY = 86_400


def shown_number(stored: str, code: str, *, from_1904: bool = False) -> str:
    """A format that is not understood gives the plain number."""
    try:
        value = Decimal(f"{float(stored):.15g}")  # as many digits as Excel keeps
    except ValueError:
        return stored
    if not value.is_finite():
        return stored
    sections = _sections(code[:_LONGEST_CODE])
    tokens, signed = sections[0], value
    if any(token.startswith(("[<", "[>", "[=")) for section in sections for token in section):
        return _plain(value * 100) + "%" if "%" in tokens else _plain(value)
    if value < 0 and len(sections) > 1 and {"-", "(", "\\-", "\\("}.intersection(sections[1]):
        tokens, signed = sections[1], -value  # a section that only colours the number would lose its sign
    try:
        if any(map(_DATE_PART.fullmatch, tokens)):
            return _date(value, tokens, from_1904)
        return _number(signed, tokens) or _plain(value)
    except (ArithmeticError, ValueError):
        return _plain(value)


@lru_cache(maxsize=512)
def meaning_of(code: str) -> Literal["number", "percentage", "date", "duration"]:
    """What a format says that its number is. A time of day is a date."""
    tokens = _sections(code[:_LONGEST_CODE])[0]
    if parts := list(filter(_DATE_PART.fullmatch, tokens)):
        return "duration" if any(part.startswith("[") for part in parts) else "date"
    return "percentage" if "%" in tokens else "number"


def epoch_of(days: Decimal | float, from_1904: bool) -> datetime:
    """The moment from which a date's days are counted. Excel counts a 29 February 1900."""
    return datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if days < 60 else 30)


@lru_cache(maxsize=512)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _plain(value: Decimal) -> str:
    return f"{float(value):.15g}".upper()


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its country
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*@":  # colours and padding
        return ""
    return token[1:] if token[0] in "\\!" else token.strip('"')


def _number(value: Decimal, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS or token.lower() == "general"]
    if not places or "/" in tokens:
        return ""
    start, end = places[0], places[-1] + 1
    if tokens[start - 1 : start] == ["."]:
        start -= 1
    size = abs(value) * 100 ** tokens.count("%")
    pattern = tokens[start:end]
    while tokens[end : end + 1] == [","]:  # in thousands
        size, end = size / 1000, end + 1
    digits = _digits(size, pattern)
    before, after = ("".join(map(_literal, part)) for part in (tokens[:start], tokens[end:]))
    sign = "-" if value < 0 and digits.strip("0.,") else ""
    return f"{sign}{before}{digits}{after}".strip()


def _digits(size: Decimal, tokens: list[str]) -> str:
    pattern = "".join(tokens).upper()
    if pattern == "GENERAL":
        return _plain(size)
    whole, _, fraction = pattern.partition("E")[0].partition(".")
    if re.fullmatch(r"[0#?.]+E[+-][0#]+", pattern):
        return f"{float(size):.{len(fraction)}E}"
    if not re.fullmatch(r"[0#?,]*\.?[0#?]*", pattern):
        return _in_template(size, tokens)
    rounded = size.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, _EXACT)
    left, _, right = format(rounded, ",f" if "," in whole else "f").partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    return left.zfill(whole.count("0")) + (f".{right}" if right else "")


def _in_template(size: Decimal, tokens: list[str]) -> str:
    """Digits with other marks between them, as in a telephone number."""
    if "." in tokens:
        raise ValueError("not a whole number")
    digits = list(str(size.quantize(Decimal(1), ROUND_HALF_UP, _EXACT)).zfill(tokens.count("0")))
    shown = []
    for token in reversed(tokens):
        if token not in _DIGITS:
            shown.append(_literal(token))
        elif digits:
            shown.append(digits.pop())
    return "".join([*digits, *reversed(shown)])


def _date(days: Decimal, tokens: list[str], from_1904: bool) -> str:
    if days < 0:
        raise ValueError("no date")
    epoch = epoch_of(days, from_1904)
    elapsed = timedelta(milliseconds=round(days * _DAY * 1000))
    parts = [token.lower() for token in tokens if _DATE_PART.fullmatch(token)]
    shown, position = [], 0
    decimals = iter(f"{elapsed.microseconds:06}")
    for token in tokens:
        if _DATE_PART.fullmatch(token):
            shown.append(_date_part(epoch + elapsed, elapsed, parts, position))
            position += 1
        else:
            shown.append(next(decimals, "0") if token == "0" else _literal(token))
    return "".join(shown).strip()


def _date_part(moment: datetime, elapsed: timedelta, parts: list[str], position: int) -> str:
    part = parts[position]
    if part == "am/pm":
        return "AM" if moment.hour < 12 else "PM"
    if part[0] == "[":
        return str(int(elapsed.total_seconds()) // {"h": 3600, "m": 60, "s": 1}[part[1]])
    if part[0] == "y":
        return f"{moment.year % 100:02}" if len(part) < 3 else str(moment.year)
    if part[0] == "a":
        return ("星期" if len(part) > 3 else "") + "一二三四五六日"[moment.weekday()]
    if len(part) > 2 and part[0] in "md":
        name = calendar.month_name[moment.month] if part[0] == "m" else calendar.day_name[moment.weekday()]
        return name[:3] if len(part) == 3 else name
    before, after = "".join(parts[position - 1 : position]), "".join(parts[position + 1 : position + 2])
    is_minute = "h" in before or after.startswith("s")
    numbers = {
        "m": moment.minute if is_minute else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if "am/pm" in parts else moment.hour,
        "s": moment.second,
    }
    return str(numbers[part[0]]).zfill(min(len(part), 2))
