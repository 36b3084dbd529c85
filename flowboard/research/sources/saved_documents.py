"""A document among a run's sources. Its places and what it lacks are saved as a second text, beside it."""

from flowboard.domain.result import Fact
from flowboard.domain.runner import SourceStore
from flowboard.research.readers.document import Document
from flowboard.research.sources.shown import text_hash


def notes_source(source: str, sha256: str) -> str:
    """No path or URL can have this name. Two files can have one text, and different places."""
    return f"\0notes {text_hash(f'{sha256} {source}')}"


async def save_document(store: SourceStore, source: str, document: Document, aliases: list[str]) -> str:
    sha256 = await store.save_source(source, document.text, aliases)
    if document.places:
        await store.save_source(notes_source(source, sha256), document.notes, [])
    return sha256


async def load_document(store: SourceStore, source: str, sha256: str) -> Document:
    text = await store.read_source(sha256)
    notes = await store.find_source(notes_source(source, sha256))
    if not notes.versions:
        return Document(text)
    return Document.stored(text, await store.read_source(notes.versions[0]))


def opened_facts(source: str, sha256: str, document: Document) -> tuple[Fact, ...]:
    opened = Fact(kind="opened", subject=source, detail=sha256)
    if not document.unread:
        return (opened,)
    return opened, Fact(kind="open_failed", subject=source, detail=document.lacks, in_part=True)
