"""The SQLite file behind an index. It is only a cache: when it cannot be used, it is rebuilt."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from flowboard.files import make_folders

_VERSION = 4  # raise it whenever the same text would be split or tokenised differently
KEPT_SECONDS = 30 * 24 * 3600
_WAIT_SECONDS = 60  # for another run that is indexing the same folders
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS files (
        id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, problem TEXT, lacks TEXT, text TEXT, notes TEXT
    );
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, file INTEGER, line INTEGER, page INTEGER, headings TEXT, text TEXT, place TEXT
    );
    CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        context, heading, body, tokenize = 'porter unicode61'
    );
"""


def cache_path(roots: Sequence[Path], readers: str = "") -> Path:
    name = hashlib.sha256(repr((_VERSION, readers, sorted(map(str, roots)))).encode()).hexdigest()[:24]
    return cache_folder() / "index" / f"{name}.sqlite"


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not home.is_absolute():  # it would be inside the project
        home = Path.home() / ".cache"
    return home / "flowboard"


def connect(path: Path | None) -> sqlite3.Connection:
    """With no path, the index is kept in memory."""
    if path:
        make_folders(path.parent, mode=0o700)  # it holds the text of the user's files
        path.touch()
        _remove_unused(path.parent)
    connection = sqlite3.connect(path or ":memory:", timeout=_WAIT_SECONDS, check_same_thread=False)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("*.sqlite"):
        if path.stat().st_mtime < time.time() - KEPT_SECONDS:
            remove(path)
