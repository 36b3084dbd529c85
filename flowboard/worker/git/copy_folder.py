"""The private folder, outside the project, in which one run keeps its copies."""

import hashlib
import os
import shutil
import stat
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from flowboard.files import make_folders, write_atomically
from flowboard.locations import copies_folder
from flowboard.worker.context import RunResources

_OWNER = "@owner"  # holds the inode and the path of the run's folder
_OWN_FILES = {_OWNER, ".gitignore"}
_ORPHAN_SECONDS = 7 * 24 * 3600  # until then, a run that is not found may only have been moved


class CopyFolder:
    """Get it with `resources.shared`. NAME is a copy, NAME@... belongs to one, and @... is temporary."""

    def __init__(self, resources: RunResources) -> None:
        self._run = resources.folder.path.resolve()

    @cached_property
    def path(self) -> Path:
        digest = hashlib.sha256(bytes(self._run)).hexdigest()[:12]
        path = copies_folder() / f"{self._run.name}-{digest}"
        with suppress(OSError):
            if not path.exists():
                self._follow_move(path)
        return path

    def create(self) -> Path:
        if not (self.path / _OWNER).exists():
            make_folders(self.path.parent, mode=0o700)
            self.path.mkdir(mode=0o700, exist_ok=True)
            (self.path / ".gitignore").write_text("*\n")  # the home folder may be a repository
            self._claim(self.path)
            _remove_orphans()
        return self.path

    def entries(self) -> list[str]:
        try:
            return sorted({entry.name for entry in self.path.iterdir()} - _OWN_FILES)
        except OSError:
            return []

    def remove_if_empty(self) -> None:
        if not self.entries():
            remove_tree(self.path)

    def is_removed_copy(self, tree: Path) -> bool:
        """Whether a run of this id had a copy there, which has gone and not just followed a move."""
        if tree.parent.parent != copies_folder() or not self._has_same_id(tree.parent):
            return False
        folders = filter(self._has_same_id, copies_folder().iterdir())
        return not any(os.path.lexists(folder / tree.name) for folder in folders)

    def _has_same_id(self, folder: Path) -> bool:
        return folder.name.rpartition("-")[0] == self._run.name

    def _claim(self, folder: Path) -> None:
        inode = self._run.stat().st_ino if self._run.exists() else 0
        write_atomically(folder / _OWNER, os.fsencode(f"{inode} {self._run}"), sync=False)

    def _follow_move(self, path: Path) -> None:
        """Take over the copies that this run made before its project was moved."""
        for other in path.parent.iterdir():
            owner = _lost_owner(other) if self._has_same_id(other) else None
            if owner == str(self._run.stat().st_ino):
                other.rename(path)
                self._claim(path)
                return


def _lost_owner(folder: Path) -> str | None:
    """The inode of the run's folder, if that is not where it was."""
    try:
        inode, _, run = os.fsdecode((folder / _OWNER).read_bytes()).partition(" ")
        return None if Path(run).exists() else inode
    except OSError:
        return None


def _remove_orphans() -> None:
    """Remove the copies of runs that were deleted by other means, as with their whole project."""
    for folder in copies_folder().iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ORPHAN_SECONDS and _lost_owner(folder):
                remove_tree(folder)


def remove_tree(path: Path) -> None:
    """Remove a file or a folder, with the read-only folders that some tools make. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    _make_writable(path)
    for parent, folders, _ in os.walk(path):
        for name in folders:
            _make_writable(Path(parent, name))
    shutil.rmtree(path, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    with suppress(OSError):
        if not folder.is_symlink():
            folder.chmod(stat.S_IRWXU)
