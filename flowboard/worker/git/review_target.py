"""Which two versions a review compares, from its flags and from the git hook that it may run in."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flowboard.domain.errors import InputError, suggest
from flowboard.worker.git.client import Git, GitError

_RANGE = re.compile(r"(.*?)\.\.\.?(.*)")
_MAX_COMMITS = 50


class Target(NamedTuple):
    scope: str  # in words
    start: str  # a commit, or the empty tree
    end: str | None = None  # a commit; None for the index or the working tree
    staged: bool = False
    commits: str | None = None  # the commits that it covers, as `git log` takes them


def split_range(project: Path, arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """The range of commits among a review's arguments, and the paths."""
    ranges = [each for each in arguments if _is_range(project, each)]
    if len(ranges) > 1:
        raise InputError(f"a review takes one range of commits, and got {' and '.join(ranges)}.")
    return next(iter(ranges), None), [each for each in arguments if each not in ranges]


def _is_range(project: Path, argument: str) -> bool:
    return ".." in argument and ".." not in argument.split("/") and not os.path.lexists(project / argument)


async def hook_index(git: Git) -> Path | None:
    """The index that git names to a hook of this working tree. `git commit -a` commits a temporary one."""
    name = os.environ.get("GIT_INDEX_FILE")
    if not name:
        return None
    index = git.root / name  # git runs a hook at the top of the working tree
    git_folder = Path(await git("rev-parse", "--absolute-git-dir"))
    return index if index.parent.resolve() == git_folder.resolve() else None


async def uncommitted_target(git: Git, base: str | None, staged: bool) -> Target:
    head = await git.commit("HEAD")
    if base is None:
        scope = "the staged changes" if staged else "the uncommitted changes"
        return Target(scope, head or await _empty_tree(git), staged=staged)
    start = await _merge_base(git, "--base", base, "HEAD")
    scope = f"the staged changes since {base}" if staged else f"the changes since {base}"
    return Target(scope, start, staged=staged, commits=f"{start}..{head}")


async def commit_target(git: Git, revision: str) -> Target:
    """A merge is compared with its first parent, which gives all that it brought into the branch."""
    commit = await _resolve(git, "--commit", revision)
    scope = f"commit {commit[:12]}"
    header = (await git("cat-file", "commit", commit)).partition("\n\n")[0]
    parent = re.search(r"(?m)^parent (\w+)$", header)
    if parent is None:
        return Target(scope, await _empty_tree(git), commit, commits=commit)
    if await git.commit(parent[1]) is None:
        raise InputError(
            f"--commit: the parent of '{revision}' is not in this shallow clone. Fetch more of it."
        )
    return Target(scope, parent[1], commit, commits=f"{parent[1]}..{commit}")


async def range_target(git: Git, text: str) -> Target:
    """`A..B` and `A...B` both mean the commits of B that A does not have."""
    found = _RANGE.fullmatch(text)
    if found is None:
        raise InputError(f"'{text}' is not a range of commits, such as main..HEAD.")
    first, last = found[1] or "HEAD", found[2] or "HEAD"
    end = await _resolve(git, text, last)
    start = await _merge_base(git, text, first, last)
    if start == end and await git.commit(first) != end:
        raise InputError(f"{text} holds no commit: {first} has all of {last}. Did you mean {last}..{first}?")
    return Target(f"the commits {text}", start, end, commits=f"{start}..{end}")


async def commit_messages(git: Git, target: Target) -> list[str]:
    """Of the newest commits, oldest first."""
    if target.commits is None:
        return []
    options = ("-z", "--reverse", f"--max-count={_MAX_COMMITS}", "--encoding=UTF-8", "--format=%h %B")
    output = await git.data("log", *options, target.commits, "--")
    return [each.strip() for each in output.decode(errors="replace").split("\0") if each]


async def is_checked_out(git: Git, commit: str) -> bool:
    """Whether HEAD has this commit in its history."""
    try:
        await git("merge-base", "--is-ancestor", commit, "HEAD")
    except GitError:
        return False
    return True


async def _empty_tree(git: Git) -> str:
    return await git("hash-object", "-t", "tree", "--stdin")


async def _resolve(git: Git, where: str, revision: str) -> str:
    commit = await git.commit(revision)
    if commit is None:
        known = (await git("for-each-ref", "--format=%(refname:short)")).splitlines()
        raise InputError(
            f"{where}: '{revision}' is not a branch, tag or commit here.{suggest(revision, known)}"
        )
    return commit


async def _merge_base(git: Git, where: str, base: str, tip: str) -> str:
    """From there, what others have added to `base` since is not shown as removed."""
    commit = await _resolve(git, where, base)
    try:
        return await git("merge-base", commit, await git.commit(tip) or "HEAD")
    except GitError as error:
        message = f"{where}: '{base}' shares no history with {tip}. In a shallow clone, fetch more of it."
        raise InputError(message) from error
