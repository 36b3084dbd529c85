"""A run's net change to the project, by file. It is computed from the state and the run's artifacts alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.domain.state import Node, RunState
from flowboard.i18n import mark
from flowboard.store.artifacts import read_artifact
from flowboard.store.changes import FileChange, FileSnapshot, applied_at, load_changes
from flowboard.store.folder import ARTIFACT_PATH, RunFolder
from flowboard.store.patches import (
    Version,
    Versions,
    make_patch,
    patches_by_file,
    run_merge_file,
    with_line_ends,
)

_MIXED = mark("edits from outside the run overlap its changes, and some of them may be shown with it")
_FILTERED = mark("git stores it through a filter, such as LFS, so `git apply` may refuse this part")


@dataclass(frozen=True)
class FileDiff:
    path: str  # relative to the project
    data: bytes  # the exact patch. As in git's own, its paths are relative to the repository's root.
    nodes: tuple[str, ...] = ()  # that changed the file, in order
    note: str | None = None  # why the patch may not be exact

    @property
    def patch(self) -> str:
        """The patch as text to show, without keys or a binary file's encoded content."""
        shown = re.sub(rb"(?ms)^GIT binary patch\n.*", b"Binary file changed\n", self.data)
        return last_known_keys().data(shown).decode("utf-8", "replace")


class ReadableDiff(NamedTuple):
    patch: bytes  # with renames found, and paths that are relative to the project
    writers: dict[str, str]  # by path: the node that changed the file last
    notes: dict[str, str]  # by path: why its diff may not be exact


def run_diff(state: RunState, folder: RunFolder, *, for_git: bool = False) -> list[FileDiff]:
    """The changes that are applied and not undone, with those that a fork has kept.

    A file that git stores through a filter shows its text. With `for_git` it is as `git apply` needs it.
    """
    files = _net_changes(state, folder)
    if not files:
        return []
    prefix = _place_in_repository(folder)
    versions = {prefix + path: net.versions(for_git) for path, net in files.items()}
    diffs = []
    for name, data in patches_by_file(versions, _hash_length(state)).items():
        path = name.removeprefix(prefix)
        diffs.append(FileDiff(path, data, tuple(files[path].nodes), files[path].note))
    return diffs


def readable_diff(state: RunState, folder: RunFolder) -> ReadableDiff:
    """The same change as `run_diff` gives, for a person to read."""
    files = _net_changes(state, folder)
    versions = {path: net.versions(for_git=False) for path, net in files.items()}
    return ReadableDiff(
        make_patch(versions, _hash_length(state), renames=True) if files else b"",
        {path: net.nodes[-1] for path, net in files.items()},
        {path: net.note for path, net in files.items() if net.note},
    )


def _hash_length(state: RunState) -> int:
    return len(_change_of(next(filter(_is_applied, state.nodes.values()))).head)


def _net_changes(state: RunState, folder: RunFolder) -> "dict[str, _NetChange]":
    applied = sorted(filter(_is_applied, state.nodes.values()), key=applied_at)
    if not applied:
        return {}
    files: dict[str, _NetChange] = {}
    for node in applied:
        for path, change in load_changes(folder.path, _change_of(node).patch).items():
            files.setdefault(path, _NetChange(folder)).add(node.id, change)
    undone = [node for node in state.nodes.values() if _is_undone(node)]
    for node in sorted(undone, key=applied_at):
        for path, change in load_changes(folder.path, _change_of(node).patch).items():
            if path in files:
                files[path].remove_from_context(change)
    return files


def unapplied(state: RunState) -> list[str]:
    """The nodes whose change is not in the diff yet, because it waits for a verdict or to be written."""
    nodes = [node for node in state.having("completed") if node.result and node.result.change]
    return list(dict.fromkeys(node.candidate_of or node.id for node in nodes if not _is_applied(node)))


def _change_of(node: Node) -> Change:
    assert node.result is not None and node.result.change is not None
    return node.result.change


def _is_applied(node: Node) -> bool:
    if node.result is None or node.result.change is None:
        return False
    if node.change:
        return node.change.to in ("applied", "undoing")
    return node.attempts[-1].carried  # by the run that this one was forked from, whatever its verdict is now


def _is_undone(node: Node) -> bool:
    return node.undone and node.result is not None and node.result.change is not None


