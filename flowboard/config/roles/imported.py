"""Folders of roles that belong to another program. They are only read, and nothing in them stops a run."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from flowboard.config.parsing import front_matter
from flowboard.config.paths import ConfigPaths, Scope, entries_of
from flowboard.config.pi_settings import PiSettings
from flowboard.config.roles.packages import packages_with_roles

Source = Literal["claude", "package"]

MAX_FILES = 500
MAX_BYTES = 5 << 20  # every run stores the prompts of all roles
MAX_FOLDERS = 200


class ImportedFolder(NamedTuple):
    path: Path
    scope: Scope
    source: Source


class Listing(NamedTuple):
    files: list[Path]
    folders: list[Path]
    complete: bool


def claude_homes(paths: ConfigPaths) -> dict[Path, Scope]:
    """Claude Code's own folders, lowest precedence first."""
    user = ConfigPaths.named(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", paths.project)
    homes: dict[Path, Scope] = {user: "global"}
    for folder in reversed(paths.upwards):
        in_project = folder == paths.root or folder.is_relative_to(paths.repository)
        if in_project and folder != Path.home():
            homes.setdefault(folder / ".claude", "project")
    return homes


def imported_folders(paths: ConfigPaths, settings: PiSettings | None) -> list[ImportedFolder]:
    """Lowest precedence first."""
    folders = [
        ImportedFolder(home / "agents", scope, "claude") for home, scope in claude_homes(paths).items()
    ]
    for package in reversed(packages_with_roles(paths, settings)):
        folders += [ImportedFolder(each, package.scope, "package") for each in reversed(package.folders)]
    return folders


def list_folder(top: Path, is_role: Callable[[Path], bool]) -> Listing:
    """The role files in a folder and below it, as far as the limits go."""
    files: list[Path] = []
    folders: list[Path] = []
    size = 0
    for folder, entries in _walk(top):
        if len(folders) == MAX_FOLDERS:
            return Listing(files, folders, complete=False)
        folders.append(folder)
        for path in filter(is_role, entries):
            size += _size_of(path)
            if len(files) == MAX_FILES or size > MAX_BYTES:
                return Listing(files, folders, complete=False)
            files.append(path)
    return Listing(files, folders, complete=True)


def _walk(top: Path) -> Iterator[tuple[Path, list[Path]]]:
    waiting, seen = deque([top]), set[str]()
    while waiting:
        folder = waiting.popleft()
        if not os.path.isdir(folder) or os.path.realpath(folder) in seen:  # noqa: PTH112
            continue
        seen.add(os.path.realpath(folder))
        entries = entries_of(folder)
        yield folder, entries
        waiting.extend(path for path in entries if not path.name.startswith((".", "node_modules")))


def _size_of(path: Path) -> int:
    """A file that cannot be read, or is too large to be a role, adds nothing to a run."""
    try:
        size = path.stat().st_size
    except OSError:
        return 0
    return size if size <= front_matter.MAX_BYTES else 0
