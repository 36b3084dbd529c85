"""Excerpts: the parts of a source that grep or git showed, saved so that they can be quoted.

An excerpt is saved as one text, in which each run of adjacent lines has a header with its place.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple

# The source name under which one call saves many excerpts. No path or URL can have it.
EXCERPTS = "\0excerpts"
_HEADER = "\0{first} {version}\n"
_RUN = re.compile(r"\0(\d+) (.*)\n([^\0]*)\n")
_ID_PREFIX = "excerpt-"


class Lines(NamedTuple):
    """Adjacent lines of one version of a source."""

    first: int  # the number of the first line
    text: str
    version: str = ""  # ends the locator, as in "line 3 at 1a2b3c4". Empty for the current file.


@dataclass(frozen=True)
class Excerpt:
    source: str
    aliases: list[str]
    text: str  # from `excerpt_text`
    current: str | None  # the hash of the file's whole text at that time, if it is known

    @property
    def id(self) -> str:
        return _ID_PREFIX + text_hash(self.text)


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def is_excerpt_id(version: str | None) -> bool:
    """Whether the `sha256` of a piece of evidence names an excerpt, and not a source that was opened."""
    return version is not None and version.startswith(_ID_PREFIX)


def excerpt_text(runs: Iterable[Lines]) -> str:
    parts = [EXCERPTS]
    for run in runs:
        parts += [
            _HEADER.format(first=run.first, version=run.version),
            run.text.replace("\0", "\ufffd"),
            "\n",
        ]
    return "".join(parts)


def is_excerpt(text: str) -> bool:
    return text.startswith(EXCERPTS)


def runs_of(text: str) -> Iterator[tuple[int, Lines]]:
    """Each run of adjacent lines in a saved text, with its offset. A whole source is one run."""
    if not is_excerpt(text):
        yield 0, Lines(1, text)
        return
    for found in _RUN.finditer(text):
        yield found.start(3), Lines(int(found[1]), found[3], found[2])


def pack(excerpts: Iterable[Excerpt]) -> str:
    return json.dumps([asdict(each) for each in excerpts])
