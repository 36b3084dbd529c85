"""The `--notify` command, which runs when the run ends or begins to need a person."""

import asyncio
from collections.abc import Iterable

from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.job import Shell
from flowboard.domain.state import ENDED, RunState
from flowboard.views.guidance import next_step
from flowboard.views.inbox import waits_for_person
from flowboard.views.words import safe_text
from flowboard.worker.context import RunResources
from flowboard.worker.shell.checks import run_check
from flowboard.worker.shell.notices import notify_in_sandbox

_MINUTES = 0.5


class Notifier:
    def __init__(self, state: RunState, resources: RunResources) -> None:
        self._state, self._resources = state, resources
        self._command = state.settings.notify or state.settings.sandboxed_notify
        self._waiting: set[str] = set()  # the nodes that have an item in the inbox
        self._tasks: set[asyncio.Task[object]] = set()
        self._update((SUPERVISOR, *state.nodes))
        self._last_status = self._status()

    def check(self, changed: Iterable[str] = ()) -> None:
        """`changed` are the nodes whose state has changed since the last call. No other is looked at."""
        self._update(changed)
        status, previous = self._status(), self._last_status
        self._last_status = status
        if self._command and status and status != previous:
            self._notify(self._command, status)

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _update(self, changed: Iterable[str]) -> None:
        if not self._command:
            return
        for node_id in changed:
            if waits_for_person(self._state, self._state.node(node_id)):
                self._waiting.add(node_id)
            else:
                self._waiting.discard(node_id)

    def _status(self) -> str | None:
        state = self._state
        # The command of a run from another folder may be a stranger's, until the person resumes it here.
        if state.place.folder != str(self._resources.project):
            return None
        if state.status in ENDED:
            return state.status
        if state.cause not in (None, "asked", "waiting"):
            return "paused"
        return "waiting" if self._waiting or state.proposal else None

    def _notify(self, command: str, status: str) -> None:
        variables = {
            "FLOWBOARD_RUN": self._state.id,
            "FLOWBOARD_STATUS": status,
            "FLOWBOARD_MESSAGE": safe_text(next_step(self._state).replace("\0", "")),
        }
        shell = Shell(command=command, variables=variables)
        task: asyncio.Task[object]
        if self._state.settings.notify:
            task = asyncio.create_task(
                run_check(self._resources, shell, self._resources.project, "", _MINUTES)
            )
        else:
            task = asyncio.create_task(notify_in_sandbox(self._resources, shell, _MINUTES))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
