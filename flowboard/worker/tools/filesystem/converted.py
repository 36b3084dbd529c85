"""Which files `read` and `grep` take through a reader, so that both see the text that the index has."""

import asyncio
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.domain.errors import InputError, listed
from flowboard.domain.result import Fact
from flowboard.domain.rules.capabilities import WRITE_TOOLS
from flowboard.domain.words import clip
from flowboard.research.readers.decoding import is_utf8
from flowboard.research.readers.document import Document
from flowboard.research.sources.documents import LARGEST_TEXT, is_document, is_html
from flowboard.research.sources.file_list import by_reason
from flowboard.research.sources.passages import is_prose
from flowboard.research.sources.saved_documents import opened_facts, save_document
from flowboard.worker.context import Context
from flowboard.worker.tools.sources import document_reader, name_of

_MAX_CHARACTERS = 100_000_000  # of all the documents of one search
_NOTICE_CHARS = 800
_PLAIN_PLACE = re.compile(r'(?:paragraph \d+|row \d+|"|^links)$')  # the text itself shows where these are


def is_source_to_quote(context: Context, path: Path) -> bool:
    """An agent that edits needs a file as it is, with its markup."""
    if any(name in WRITE_TOOLS for name in context.job.contract.tools):
        return False
    return any(path.is_relative_to(Path(source).resolve()) for source in context.resources.settings.sources)


def converted(context: Context, path: Path) -> Document | None:
    """None for a file that is taken as it is. Raises InputError for a document that cannot be read."""
    reader = context.resources.shared(document_reader)
    is_source = is_prose(path.name) and is_source_to_quote(context, path)
    if is_document(path) or (is_html(path) and is_source):
        return reader.read(path)
    if is_html(path) or not (is_source or reader.encoding):
        return None
    if path.stat().st_size > LARGEST_TEXT or is_utf8(path.read_bytes()):
        return None
    try:
        return reader.read(path)
    except InputError:
        if is_source:
            raise
        return None


async def record_document(context: Context, path: Path, document: Document) -> tuple[Fact, ...]:
    name = await asyncio.to_thread(name_of, context, path)
    return opened_facts(name, await save_document(context.host, name, document, [str(path)]), document)


def failure_fact(context: Context, path: Path, error: InputError) -> Fact:
    return Fact(kind="open_failed", subject=name_of(context, path), detail=error.message.rstrip("."))


def place_marks(document: Document) -> dict[int, str]:
    """By line, what `read` shows above it. A mark is not counted as a line."""
    marks = {}
    for place in document.places:
        name = document.place_of_line(place.line)
        if place.row or not _PLAIN_PLACE.search(name):
            marks[place.line] = f"[{name[0].upper()}{name[1:]}]\n"
    return marks


@dataclass
class Conversions:
    """The documents among the files of one search."""

    documents: dict[str, Document] = field(default_factory=dict)  # by path
    missed: dict[str, str] = field(default_factory=dict)  # by path, why it is not searched
    facts: list[Fact] = field(default_factory=list)

    def notice(self, names: dict[str, str]) -> str:
        lacking = {path: each.lacks for path, each in self.documents.items() if each.unread}
        reasons = by_reason((names[path], reason) for path, reason in (self.missed | lacking).items())
        text = " ".join(f"{listed(files, 3)}: {reason}." for reason, files in reasons.items())
        return text and f"\n\n[Not searched: {clip(text, _NOTICE_CHARS)}]"


def convert_all(context: Context, paths: Iterable[str], seconds: float) -> Conversions:
    found, room, deadline = Conversions(), _MAX_CHARACTERS, time.monotonic() + seconds
    for path in paths:
        if room < 0 or time.monotonic() > deadline:
            if is_prose(path):
                found.missed[path] = "too many documents for one search; search again, or narrow `path`"
            continue
        try:
            document = converted(context, Path(path))
        except InputError as error:
            found.facts.append(failure_fact(context, Path(path), error))
            found.missed[path] = found.facts[-1].detail
        except OSError as error:
            found.missed[path] = f"cannot be read: {error.strerror}"
        else:
            if document:
                found.documents[path] = document
                room -= len(document.text)
    return found
