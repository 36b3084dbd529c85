"""A worker's folders: its caches of projects, which outlast it, and what it keeps for each run."""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.locations import copies_folder
from flowboard.store.folder import RunFolder
from flowboard.worker.context import RunResources
from flowboard.worker.git.copy_folder import CopyFolder, remove_tree

_CACHE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Storage:
    path: Path

    @property
    def empty_project(self) -> Path:
        return self.path / "empty"

    def project(self, key: str) -> Path:
        return self.path / "projects" / key

    def run(self, key: str, run_id: str) -> RunFolder:
        return RunFolder(self.path / "runs" / key / run_id)

    def remove_run(self, folder: RunFolder) -> None:
        remove_tree(CopyFolder(RunResources(self.path, folder, Settings(), Snapshot())).path)
        remove_tree(folder.path.parent)

    def tidy(self) -> None:
        """Remove what a killed worker left, and the caches that have not been used for a week."""
        for path in list(self.path.glob("runs/*/*")):
            self.remove_run(RunFolder(path))
        for path in list(self.path.glob("projects/*")):
            if time.time() - path.stat().st_mtime > _CACHE_SECONDS:
                remove_tree(path)


@contextmanager
def own_storage() -> Iterator[Storage]:
    """The first folder that no other worker of this user has, so that a restarted one finds its caches."""
    root = copies_folder().with_name("workers")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count(1):
        storage = Storage(root / str(number))
        storage.empty_project.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(storage.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            storage.tidy()
            yield storage
            storage.tidy()
            return
        finally:
            os.close(descriptor)
