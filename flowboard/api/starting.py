"""The ways to start a new run: blocking, streaming, in the background, or as a dry run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from flowboard.api import checks
from flowboard.api.errors import file_errors
from flowboard.api.handle import Run
from flowboard.api.hosting import Session
from flowboard.api.options import StartOptions
from flowboard.api.prepare import plan_of
from flowboard.api.stream import RunStream
from flowboard.api.threads import block_on
from flowboard.api.values import Plan
from flowboard.engine.starting.launch import Prepared
from flowboard.engine.starting.launcher import launch


@dataclass(frozen=True)
class Start:
    """A new run whose arguments have been checked."""

    project: Path
    prepare: Callable[[], Prepared]
    options: StartOptions

    def block(self, dry_run: bool) -> Run | Plan:
        checks.flag("dry_run", dry_run)
        with file_errors():
            prepared = self.prepare()
            if dry_run:
                return plan_of(prepared)
            block_on(partial(self._start, prepared, Session(self.project)))
        return Run(self.project, prepared.folder, prepared.left_out, prepared.warnings)

    def stream(self) -> RunStream:
        async def work(session: Session) -> int:
            prepared = await asyncio.to_thread(self.prepare)  # cancelled here, it creates no run
            return await self._start(prepared, session)

        return RunStream(self.project, work)

    async def _start(self, prepared: Prepared, session: Session) -> int:
        """Returns the number of the last event that was seen."""
        if self.options.get("detach"):
            launch(self.project, prepared)
            session.on_created(prepared)
            return prepared.state.seq
        state = await session.start(prepared)
        return state.seq
