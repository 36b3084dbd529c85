"""Captures the diff that `flowboard review` looks at, once. Writes nothing to the repository."""

import mimetypes
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flowboard.config.freeze import freeze
from flowboard.config.secrets import child_environment
from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import Snapshot
from flowboard.worker.git import review_target
from flowboard.worker.git.client import PLAIN_DIFF, Git, Repository, repository_at
from flowboard.worker.git.hidden_text import UTF16_MARKS, as_utf8
from flowboard.worker.git.review_target import Target
from flowboard.worker.git.trees import snapshot
from flowboard.worker.protected import why_unreadable
from flowboard.worker.shell.processes import run_process

_LOCK_FILE = re.compile(r"(?:\.lock|\.lockb|-lock\.(?:json|yaml)|(?:^|/)go\.sum)$")
_CONTEXT = "-U8"
# Without prefixes, a reviewer that copies a file's name from the diff gives its real path.
_DIFF_OPTIONS = ("--patch-with-raw", "-z", "--no-abbrev", "-M", _CONTEXT, *PLAIN_DIFF, "--no-prefix")
_SUBMODULE = "160000"
_MAX_BYTES = 1 << 20
_SNIFFED_BYTES = 8000  # git takes a file for binary if these hold a NUL
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\n")
_BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/zip", "application/pdf")

_BINARY_PATCH = re.compile(r"(?m)^Binary files .* differ\n")

_BINARY = "is binary"
_OUTSIDE = "is outside this folder"
_TOO_LARGE = "is text of over 1 MB"
_NOT_FETCHED = "is in Git LFS, and its content has not been fetched"


class FileDiff(NamedTuple):
    path: str
    patch: str
    text: str  # the whole file after the change or, if it was deleted, before


class FrozenDiff(NamedTuple):
    scope: str  # in words
    files: list[FileDiff]
    left_out: dict[str, str]  # why, by path
    messages: tuple[str, ...] = ()  # of the commits that it covers
    commit: str | None = None  # the reviewed version, if that is a commit
    staged: bool = False
    checked_out: bool = True  # False if HEAD's history does not have `commit`
    prefix: str = ""  # the project's path in its repository

    @property
    def unread(self) -> list[str]:
        """The files that were left out although they may hold text that needs a review."""
        return [path for path, why in self.left_out.items() if why in (_TOO_LARGE, _NOT_FETCHED)]


class _Entry(NamedTuple):
    names: list[str]  # two for a rename
    blobs: tuple[str | None, str | None]  # before and after; None where the file is absent
    submodule: bool
    patch: str


class _LeftOut(Exception):
    """A file is not reviewed. The message says why."""


async def freeze_diff(
    project: Path, base: str | None, staged: bool, paths: Sequence[str] = (), *, commit: str | None = None
) -> FrozenDiff:
    """One of `paths` may be a range of commits."""
    commits, paths = review_target.split_range(project, paths)
    if sum(map(bool, (commit is not None, commits, base or staged))) > 1:
        raise InputError("--commit, a range, and --base or --staged each say what to review. Give only one.")
    repository = repository_at(project, _environment(project))
    if repository is None:
        raise InputError("there is no git repository here, or git is not installed. Review needs both.")
    with tempfile.TemporaryDirectory() as scratch:
        objects = {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{repository.store / "objects"}"',
        }
        git = Git(repository.root, repository.variables | objects)
        index = await review_target.hook_index(git)
        if commit is not None:
            target = await review_target.commit_target(git, commit)
        elif commits:
            target = await review_target.range_target(git, commits)
        else:
            # In a hook, what counts is what is being committed, and the working tree may differ from that.
            target = await review_target.uncommitted_target(git, base, staged or index is not None)
        if index is not None:
            git = git.with_index(index)
        entries, outside = await _compare(git, repository.prefix, target, paths)
        files, left_out = await _read_files(git, repository, entries)
        left_out |= dict.fromkeys(outside, _OUTSIDE)
        return FrozenDiff(
            target.scope,
            files,
            left_out,
            messages=tuple(await review_target.commit_messages(git, target)),
            commit=target.end,
            staged=target.staged,
            checked_out=target.end is None or await review_target.is_checked_out(git, target.end),
            prefix="/".join(repository.prefix.parts),
        )


