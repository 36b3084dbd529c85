"""Putting the words of a page into lines and paragraphs, in reading order.

The order in which a PDF draws its text is nearly always the order to read it in. The exception is columns
that are drawn row by row, and a scan. Tables are drawn like that too, and must stay rows, so only what
reads as running text on both sides of a gap is taken for columns.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from flowboard.research.language import UNSPACED

# Distances, in heights of a line.
_STRETCH = 0.5  # between two Chinese characters of a justified line
_COLUMN_GAP = 0.75
_WIDE_GAP = 1.5
_PARAGRAPH_GAP = 0.4
_SECTION_GAP = 2.0
_MAX_COLUMNS = 6

_UNSPACED = re.compile(f"[{UNSPACED}，。；：、！？（）]")
_SENTENCE_END = re.compile(r"[\w)][.!?][\"”’)]?(?:\s|$)|[。！？]")
_CLOSED = re.compile(r"[.!?:。！？：][\"”’)]?$")


class Box(NamedTuple):
    """Text on one line. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return max(self.bottom - self.top, 1.0)

    def joined(self, other: "Box", gap: str) -> "Box":
        """A raised or lowered mark does not move its line."""
        main = self if self.right - self.left >= other.right - other.left else other
        left, right = min(self.left, other.left), max(self.right, other.right)
        return Box(self.text + gap + other.text, left, main.top, right, main.bottom)


def page_text(words: Iterable[Box]) -> str:
    lines = list(_joined(_in_reading_order(list(_joined(words, _COLUMN_GAP))), float("inf")))
    if not lines:
        return ""
    gaps = [below.top - above.bottom for above, below in pairwise(lines)]
    height = median(line.height for line in lines)
    usual = sorted(gap for gap in gaps if gap > -height / 2) or [0.0]
    spacing = min(usual[len(usual) // 4], 1.5 * height)  # between the lines of a paragraph
    margin = max(line.right for line in lines)
    breaks = (_break(above, below, spacing, margin) for above, below in pairwise(lines))
    return "".join(gap + line.text for gap, line in zip(("", *breaks), lines, strict=True))


def _break(above: Box, below: Box, spacing: float, margin: float) -> str:
    height = min(above.height, below.height)
    if below.bottom < above.top:  # the top of the next column
        return "\n\n" if _CLOSED.search(above.text) else "\n"
    if below.top - above.bottom > spacing + _PARAGRAPH_GAP * height:
        return "\n\n"
    # Chinese wraps in the middle of a word, which no search would then find.
    is_full = above.right > margin - 2 * height and len(above.text) > 15 and "  " not in above.text
    if is_full and _UNSPACED.match(above.text[-1]) and _UNSPACED.match(below.text):
        return "\n" if _CLOSED.search(above.text) else ""
    return "\n"


def _is_level(first: Box, second: Box) -> bool:
    overlap = min(first.bottom, second.bottom) - max(first.top, second.top)
    return overlap > 0.4 * min(first.height, second.height)


def _joined(boxes: Iterable[Box], widest_gap: float) -> Iterator[Box]:
    current = None
    for box in boxes:
        if current is None:
            current = box
            continue
        gap = max(box.left - current.right, current.left - box.right) / max(box.height, current.height)
        if _is_level(current, box) and gap < widest_gap:
            current = current.joined(box, _space(current, box, gap))
        else:
            yield current
            current = box
    if current:
        yield current


def _space(before: Box, after: Box, gap: float) -> str:
    if gap < _STRETCH and _UNSPACED.match(before.text[-1]) and _UNSPACED.match(after.text):
        return ""
    return "  " if gap > _WIDE_GAP else " "


def _in_reading_order(boxes: list[Box], columns: int = _MAX_COLUMNS) -> list[Box]:
    ordered: list[Box] = []
    done = tried = 0
    for at, (box, beside) in enumerate(pairwise(boxes)):
        is_beside = beside.left > box.right and abs(beside.top - box.top) < 1.5 * box.height
        if at < tried or not is_beside or columns < 2:
            continue
        start, end, gutter = _around_gutter(boxes, at, done)
        left = [each for each in boxes[start:end] if each.left < gutter]
        right = [each for each in boxes[start:end] if each.left >= gutter]
        turns = sum((a.left < gutter) != (b.left < gutter) for a, b in pairwise(boxes[start:end]))
        # With fewer turns, these are the cells of a table, each drawn whole.
        if turns >= 1.5 * min(len(left), len(right)) and _is_running_text(left):
            right = _in_reading_order(right, columns - 1)
            if _is_running_text(right):
                ordered += [*boxes[done:start], *left, *right]
                done = tried = end
        elif end - at > 200:  # a long table is not looked at again from each of its rows
            tried = end
    return ordered + boxes[done:]


def _around_gutter(boxes: Sequence[Box], at: int, earliest: int) -> tuple[int, int, float]:
    """The boxes before and after `at` that leave a strip of the gap to its right empty, and that strip."""
    low, high = boxes[at].right, boxes[at + 1].left
    edges = []
    for step, stop in ((1, len(boxes)), (-1, earliest - 1)):
        edge, top, bottom = at, boxes[at].top, boxes[at].bottom
        for position in range(at + step, stop, step):
            box = boxes[position]
            is_far = max(box.top - bottom, top - box.bottom) > _SECTION_GAP * box.height
            if is_far or (box.left < low and box.right > high) or (low < box.left and box.right < high):
                break
            if box.left <= low:
                low = max(low, box.right)
            else:
                high = min(high, box.left)
            edge, top, bottom = position, min(top, box.top), max(bottom, box.bottom)
        edges.append(edge)
    return edges[1], edges[0] + 1, (low + high) / 2


def _is_running_text(boxes: Sequence[Box]) -> bool:
    """Whether these are lines of several words, with sentences that go on from one line to the next."""
    if len(boxes) < 2 or median(map(_word_count, boxes)) < (2 if len(boxes) < 4 else 3):
        return False
    if sum(_is_level(*pair) for pair in pairwise(boxes)) > len(boxes) / 4:
        return False
    if sum(bool(_SENTENCE_END.search(box.text)) for box in boxes) <= len(boxes) // 15:
        return False
    width = median(box.right - box.left for box in boxes)
    continued = sum(_runs_on(above, below, width) for above, below in pairwise(boxes))
    return continued >= (len(boxes) - 1) / 3


def _word_count(box: Box) -> float:
    return len(re.findall(r"[^\W\d]{2,}", box.text)) + len(_UNSPACED.findall(box.text)) / 5


def _runs_on(above: Box, below: Box, width: float) -> bool:
    if _CLOSED.search(above.text) or above.right - above.left < 0.6 * width:
        return False
    return below.text[0].islower() or bool(_UNSPACED.match(below.text))
