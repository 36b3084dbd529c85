"""A run's folder holds plain files only. A link there came with a clone, and could lead anywhere."""

import os
from pathlib import Path

from flowboard.domain.errors import InputError

LINK_IN_RUN = "this is a link, and a run never reads or writes through one. Remove it."


def first_link(folder: Path) -> Path | None:
    """A pipe or a device, which an archive can hold, counts as a link."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if link := first_link(Path(entry.path)):
                    return link
            elif not entry.is_file(follow_symlinks=False):
                return Path(entry.path)
    return None


def refuse_links(folder: Path) -> None:
    if link := first_link(folder):
        raise InputError(LINK_IN_RUN, file=link)
