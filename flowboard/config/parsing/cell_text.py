"""A workbook's cell as text. One value has one spelling, however the cell is formatted."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from flowboard.config.parsing.yaml_text import unix_lines
from flowboard.office.number_formats import epoch_of, meaning_of
from flowboard.office.workbook import Cell

_EXCEL_DIGITS = 15
# A code such as 00000, 000-0000 or "T-"000. A format with decimals or a unit after it is decoration.
_CODE_FORMAT = re.compile(r'(?:"[^"0]*"|\\[^0]|[-0 ])*00')


def stored_value(cell: Cell, *, from_1904: bool) -> object:
    if cell.kind == "date":
        return (datetime if "-" in cell.value else time).fromisoformat(cell.value)
    if cell.kind != "number":
        return cell.value
    number = int(cell.value) if cell.value.lstrip("-").isdecimal() else float(cell.value)
    meaning = meaning_of(cell.number_format)
    if meaning in ("date", "duration"):
        with suppress(OverflowError):  # too large for a date, so it stays a number
            span = timedelta(milliseconds=round(number * 86_400_000))
            return span if meaning == "duration" or 0 <= number < 1 else epoch_of(number, from_1904) + span
    return number


def cell_text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | float():
            return _number(value, number_format.partition(";")[0])
        case datetime():
            moment = value + timedelta(milliseconds=500)  # a fraction of a day is seldom exact
            if moment.time() < time(second=1):
                return moment.date().isoformat()
            return f"{moment.date()} {_clock(moment.hour, moment.minute, moment.second)}"
        case date():
            return value.isoformat()
        case time():
            seconds = value.second + value.microsecond / 1e6
            return _duration(timedelta(hours=value.hour, minutes=value.minute, seconds=seconds))
        case timedelta():
            return _duration(value)
    return unix_lines(str(value)).strip()


def has_lost_digits(value: object) -> bool:
    """Excel keeps 15 digits of a long number, such as a card's, and turns the others into zeros."""
    if not isinstance(value, int | float) or not 10**_EXCEL_DIGITS <= abs(value) < 10**25:
        return False
    return 12 <= len(_number(value, "").strip("-0")) <= _EXCEL_DIGITS


def _number(value: int | float, number_format: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.{_EXCEL_DIGITS}g}")
    if meaning_of(number_format) == "percentage":
        return f"{(number * 100).normalize():f}%"
    text = f"{number:f}"
    if text.isdigit() and _CODE_FORMAT.fullmatch(number_format):
        first, *rest = re.sub(r'["\\]', "", number_format).split("0")
        digits = text.zfill(len(rest))
        extra = len(digits) - len(rest)
        return first + digits[:extra] + "".join(map("".join, zip(digits[extra:], rest, strict=True)))
    return text


def _duration(span: timedelta) -> str:
    minutes, seconds = divmod(round(abs(span.total_seconds())), 60)
    sign = "-" if span < timedelta() else ""
    return sign + _clock(*divmod(minutes, 60), seconds)


def _clock(hours: int, minutes: int, seconds: int) -> str:
    return f"{hours:02}:{minutes:02}" + (f":{seconds:02}" if seconds else "")
