"""The project's files that match a glob."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from flowboard.config.parsing.patterns import Glob, Ignores
from flowboard.domain.errors import InputError

_NEVER = (".git", ".pi")


def matching_files(project: Path, pattern: str, most: int) -> list[str]:
    """Sorted paths from the project's root, without those that git ignores."""
    relative = Path(pattern.removeprefix(f"{project}/"))
    if relative.is_absolute() or ".." in relative.parts or pattern.startswith("~"):
        raise InputError("a glob stays inside the project. For other files, list their paths in a file.")
    files = list(islice(_walk(project, Glob.parse(str(relative)), Ignores()), most + 1))
    if len(files) > most:
        raise InputError(f"more than {most:,} files match '{pattern}'. Narrow it.")
    return sorted(file.removeprefix(f"{project}/") for file in files)


def _walk(folder: Path, glob: Glob, ignores: Ignores) -> Iterator[str]:
    ignores = ignores.within(folder)
    with os.scandir(folder) as found:
        entries = [entry for entry in found if entry.name not in _NEVER]
    for entry in entries:
        left = glob.after(entry.name)
        if entry.is_dir(follow_symlinks=False):
            if left.goes_deeper and not ignores.cover(entry.path, folder=True):
                yield from _walk(Path(entry.path), left, ignores)
        elif left.matched and entry.is_file() and not ignores.cover(entry.path, folder=False):
            yield entry.path
