"""Commits a change on the run's branch, or reverts it there. A kill at any point leaves one commit or none.

A commit is saved as pending before the branch moves. The next call that finds a pending commit keeps it if
the branch has it, and otherwise starts again from the branch's tip.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.domain.value import Value
from flowboard.files import sync_path, write_atomically
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.worker.git.branch import Branch
from flowboard.worker.git.change_applier import Stage
from flowboard.worker.git.client import nul_separated
from flowboard.worker.git.file_snapshots import FileChanges, FileSnapshots
from flowboard.worker.git.merging import MergeConflict, is_protected, merge_changes

_MAX_TRIES = 50  # each one that fails means that someone else has committed
_SUBMODULE = "160000"


class BranchMoved(Exception):
    """The branch is not where it was when the change was checked."""


class CommitMessage(NamedTuple):
    subject: str
    body: str
    trailers: str

    def reverting(self, commit: str | None) -> "CommitMessage":
        return CommitMessage(f'Revert "{self.subject}"', f"This reverts commit {commit}.", self.trailers)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self)) + "\n"


class _Step(Value):
    stage: Stage | None = None
    made: FileChanges | None = None  # the file changes that were made to reach that stage
    commit: str | None = None  # None if the branch had that content already


class _Journal(Value):
    done: _Step = _Step()
    pending: _Step | None = None


class BranchApplier:
    """Blocking: run it in a thread."""

    def __init__(self, branch: Branch, folder: RunFolder, change: Change) -> None:
        self._branch, self._change = branch, change
        self._snapshots = FileSnapshots(folder)
        self._path = folder.journal(f"{change.head}.branch")

    def move(self, stage: Stage, message: CommitMessage, only_on: str | None = None) -> str | None:
        """Returns the commit, or None if the branch has that content. `only_on` is the tip that it needs."""
        for _ in range(_MAX_TRIES):
            done = self._load()
            if done.stage == stage:
                return done.commit
            tip = self._writable_tip()
            if only_on not in (None, tip):
                raise BranchMoved
            said = message if stage == "applied" else message.reverting(done.commit)
            step = self._commit(tip, stage, self._changes_to_reach(done, stage), said.text)
            if step.commit is None:
                self._save(_Journal(done=step))
                return None
            self._save(_Journal(done=done, pending=step))
            self._writable_tip()  # making the commit may have taken a while
            if self._branch.advance(tip, step.commit, f"flowboard: {stage}"):
                with suppress(OSError):  # the commit is made, and the pending record is enough to find it
                    self._save(_Journal(done=step))
                return step.commit
        raise InputError(f"the branch '{self._branch.name}' keeps moving, so nothing was written. Try again.")

    def _writable_tip(self) -> str:
        name, tip = self._branch.name, self._branch.tip()
        if tip is None:
            raise InputError(
                f"the branch '{name}' has been deleted or renamed, so nothing was written. "
                "Create it again with git branch, then try again."
            )
        if folder := self._branch.checked_out_in():
            raise InputError(
                f"the branch '{name}' is checked out in {folder}, so nothing was written: the files there "
                "would not match a new commit. Switch that checkout to another branch, then try again."
            )
        return tip

    def _changes_to_reach(self, done: _Step, stage: Stage) -> FileChanges:
        if stage == "applied":
            return self._snapshots.load_changes(self._change.patch)
        if done.stage is None:
            raise InputError("the record of this change's commit is gone. Use git revert.", file=self._path)
        return {name: change.inverse for name, change in (done.made or {}).items()}

    def _commit(self, tip: str, stage: Stage, wanted: FileChanges, message: str) -> _Step:
        """Merges in a temporary working tree, so that the branch's own attributes choose the filters."""
        branch, prefix = self._branch, self._branch.repository.prefix
        if protected := [name for name in wanted if is_protected(name)]:
            raise MergeConflict(protected)
        with TemporaryDirectory() as scratch:
            tree, settings = Path(scratch, "tree").resolve(), self._required_filters()
            (tree / prefix).mkdir(parents=True)

            def git(*arguments: str, names: list[str] | None = None) -> str:
                return branch.git(*arguments, stdin=nul_separated(names or []), tree=tree, settings=settings)

            git("read-tree", tip)
            present = _files_to_check_out(git("ls-files", "--stage", "-z"), prefix, wanted)
            git("checkout-index", "-z", "--stdin", names=present)
            made = merge_changes(wanted, tree / prefix, self._snapshots)
            for name, change in made.items():
                self._snapshots.restore(tree / prefix, name, change.new)
            deleted = [str(prefix / name) for name, change in made.items() if change.new is None]
            written = [str(prefix / name) for name, change in made.items() if change.new]
            if deleted:
                git("update-index", "--force-remove", "-z", "--stdin", names=deleted)
            git("update-index", "--add", "-z", "--stdin", names=written)
            content = git("write-tree")
        if content == branch.git("rev-parse", f"{tip}^{{tree}}"):
            return _Step(stage=stage)
        branch.require_identity()
        commit = branch.git("commit-tree", "--no-gpg-sign", "-p", tip, content, stdin=message.encode())
        return _Step(stage=stage, made=made, commit=commit)

    def _required_filters(self) -> tuple[str, ...]:
        """When an optional filter fails, git stores the file as it is, such as a secret unencrypted."""
        names = self._branch.git("config", "--list", "--name-only", "-z").split("\0")
        drivers = [name.removesuffix(".clean") for name in names if name.startswith("filter.")]
        return tuple(f"{driver}.required=true" for driver in drivers if f"{driver}.smudge" in names)

    def _load(self) -> _Step:
        saved = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        journal = _Journal.model_validate(saved, extra="ignore")
        pending = journal.pending
        if pending and pending.commit and self._branch.contains(pending.commit):
            self._save(_Journal(done=pending))
            return pending
        return journal.done

    def _save(self, journal: _Journal) -> None:
        write_atomically(self._path, encode(journal))
        sync_path(self._path.parent)


def _files_to_check_out(index: str, prefix: Path, wanted: FileChanges) -> list[str]:
    """The branch's files at the change's paths, below them, and where they need a folder."""
    paths = {str(prefix / name): name for name in wanted}
    parents = {str(parent): name for name in wanted for parent in (prefix / name).parents}
    below = tuple(f"{path}/" for path in paths)
    found = []
    for entry in index.split("\0")[:-1]:
        details, _, path = entry.partition("\t")
        if path in paths or path in parents or path.startswith(below):
            if details.startswith(_SUBMODULE) or prefix.is_relative_to(path):
                raise MergeConflict([paths.get(path) or parents.get(path) or path])
            found.append(path)
    return found
