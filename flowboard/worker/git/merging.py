"""Three-way merge of a change with the project's current files. Writes nothing to the project."""

import os
from pathlib import Path
from typing import TypeVar

from flowboard.domain.errors import listed
from flowboard.store.patches import run_merge_file, with_line_ends
from flowboard.worker.git.file_snapshots import (
    FileChange,
    FileChanges,
    FileSnapshot,
    FileSnapshots,
    file_in_the_way,
)
from flowboard.worker.protected import folded, why_unwritable

_T = TypeVar("_T")


class MergeConflict(Exception):
    """These files were also changed by someone else, in the same places. Nothing was written."""

    def __init__(self, files: list[str] | tuple[str, ...]) -> None:
        self.files = tuple(files)
        super().__init__(f"{listed(self.files)} changed in the same places meanwhile")


class Overlap(Exception):
    """Both sides changed the same part of one file."""


def merge_changes(wanted: FileChanges, project: Path, snapshots: FileSnapshots) -> FileChanges:
    """The file changes that apply `wanted` to the project and keep its other edits. Deletions come first."""
    changes, conflicts = {}, []
    for name, change in wanted.items():
        now = snapshots.capture(project, name)
        try:
            merged = merge_file(change.old, now, change.new, snapshots)
            if merged != now:
                changes[name] = FileChange(old=now, new=merged)
        except Overlap:
            conflicts.append(name)
    deleted = {name for name, change in changes.items() if change.new is None}
    conflicts += [name for name in changes.keys() - deleted if is_blocked(project, name, deleted)]
    conflicts += [name for name in changes if is_protected(name)]
    conflicts += _same_file_names(project, wanted)
    if conflicts:
        raise MergeConflict(sorted(set(conflicts)))
    return dict(sorted(changes.items(), key=lambda entry: entry[0] not in deleted))


def is_protected(name: str) -> bool:
    """A captured change never has such a path, but a run's folder may have come from elsewhere."""
    return name.startswith("/") or ".." in name.split("/") or why_unwritable(name.split("/")) is not None


def is_blocked(project: Path, name: str, deleted: set[str]) -> bool:
    path = project / name
    if obstacle := file_in_the_way(project, name):
        return obstacle not in deleted
    if path.is_symlink() or path.is_file() or not path.exists():
        return False
    inside = (each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())
    return not path.is_dir() or any(str(each.relative_to(project)) not in deleted for each in inside)


def _same_file_names(project: Path, wanted: FileChanges) -> list[str]:
    """Where case is ignored, renaming a.txt to A.txt would find the new file there and delete the old."""
    same: dict[tuple[str, int], list[str]] = {}
    for name in wanted:
        if os.path.lexists(project / name):
            same.setdefault((folded(name), (project / name).lstat().st_ino), []).append(name)
    return [name for names in same.values() if len(names) > 1 for name in names]


def _three_way(base: _T, now: _T, new: _T) -> _T:
    if now == base:
        return new
    if new in (base, now):
        return now
    raise Overlap


def merge_file(
    base: FileSnapshot | None, now: FileSnapshot | None, new: FileSnapshot | None, snapshots: FileSnapshots
) -> FileSnapshot | None:
    if now in (base, new) or base is None or now is None or "link" in (base.kind, now.kind):
        return _three_way(base, now, new)
    old, current = snapshots.content(base), snapshots.content(now)
    if new is None and with_line_ends(old, old, current) == current:
        return None
    if new is None or new.kind == "link":
        raise Overlap
    theirs = with_line_ends(snapshots.content(new), old, current)
    merged = _merge_bytes(with_line_ends(old, old, current), current, theirs)
    return FileSnapshot(kind=_three_way(base.kind, now.kind, new.kind), content=snapshots.store(merged))


def _merge_bytes(base: bytes, now: bytes, new: bytes) -> bytes:
    if base in (now, new) or now == new:
        return _three_way(base, now, new)
    done = run_merge_file(base, now, new)
    if done.returncode:  # conflicts, or a binary file
        raise Overlap
    return done.stdout
