"""The vectors of an index's passages. Each is cached under the hash of its text, as soon as it is made."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from flowboard.research.semantic.encoder import Encoder
from flowboard.research.sources import index_cache

Progress = Callable[[int, int], None]  # passages embedded so far, and in all; cached ones are not counted

_BATCH = 32  # passages between commits, which is all that a kill can lose
_MOST_THREADS = 8
_STORED = np.dtype("<f2")


class Vectors:
    def __init__(self, encoder: Encoder, texts: Mapping[int, str], roots: Sequence[Path], progress: Progress):
        self._encoder = encoder
        self._numbers = list(texts)
        keys = [hashlib.sha256(text.encode()).digest()[:16] for text in texts.values()]
        wanted = dict(zip(keys, texts.values(), strict=True))
        stored = self._from_cache_or_memory(cache_path(roots, encoder), wanted, progress)
        rows = np.frombuffer(b"".join(stored[key] for key in keys), _STORED)
        self._matrix = rows.reshape(len(keys), encoder.dimensions).astype(np.float32)

    def nearest(self, text: str, most: int) -> dict[int, float]:
        """Passages with their cosine similarity to the text, nearest first."""
        similarity = self._matrix @ self._encoder.encode(text)
        rows = np.argsort(-similarity, kind="stable")[:most]
        return {self._numbers[row]: float(similarity[row]) for row in rows}

    def _from_cache_or_memory(
        self, cache: Path, wanted: Mapping[bytes, str], progress: Progress
    ) -> dict[bytes, bytes]:
        try:
            return self._update(cache, wanted, progress)
        except (OSError, sqlite3.OperationalError):  # read-only, full or locked
            pass
        except sqlite3.DatabaseError:  # damaged
            with suppress(OSError):
                index_cache.remove(cache)
        return self._update(None, wanted, progress)

    def _update(
        self, cache: Path | None, wanted: Mapping[bytes, str], progress: Progress
    ) -> dict[bytes, bytes]:
        with closing(index_cache.connect(cache)) as db, ThreadPoolExecutor(_threads()) as pool:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            size = self._encoder.dimensions * _STORED.itemsize
            stored = dict(db.execute("SELECT key, vector FROM vectors WHERE length(vector) = ?", (size,)))
            with db:
                db.executemany("DELETE FROM vectors WHERE key = ?", zip(stored.keys() - wanted.keys()))
            missing = [key for key in wanted if key not in stored]
            for start in range(0, len(missing), _BATCH):
                progress(start, len(missing))
                keys = missing[start : start + _BATCH]
                vectors = pool.map(self._encoder.encode, (wanted[key] for key in keys))
                made = dict(zip(keys, (vector.astype(_STORED).tobytes() for vector in vectors), strict=True))
                with db:
                    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
                stored |= made
        return stored


def cache_path(roots: Sequence[Path], encoder: Encoder) -> Path:
    """Beside the index, but not named by its version: a text that is read the same keeps its vector."""
    name = hashlib.sha256(repr((encoder.fingerprint, sorted(map(str, roots)))).encode()).hexdigest()[:24]
    return index_cache.cache_path(roots).with_name(f"vectors-{name}.sqlite")


def _threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return min(os.cpu_count() or 1, _MOST_THREADS)
