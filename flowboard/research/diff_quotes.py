"""Finding a quote in one file's diff, so that a removed line can be quoted as well as an added one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from flowboard.domain.words import clip
from flowboard.research.quotes import MAX_QUOTE, QuoteMatch, find_quote
from flowboard.research.sources.urls import normalise

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_FILE_NAME = re.compile(r'^(?:--- "?a|\+\+\+ "?b)/(.*?)"?\t?$', re.MULTILINE)
_GAP = "⋮ gap ⋮"  # stands for lines that are not searched, so that no quote can span them
# The kinds of line that are searched together. Changed lines come first: a finding is about the change.
_SEARCH_ORDER = ("+", "-", "+ ", "- ", "+- ")
_REMOVED_FIRST = ("-", "- ", "+", "+ ", "+- ")


class DiffMatch(NamedTuple):
    quote: str  # the whole lines, without the diff's signs
    locator: str
    removed_at: int | None  # of removed lines: the nearest line of the file after the change


class _Line(NamedTuple):
    sign: str  # "+", "-", " ", or "@" for a hunk's heading
    text: str
    old: int
    new: int


def diff_source(path: str) -> str:
    """The name that a file's diff is saved under, among the run's sources."""
    return f"{normalise(path)} (diff)"


def split_patch(patch: str) -> dict[str, str]:
    """The diff of each text file in a patch that has git's usual prefixes, by path."""
    files = {}
    for part in re.split(r"(?m)^(?=diff --git )", patch):
        names = _FILE_NAME.findall(part.partition("\n@@ ")[0])
        if names:
            files[normalise(names[-1])] = part
    return files


def find_in_diff(patch: str, quote: str) -> DiffMatch | None:
    """The quote may keep the diff's signs. With a minus, it is looked for among the removed lines first."""
    lines = _lines(patch)
    order = _REMOVED_FIRST if _is_marked_removed(quote, lines) else _SEARCH_ORDER
    spellings = dict.fromkeys([quote, re.sub(r"(?m)^[-+]", " ", quote)])
    for signs in order:
        text = "\n".join(line.text if line.sign in signs else _GAP for line in _side(lines, signs))
        for spelling in spellings:
            found = find_quote(text, spelling)
            if not isinstance(found, QuoteMatch):
                continue
            first, last = text.count("\n", 0, found.start), text.count("\n", 0, found.end)
            quoted = _side(lines, signs)[first : last + 1]
            if all(line.sign in signs for line in quoted):
                return _match(quoted, lines)
    return None


def _lines(patch: str) -> list[_Line]:
    lines = []
    old = new = None
    for raw in patch.replace("\r\n", "\n").split("\n"):
        heading = _HUNK.match(raw)
        if heading:
            old, new = int(heading[1]), int(heading[2])
            lines.append(_Line("@", "", old, new))
        elif raw.startswith("diff --git "):
            old = new = None
        elif old is not None and new is not None and raw.startswith(("+", "-", " ")):
            lines.append(_Line(raw[0], raw[1:], old, new))
            if raw[0] != "+":
                old += 1
            if raw[0] != "-":
                new += 1
    return lines


def _side(lines: list[_Line], signs: str) -> list[_Line]:
    """The lines of the file before the change, after it, or both."""
    return [line for line in lines if line.sign in signs or line.sign in "@ "]


def _is_marked_removed(quote: str, lines: Sequence[_Line]) -> bool:
    """A line may also start with a minus of its own, as an item of a list does."""
    if not quote.startswith("-"):
        return False
    start = quote.partition("\n")[0].strip()
    return not any(line.sign == "+" and line.text.lstrip().startswith(start) for line in lines)


def _match(quoted: list[_Line], lines: Sequence[_Line]) -> DiffMatch:
    signs = {line.sign for line in quoted}
    if "-" in signs and "+" not in signs:
        removed = [line for line in quoted if line.sign == "-"]
        last_line = max((line.new for line in lines if line.sign in "+ "), default=1)
        near = max(1, min(removed[0].new, last_line))
        return DiffMatch(_text(removed), f"removed {_span(removed[0].old, removed[-1].old)}", near)
    present = [line for line in quoted if line.sign != "-"]
    return DiffMatch(_text(present), _span(present[0].new, present[-1].new), None)


def _text(lines: Sequence[_Line]) -> str:
    return clip("\n".join(line.text for line in lines).strip(), MAX_QUOTE)


def _span(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}-{last}"