def _place_in_repository(folder: RunFolder) -> str:
    """`git apply` skips, without an error, a path that lacks the subfolder in which it is run."""
    parents = folder.path.resolve().parents
    project = next((each.parent for each in parents if each.name == ".pi"), None)
    if project is None:
        return ""
    root = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    return "".join(f"{part}/" for part in Path(project).relative_to(root).parts)


class _Overlap(Exception):
    pass


class _NetChange:
    """One file before and after the run's changes, without the edits that others made between them."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._start: Version | None = None
        self._end: Version | None = None
        self._blobs: dict[bytes, bytes] = {}  # what git stores for a content, where that differs
        self.nodes: list[str] = []
        self.note: str | None = None

    def add(self, node: str, change: FileChange) -> None:
        old, new = self._read(change)
        if self.nodes:
            self._extend(old, new)
        else:
            self._start, self._end = old, new
        self.nodes.append(node)

    def _extend(self, old: Version | None, new: Version | None) -> None:
        try:
            self._end = _merge(old, self._end, new)
        except _Overlap:  # it builds on someone's edit, so that edit goes on both sides
            try:
                self._start, self._end = _merge(self._end, old, self._start), new
            except _Overlap:
                self._end, self.note = _merge_with_preference(old, self._end, new), _MIXED

    def remove_from_context(self, undone: FileChange) -> None:
        """A change may have been made on top of one that is undone now."""
        old, new = self._read(undone)
        try:
            start, end = _merge(new, self._start, old), _merge(new, self._end, old)
        except _Overlap:
            return
        # If either side lacks the undone change, a later node has reverted or repeated it.
        if start != self._start and end != self._end:
            self._start, self._end = start, end

    def versions(self, for_git: bool) -> Versions:
        sides = self._start, self._end
        if all(content.replace(b"\r\n", b"\n") == blob for content, blob in self._blobs.items()):
            if not self._blobs:
                return sides
            return _converted(sides, lambda data: data.replace(b"\r\n", b"\n"))
        present = [side.data for side in sides if side]
        if not for_git and not any(b"\0" in data for data in present):
            return sides
        if all(data in self._blobs for data in present):
            return _converted(sides, self._blobs.__getitem__)
        self.note = self.note or _FILTERED
        return sides

    def _read(self, change: FileChange) -> Versions:
        for content, blob in (change.blobs or {}).items():
            self._blobs[self._artifact(content)] = self._artifact(blob)
        return self._version(change.old), self._version(change.new)

    def _version(self, snapshot: FileSnapshot | None) -> Version | None:
        return Version(snapshot.kind, self._artifact(snapshot.content)) if snapshot else None

    def _artifact(self, path: str) -> bytes:
        file = self._folder.path / path
        # A run's folder may have come from elsewhere, and must not name a file outside itself.
        if not ARTIFACT_PATH.fullmatch(path) or file.resolve() != self._folder.path.resolve() / path:
            raise InputError(mark("a change names a file that is not an artifact of the run."), file=file)
        try:
            return read_artifact(file)
        except FileNotFoundError:
            raise InputError(
                mark("this file of a change is gone from the run's folder."), file=file
            ) from None


def _converted(sides: Versions, convert: Callable[[bytes], bytes]) -> Versions:
    old, new = (Version(side.kind, convert(side.data)) if side else None for side in sides)
    return old, new


def _merge(base: Version | None, now: Version | None, new: Version | None, *options: str) -> Version | None:
    """`now`, with the change from `base` to `new`."""
    if now == base:
        return new
    if new in (base, now):
        return now
    if base is None or now is None or new is None or "link" in (base.kind, now.kind, new.kind):
        raise _Overlap
    kind = new.kind if now.kind == base.kind else now.kind
    if now.data == base.data:
        return Version(kind, new.data)
    if new.data == base.data:
        return Version(kind, now.data)
    old, theirs = (with_line_ends(each.data, base.data, now.data) for each in (base, new))
    done = run_merge_file(old, now.data, theirs, *options)
    if done.returncode:
        raise _Overlap
    return Version(kind, done.stdout)


def _merge_with_preference(base: Version | None, now: Version | None, new: Version | None) -> Version | None:
    """Where they overlap, `new` stands."""
    try:
        return _merge(base, now, new, "--theirs")
    except _Overlap:
        return new
