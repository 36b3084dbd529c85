"""The files under a folder that an agent may see and git does not ignore."""

import os
from collections.abc import Iterator
from pathlib import Path

from flowboard.config.parsing.patterns import Glob, Ignores
from flowboard.worker.tools.access import Access


def entries(access: Access, folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        return sorted(filter(access.shows, found), key=lambda entry: (entry.name.casefold(), entry.name))


def walk(access: Access, top: Path, pattern: str) -> Iterator[os.DirEntry[str]]:
    """A pattern with no slash matches at any depth. One with a slash starts at `top` or the workspace."""
    pattern = pattern.removeprefix(f"{top}/").removeprefix(f"{access.name(top)}/").rstrip("/")
    glob = Glob.parse(pattern if "/" in pattern else f"**/{pattern}", dotfiles=True)
    # An ignored folder is searched if it is named explicitly.
    folders = [(top, glob, Ignores.above(top, access.root_of(top) or top) or Ignores())]
    while folders:
        folder, glob, ignores = folders.pop()
        try:
            ignores, inside = ignores.within(folder), entries(access, folder)
        except OSError:
            continue
        deeper = []
        for entry in inside:
            left, is_folder = glob.after(entry.name), entry.is_dir(follow_symlinks=False)
            enter = is_folder and left.goes_deeper
            if not (left.matched or enter) or ignores.cover(entry.path, folder=is_folder):
                continue
            if left.matched:
                yield entry
            if enter:
                deeper.append((Path(entry.path), left, ignores))
        folders += reversed(deeper)
