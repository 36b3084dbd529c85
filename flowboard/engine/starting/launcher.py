"""Starting runs in the background, for the screens and the command line."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.domain.errors import InputError, listed
from flowboard.domain.settings import RunRequest
from flowboard.engine.ipc.client import RunLink, start_engine
from flowboard.i18n import mark
from flowboard.store.folder import RunFolder

if TYPE_CHECKING:
    from flowboard.engine.starting.launch import Prepared


def launch(project: Path, prepared: "Prepared") -> RunFolder:
    """Create the run and start a background engine for it."""
    from flowboard.engine.starting.launch import create

    folder, lock = create(prepared)
    try:
        start_engine(project, folder, lock)
    finally:
        os.close(lock)
    return folder


class BackgroundLauncher:
    """The screens' launcher. It imports and works in a thread, so that no screen is blocked."""

    def __init__(self, project: Path, warn: Callable[[str], None] = lambda warning: None) -> None:
        self._project, self._warn = project, warn

    async def start(self, request: RunRequest) -> RunFolder:
        def prepare_start() -> "Prepared":
            from flowboard.engine.starting.launch import prepare

            return prepare(self._project, request)

        return await self._launch(prepare_start)

    async def review_request(
        self, *, base: str | None, staged: bool, focus: str | None, fix: bool, test: str | None
    ) -> RunRequest:
        from flowboard.engine.starting.review import review_request
        from flowboard.worker.git.frozen_diff import freeze_diff

        diff = await freeze_diff(self._project, base, staged)
        if diff.left_out:
            self._warn(mark("Left out of the review: {files}.", files=listed(diff.left_out)))
        if not diff.files and (base or staged):
            raise InputError(mark("There is nothing to review in {scope}.", scope=diff.scope))
        if not diff.files:
            raise InputError(mark("There is no uncommitted change to review. For commits, name a Base."))
        return await asyncio.to_thread(
            review_request, self._project, diff, {}, fix=fix, test=test, graph=None, focus=focus
        )

    async def fork(self, folder: RunFolder, at: int | None, redo: Sequence[str]) -> RunFolder:
        def prepare() -> "Prepared":
            from flowboard.engine.starting.fork import prepare_fork

            return prepare_fork(self._project, folder, at, redo)

        return await self._launch(prepare)

    async def _launch(self, prepare: Callable[[], "Prepared"]) -> RunFolder:
        prepared = await asyncio.to_thread(prepare)
        folder = await asyncio.to_thread(launch, self._project, prepared)
        for warning in prepared.warnings:
            self._warn(warning)
        return folder

    async def delete(self, folder: RunFolder) -> None:
        from flowboard.engine.ipc.offline import remove_run

        await remove_run(self._project, folder)

    def control(self, folder: RunFolder) -> RunLink:
        return RunLink(self._project, folder, warn=self._warn)
