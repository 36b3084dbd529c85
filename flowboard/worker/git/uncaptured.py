"""Finds what has been written in a copy and cannot be part of its change."""

import asyncio
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from flowboard.domain.errors import listed
from flowboard.worker.dependencies.marks import is_provided, provided_at
from flowboard.worker.dependencies.node_modules import NODE_CACHES
from flowboard.worker.git.client import Git
from flowboard.worker.git.trees import untracked
from flowboard.worker.protected import why_unwritable

IGNORED = "ignored by git"
IN_SUBMODULE = "inside a submodule"
_DEPENDENCIES = "installed dependencies"
ROUTINE = (IGNORED, _DEPENDENCIES)
_SUBMODULE_MODE = "160000"
_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", ".DS_Store"}
    | NODE_CACHES
)


async def find_uncaptured(git: Git, prefix: Path) -> dict[str, str]:
    """Each such path, from the top of the repository, with `REASON:STAMP`. A write changes the stamp."""
    staged, others, ignored, packages = await asyncio.gather(
        git.names("ls-files", "-z", "--stage"),
        untracked(git),
        git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
        git.names("ls-files", "-z", "--others", "--exclude-standard", "--", ":(glob)**/node_modules/**"),
    )
    reasons = {}
    inside = f"{prefix}/" if prefix.parts else ""
    for entry in (*staged, *(f"\t{name}" for name in others)):
        details, _, name = entry.partition("\t")
        if details.startswith(_SUBMODULE_MODE):
            reasons[f"{name}/"] = IN_SUBMODULE
        elif name.endswith("/"):
            reasons[name] = "a git repository of its own"
        elif not name.startswith(inside):
            reasons[name] = "outside the project"
        elif why_unwritable(name.removeprefix(inside).split("/")):
            reasons[name] = "a protected name"
    for name in ignored:
        reasons[name] = IGNORED
    for name in packages:  # a change leaves these out also where git does not ignore them
        parts = name.split("/")
        reasons["/".join(parts[: parts.index("node_modules") + 1]) + "/"] = _DEPENDENCIES
    return await asyncio.to_thread(_stamped, git.root, reasons)


def _stamped(root: Path, reasons: dict[str, str]) -> dict[str, str]:
    found, provided = {}, set()
    for name, reason in reasons.items():
        if not _CACHES.isdisjoint(Path(name).parts):
            continue
        if folders := [each for each in (Path(name), *Path(name).parents) if is_provided(root / each)]:
            provided.add(folders[-1])
        elif stamp := _stamp(root / name):
            found[name] = f"{reason}:{stamp}"
    for folder in provided:
        if stamp := _stamp(root / folder, newer_than=provided_at(root / folder)):
            found[f"{folder}/"] = f"{_DEPENDENCIES}:{stamp}"
    return found


def _stamp(path: Path, newer_than: int = -1) -> str:
    """Empty if there are no such files, apart from caches."""
    details = []
    for file in _files(path):
        with suppress(OSError):
            status = os.lstat(file)
            if status.st_mtime_ns > newer_than:
                details.append((file.removeprefix(str(path)), status.st_size, status.st_mtime_ns))
    if not details:
        return ""
    return hashlib.sha256(ascii(sorted(details)).encode()).hexdigest()[:16]


def _files(path: Path) -> Iterator[str]:
    if path.is_symlink() or not path.is_dir():
        yield str(path)
        return
    for folder, folders, names in os.walk(path):
        folders[:] = [each for each in folders if each not in _CACHES and each != ".git"]
        yield from (f"{folder}/{name}" for name in names if name not in _CACHES)


def written_since(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, list[str]]:
    """The paths that are new or changed, by the reason why no change can hold them."""
    by_reason: dict[str, list[str]] = {}
    for name, entry in now.items():
        if before.get(name) != entry:
            by_reason.setdefault(entry.partition(":")[0], []).append(name)
    return by_reason


def describe_uncaptured(reason: str, names: Iterable[str]) -> str:
    return f"Written but left out of the change ({reason}): {listed(sorted(names))}."
