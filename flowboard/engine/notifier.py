"""The person's own command, run when the run ends or begins to need them."""

import asyncio

from flowboard.domain.job import Shell
from flowboard.domain.state import ENDED, RunState
from flowboard.views.guidance import next_step
from flowboard.views.inbox import inbox
from flowboard.worker.context import RunResources
from flowboard.worker.executors.command import run_check

_MINUTES = 0.5


class Notifier:
    def __init__(self, state: RunState, resources: RunResources) -> None:
        self._state, self._resources = state, resources
        self._told = self._news()
        self._tasks: set[asyncio.Task[object]] = set()

    def check(self) -> None:
        news, told = self._news(), self._told
        self._told = news
        if news and news != told and (command := self._state.settings.notify):
            variables = {
                "FLOWBOARD_RUN": self._state.id,
                "FLOWBOARD_STATUS": news,
                "FLOWBOARD_MESSAGE": next_step(self._state).replace("\0", ""),
            }
            shell = Shell(command=command, variables=variables)
            task = asyncio.create_task(
                run_check(self._resources, shell, self._resources.project, "", _MINUTES)
            )
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _news(self) -> str | None:
        state = self._state
        # The command of a run from another folder may be a stranger's, until the person resumes it here.
        if not state.settings.notify or state.place.folder != str(self._resources.project):
            return None
        if state.status in ENDED:
            return state.status
        if state.cause not in (None, "asked", "waiting"):
            return "paused"
        return "waiting" if inbox(state) else None
