"""Recognising a table of contents, which has the words of every section and the answer of none."""

import re
from collections.abc import Container

_FEWEST_ENTRIES = 3
_SECTION_NUMBER = re.compile(r"(?:- )?(?:\d+|[A-Z])(?:\.\d+)*\.? ")
_TITLES = ("contents", "tableofcontents", "目录")


def squeezed(title: str) -> str:
    return re.sub(r"[\W_]+", "", title).casefold()


def is_contents(passage: str, headings: Container[str]) -> bool:
    """Every line is numbered, and most repeat one of `headings`, which are `squeezed`."""
    lines = entries = 0
    for line in map(str.strip, passage.split("\n")):
        title = line.rstrip("0123456789").rstrip(". …·")
        if not title or squeezed(line) in _TITLES:
            continue
        if not _SECTION_NUMBER.match(line) and ".." not in line.replace(" ", ""):
            return False
        lines += 1
        entries += squeezed(title) in headings or squeezed(line) in headings
    return entries >= max(_FEWEST_ENTRIES, 0.75 * lines)
