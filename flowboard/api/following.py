"""Following up a finished run: from options to a request, and hosting the new turn."""

from pathlib import Path

from flowboard.api.errors import refused
from flowboard.api.hosting import Session
from flowboard.api.options import FollowUpOptions
from flowboard.api.prepare import agent_of, plan_of, report_shape, settings_of, source_settings
from flowboard.api.values import Plan
from flowboard.domain.commands import Refusal
from flowboard.domain.settings import FollowUp
from flowboard.domain.state import RunState
from flowboard.engine.starting.launch import Prepared
from flowboard.engine.turns.opening import launch_turn, open_turn
from flowboard.engine.turns.preparing import prepare_turn
from flowboard.store.folder import RunFolder
from flowboard.store.lock import release_lock
from flowboard.store.runs import read_state


def request_of(project: Path, folder: RunFolder, text: str, options: FollowUpOptions) -> FollowUp:
    by_meaning = options.get("semantic") or options.get("embedding_model") is not None
    held = read_state(folder).settings.sources if by_meaning else ()
    sources = source_settings(project, options, held=held).model_copy(update=report_shape(project, options))
    return FollowUp(
        text=text,
        node=options.get("node"),
        model=options.get("model"),
        agent=agent_of(options),
        here=options.get("here", False),
        settings=settings_of(options, sources),
    )


def planned_turn(project: Path, folder: RunFolder, request: FollowUp) -> Prepared:
    turn = prepare_turn(project, folder, request)
    if isinstance(turn, Refusal):
        raise refused(turn)
    return turn.run


async def detach_turn(project: Path, folder: RunFolder, request: FollowUp) -> Prepared:
    prepared = await launch_turn(project, folder, request)
    if isinstance(prepared, Refusal):
        raise refused(prepared)
    return prepared


async def host_turn(session: Session, folder: RunFolder, request: FollowUp) -> tuple[Prepared, RunState]:
    """Until the turn ends or needs a person."""
    opened = await open_turn(session.project, folder, request)
    if isinstance(opened, Refusal):
        raise refused(opened)
    prepared, lock = opened
    try:
        session.on_continued(prepared)
        return prepared, await session.host(folder, lock, None)
    finally:
        release_lock(lock)


async def take_turn(
    session: Session, folder: RunFolder, text: str, options: FollowUpOptions
) -> tuple[Prepared, RunState]:
    request = request_of(session.project, folder, text, options)
    if not options.get("detach"):
        return await host_turn(session, folder, request)
    prepared = await detach_turn(session.project, folder, request)
    return prepared, prepared.state


def plan(project: Path, folder: RunFolder, text: str, options: FollowUpOptions) -> Plan:
    return plan_of(planned_turn(project, folder, request_of(project, folder, text, options)))
