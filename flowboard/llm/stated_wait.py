"""Reads how long a provider says to wait: from a header, a field of the error, or its sentence."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

_UNIT_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = re.compile(
    r"(\d{1,12}(?:\.\d+)?) ?"
    r"(ms|mil(?=liseconds?)|s(?=ec|[^a-z]|$)|m(?=in|[^a-z]|$)|h(?=our|r|[^a-z]|$)|d(?=ay|[^a-z]|$))[a-z]*"
)
_DURATION = rf"(?:{_AMOUNT.pattern}(?:,? and |,? )?)+"  # 38.2s, 7m12s, or 2 hours and 5 minutes
_WAIT = re.compile(
    r'(?:(?:try again|retry|resets?|available again) (?:in|after)|wait(?: for)?|(?:retry|reset)delay": ")'
    rf" ?(?:about |~)?(?P<duration>{_DURATION})"
)
_RESET_DATE = re.compile(
    r"(?P<lead>limit will reset at|将在|(?:resets?|regain access|try again|retry) (?:at|on|after)):? ?"
    r"(?P<day>\d{4}-\d\d-\d\d)(?:(?:t| at | )(?P<clock>\d\d:\d\d(?::\d\d)?)(?:\.\d+)?)?"
    r" ?(?:(?:utc|gmt)?(?P<offset>[+-]\d\d:?\d\d)|(?P<utc>z|utc|gmt))?"
)
_RESET_FIELD = re.compile(
    r'"(?:resets?_(?:at|in_seconds)|retry_after(?:_seconds)?|x-ratelimit-reset)": "?(?P<value>\d[^",}]*)'
)
_BEIJING = timezone(timedelta(hours=8))
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12  # a number above these is a date, and not a wait


def header_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that `Retry-After` asks for."""
    milliseconds = _number(headers.get("retry-after-ms", ""))
    if milliseconds is not None:
        return milliseconds / 1000
    return _seconds_until(headers.get("retry-after", ""))


def body_wait(text: str) -> float | None:
    """The longest wait that an error's body, as lower-case JSON, names. A date in the past is no wait."""
    waits = [_duration(match["duration"]) for match in _WAIT.finditer(text)]
    waits += [_seconds_until(match["value"]) or 0 for match in _RESET_FIELD.finditer(text)]
    waits += _reset_dates(text)
    return max(waits, default=0) or None


def limit_reset(headers: Mapping[str, str]) -> float | None:
    """When the limits that are used up start again. Hosts send these headers for the other limits too."""
    waits = [
        _seconds_until(value) or 0
        for name, value in headers.items()
        if "ratelimit" in name and "reset" in name and not _number(headers.get(_remaining(name), "0"))
    ]
    return max(waits, default=0) or None


def _remaining(reset_header: str) -> str:
    return reset_header.replace("reset", "remaining")


def _reset_dates(text: str) -> Iterator[float]:
    for match in _RESET_DATE.finditer(text):
        with suppress(ValueError):
            date = datetime.fromisoformat(
                f"{match['day']} {match['clock'] or '00:00'}{match['offset'] or ''}"
            )
            # Z.ai words it so, and gives Beijing's time without saying that it does.
            if match["lead"] in ("limit will reset at", "将在") and not (match["offset"] or match["utc"]):
                date = date.replace(tzinfo=_BEIJING)
            yield _from_now(date)


def _seconds_until(value: str) -> float | None:
    """`value` is a number of seconds, a Unix time, a duration such as `6m0s`, or a date."""
    number = _number(value)
    if number is not None:
        if number > _EPOCH_MILLISECONDS:
            number /= 1000
        return max(0.0, number - time.time()) if number > _EPOCH_SECONDS else number
    if re.fullmatch(_DURATION, value):
        return _duration(value)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return _from_now(parse(value.upper()))
    return None


def _from_now(date: datetime) -> float:
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def _duration(text: str) -> float:
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in _AMOUNT.findall(text))


def _number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return max(0.0, number) if math.isfinite(number) else None
