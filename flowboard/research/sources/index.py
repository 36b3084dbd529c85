"""A full-text index of the user's files. Its methods block, and may be called from any thread."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.research.sources import index_cache
from flowboard.research.sources.documents import document_text
from flowboard.research.sources.file_list import FileList, source_name
from flowboard.research.sources.passages import Passage, passages_of
from flowboard.research.sources.terms import indexed_form

Progress = Callable[[int, int, str], None]  # files done, files in all, and the one being read

_BM25 = "SELECT rowid, -bm25(words, 0.6, 1.5, 1) FROM words WHERE words MATCH ?"
_COMMIT_SECONDS = 0.5
_GENERATED_SUFFIXES = (".js", ".mjs", ".css", ".map")
_GENERATED_LINE = 1_000  # characters, on average


@dataclass(frozen=True)
class Indexed:
    files: int
    read: int  # the other files were unchanged since they were cached
    passages: int
    skipped: dict[str, str]  # the reason for each source that was not indexed
    seconds: float


class SourceIndex:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._closing = False
        self._db: sqlite3.Connection | None = None

    def refresh(self, listing: FileList, progress: Progress) -> Indexed:
        """Bring the index up to date with the files."""
        started = time.monotonic()
        with self._lock:
            read = self._update_cache_or_memory(index_cache.cache_path(listing.roots), listing, progress)
        problems = self._rows("SELECT path, problem FROM files WHERE problem IS NOT NULL")
        reasons = listing.skipped | {Path(path): problem for path, problem in problems}
        skipped = {self.name(path): reason for path, reason in sorted(reasons.items())}
        files = len(listing.files.keys() - reasons.keys())
        return Indexed(files, read, self.size(), skipped, time.monotonic() - started)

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
        columns = "path, passages.text, line, page, headings"
        query = f"SELECT {columns} FROM passages JOIN files ON files.id = file WHERE passages.id = ?"
        for path, text, line, page, headings in self._rows(query, number):
            return Path(path), Passage(text, line, page, tuple(filter(None, headings.split("\n"))))
        return None

    def text(self, path: Path) -> str:
        """The whole text that the passages of this file were cut from."""
        return "".join(text for (text,) in self._rows("SELECT text FROM files WHERE path = ?", str(path)))

    def close(self) -> None:
        """Indexing that is in progress stops after its current file."""
        self._closing = True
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
        batch: list[tuple[Path, str, str, str | None]] = []
        due = time.monotonic() + _COMMIT_SECONDS
        for done, (path, stamp) in enumerate(stale):
            if self._closing:
                break
            progress(done, len(stale), self.name(path))
            batch.append((path, stamp, *_read(path)))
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


def _read(path: Path) -> tuple[str, str | None]:
    """A file's text, or why it has none."""
    try:
        text = last_known_keys().text(document_text(path))
    except InputError as error:
        return "", error.message.rstrip(".")
    except OSError as error:
        return "", f"cannot be read: {error.strerror}"
    if path.suffix in _GENERATED_SUFFIXES and len(text) > _GENERATED_LINE * (text.count("\n") + 1):
        return "", "minified or generated code"
    if not text.strip():
        return text, "holds no text"
    return text, None


def _delete_file(db: sqlite3.Connection, path: str) -> None:
    its_passages = "passages WHERE file = (SELECT id FROM files WHERE path = ?)"
    db.execute(f"DELETE FROM words WHERE rowid IN (SELECT id FROM {its_passages})", (path,))
    db.execute(f"DELETE FROM {its_passages}", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def _store(db: sqlite3.Connection, path: Path, stamp: str, text: str, problem: str | None) -> None:
    _delete_file(db, str(path))
    file = db.execute(
        "INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", (str(path), stamp, problem, text)
    ).lastrowid
    for body, line, page, headings in passages_of(text, path.name):
        row = (file, line, page, "\n".join(headings), body)
        number = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        columns = (" ".join((path.stem, *headings[:-1])), " ".join(headings[-1:]), body)
        words = (number, *map(indexed_form, columns))
        db.execute("INSERT INTO words (rowid, context, heading, body) VALUES (?, ?, ?, ?)", words)
