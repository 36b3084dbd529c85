"""Loads a language's `.po` files. They are compiled on first use, so no install or edit leaves them stale."""

import io
import struct
import zlib
from contextlib import suppress
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

from flowboard.files import write_atomically
from flowboard.i18n import ENGLISH
from flowboard.locations import catalogs_folder

FOLDER = Path(__file__).parent


def files_of(language: str) -> list[Path]:
    return sorted((FOLDER / language).glob("*.po"))


@cache
def catalog_of(language: str) -> NullTranslations:
    files = files_of(language)
    if not files:
        return ENGLISH
    sources = b"".join(path.read_bytes() for path in files)
    cached = catalogs_folder() / f"{language}.mo"
    with suppress(OSError):
        stored = cached.read_bytes()
        compiled, checksum = stored[:-4], stored[-4:]
        if checksum == _checksum(sources, compiled):
            return GNUTranslations(io.BytesIO(compiled))
    compiled = _compile(files)
    with suppress(OSError):  # each start then compiles
        write_atomically(cached, compiled + _checksum(sources, compiled), sync=False)
    return GNUTranslations(io.BytesIO(compiled))


def _checksum(sources: bytes, compiled: bytes) -> bytes:
    """It differs if a source was edited, and if the cache was damaged."""
    return struct.pack("<I", zlib.crc32(compiled, zlib.crc32(sources)))


def _compile(files: list[Path]) -> bytes:
    import polib

    merged = polib.POFile()
    entries: dict[tuple[str, str], polib.POEntry] = {}
    for path in files:
        part = polib.pofile(path.read_text("utf-8-sig"))
        merged.metadata |= part.metadata
        entries |= {(each.msgid_with_context, each.msgid_plural): each for each in part.translated_entries()}
    merged.extend(entries.values())
    return merged.to_binary()