def _environment(project: Path) -> dict[str, str]:
    """Without keys. A broken configuration is reported later, if there is anything to review."""
    try:
        return child_environment(freeze(project, model=None))
    except InputError:
        return child_environment(Snapshot())


async def _compare(
    git: Git, prefix: Path, target: Target, paths: Sequence[str]
) -> tuple[list[_Entry], list[str]]:
    """The changes in the project, and the changed files of the repository that are outside it."""
    wanted = [await _pathspec(git, target, git.root / prefix, path) for path in paths]
    if target.staged:
        command = ["diff-index", "--cached", "--ita-invisible-in-index", target.start]
    elif target.end:
        command = ["diff-tree", "-r", target.start, target.end]
    else:
        command = ["diff-tree", "-r", target.start, await snapshot(git, None, "review")]
        wanted = wanted or await _exclude_untracked_settings(git, prefix / ".pi")
    outside = []
    if prefix.parts and not paths:
        names = await git.names(*command, "--name-only", "-z", "--", f":(exclude,literal){prefix}")
        outside = [os.path.relpath(name, prefix) for name in names if ".pi" not in name.split("/")]
    if prefix.parts:
        command.append(f"--relative={prefix}/")
    command += _DIFF_OPTIONS
    output = await git.data("-c", f"core.bigFileThreshold={_MAX_BYTES}", *command, "--", *wanted)
    return list(_entries(output)), outside


async def _exclude_untracked_settings(git: Git, folder: Path) -> list[str]:
    """Setting up a model leaves an untracked file, which is not worth the cost of three reviewers."""
    names = await git.names("ls-files", "-z", "--others", "--directory", "--", f":(literal){folder}")
    return [f":(exclude,literal){name}" for name in names]


async def _pathspec(git: Git, target: Target, project: Path, path: str) -> str:
    absolute = Path(os.path.normpath(project / path))
    if absolute.is_relative_to(project):
        spec = f":(literal){absolute.relative_to(git.root)}"
        if os.path.lexists(absolute):
            return spec
        for tree in filter(None, (target.start, target.end)):  # it may have been deleted
            if await git("ls-tree", tree, "--", spec):
                return spec
    raise InputError(
        f"there is no '{path}' in this project. To compare with a branch, use --base; for a commit, --commit."
    )


def _entries(output: bytes) -> Iterator[_Entry]:
    """git lists the files first, with exact names, and then their patches in the same order."""
    listing, _, patch = output.partition(b"\0\0")
    fields = iter(os.fsdecode(listing).split("\0") if listing else ())
    patches = iter(re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))[1:])
    for line in fields:
        old_mode, new_mode, old, new, status = line[1:].split()
        names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
        if status == "U":
            raise InputError(f"{names[0]} has a merge conflict. Resolve and stage it, or drop --staged.")
        mode = old_mode if status == "D" else new_mode
        # A file that becomes a link is shown as removed and added.
        text = "".join(next(patches) for _ in range(2 if status == "T" else 1))
        before = None if status == "A" or old_mode == _SUBMODULE else old
        after = None if status == "D" else new
        yield _Entry(names, (before, after), mode == _SUBMODULE, text)


