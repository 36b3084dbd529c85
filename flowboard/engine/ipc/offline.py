"""Commands for a run that has no engine."""

import asyncio
from contextlib import closing
from pathlib import Path

from flowboard.config.approval import check_endpoints
from flowboard.domain.commands import Command, Refusal, Resume, Stop
from flowboard.domain.errors import InputError
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.decide import decide
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.state import ENDED, RunState
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.address import socket_path
from flowboard.engine.log_writer import EventLogWriter
from flowboard.engine.project.checkout import checkout_change, elsewhere
from flowboard.engine.stopping.listing import Listing
from flowboard.i18n import english
from flowboard.store.folder import RunFolder
from flowboard.store.links import refuse_links
from flowboard.store.lock import engine_alive
from flowboard.store.ownership import foreign_advice, is_own, mark_foreign
from flowboard.store.runs import delete_run, read_state
from flowboard.worker.context import RunResources
from flowboard.worker.git.worktrees import Worktrees


def objection_to(project: Path, state: RunState, command: Command) -> Refusal | None:
    """Refuse to resume a run in another folder or branch, unless the person has agreed to it."""
    if not isinstance(command, Resume):
        return None
    here = elsewhere(project, state.place)
    if here is None:
        return None
    if command.place != here:
        return Refusal.because(checkout_change(state.place, here))
    try:
        # The run may have come with a cloned repository, and could send the person's keys anywhere.
        check_endpoints(project, state.start.snapshot)
    except InputError as error:
        return Refusal.because(Message.of("endpoint_untrusted", error=str(error)))
    return None


def _has_remote_work(folder: RunFolder) -> bool:
    try:
        state = read_state(folder)
    except (InputError, OSError):
        return False  # a damaged run can be deleted too
    return bool(state.placements) and state.status not in ENDED


async def remove_run(project: Path, folder: RunFolder) -> None:
    """Delete a run, with the worktrees and the socket that a waiting or killed one still has."""
    if not folder.legacy and not engine_alive(folder):
        if await asyncio.to_thread(_has_remote_work, folder):  # nothing could end it afterwards
            raise InputError(Message.of("work_still_on_workers", run=folder.id).text)
        resources = RunResources(project, folder, Settings(), Snapshot())
        await resources.shared(Worktrees).sweep(())
        await resources.aclose()
        socket_path(folder).unlink(missing_ok=True)
    await asyncio.to_thread(delete_run, folder)


def _append_to_foreign_run(folder: RunFolder, command: Command) -> Refusal | None:
    """It can be stopped. No controller is made for it, so nothing of its own runs and nothing is applied."""
    refuse_links(folder.path)
    if not isinstance(command, Stop):
        return Refusal.because(Message.of("foreign_run", advice=foreign_advice(folder.id)))
    mark_foreign(folder)
    with closing(EventLogWriter(folder)) as log:
        decision = decide(log.state, command)
        if isinstance(decision, Refusal):
            return decision
        for event in decision:
            log.record(event)
        if error := log.try_sync():
            raise error
    return None


async def append_command(
    project: Path, folder: RunFolder, command: Command, *, wakes: bool
) -> tuple[Refusal | None, bool]:
    """The caller holds the lock. Returns the refusal, if any, and whether the run now needs an engine."""
    with english():  # the caller may be the app, and what an engine stores has one language
        return await _append(project, folder, command, wakes)


async def _append(
    project: Path, folder: RunFolder, command: Command, wakes: bool
) -> tuple[Refusal | None, bool]:
    if not is_own(folder):
        return _append_to_foreign_run(folder, command), False
    controller = Controller(project, folder, works=False)
    state = controller.state
    was_interrupted = state.status == "active"
    continues = False
    listing = Listing(controller)
    try:
        refusal = objection_to(project, state, command) or controller.submit(command)
        await controller.run(until=lambda: controller.idle)
        if wakes and not refusal:
            continues = isinstance(command, Resume) or not elsewhere(project, state.place)
        if continues and state.cause == "waiting":
            controller.submit(Resume(by=command.by, from_caller=command.from_caller))
    finally:
        await controller.close(None if continues or was_interrupted else "waiting")
    if controller.guard.loss:
        return Refusal.because(controller.guard.loss), False
    listing.update()
    return refusal, continues and state.status == "active"
