"""Watching the configuration for edits."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from pathlib import Path

from flowboard.config.fingerprint import contents_digest, source_files, source_folders
from flowboard.config.paths import ConfigPaths
from flowboard.config.providers.pi_providers import logins_file
from flowboard.config.trust import trust_file

# Also poll at this interval: an edit can fall between two watches, and network disks send no events.
_RECHECK_MS = 3000
_STEP_MS = 150  # how often the watcher wakes, which is most of what an idle board costs


def _scan(project: Path) -> tuple[str, set[Path]]:
    """The files' digest, and the folders to watch. Editors save by renaming, which ends a file's watch."""
    paths = ConfigPaths(project.absolute())
    files = [*source_files(paths), logins_file(), trust_file()]
    wanted = {*source_folders(paths), *(path.parent for path in files)}
    wanted |= {Path(os.path.realpath(path)).parent for path in files}
    nearest = (next(filter(os.path.isdir, (folder, *folder.parents))) for folder in wanted)
    return contents_digest(files), set(nearest)


async def changes(project: Path, *, at_start: bool = False) -> AsyncIterator[None]:
    """Yields after each change to the files' contents, including in a `.pi/` that is created later.

    With `at_start` it also yields once at first. A caller that reads the files then misses no edit.
    """
    seen, folders = await asyncio.to_thread(_scan, project)
    if at_start:
        yield
    while True:
        watched = folders
        async with aclosing(_activity(watched)) as activity:
            async for _ in activity:
                now, folders = await asyncio.to_thread(_scan, project)
                if now != seen:
                    seen = now
                    yield
                if folders != watched:
                    break


async def _activity(folders: set[Path]) -> AsyncGenerator[None, None]:
    from watchfiles import awatch

    yield
    try:
        async for _ in awatch(
            *folders,
            recursive=False,
            watch_filter=None,
            step=_STEP_MS,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
        ):
            yield
    except (OSError, RuntimeError):  # a folder was just removed, or the system has no watches left
        while True:
            yield
            await asyncio.sleep(_RECHECK_MS / 1000)
