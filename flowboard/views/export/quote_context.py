"""A cited quote, with the text around it in the source as the run saved it."""

import re
from typing import NamedTuple

from flowboard.domain.result import Evidence
from flowboard.research.language import is_chinese
from flowboard.research.quotes import QuoteMatch, find_quote
from flowboard.research.sources.library import SourceLibrary
from flowboard.research.sources.shown import Lines, runs_of

_CHARACTERS, _LINES_AROUND = 400, 6  # on each side: little enough for the quote to be in view
_LINES = re.compile(r"lines? (\d{1,9})(?:-(\d{1,9}))?")


class InContext(NamedTuple):
    before: str
    quote: str
    after: str


def in_context(library: SourceLibrary, evidence: Evidence) -> InContext | None:
    """None if the saved source is gone, or no longer holds the quote."""
    try:
        text = library.text(evidence.sha256 or "")
    except OSError:
        return None
    runs = [run for _, run in runs_of(text)]
    # The same words may stand in several places, so the lines that were cited are searched first.
    areas = [(run, *_cited_span(run, evidence.locator or "")) for run in runs]
    for run, start, end in [*areas, *((run, 0, len(run.text)) for run in runs)]:
        found = find_quote(run.text[start:end], evidence.quote)
        if isinstance(found, QuoteMatch):
            return _around(run.text, start + found.start, start + found.end)
    return None


def _cited_span(run: Lines, locator: str) -> tuple[int, int]:
    cited = _LINES.match(locator)
    if not cited or int(cited[1]) < run.first:
        return 0, 0
    first, last = int(cited[1]) - run.first, int(cited[2] or cited[1]) - run.first
    lengths = [len(line) + 1 for line in run.text.split("\n", last + 1)]
    return sum(lengths[:first]), sum(lengths[: last + 1])


def _around(text: str, start: int, end: int) -> InContext:
    most = _CHARACTERS // 2 if is_chinese(text[start:end]) else _CHARACTERS
    before = "\n".join(text[max(0, start - most) : start].split("\n")[-_LINES_AROUND - 1 :])
    after = "\n".join(text[end : end + most].split("\n")[: _LINES_AROUND + 1])
    if len(before) == most:
        before = re.sub(r"\A[!-~]{1,30}", "", before)  # half a word or figure would mislead
    if len(after) == most:
        after = re.sub(r"[!-~]{1,30}\Z", "", after)
    if len(before) < start:
        before = f"… {before.lstrip()}"
    if end + len(after) < len(text.rstrip()):
        after = f"{after.rstrip()} …"
    parts = (before.lstrip(), text[start:end], after.rstrip())
    return InContext(*(re.sub(r"\n{3,}", "\n\n", part.replace("\f", "\n\n")) for part in parts))
