"""Joining words that are broken at the end of a line.

Whether the hyphen belongs to the word is told by how the document spells it elsewhere, and then by its form.
"""

import re
from collections import Counter
from collections.abc import Sequence

_LETTERS = "[A-Za-zÀ-ÖØ-öø-ɏΑ-ωЀ-ӿ]"
_BROKEN = re.compile(r"(?<!\S)(\S{0,200}[^\s-])([-‐\u00ad])\n(\w\S*)[ ]*(\n?)")
_WORD = re.compile(f"{_LETTERS}+")
_COMPOUND = re.compile(f"(?<!{_LETTERS})(?=({_LETTERS}+-{_LETTERS}+))")
_LAST_WORD = re.compile(f"(?<!{_LETTERS}){_LETTERS}+$")
_OPENING = "([{\"'“‘«"
_SUSPENDED = {"and", "or", "und", "oder"}  # as in "pre- and post-war"
_FIRST_PARTS = re.compile(
    "all|cross|full|half|high|ill|long|low|non|self|short|third|two|three|five|well|(twen|thir|for|fif)ty"
)
_LAST_PARTS = re.compile("based|class|free|friendly|known|level|only|party|scale|specific|term|up|wide")


def join_broken_words(pages: Sequence[str]) -> list[str]:
    spelling = _Spelling(_BROKEN.sub(" ", "\n".join(pages)).lower())
    return [_BROKEN.sub(spelling.join, page).replace("\u00ad", "") for page in pages]


class _Spelling:
    def __init__(self, unbroken: str) -> None:
        self._words = Counter(_WORD.findall(unbroken))
        self._compounds = Counter(_COMPOUND.findall(unbroken))

    def join(self, found: re.Match[str]) -> str:
        before, hyphen, after, _ = found.groups()
        start, end = _LAST_WORD.search(before), _WORD.match(after)
        if start and end and hyphen != "\u00ad" and self._is_suspended(start[0], end[0]):
            return found[0]
        if not before[-1].isalnum():
            return found[0]
        if hyphen == "\u00ad" or (start and end and self._is_one_word(before, start[0], end[0])):
            hyphen = ""
        return f"{before}{hyphen}{after}\n"

    def _is_suspended(self, start: str, end: str) -> bool:
        return end in _SUSPENDED and not self._words[(start + end).lower()]

    def _is_one_word(self, token: str, start: str, end: str) -> bool:
        first, last = start.lower(), end.lower()
        whole, hyphenated = self._words[first + last], self._compounds[f"{first}-{last}"]
        is_plain = token.lstrip(_OPENING) == start  # not an option, a path or a longer compound
        if end[0].isupper() and not start.isupper():
            return whole > hyphenated
        if hyphenated or (whole and not token.lstrip(_OPENING).startswith("-")):
            return whole > hyphenated
        if not is_plain or len(start) < 2 or start.isupper() != end.isupper():
            return False
        if _FIRST_PARTS.fullmatch(first) or _LAST_PARTS.fullmatch(last):
            return False
        return not (min(len(first), len(last)) > 2 and self._words[first] and self._words[last])
