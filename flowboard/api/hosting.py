"""Starting and resuming a run in this process, until it ends or needs a person.

The engine is imported late, because a command for another process's engine does not need it.
"""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.api.options import ResumeOptions
from flowboard.domain.commands import Refusal, Resume
from flowboard.domain.errors import InputError, RunLostError
from flowboard.domain.events import Event
from flowboard.domain.settings import MAX_OUTAGE_MINUTES, Budget
from flowboard.domain.state import ENDED, RunState
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.project.checkout import elsewhere, what_moved
from flowboard.engine.stopping.guard import CHECK_SECONDS
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive, release_lock, take_lock
from flowboard.store.log import LogFollower
from flowboard.store.ownership import require_own
from flowboard.store.registry import key_of, loss_of
from flowboard.views.inbox import inbox

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller
    from flowboard.engine.starting.launch import Prepared

_POLL_SECONDS = 0.1


def budget_of(cost: float | None, tokens: int | None, minutes: float | None) -> Budget:
    for name, value in (("cost", cost), ("tokens", tokens), ("minutes", minutes)):
        if value is not None and not 0 < value < 1e15:
            raise InputError(f"--max-{name} must be a number above 0, with at most 15 digits.")
    return Budget(cost=cost, tokens=tokens, minutes=minutes)


def check_outage_minutes(minutes: float | None) -> None:
    if minutes is not None and not 0 <= minutes <= MAX_OUTAGE_MINUTES:
        raise InputError(f"--outage-minutes must be a number from 0 to {MAX_OUTAGE_MINUTES:,}.")


def resume_command(
    project: Path, folder: RunFolder, state: RunState, options: ResumeOptions
) -> Resume | None:
    """None for a run that has ended, since there is nothing to resume."""
    if folder.legacy:
        raise InputError(f"'{folder.id}' is a run of pi-agents-flow. It can be replayed, but not resumed.")
    if not engine_alive(folder):
        require_own(folder)
    if state.status in ENDED:
        return None
    budget = budget_of(options.get("max_cost"), options.get("max_tokens"), options.get("max_minutes"))
    check_outage_minutes(options.get("outage_minutes"))
    place = elsewhere(project, state.place)
    if place and not options.get("here"):
        raise InputError(f"{what_moved(state.place, place)} To go on here all the same, pass --here.")
    return Resume(
        budget=budget,
        concurrency=options.get("concurrency"),
        max_nodes=options.get("max_nodes"),
        max_attempts=options.get("max_attempts"),
        outage_minutes=options.get("outage_minutes"),
        wait_for_quota=options.get("wait_for_quota"),
        setup=options.get("setup"),
        place=place,
    )


class Session:
    """Hosts one run, and reports nothing. The command line and streams override the `on_` methods.

    Cancelling `start` or `resume` pauses the run, ends its processes and releases its lock.
    """

    def __init__(self, project: Path) -> None:
        self.project = project
        self.refusal: Refusal | None = None  # of the last Resume command

    def on_created(self, prepared: "Prepared") -> None:
        """The new run's folder exists."""

    def on_continued(self, prepared: "Prepared") -> None:
        """A follow-up is in the run's log."""

    def on_hosting(self, state: RunState) -> None:
        """This process has taken the run."""

    def on_following(self, folder: RunFolder) -> None:
        """Another engine has the run."""

    def on_events(self, state: RunState, events: list[Event]) -> None:
        """These events are on disk."""

    def on_warning(self, message: str) -> None:
        """A refusal, or trouble that the log cannot record."""

    async def serve(self, controller: "Controller", lock: int) -> None:
        from flowboard.engine.process import serve

        await serve(controller, lock)

    async def start(self, prepared: "Prepared") -> RunState:
        from flowboard.engine.starting.launch import create

        folder, lock = create(prepared)
        try:
            self.on_created(prepared)
            return await self.host(folder, lock, None)
        finally:
            release_lock(lock)

    async def resume(self, folder: RunFolder, command: Resume | None) -> RunState:
        """Host the run or, if another engine has it, follow that one. A run that has ended is cleaned up."""
        self.refusal = None
        lock = take_lock(folder)
        if lock is None:
            self.on_following(folder)
            follower = LogFollower(folder.events)
            state = follower.catch_up()
            if command:
                lock = await self._send_or_lock(folder, command)
            if lock is None:
                command = None  # it is sent once, so that a later pause holds
                lock = await self._follow(folder, follower)
            if lock is None:
                return state
        try:
            return await self.host(folder, lock, command)
        finally:
            release_lock(lock)

    async def host(self, folder: RunFolder, lock: int, command: Resume | None) -> RunState:
        """The caller holds the lock, and releases it."""
        from flowboard.engine.controller import Controller
        from flowboard.engine.ipc.offline import objection_to

        controller = Controller(self.project, folder, attended=False)
        state = controller.state

        def report(events: list[Event]) -> None:
            if controller.guard.log_is_whole():  # otherwise they are on no disk
                self.on_events(state, events)

        controller.log.listeners.append(report)
        controller.on_trouble = self.on_warning
        self.on_hosting(state)
        refusal = None
        if command:
            refusal = objection_to(self.project, state, command) or controller.submit(command)
        if refusal:
            self._refused(refusal)
            controller.works = False
        await self.serve(controller, lock)
        return state

    async def _send_or_lock(self, folder: RunFolder, command: Resume) -> int | None:
        """The lock, if the engine has exited before it could take the command."""
        outcome = await RunLink(self.project, folder).send_or_lock(command)
        if isinstance(outcome, Refusal):
            self._refused(outcome)
            return None
        return outcome

    async def _follow(self, folder: RunFolder, follower: LogFollower) -> int | None:
        """Follow another engine until the run ends or needs a person. If that engine dies, take its lock."""
        state, since = follower.state, time.time()
        key = key_of(folder, state.start.at)
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            alive = engine_alive(folder)
            if not alive:
                await _raise_if_lost(folder, key, since)
            elif not folder.events.exists():
                continue  # its engine is about to say why
            self.on_events(state, list(follower.advance()))
            if not alive and state.status != "active":
                return None
            if _only_a_person_can_help(state):
                return None
            lock = None if alive else take_lock(folder)
            if lock is not None:
                return lock

    def _refused(self, refusal: Refusal) -> None:
        self.refusal = refusal
        self.on_warning(refusal.reason)


async def _raise_if_lost(folder: RunFolder, key: str, since: float) -> None:
    """A follower must not take over what is left of a run that its engine has lost."""
    if not folder.events.exists():
        await asyncio.sleep(2 * CHECK_SECONDS)  # until the engine has noticed
    loss = loss_of(key)
    if loss and loss.at >= since and loss.message["code"] != "lock_removed":
        raise RunLostError(loss.message["reason"], loss.message["code"], loss.message["params"])


def _only_a_person_can_help(state: RunState) -> bool:
    if state.busy or state.by_status["ready"]:
        return False
    if any(node.judge not in ("person", "rivals") for node in state.having("completed")):
        return False
    return bool(inbox(state))
