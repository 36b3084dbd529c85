"""Captures the diff that `flowboard review` looks at, once. Writes nothing to the repository."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flowboard.config.freeze import freeze
from flowboard.config.secrets import child_environment
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.snapshot import Snapshot
from flowboard.worker.git.client import PLAIN_DIFF, Git, repository_at
from flowboard.worker.git.trees import snapshot
from flowboard.worker.protected import why_unreadable

_LOCK_FILE = re.compile(r"(?:\.lock|\.lockb|-lock\.(?:json|yaml)|(?:^|/)go\.sum)$")
# Without prefixes, a reviewer that copies a file's name from the diff gives its real path.
_DIFF_OPTIONS = ("--patch-with-raw", "-z", "--no-abbrev", "-M", "-U8", *PLAIN_DIFF, "--no-prefix")
_SUBMODULE = "160000"


class FileDiff(NamedTuple):
    path: str
    patch: str
    text: str  # the whole file after the change or, if it was deleted, before


class FrozenDiff(NamedTuple):
    scope: str  # in words
    files: list[FileDiff]
    left_out: dict[str, str]  # why, by path


class _Entry(NamedTuple):
    names: list[str]  # two for a rename
    blob: str | None  # a submodule has none
    patch: str


async def freeze_diff(project: Path, base: str | None, staged: bool, paths: Sequence[str] = ()) -> FrozenDiff:
    repository = repository_at(project, _environment(project))
    if repository is None:
        raise InputError("there is no git repository here, or git is not installed. Review needs both.")
    with tempfile.TemporaryDirectory() as scratch:
        objects = {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{repository.store / "objects"}"',
        }
        git = Git(repository.root, repository.variables | objects)
        start = await _start(git, base)
        if staged:
            command = ["diff-index", *_DIFF_OPTIONS, "--cached", "--ita-invisible-in-index", start]
        else:
            command = ["diff-tree", *_DIFF_OPTIONS, "-r", start, await snapshot(git, None, "review")]
        if repository.prefix.parts:
            command.insert(1, f"--relative={repository.prefix}/")
        wanted = [await _pathspec(git, start, project.resolve(), path) for path in paths]
        wanted = wanted or await _exclude_untracked_settings(git, repository.prefix / ".pi")
        entries = list(_entries(await git.data("-c", "core.bigFileThreshold=1m", *command, "--", *wanted)))
        left_out = {entry.names[-1]: why for entry in entries if (why := _why_left_out(entry))}
        files = await _with_texts(git, [entry for entry in entries if entry.names[-1] not in left_out])
    return FrozenDiff(_describe_scope(base, staged), files, left_out)


def _describe_scope(base: str | None, staged: bool) -> str:
    if base:
        return f"the staged changes since {base}" if staged else f"the changes since {base}"
    return "the staged changes" if staged else "the uncommitted changes"


def _environment(project: Path) -> dict[str, str]:
    """Without keys. A broken configuration is reported later, if there is anything to review."""
    try:
        return child_environment(freeze(project, model=None))
    except InputError:
        return child_environment(Snapshot())


async def _start(git: Git, base: str | None) -> str:
    """The merge base with `base`, so that what others have added there since is not shown as removed."""
    head = await git.commit("HEAD")
    if base is None:
        return head or await git("hash-object", "-t", "tree", "--stdin")
    if (commit := await git.commit(base)) is None:
        known = (await git("for-each-ref", "--format=%(refname:short)")).splitlines()
        raise InputError(f"--base: '{base}' is not a branch, tag or commit here.{suggest(base, known)}")
    try:
        return await git("merge-base", commit, head or "HEAD")
    except InputError as error:
        message = f"--base: '{base}' shares no history with HEAD. In a shallow clone, fetch more of it."
        raise InputError(message) from error


async def _exclude_untracked_settings(git: Git, folder: Path) -> list[str]:
    """Setting up a model leaves an untracked file, which is not worth the cost of three reviewers."""
    names = await git.names("ls-files", "-z", "--others", "--directory", "--", f":(literal){folder}")
    return [f":(exclude,literal){name}" for name in names]


async def _pathspec(git: Git, start: str, project: Path, path: str) -> str:
    absolute = Path(os.path.normpath(project / path))
    if absolute.is_relative_to(project):
        spec = f":(literal){absolute.relative_to(git.root)}"
        if os.path.lexists(absolute) or await git("ls-tree", start, "--", spec):  # it may have been deleted
            return spec
    raise InputError(f"there is no '{path}' in this project. To compare with a branch, use --base.")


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
        mode, blob = (old_mode, old) if status == "D" else (new_mode, new)
        # A file that becomes a link is shown as removed and added.
        text = "".join(next(patches) for _ in range(2 if status == "T" else 1))
        yield _Entry(names, None if mode == _SUBMODULE else blob, text)


def _why_left_out(entry: _Entry) -> str | None:
    for name in entry.names:
        if why := why_unreadable(name.split("/")):
            return why
    if entry.blob is None:
        return "is a submodule"
    if re.search(r"(?m)^Binary files .* differ$", entry.patch):
        return "is binary, or over 1 MB"
    return "is a lock file" if _LOCK_FILE.search(entry.names[-1]) else None


async def _with_texts(git: Git, entries: list[_Entry]) -> list[FileDiff]:
    data = await git.data("cat-file", "--batch", stdin="".join(f"{each.blob}\n" for each in entries).encode())
    files, position = [], 0
    for entry in entries:
        start = data.index(b"\n", position) + 1
        end = start + int(data[position:start].split()[2])
        files.append(FileDiff(entry.names[-1], entry.patch, data[start:end].decode("utf-8-sig", "replace")))
        position = end + 1
    return files
