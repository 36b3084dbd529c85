"""Starting runs in the background, for the screens and the command line."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.domain.settings import RunRequest
from flowboard.engine.ipc.client import RunLink, start_engine
from flowboard.store.folder import RunFolder

if TYPE_CHECKING:
    from flowboard.engine.launch import Prepared


def launch(project: Path, prepared: "Prepared") -> RunFolder:
    """Create the run and start a background engine for it."""
    from flowboard.engine.launch import create

    folder, lock = create(prepared)
    try:
        start_engine(project, folder, lock)
    finally:
        os.close(lock)
    return folder


class BackgroundLauncher:
    """The screens' launcher. It imports and works in a thread, so that no screen is blocked."""

    def __init__(self, project: Path) -> None:
        self._project = project

    async def start(self, request: RunRequest) -> RunFolder:
        def start() -> RunFolder:
            from flowboard.engine.launch import prepare

            return launch(self._project, prepare(self._project, request))

        return await asyncio.to_thread(start)

    async def fork(self, folder: RunFolder, at: int | None, redo: Sequence[str]) -> RunFolder:
        def fork() -> RunFolder:
            from flowboard.engine.fork import prepare_fork

            return launch(self._project, prepare_fork(self._project, folder, at, redo))

        return await asyncio.to_thread(fork)

    async def delete(self, folder: RunFolder) -> None:
        from flowboard.engine.ipc.offline import remove_run

        await remove_run(self._project, folder)

    def control(self, folder: RunFolder) -> RunLink:
        return RunLink(self._project, folder)
