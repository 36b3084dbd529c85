"""Lines of styled text, measured in terminal cells. A screen turns each style into a colour."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from flowboard.i18n import translated
from flowboard.line_breaks import wrap
from flowboard.views.words import printable


class Span(NamedTuple):
    text: str  # printable, and on one line
    style: str = ""  # names from the screen's palette, such as "bad" or "strong accent"
    link: str = ""  # the action that a click on it runs


Line = list[Span]


def said(text: str, style: str = "", link: str = "") -> Span:
    """A span of untrusted text, made printable and put on one line. Marked text is translated."""
    return Span(printable(" ".join(translated(text)[:1000].split())), style, link)


def width_of(line: Iterable[Span]) -> int:
    return sum([len(span.text) if span.text.isascii() else cell_len(span.text) for span in line])


def text_of(line: Iterable[Span]) -> str:
    return "".join(span.text for span in line)


def fitted(line: Sequence[Span], width: int) -> Line:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    spare = width - width_of(line)
    if spare >= 0:
        return [*line, Span(" " * spare)]
    if width <= 0:
        return []
    kept: Line = []
    room = width - 1
    for span in line:
        size = cell_len(span.text)
        if size > room:
            start = set_cell_size(span.text, room)
            cut = f"{start}…" if span.text.startswith(start) else f"{start[:-1]}… "  # half a wide character
            kept.append(span._replace(text=cut))
            break
        kept.append(span)
        room -= size
    return kept


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Line:
    """`right` at the right edge, and `left` in what remains."""
    return [*fitted(left, width - width_of(right)), *right]


def by_rank(parts: Sequence[tuple[int, Line]], width: int, gap: str = "  ") -> Line:
    """The parts in order. If they do not all fit, those with the highest rank numbers are dropped."""
    shown: set[int] = set()
    room = width + len(gap)
    for position in sorted(range(len(parts)), key=lambda position: parts[position][0]):
        size = width_of(parts[position][1])
        if size and size + len(gap) <= room:
            shown.add(position)
            room -= size + len(gap)
    return [span for position in sorted(shown) for span in (Span(gap), *parts[position][1])][1:]


def meter(share: float, width: int, style: str = "good") -> Line:
    full = min(width, int(share * width))
    return [Span("━" * full, style), Span("─" * (width - full), "faint")]


def wrapped(text: str, width: int) -> list[str]:
    """Untrusted text as printable lines of at most `width` cells."""
    width = max(width, 2)
    lines = printable(text.expandtabs(4)).split("\n")
    return [piece for line in lines for piece in _broken(line, width)]


@lru_cache(maxsize=4096)  # a streaming text is wrapped again with each word, and only its last line is new
def _broken(line: str, width: int) -> list[str]:
    if len(line) * 2 <= width or cell_len(line) <= width:
        return [line]
    return wrap(line, width)


def notice(text: str, style: str, width: int, most: int = 2) -> list[Line]:
    """A sentence in at most this many lines."""
    lines = wrapped(" ".join(translated(text)[:2000].split()), width)
    kept = [*lines[: most - 1], " ".join(lines[most - 1 :])] if len(lines) > most else lines
    return [fitted([Span(line, style)], width) for line in kept]


def marked(line: Sequence[Span], needle: str) -> Line:
    """The line with each occurrence of `needle` in the style of a search hit."""
    pattern = re.compile(f"({re.escape(needle)})", re.IGNORECASE)
    return [
        span._replace(text=piece, style="hit" if position % 2 else span.style)
        for span in line
        for position, piece in enumerate(pattern.split(span.text))
    ]
