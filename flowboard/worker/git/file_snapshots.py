"""Snapshots of the project's files, stored as artifacts of the run."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path

from flowboard.files import make_folders, mode_of, write_atomically
from flowboard.store.artifacts import read_artifact
from flowboard.store.changes import FileChange as FileChange
from flowboard.store.changes import FileChanges as FileChanges
from flowboard.store.changes import FileSnapshot as FileSnapshot
from flowboard.store.changes import changes_path as changes_path
from flowboard.store.changes import load_changes
from flowboard.store.codec import plain
from flowboard.store.folder import RunFolder
from flowboard.worker.artifacts import ArtifactFolder

TEMP_NAME = ".flowboard-draft"  # a fixed name, so that a file left by a kill can be found


def file_in_the_way(root: Path, name: str) -> str | None:
    """The file or link, if any, that is where this path needs a parent folder."""
    for parent in reversed(Path(name).parents[:-1]):
        if (root / parent).is_symlink() or ((root / parent).exists() and not (root / parent).is_dir()):
            return str(parent)
    return None


class FileSnapshots:
    def __init__(self, folder: ArtifactFolder) -> None:
        self._folder = folder

    def content(self, snapshot: FileSnapshot) -> bytes:
        return read_artifact(RunFolder(self._folder.path).artifact(snapshot.content))

    def store(self, content: bytes) -> str:
        return self._folder.save_artifact(content, ".version")

    def capture(self, root: Path, name: str) -> FileSnapshot | None:
        """Save what is at this path now. No link is followed."""
        path = root / name
        if file_in_the_way(root, name):
            return None
        if path.is_symlink():
            return FileSnapshot(kind="link", content=self.store(os.fsencode(os.readlink(path))))  # noqa: PTH115
        if not path.is_file():
            return None
        executable = path.stat().st_mode & stat.S_IXUSR
        return FileSnapshot(kind="program" if executable else "file", content=self.store(path.read_bytes()))

    def restore(self, root: Path, name: str, snapshot: FileSnapshot | None) -> None:
        """Write the snapshot to the path atomically. None deletes the file."""
        path = root / name
        if snapshot is None:
            path.unlink()
            remove_empty_folders(root, name)
            return
        make_folders(path.parent)
        temporary = path.with_name(TEMP_NAME)
        temporary.unlink(missing_ok=True)
        content = self.content(snapshot)
        if path.is_dir() and not path.is_symlink():
            for folder, _, _ in os.walk(path, topdown=False):
                Path(folder).rmdir()
        if snapshot.kind == "link":
            temporary.symlink_to(os.fsdecode(content))
            temporary.replace(path)
        else:
            executable = snapshot.kind == "program"
            write_atomically(path, content, mode=mode_of(path), executable=executable, draft_name=TEMP_NAME)

    def save_changes(self, patch: str, changes: FileChanges) -> None:
        write_atomically(
            self._changes_file(patch), json.dumps({name: plain(changes[name]) for name in changes})
        )

    def load_changes(self, patch: str) -> FileChanges:
        return load_changes(self._folder.path, patch)

    def _changes_file(self, patch: str) -> Path:
        return self._folder.path / changes_path(patch)


def remove_empty_folders(root: Path, name: str) -> None:
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (root / parent).rmdir()
