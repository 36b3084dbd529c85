"""Tells the parts of a reply that are quoted, in Markdown or from the conversation, from the rest."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from flowboard.domain.transcript import Entry, Prompt, ToolResult

_FENCE = re.compile(r"^[ \t]*+(?P<marks>`{3,}+|~{3,}+)(?P<label>[^`\n]*+)$", re.MULTILINE)
_INLINE = re.compile(r"^ {0,3}>.*+|`++[^`\n]++`++|`++", re.MULTILINE)
_NOT_COMPARED = re.compile(r"^[ \t]*+\d++\t|\s", re.MULTILINE)  # `read` numbers its lines


@dataclass(frozen=True)
class Quote:
    kind: Literal["fence", "inline"]  # a line of a block quote is inline too
    start: int
    end: int
    body: str = ""  # of a fence


def fences(text: str) -> Iterator[Quote]:
    """The code blocks that are closed."""
    opening = None
    for line in _FENCE.finditer(text):
        if opening is None:
            opening = line
        elif line["marks"].startswith(opening["marks"]) and not line["label"].strip():
            yield Quote("fence", opening.start(), line.end(), text[opening.end() : line.start()].strip())
            opening = None


class Quotes:
    """A text's code blocks, code spans and block quotes."""

    def __init__(self, text: str) -> None:
        self._quotes: list[Quote] = []
        position = 0
        for fence in fences(text):
            self._quotes += [*_inline(text, position, fence.start), fence]
            position = fence.end
        self._quotes += _inline(text, position, len(text))

    def at(self, position: int) -> Quote | None:
        index = bisect_right(self._quotes, position, key=lambda quote: quote.start)
        if index and position < self._quotes[index - 1].end:
            return self._quotes[index - 1]
        return None


def _inline(text: str, start: int, end: int) -> Iterator[Quote]:
    return (Quote("inline", *match.span()) for match in _INLINE.finditer(text, start, end))


def was_shown(passage: str, entries: Iterable[Entry]) -> bool:
    """Whether the model was given this passage, in a prompt or by a tool. Spacing is ignored."""
    wanted = _NOT_COMPARED.sub("", passage)
    given = (entry.text for entry in entries if isinstance(entry, Prompt | ToolResult))
    return any(wanted in _NOT_COMPARED.sub("", text) for text in given)
