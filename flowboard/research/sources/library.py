"""The text of every source that a run has opened, kept by hash so that quotes can be checked against it."""

import asyncio
import hashlib
import json
import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.job import SavedSource
from flowboard.files import make_folders
from flowboard.research.sources.shown import EXCERPTS, Excerpt, is_excerpt
from flowboard.research.sources.urls import normalise


def as_saved(text: str) -> tuple[bytes, str]:
    """The bytes that are kept of a source's text, and their hash."""
    text = last_known_keys().text(text)
    if is_excerpt(text):  # a page must not choose its own locators
        text = "\ufffd" + text[1:]
    data = text.encode("utf-8", "replace")
    return data, hashlib.sha256(data).hexdigest()


class SourceLibrary:
    """`HASH.txt` for each text, and `index.jsonl`, which maps each source to its texts.

    Excerpts are small and many, so they are kept in the index, with one line for each tool call.
    The plain methods block. The async ones make it a `SourceStore`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._index = folder / "index.jsonl"
        self._lock = threading.RLock()
        self._offset = 0  # bytes of the index loaded so far
        self._versions: dict[str, list[str]] = {}
        self._names: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._excerpts: dict[str, str] = {}

    def save(self, source: str, text: str, aliases: Iterable[str] = ()) -> str:
        """Keep `text` and return its hash. `aliases` are other names, such as a URL that redirected here."""
        mask = last_known_keys()
        source, aliases = mask.text(source), map(mask.text, aliases)
        if source == EXCERPTS:
            self._append({"excerpts": json.loads(mask.text(text))})
            return ""
        data, sha256 = as_saved(text)
        with self._lock:
            path = self._path(sha256)
            if not path.exists() or path.stat().st_size != len(data):
                self._write(path, "wb", data)
            if new := [name for name in (source, *aliases) if self.versions(name)[:1] != [sha256]]:
                self._append({"source": source, "sha256": sha256, "names": new})
        return sha256

    def save_failure(self, source: str, reason: str) -> None:
        """Record that a source cannot be fetched, so that it is not requested again."""
        if self.failure(source) != reason:
            self._append({"source": source, "failure": reason})

    def versions(self, source: str) -> list[str]:
        """Hashes, newest first. A file that changed during the run has several."""
        self._catch_up()
        return list(self._versions.get(normalise(source), ()))

    def name_of(self, source: str) -> str:
        """The name that a source was saved under, given any spelling of it or of an alias."""
        self._catch_up()
        return self._names.get(normalise(source), source)

    def failure(self, source: str) -> str | None:
        self._catch_up()
        return self._failures.get(normalise(source))

    def text(self, sha256: str) -> str:
        """Lines end in LF, and a form feed separates the pages of a PDF."""
        self._catch_up()
        if sha256 in self._excerpts:
            return self._excerpts[sha256]
        return last_known_keys().data(self._path(sha256).read_bytes()).decode("utf-8", "replace")

    async def save_source(self, source: str, text: str, aliases: list[str]) -> str:
        return await asyncio.to_thread(self.save, source, text, aliases)

    async def save_source_failure(self, source: str, reason: str) -> None:
        await asyncio.to_thread(self.save_failure, source, reason)

    async def find_source(self, source: str) -> SavedSource:
        return await asyncio.to_thread(self._find, source)

    async def read_source(self, sha256: str) -> str:
        return await asyncio.to_thread(self.text, sha256)

    def _find(self, source: str) -> SavedSource:
        name = self.name_of(source)
        return SavedSource(name=name, versions=tuple(self.versions(source)), failure=self.failure(source))

    def _path(self, sha256: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", sha256):
            raise FileNotFoundError(f"no saved source has the hash {sha256!r}")
        return self.folder / f"{sha256}.txt"

    def _append(self, entry: dict[str, object]) -> None:
        with self._lock:
            self._catch_up()
            line = last_known_keys().data(json.dumps(entry).encode()) + b"\n"
            if self._index.exists() and self._index.stat().st_size > self._offset:
                line = b"\n" + line  # a kill left the last line unfinished
            self._write(self._index, "ab", line)

    def _write(self, path: Path, mode: str, data: bytes) -> None:
        make_folders(self.folder)
        with path.open(mode) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def _catch_up(self) -> None:
        """Load what this or another process has appended."""
        with self._lock:
            if not self._index.exists() or self._index.stat().st_size <= self._offset:
                return
            with self._index.open("rb") as file:
                file.seek(self._offset)
                *lines, _unfinished = file.read().split(b"\n")
            for line in lines:
                self._offset += len(line) + 1
                self._load_line(last_known_keys().data(line))

    def _load_line(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
        except ValueError:
            return  # cut short by a kill, before any agent was shown that text
        if "failure" in entry:
            self._failures[normalise(entry["source"])] = entry["failure"]
        for name in map(normalise, entry.get("names", ())):
            older = [sha256 for sha256 in self._versions.get(name, ()) if sha256 != entry["sha256"]]
            self._versions[name] = [entry["sha256"], *older]
            self._names[name] = entry["source"]
        for fields in entry.get("excerpts", ()):
            self._load_excerpt(Excerpt(**fields))

    def _load_excerpt(self, excerpt: Excerpt) -> None:
        """It goes before every text but the file's current one: the others may have lines that are gone."""
        version = excerpt.id
        self._excerpts[version] = excerpt.text
        for name in map(normalise, (excerpt.source, *excerpt.aliases)):
            known = self._versions.get(name, [])
            current = [each for each in known if each == excerpt.current]
            self._versions[name] = list(dict.fromkeys([*current, version, *known]))
            self._names[name] = excerpt.source