async def _read_files(
    git: Git, repository: Repository, entries: list[_Entry]
) -> tuple[list[FileDiff], dict[str, str]]:
    """The files to review, and why each of the others is left out."""
    left_out = {}
    # A change must not keep its own files from the reviewers by marking them as binary.
    trusts_marks = not any(Path(entry.names[-1]).name == ".gitattributes" for entry in entries)
    for entry in entries:
        why = await _why_left_out(git, entry, trusts_marks)
        if why:
            left_out[entry.names[-1]] = why
    entries = [entry for entry in entries if entry.names[-1] not in left_out]
    contents = await _read_blobs(git, [blob for entry in entries for blob in entry.blobs if blob])
    files = []
    for entry in entries:
        path, patch = entry.names[-1], entry.patch
        before, after = (contents.get(blob or "", b"") for blob in entry.blobs)
        if _LFS_POINTER.match(before) or _LFS_POINTER.match(after):
            try:
                before, after = (_lfs_content(repository, path, each) for each in (before, after))
            except _LeftOut as reason:
                left_out[path] = str(reason)
                continue
            patch = patch.partition("\n@@ ")[0].rstrip("\n") + "\n" + await _hunks(git, before, after)
        elif _BINARY_PATCH.search(patch):
            readable = as_utf8(after)
            if readable is None:
                left_out[path] = _BINARY
                continue
            before, after = as_utf8(before) or b"", readable
            patch = _BINARY_PATCH.sub("", patch) + await _hunks(git, before, after)
        text = after if entry.blobs[1] else before
        files.append(FileDiff(path, patch, text.decode("utf-8-sig", "replace")))
    return files, left_out


async def _why_left_out(git: Git, entry: _Entry, trusts_marks: bool) -> str | None:
    for name in entry.names:
        if why := why_unreadable(name.split("/")):
            return why
    if entry.submodule:
        return "is a submodule"
    if _LOCK_FILE.search(entry.names[-1]):
        return "is a lock file"
    if not _BINARY_PATCH.search(entry.patch):
        return None
    # git says the same of a large text file, which a review must not pass over as harmless.
    before, after = entry.blobs
    if after is None:
        return "was deleted, and is binary or over 1 MB"
    start, size = await _sniff(git, after)
    if b"\0" in start and not start.startswith(UTF16_MARKS):
        return _BINARY
    old_start, old_size = await _sniff(git, before) if before else (b"", 0)
    if max(size, old_size) > _MAX_BYTES:
        return _TOO_LARGE
    if trusts_marks and b"\0" not in start + old_start:
        return "is marked as binary in .gitattributes"
    return None


async def _sniff(git: Git, blob: str) -> tuple[bytes, int]:
    """The start of a blob and its size, without holding all of it in memory."""
    start, size = bytearray(), 0

    def keep(data: bytes) -> None:
        nonlocal size
        size += len(data)
        start.extend(data[: _SNIFFED_BYTES - len(start)])

    await run_process(git.launch("cat-file", "blob", blob), keep)
    return bytes(start), size


async def _read_blobs(git: Git, blobs: list[str]) -> dict[str, bytes]:
    data = await git.data("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs).encode())
    contents, position = {}, 0
    for blob in blobs:
        start = data.index(b"\n", position) + 1
        end = start + int(data[position:start].split()[2])
        contents[blob] = data[start:end]
        position = end + 1
    return contents


def _lfs_content(repository: Repository, path: str, data: bytes) -> bytes:
    """What an LFS pointer stands for, from the local store: a review downloads nothing."""
    pointer = _LFS_POINTER.match(data)
    if pointer is None:
        return data
    oid = pointer[1].decode()
    try:
        with (repository.store / "lfs" / "objects" / oid[:2] / oid[2:4] / oid).open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        kind = mimetypes.guess_type(path)[0] or ""
        raise _LeftOut(_BINARY if kind.startswith(_BINARY_TYPES) else _NOT_FETCHED) from error
    if b"\0" in content[:_SNIFFED_BYTES]:
        raise _LeftOut(_BINARY)
    if len(content) > _MAX_BYTES:
        raise _LeftOut(_TOO_LARGE)
    return content


async def _hunks(git: Git, before: bytes, after: bytes) -> str:
    blobs = [
        await git("hash-object", "-w", "--no-filters", "--stdin", stdin=data) for data in (before, after)
    ]
    patch = (await git.data("diff", "--text", _CONTEXT, *PLAIN_DIFF, *blobs)).decode(errors="replace")
    _header, heading, rest = patch.partition("\n@@ ")
    return heading.lstrip("\n") + rest
