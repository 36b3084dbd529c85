"""Hiding keys in text, in bytes and in streams. Imports nothing heavy."""

import hashlib
import json
import re
from collections.abc import Iterable

from flowboard.domain.errors import InputError

REDACTED = "[key hidden]"
# In a person's own command a key becomes a reference, so that the command can still be run as written.
_REFERENCE_START = "[key hidden #"
_REFERENCE = re.compile(r"\[key hidden #[0-9a-f]{12}\]")
_HARMLESS = 3  # characters at the start of a key


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _reference(key: str) -> str:
    return f"{_REFERENCE_START}{hashlib.sha256(_bytes(key)).hexdigest()[:12]}]"


class Mask:
    """A set of keys. Each is found as it is written, and as JSON spells it."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys = sorted(keys, key=len, reverse=True)  # one key may be the start of another
        spellings = (each for key in self._keys for each in (key, json.dumps(key)[1:-1]))
        self._spellings = tuple(dict.fromkeys(spellings))
        self._encoded = tuple(map(_bytes, self._spellings))
        self._searched = (*self._encoded, _bytes(_REFERENCE_START))

    def found_in(self, data: bytes) -> bool:
        """Whether there is a key, or a reference to one."""
        return any(each in data for each in self._searched)

    def text(self, text: str) -> str:
        """References go too: one that a model could repeat would put the key into a command's values."""
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return _REFERENCE.sub(REDACTED, text) if _REFERENCE_START in text else text

    def data(self, data: bytes) -> bytes:
        for spelling in self._encoded:
            data = data.replace(spelling, REDACTED.encode())
        return data

    def with_references(self, text: str) -> str:
        for key in self._keys:
            if key in text:
                text = text.replace(key, _reference(key))
        return text

    def with_keys(self, text: str) -> str:
        """The reverse of `with_references`."""
        if _REFERENCE_START not in text:
            return text
        for key in self._keys:
            text = text.replace(_reference(key), key)
        if _REFERENCE.search(text):
            raise InputError(
                "this command was written with a key that is not set any more, and a run stores no key. "
                "Set that key again, or start a new run."
            )
        return text

    def split_unfinished(self, text: str) -> tuple[str, str]:
        """A stream so far, as what can be shown and an end that may turn out to be a key."""
        cut = len(text)
        for spelling in self._spellings:
            start = text.find(spelling[0], max(0, len(text) - len(spelling) + 1))
            while start >= 0 and not spelling.startswith(text[start:]):
                start = text.find(spelling[0], start + 1)
            if start >= 0:
                cut = min(cut, start)
        while whole := self._key_across(text, cut):  # a key's last letters may be another's first
            cut -= whole
        return self.text(text[:cut]), text[cut:]

    def _key_across(self, text: str, cut: int) -> int:
        """How far before the cut a key begins that ends after it, or 0."""
        for spelling in self._spellings:
            start = text.find(spelling, max(0, cut - len(spelling) + 1))
            if 0 <= start < cut:
                return cut - start
        return 0


class MaskedStream:
    """Holds back the end of a stream while it may be the start of a key."""

    def __init__(self) -> None:
        self._end = ""
        self._shown = ""  # the part of `_end` that was not held back

    def add(self, text: str, mask: Mask) -> str:
        """What may be shown now."""
        ready, self._end = mask.split_unfinished(self._end + text)
        if self._shown.startswith(ready):
            self._shown = self._shown.removeprefix(ready)
            return ""
        ready, self._shown = ready.removeprefix(self._shown), ""
        if ready[-1:].isalpha() and len(self._end) <= _HARMLESS:  # or every plural would lag by its "s"
            self._shown = self._end
        return ready + self._shown
