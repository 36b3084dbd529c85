"""Applies a change to the project, or undoes it. Either is all or nothing, even if the process is killed.

The planned file changes are saved as pending before the first file is touched. The next call that finds
pending changes rolls back those that were made, and then starts again from the project's current files.
"""

import fcntl
import json
from pathlib import Path
from typing import Literal

from flowboard.config.links import require_trusted_link
from flowboard.config.paths import ConfigPaths
from flowboard.domain.result import Change
from flowboard.domain.value import Value
from flowboard.files import make_folders, sync_path, write_atomically
from flowboard.locations import STATE_FOLDER
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.worker.git.file_snapshots import (
    TEMP_NAME,
    FileChanges,
    FileSnapshots,
    file_in_the_way,
    remove_empty_folders,
)
from flowboard.worker.git.merging import MergeConflict, is_protected, merge_changes

Stage = Literal["applied", "undone"]


class _ApplyState(Value):
    stage: Stage | None = None
    made: FileChanges | None = None  # the file changes that were made to reach that stage
    pending: FileChanges | None = None


class ChangeApplier:
    """Blocking: run it in a thread."""

    def __init__(self, project: Path, folder: RunFolder, change: Change) -> None:
        self._project, self._change = project, change
        self._snapshots = FileSnapshots(folder)
        self._path = folder.journal(change.head)

    def move(self, stage: Stage) -> None:
        lock = self._project / STATE_FOLDER / "landing.lock"  # other runs write here too
        require_trusted_link(ConfigPaths(self._project), lock.parent)
        make_folders(lock.parent)
        if lock.is_symlink():  # it came with a clone, and opening it would make the file that it names
            lock.unlink(missing_ok=True)
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = self._roll_back(self._load())
            if state.stage != stage:
                changes = merge_changes(self._changes_to_reach(state, stage), self._project, self._snapshots)
                self._write_files(state.model_copy(update={"pending": changes}), changes)
                self._save(_ApplyState(stage=stage, made=changes))

    def _changes_to_reach(self, state: _ApplyState, stage: Stage) -> FileChanges:
        if stage == "applied":
            return self._snapshots.load_changes(self._change.patch)
        made = self._snapshots.load_changes(self._change.patch) if state.made is None else state.made
        return {name: change.inverse for name, change in made.items()}

    def _write_files(self, state: _ApplyState, changes: FileChanges) -> None:
        self._save(state)
        try:
            for name, change in changes.items():
                if self._snapshots.capture(self._project, name) != change.old:  # saved by an editor just now
                    raise MergeConflict([name])
                self._snapshots.restore(self._project, name, change.new)
            self._sync(changes)
        except (OSError, MergeConflict):
            self._roll_back(state)
            raise

    def _roll_back(self, state: _ApplyState) -> _ApplyState:
        """Undo the pending file changes. A file that someone has edited since is left as it is."""
        if state.pending is None:
            return state
        for name, change in reversed(state.pending.items()):
            if is_protected(name) or file_in_the_way(self._project, name):
                continue
            temporary = (self._project / name).with_name(TEMP_NAME)
            if temporary.is_symlink() or temporary.exists():
                temporary.unlink()
            if self._snapshots.capture(self._project, name) == change.new:
                self._snapshots.restore(self._project, name, change.old)
            elif change.old is None:
                remove_empty_folders(self._project, name)
        self._sync(state.pending)
        return self._save(state.model_copy(update={"pending": None}))

    def _sync(self, changes: FileChanges) -> None:
        for folder in {self._project / parent for name in changes for parent in Path(name).parents}:
            if folder.is_dir():
                sync_path(folder)

    def _load(self) -> _ApplyState:
        return _ApplyState.model_validate(
            json.loads(self._path.read_bytes()) if self._path.exists() else {}, extra="ignore"
        )

    def _save(self, state: _ApplyState) -> _ApplyState:
        write_atomically(self._path, encode(state))
        sync_path(self._path.parent)
        return state
