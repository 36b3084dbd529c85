"""The error for bad input, and helpers for its messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from flowboard.i18n import joined, mark


class InputError(Exception):
    """Bad input or configuration. Shown as is, without a traceback; the exit code is 2."""

    def __init__(self, message: str, *, file: object = None, line: int | None = None) -> None:
        self.message, self.file, self.line = message, file, line
        where = f"{file}:{line}" if file and line else file
        super().__init__(joined(": ", [str(where), message]) if where else message)

    def __str__(self) -> str:
        """Keeps the message's mark, so that it can be translated where it is shown."""
        return self.args[0] if self.args and isinstance(self.args[0], str) else super().__str__()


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
        return mark(" Did you mean '{name}'?", name=close)
    return mark(" Known: {names}.", names=listed(names, 12)) if names else ""


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    shown = joined(mark(", ", context="list"), every[:most])
    if len(every) > most:
        return mark("{names} and {more} more", names=shown, more=len(every) - most)
    return shown
