"""The error for bad input, and helpers for its messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any


class InputError(Exception):
    """Bad input or configuration. Shown as is, without a traceback; the exit code is 2."""

    def __init__(self, message: str, *, file: object = None, line: int | None = None) -> None:
        self.message, self.file, self.line = message, file, line
        where = f"{file}:{line}" if file and line else file
        super().__init__(f"{where}: {message}" if where else message)


class RunLostError(InputError):
    """The run was moved, or its log deleted or replaced, while it worked. Its engine has stopped."""

    def __init__(self, message: str, code: str = "other", params: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code, self.params = code, dict(params or {})


def nearest(wrong: str, known: Iterable[str]) -> str | None:
    """The known name that `wrong` is most likely a misspelling of."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(wrong.casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence to append that names the nearest match, or else the first few choices."""
    names = sorted(set(known))
    if close := nearest(wrong, names):
        return f" Did you mean '{close}'?"
    return f" Known: {listed(names, 12)}." if names else ""


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
