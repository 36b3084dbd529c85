"""Converted documents on disk, so that the index, `read` and `grep` convert each one once."""

import hashlib
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from flowboard import office
from flowboard.files import make_folders, write_atomically
from flowboard.research import readers
from flowboard.research.readers.document import Document
from flowboard.research.sources.index_cache import KEPT_SECONDS, cache_folder

_LIBRARIES = ("lxml", "onnxruntime", "pypdfium2", "rapidocr", "w3lib")


@cache
def readers_version() -> str:
    """Changes with the readers' code and libraries, so that no cache outlives what filled it."""
    from importlib import metadata

    digest = hashlib.sha256()
    for package in (readers, office):
        for module in sorted(Path(package.__path__[0]).glob("*.py")):
            digest.update(module.read_bytes())
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            digest.update(f"{library} {metadata.version(library)}".encode())
    return digest.hexdigest()


class DocumentCache:
    """It is only a cache: when it cannot be used, nothing fails."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "documents"
        self._is_tidy = False

    def get(self, key: str) -> Document | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            notes, _, text = (self._folder / key).read_bytes().decode().partition("\n")
            (self._folder / key).touch()
            return Document.stored(text, notes)
        return None

    def put(self, key: str, document: Document) -> None:
        with suppress(OSError):
            make_folders(self._folder, 0o700)  # it holds the text of the user's files
            write_atomically(self._folder / key, f"{document.notes}\n{document.text}")
            if not self._is_tidy:
                self._is_tidy = True
                self._remove_unused()

    def _remove_unused(self) -> None:
        for path in self._folder.iterdir():
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
