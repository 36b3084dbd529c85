"""An attempt's artifacts: saved in the runner's own folder, where tools read them, and sent to the host."""

import asyncio
from pathlib import Path, PurePath
from typing import Protocol

from flowboard.domain.runner import Host
from flowboard.store.artifacts import artifact_exists, read_artifact, write_artifact
from flowboard.store.folder import ARTIFACT_PATH, RunFolder


class ArtifactFolder(Protocol):
    @property
    def path(self) -> Path: ...

    def save_artifact(self, content: str | bytes, suffix: str = ".txt") -> str: ...


class Artifacts:
    """Call `upload` before sending the host anything that refers to an artifact."""

    def __init__(self, folder: RunFolder, host: Host, unsent: list[str]) -> None:
        self._folder, self._host, self._unsent = folder, host, unsent

    @property
    def path(self) -> Path:
        return self._folder.path

    def save_artifact(self, content: str | bytes, suffix: str = ".txt") -> str:
        """Blocking. Returns the path that results and transcripts use to refer to it."""
        path = self._folder.save_artifact(content, suffix)
        self.include(path)
        return path

    def include(self, path: str) -> None:
        """Send this file of the folder with the next upload."""
        self._unsent.append(path)

    async def upload(self) -> None:
        paths = self._unsent[:]
        if not paths:
            return
        for path in await self._host.missing_artifacts(list(dict.fromkeys(paths))):
            await self._host.save_artifact(path, await asyncio.to_thread(read_artifact, self.path / path))
        del self._unsent[: len(paths)]  # only now, so that a cancelled upload is repeated

    async def local_copy(self, path: str) -> Path | None:
        """The artifact as a file here, whichever runner made it. None if the run has no such artifact."""
        if not ARTIFACT_PATH.fullmatch(path):
            return None
        copy = self.path / path
        if not artifact_exists(copy):
            data = await self._host.read_artifact(path)
            if data is None:
                return None
            await asyncio.to_thread(write_artifact, copy, data, sync=False)
        return copy

    async def resolve(self, given: str) -> str:
        """A path that a model gave. It may name an artifact where another runner, or run, kept it."""
        path = PurePath(given)
        if not path.is_absolute():
            return given
        copy = await self.local_copy("/".join(path.parts[-2:]))
        return str(copy or given)
