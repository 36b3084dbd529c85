"""Puts a saved change into a fresh copy of the project, and describes the parts that conflict."""

import asyncio
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flowboard.domain.errors import InputError, listed
from flowboard.domain.result import Change
from flowboard.store.patches import run_merge_file, with_line_ends
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.git.file_snapshots import (
    FileChange,
    FileChanges,
    FileSnapshot,
    FileSnapshots,
    changes_path,
    file_in_the_way,
)
from flowboard.worker.git.merging import Overlap, is_blocked, is_protected, merge_file

Side = Literal["project", "change"]

MAX_REPORT = 24_000  # characters
_MAX_QUOTE = 4_000  # characters of one side of one hunk


async def restore_change(artifacts: Artifacts, workspace: Path, change: Change, *, on_conflict: Side) -> str:
    """Merge the change into the workspace. Where the two conflict, the named side stands.

    Returns the conflicts as text for a model, or "" if there are none. No file gets conflict markers.
    """
    snapshots = FileSnapshots(artifacts)
    await _fetch(artifacts, changes_path(change.patch))
    wanted = await asyncio.to_thread(snapshots.load_changes, change.patch)
    for each in wanted.values():
        for snapshot in filter(None, (each.old, each.new)):
            await _fetch(artifacts, snapshot.content)
    restorer = _Restorer(snapshots, workspace, on_conflict)
    return _report(await asyncio.to_thread(restorer.restore, wanted))


async def _fetch(artifacts: Artifacts, path: str) -> None:
    if await artifacts.local_copy(path) is None:
        raise InputError("the files of this change are gone from the run's folder.", file=path)


@dataclass(frozen=True)
class _Conflict:
    path: str
    text: str


class _Restorer:
    def __init__(self, snapshots: FileSnapshots, workspace: Path, side: Side) -> None:
        self._snapshots, self._workspace, self._side = snapshots, workspace, side
        self._conflicts: list[_Conflict] = []

    def restore(self, wanted: FileChanges) -> list[_Conflict]:
        if protected := [name for name in wanted if is_protected(name)]:
            raise InputError(f"this change writes where no change may: {listed(protected)}.")
        # Deletions come first, because they may make room for a file or a folder.
        for name in sorted(wanted, key=lambda name: wanted[name].new is not None):
            self._restore_file(name, wanted[name])
        return self._conflicts

    def _restore_file(self, name: str, change: FileChange) -> None:
        now = self._snapshots.capture(self._workspace, name)
        try:
            merged = merge_file(change.old, now, change.new, self._snapshots)
        except Overlap:
            merged = self._resolve(name, change.old, now, change.new)
        if merged == now:
            return
        if merged is not None and is_blocked(self._workspace, name, set()):
            self._conflict(name, "one side has a file where the other has a folder.", merged)
            if self._side == "project":
                return
            self._clear(name)
        self._snapshots.restore(self._workspace, name, merged)

    def _clear(self, name: str) -> None:
        if obstacle := file_in_the_way(self._workspace, name):
            (self._workspace / obstacle).unlink()
        else:
            shutil.rmtree(self._workspace / name)

    def _resolve(
        self, name: str, base: FileSnapshot | None, now: FileSnapshot | None, new: FileSnapshot | None
    ) -> FileSnapshot | None:
        if now is None:
            self._conflict(name, "the project has deleted this file, and the writer changed it.", new)
        elif new is None:
            self._conflict(name, "the writer deleted this file, and the project has changed it since.")
        elif any(each and each.kind == "link" for each in (base, now, new)):
            self._conflict(name, "both sides changed it, and it is or was a symbolic link.")
        elif any(each and b"\0" in self._snapshots.content(each) for each in (base, now, new)):
            self._conflict(name, "both sides changed this binary file.")
        else:
            return self._resolve_text(name, base, now, new)
        return now if self._side == "project" else new

    def _resolve_text(
        self, name: str, base: FileSnapshot | None, now: FileSnapshot, new: FileSnapshot
    ) -> FileSnapshot:
        current, theirs = self._snapshots.content(now), self._snapshots.content(new)
        old = b""
        if base is None:
            self._conflict(name, "both sides added this file.")
            kind = now.kind if self._side == "project" else new.kind
        else:
            saved = self._snapshots.content(base)
            old, theirs = with_line_ends(saved, saved, current), with_line_ends(theirs, saved, current)
            kind = new.kind if now.kind == base.kind else now.kind
        done = run_merge_file(old, current, theirs, "--ours" if self._side == "project" else "--theirs")
        if done.returncode:
            raise InputError(f"git cannot merge it: {done.stderr.decode(errors='replace')}", file=name)
        self._conflicts += _hunks(name, old, current, theirs, self._side)
        return FileSnapshot(kind=kind, content=self._snapshots.store(done.stdout))

    def _conflict(self, name: str, reason: str, writers: FileSnapshot | None = None) -> None:
        text = f"{name}: {reason}"
        content = self._snapshots.content(writers) if writers else b""
        if content and b"\0" not in content:
            text += f"\nThe change's file:\n{_quoted(content)}"
        self._conflicts.append(_Conflict(name, text))


def _hunks(name: str, base: bytes, now: bytes, new: bytes, side: Side) -> list[_Conflict]:
    """Each conflicting hunk, at its line in the file as `side` leaves it."""
    # The markers are longer than anything in the files that looks like one.
    size = 1 + max(map(len, re.findall(rb"(?m)^[<=>]+", b"\n".join((b"=======", now, new)))))
    marked = run_merge_file(base, now, new, f"--marker-size={size}").stdout
    common, *parts = re.split(rb"(?m)^[<=>]{%d}[^\n]*\n" % size, marked)
    line, conflicts = 1 + common.count(b"\n"), []
    for project, writer, common in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        text = f"{name}, line {line}:\nThe project's lines:\n{_quoted(project)}"
        conflicts.append(_Conflict(name, f"{text}\nThe change's lines:\n{_quoted(writer)}"))
        kept = project if side == "project" else writer
        line += kept.count(b"\n") + common.count(b"\n")
    return conflicts


def _quoted(lines: bytes) -> str:
    if not lines:
        return "(none)"
    text = lines.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
    shown = text[:_MAX_QUOTE]
    fence = "`" * (1 + max(map(len, re.findall("`+", f"`` {shown}"))))
    quoted = f"{fence}\n{shown}\n{fence}"
    if shown != text:
        quoted += f"\n({len(text) - len(shown):,} more characters are not shown)"
    return quoted


def _report(conflicts: list[_Conflict]) -> str:
    shown: list[str] = []
    room = MAX_REPORT
    for conflict in conflicts:
        room -= len(conflict.text) + 2
        if room < 0:
            break
        shown.append(conflict.text)
    if rest := conflicts[len(shown) :]:
        paths = list(dict.fromkeys(conflict.path for conflict in rest))
        shown.append(f"{len(rest):,} more conflicts are not shown, in {listed(paths)}.")
    return "\n\n".join(shown)
