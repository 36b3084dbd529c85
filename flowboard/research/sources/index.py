"""A full-text index of the user's files. Its methods block, and may be called from any thread."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.research.readers.document import Document
from flowboard.research.sources import index_cache
from flowboard.research.sources.contents import is_contents, squeezed
from flowboard.research.sources.documents import DocumentReader
from flowboard.research.sources.file_list import FileList, source_name
from flowboard.research.sources.passages import Passage, passages_of
from flowboard.research.sources.terms import indexed_form

Progress = Callable[[int, int, str], None]  # files done, files in all, and the one being read

_BM25 = "SELECT rowid, -bm25(words, 0.6, 1.5, 1) FROM words WHERE words MATCH ?"
_COMMIT_SECONDS = 0.5
_GENERATED_SUFFIXES = (".js", ".mjs", ".css", ".map")
_GENERATED, _EMPTY = "minified or generated code", "holds no text"
_GENERATED_LINE = 1_000  # characters, on average


@dataclass(frozen=True)
class Indexed:
    files: int
    read: int  # the other files were unchanged since they were cached
    passages: int
    skipped: dict[str, str]  # the reason for each source that was not indexed
    seconds: float
    unread: frozenset[str] = frozenset()  # the skipped sources that were not left out on purpose
    partial: dict[str, str] = field(default_factory=dict)  # what is missing from each source read in part


class SourceIndex:
    def __init__(self, project: Path, reader: DocumentReader | None = None) -> None:
        self._project = project
        self._reader = reader or DocumentReader()
        self._lock = threading.Lock()
        self._closing = False
        self._db: sqlite3.Connection | None = None

    def refresh(self, listing: FileList, progress: Progress) -> Indexed:
        """Bring the index up to date with the files."""
        started = time.monotonic()
        with self._lock:
            cache = index_cache.cache_path(listing.roots, self._reader.version)
            read = self._update_cache_or_memory(cache, listing, progress)
        problems = self._rows("SELECT path, problem FROM files WHERE problem IS NOT NULL")
        reasons = listing.skipped | {Path(path): problem for path, problem in problems}
        skipped = {self.name(path): reason for path, reason in sorted(reasons.items())}
        files = len(listing.files.keys() - reasons.keys())
        failed = {Path(path) for path, problem in problems if problem not in (_GENERATED, _EMPTY)}
        unread = frozenset(map(self.name, (failed | listing.unread) & reasons.keys()))
        lacking = self._rows("SELECT path, lacks FROM files WHERE lacks != '' ORDER BY path")
        partial = {self.name(Path(path)): lacks for path, lacks in lacking}
        return Indexed(files, read, self.size(), skipped, time.monotonic() - started, unread, partial)

    def name(self, path: Path) -> str:
        return source_name(path, self._project)

    def size(self) -> int:
        return int(self._rows("SELECT count(*) FROM passages")[0][0])

    def matching(self, expression: str) -> set[int]:
        return {number for (number,) in self._rows("SELECT rowid FROM words WHERE words MATCH ?", expression)}

    def ranked(self, expression: str, most: int) -> dict[int, float]:
        """The best passages by BM25, with their scores."""
        return dict(self._rows(f"{_BM25} ORDER BY 2 DESC LIMIT ?", expression, most))

    def scores(self, expression: str) -> dict[int, float]:
        """The BM25 score of every passage that matches."""
        return dict(self._rows(_BM25, expression))

    def neighbours(self, number: int, reach: int) -> list[int]:
        """The passages of the same file that are at most `reach` before or after this one."""
        query = "SELECT id, file FROM passages WHERE id BETWEEN ? AND ?"
        files = dict(self._rows(query, number - reach, number + reach))
        return [other for other, file in files.items() if other != number and file == files.get(number)]

    def texts(self) -> dict[int, str]:
        """Every passage on one line, after its nearest heading."""
        rows = self._rows("SELECT id, headings, text FROM passages")
        nearest = ((number, headings.rpartition("\n")[2][:200], text) for number, headings, text in rows)
        return {number: " ".join(f"{heading} {text}".split()) for number, heading, text in nearest}

    def passage(self, number: int) -> tuple[Path, Passage] | None:
        """None if another run has just found that its file changed."""
        columns = "path, passages.text, line, page, headings, place"
        query = f"SELECT {columns} FROM passages JOIN files ON files.id = file WHERE passages.id = ?"
        for path, text, line, page, headings, place in self._rows(query, number):
            return Path(path), Passage(text, line, page, tuple(filter(None, headings.split("\n"))), place)
        return None

    def text(self, path: Path) -> str:
        """The whole text that the passages of this file were cut from."""
        return "".join(text for (text,) in self._rows("SELECT text FROM files WHERE path = ?", str(path)))

    def document(self, path: Path) -> Document:
        """That text, with its places."""
        rows = self._rows("SELECT text, notes FROM files WHERE path = ?", str(path))
        return Document.stored(*rows[0]) if rows else Document("")

    def close(self) -> None:
        """Indexing that is in progress stops."""
        self._closing = True
        self._reader.stop()
        with self._lock:
            if self._db:
                self._db.close()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            assert self._db, "refresh comes first"
            return self._db.execute(query, values).fetchall()

    def _update_cache_or_memory(self, cache: Path, listing: FileList, progress: Progress) -> int:
        try:
            return self._update(cache, listing, progress)
        except (OSError, sqlite3.OperationalError):  # read-only, full or locked
            pass
        except sqlite3.DatabaseError:  # damaged
            with suppress(OSError):
                index_cache.remove(cache)
        return self._update(None, listing, progress)

    def _update(self, cache: Path | None, listing: FileList, progress: Progress) -> int:
        if self._db:
            self._db.close()
        db = self._db = index_cache.connect(cache)
        stamps = dict(db.execute("SELECT path, stamp FROM files"))
        for removed in stamps.keys() - set(map(str, listing.files)):
            _delete_file(db, removed)
        db.commit()
        current = {path: _stamp(path) for path in listing.files}
        stale = [(path, stamp) for path, stamp in current.items() if stamp != stamps.get(str(path))]
        batch: list[tuple[Path, str, Document, str | None]] = []
        due = time.monotonic() + _COMMIT_SECONDS
        for done, (path, stamp) in enumerate(stale):
            if self._closing:
                break
            progress(done, len(stale), self.name(path))
            try:
                batch.append((path, stamp, *_read(self._reader, path)))
            except OSError as error:  # it may pass, so the next run tries again
                batch.append((path, "unread", Document(""), f"cannot be read: {error.strerror}"))
            # Files are converted outside any transaction, so that another run never waits long for the lock.
            if time.monotonic() > due or done + 1 == len(stale):
                with db:
                    for entry in batch:
                        _store(db, *entry)
                batch, due = [], time.monotonic() + _COMMIT_SECONDS
        return len(stale)


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read(reader: DocumentReader, path: Path) -> tuple[Document, str | None]:
    """A file's text, or why it has none."""
    try:
        document = reader.read(path).masked(last_known_keys().text)
    except InputError as error:
        return Document(""), error.message.rstrip(".")
    text = document.text
    if path.suffix in _GENERATED_SUFFIXES and len(text) > _GENERATED_LINE * (text.count("\n") + 1):
        return Document(""), _GENERATED
    return document, None if text.strip() else _EMPTY


def _delete_file(db: sqlite3.Connection, path: str) -> None:
    its_passages = "passages WHERE file = (SELECT id FROM files WHERE path = ?)"
    db.execute(f"DELETE FROM words WHERE rowid IN (SELECT id FROM {its_passages})", (path,))
    db.execute(f"DELETE FROM {its_passages}", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def _store(db: sqlite3.Connection, path: Path, stamp: str, document: Document, problem: str | None) -> None:
    _delete_file(db, str(path))
    fields = (str(path), stamp, problem, document.lacks, document.text, document.notes)
    file = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", fields).lastrowid
    passages = list(passages_of(document.text, path.name))
    titles = set(map(squeezed, {title for passage in passages for title in passage.headings}))
    for body, line, page, headings, _ in passages:
        if is_contents(body, titles):
            continue
        place = document.place_of_line(line) if document.places else ""
        row = (file, line, page, "\n".join(headings), body, place)
        number = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        columns = (" ".join((path.stem, *headings[:-1])), " ".join(headings[-1:]), body)
        words = (number, *map(indexed_form, columns))
        db.execute("INSERT INTO words (rowid, context, heading, body) VALUES (?, ?, ?, ?)", words)
