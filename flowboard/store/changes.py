"""How a run's folder stores a change: the old and the new version of each of its files."""

import json
from pathlib import Path
from typing import Literal

from flowboard.domain.errors import InputError
from flowboard.domain.state import Node
from flowboard.domain.value import Value
from flowboard.store.folder import RunFolder

FileKind = Literal["file", "program", "link"]
GIT_MODES: dict[FileKind, str] = {"file": "100644", "program": "100755", "link": "120000"}


class FileSnapshot(Value):
    kind: FileKind
    content: str  # an artifact: the file's bytes, or the link's target


class FileChange(Value):
    """The old and the new snapshot of one path. None means that there is no file."""

    old: FileSnapshot | None = None
    new: FileSnapshot | None = None
    # By a snapshot's content: the artifact of what git stores for it, if a filter or line ends change that.
    blobs: dict[str, str] | None = None

    @property
    def inverse(self) -> "FileChange":
        return FileChange(old=self.new, new=self.old, blobs=self.blobs)


FileChanges = dict[str, FileChange]  # by path


def changes_path(patch: str) -> str:
    """The artifact that lists a patch's files, each with its old and new snapshot."""
    return Path(patch).with_suffix(".files").as_posix()


def load_changes(run_folder: Path, patch: str) -> FileChanges:
    file = RunFolder(run_folder).artifact(changes_path(patch))
    try:
        saved = json.loads(file.read_bytes())
    except FileNotFoundError:
        message = "the files of this change are gone from the run's folder. Retry the node."
        raise InputError(message, file=file) from None
    return {name: FileChange.model_validate(change, extra="ignore") for name, change in saved.items()}


def applied_at(node: Node) -> int:
    """The event by which to order an applied change among the others."""
    return node.applied_seq or node.seq  # a fork keeps changes in their order
