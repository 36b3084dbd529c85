"""Write a change into the project, or take it out again: all of it or none, also across a kill.

The moves are journalled before the first file is touched. Whoever finds a journal with moves still pending
takes back those that were made, and then starts afresh against the project as it is by then.
"""

import fcntl
import json
from pathlib import Path
from typing import Literal

from flowboard.domain.result import Change
from flowboard.domain.value import Value
from flowboard.files import sync_path, write_atomically
from flowboard.locations import STATE_FOLDER
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.worker.git.file_snapshots import (
    DRAFT,
    FileSnapshots,
    Moves,
    file_in_the_way,
    remove_empty_folders,
)
from flowboard.worker.git.merging import MergeConflict, fit

Stage = Literal["applied", "undone"]


class _Journal(Value):
    stage: Stage | None = None
    made: Moves | None = None  # what reaching that stage did to the project
    pending: Moves | None = None


class ChangeApplier:
    """Blocks, so run it in a thread."""

    def __init__(self, project: Path, folder: RunFolder, change: Change) -> None:
        self._project, self._change = project, change
        self._versions = FileSnapshots(folder)
        self._path = folder.path / "changes" / f"{change.head}.json"

    def move(self, stage: Stage) -> None:
        lock = self._project / STATE_FOLDER / "landing.lock"  # other runs write here too
        lock.parent.mkdir(parents=True, exist_ok=True)
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            journal = self._settled(self._load())
            if journal.stage != stage:
                moves = fit(self._wanted(journal, stage), self._project, self._versions)
                self._carry_out(journal.model_copy(update={"pending": moves}), moves)
                self._save(_Journal(stage=stage, made=moves))

    def _wanted(self, journal: _Journal, stage: Stage) -> Moves:
        if stage == "applied":
            return self._versions.load_moves(self._change.patch)
        made = self._versions.load_moves(self._change.patch) if journal.made is None else journal.made
        return {name: move.back for name, move in made.items()}

    def _carry_out(self, journal: _Journal, moves: Moves) -> None:
        self._save(journal)
        try:
            for name, move in moves.items():
                if self._versions.keep(self._project, name) != move.old:  # saved by an editor just now
                    raise MergeConflict([name])
                self._versions.put(self._project, name, move.new)
            self._sync(moves)
        except (OSError, MergeConflict):
            self._settled(journal)
            raise

    def _settled(self, journal: _Journal) -> _Journal:
        """Take back pending moves. A file that someone has edited since stays as they left it."""
        if journal.pending is None:
            return journal
        for name, move in reversed(journal.pending.items()):
            if file_in_the_way(self._project, name):
                continue
            if (draft := (self._project / name).with_name(DRAFT)).is_symlink() or draft.exists():
                draft.unlink()
            if self._versions.keep(self._project, name) == move.new:
                self._versions.put(self._project, name, move.old)
            elif move.old is None:
                remove_empty_folders(self._project, name)
        self._sync(journal.pending)
        return self._save(journal.model_copy(update={"pending": None}))

    def _sync(self, moves: Moves) -> None:
        for folder in {self._project / parent for name in moves for parent in Path(name).parents}:
            if folder.is_dir():
                sync_path(folder)

    def _load(self) -> _Journal:
        return _Journal.model_validate(
            json.loads(self._path.read_bytes()) if self._path.exists() else {}, extra="ignore"
        )

    def _save(self, journal: _Journal) -> _Journal:
        write_atomically(self._path, encode(journal))
        sync_path(self._path.parent)
        return journal
