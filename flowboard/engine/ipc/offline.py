"""What is done to a run that has no engine."""

import asyncio
from pathlib import Path

from flowboard.config.approval import check_endpoints
from flowboard.domain.commands import Command, Refusal, Resume
from flowboard.domain.errors import InputError
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.state import RunState
from flowboard.engine.checkout import elsewhere, link_out, what_moved
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.address import socket_path
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.runs import delete_run
from flowboard.worker.context import RunResources
from flowboard.worker.git.worktrees import Worktrees


def objection_to(project: Path, state: RunState, command: Command) -> Refusal | None:
    """A run goes on in another folder or branch only with the person's word."""
    if not isinstance(command, Resume) or (here := elsewhere(project, state.place)) is None:
        return None
    if command.place != here:
        return Refusal(reason=what_moved(state.place, here))
    try:
        # It may have come with a cloned repository, and name any endpoint for the person's keys.
        check_endpoints(project, state.start.snapshot)
    except InputError as error:
        return Refusal(reason=str(error))
    return None


async def remove_run(project: Path, folder: RunFolder) -> None:
    """Delete a run, with the worktrees and the socket that a waiting or killed one still has."""
    if not folder.legacy and not engine_alive(folder):
        resources = RunResources(project, folder, Settings(), Snapshot())
        if not link_out(project, folder):
            await resources.shared(Worktrees).sweep(())
        await resources.aclose()
        socket_path(folder).unlink(missing_ok=True)
    await asyncio.to_thread(delete_run, folder)


async def append_command(
    project: Path, folder: RunFolder, command: Command, *, wakes: bool
) -> tuple[Refusal | None, bool]:
    """Under the lock. Returns the refusal, if there is one, and whether the run now wants an engine."""
    controller = Controller(project, folder, works=False)
    state = controller.state
    was_interrupted = state.status == "active"
    refusal, goes_on = None, False
    try:
        refusal = objection_to(project, state, command) or controller.submit(command)
        await controller.run(until=lambda: controller.idle)
        goes_on = (
            wakes and not refusal and (isinstance(command, Resume) or not elsewhere(project, state.place))
        )
        if goes_on and state.cause == "waiting":
            controller.submit(Resume())
    finally:
        await controller.close(None if goes_on or was_interrupted else "waiting")
    return refusal, goes_on and state.status == "active"
