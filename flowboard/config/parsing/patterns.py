"""Globs and .gitignore rules, and the project's files that match a glob."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_ALTERNATIVES = 64
_SKIPPED_FOLDERS = (".git", ".pi")


@dataclass(frozen=True)
class Glob:
    """The rest of a pattern during a folder walk. It is matched name by name, so no pattern is slow."""

    left: frozenset[tuple[str, ...]]
    dotfiles: bool  # if not, as in a shell, only a pattern's own dot matches a leading one

    @classmethod
    def parse(cls, pattern: str, *, dotfiles: bool = False) -> "Glob":
        return cls(frozenset(Path(each).parts for each in _alternatives(pattern)), dotfiles)

    @property
    def matched(self) -> bool:
        return () in self.left

    @property
    def goes_deeper(self) -> bool:
        return any(self.left)

    def after(self, name: str) -> "Glob":
        visible, left = self.dotfiles or not name.startswith("."), set()
        for parts in self.left:
            while parts[:1] == ("**",):
                if visible:
                    left.update([parts] if parts[1:] else [parts, ()])
                parts = parts[1:]
            if parts and fnmatchcase(name, parts[0]) and (visible or parts[0][0] == "."):
                left.add(parts[1:])
        return Glob(frozenset(left), self.dotfiles)


def _alternatives(pattern: str) -> list[str]:
    """`*.{py,js}` is two patterns."""
    patterns = [""]
    for position, part in enumerate(re.split(r"\{([^{},]*,[^{}]*)\}", pattern)):
        choices = part.split(",") if position % 2 else [part]
        patterns = [start + choice for start in patterns for choice in choices]
        if len(patterns) > _MAX_ALTERNATIVES:
            raise InputError(f"a glob has at most {_MAX_ALTERNATIVES} alternatives in braces.")
    return patterns


@dataclass(frozen=True)
class Ignores:
    rules: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()  # each with its folder, outermost first

    @classmethod
    def above(cls, path: Path, root: Path) -> "Ignores | None":
        """The rules from `path`'s repository, or else `root`, down to its parent. None if they ignore it."""
        lineage = [path, *path.parents]
        top = next((folder for folder in lineage if os.path.lexists(folder / ".git")), root)
        ignores = cls()
        for depth in range(lineage.index(top), 0, -1):
            ignores = ignores.within(lineage[depth])
            child = lineage[depth - 1]
            if ignores.cover(str(child), folder=os.path.isdir(child)):  # noqa: PTH112
                return None
        return ignores

    def within(self, folder: Path) -> "Ignores":
        """These rules and the folder's own."""
        from pathspec import GitIgnoreSpec

        places = (folder / ".git" / "info" / "exclude", folder / ".gitignore")
        files = (file for file in places if file.is_file() and not file.is_symlink())  # git follows no link
        lines = [line for file in files for line in file.read_text("utf-8-sig", "replace").splitlines()]
        if not lines:
            return self
        return Ignores((*self.rules, (f"{folder}/", GitIgnoreSpec.from_lines(filter(_is_rule, lines)))))

    def cover(self, path: str, *, folder: bool) -> bool:
        """Whether the rules ignore this path."""
        if folder:
            path += "/"
        verdicts = (spec.check_file(path.removeprefix(base)).include for base, spec in reversed(self.rules))
        return next((verdict for verdict in verdicts if verdict is not None), False)


def _is_rule(line: str) -> bool:
    """git skips a line that it cannot read, where pathspec would refuse the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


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
        entries = [entry for entry in found if entry.name not in _SKIPPED_FOLDERS]
    for entry in entries:
        left = glob.after(entry.name)
        if entry.is_dir(follow_symlinks=False):
            if left.goes_deeper and not ignores.cover(entry.path, folder=True):
                yield from _walk(Path(entry.path), left, ignores)
        elif left.matched and entry.is_file() and not ignores.cover(entry.path, folder=False):
            yield entry.path
