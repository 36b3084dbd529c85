"""A run with no board: progress to stderr, the result to stdout, and an exit code."""

import asyncio
import os
import time
from pathlib import Path
from typing import NoReturn

import typer

from flowboard.cli.common import COMPLETED, FAILED, NEEDS_PERSON, emit, warn
from flowboard.domain.commands import Resume
from flowboard.domain.events import Event
from flowboard.domain.state import RunState
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.ipc.offline import objection_to
from flowboard.engine.process import host
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive, take_lock
from flowboard.store.log import LogFollower
from flowboard.views import words
from flowboard.views.guidance import next_step
from flowboard.views.inbox import inbox
from flowboard.views.text.progress import progress_line
from flowboard.views.text.results import findings_list

_MOST_NEEDS = 10
_POLL_SECONDS = 0.1


def run_here(project: Path, folder: RunFolder, lock: int, resume: Resume | None = None) -> NoReturn:
    async def work() -> RunState:
        controller = Controller(project, folder, attended=False)
        state = controller.state
        controller.log.listeners.append(lambda events: _report(state, events))
        controller.on_trouble = warn
        warn(f"Run {state.id}: {words.one_line(state.goal)}")
        if resume and (refusal := objection_to(project, state, resume) or controller.submit(resume)):
            warn(refusal.reason)
            controller.works = False
        await host(controller, lock)
        return state

    conclude(folder, asyncio.run(work()))


def resume_here(project: Path, folder: RunFolder, resume: Resume | None) -> NoReturn:
    """Host the run or, if another engine has it, follow that one until it can go no further."""
    follower = None
    while (lock := take_lock(folder)) is None:
        if follower is None:
            follower = LogFollower(folder.events)
            follower.catch_up()
            warn(f"Run {folder.id} has an engine already. Following it.")
            if resume and (refusal := asyncio.run(RunLink(project, folder).send(resume))):
                warn(refusal.reason)
            resume = None  # said once: a pause that comes later stands
        time.sleep(_POLL_SECONDS)
        alive = engine_alive(folder)
        state = follower.state
        _report(state, list(follower.advance()))
        if (not alive and state.status != "active") or _only_a_person_can_help(state):
            conclude(folder, state)
    try:
        run_here(project, folder, lock, resume)
    finally:
        os.close(lock)


def _only_a_person_can_help(state: RunState) -> bool:
    theirs = all(node.judge == "person" for node in state.having("completed"))
    return bool(inbox(state)) and theirs and not (state.busy or state.by_status["ready"])


def _report(state: RunState, events: list[Event]) -> None:
    if lines := [line for event in events if (line := progress_line(state, event))]:
        warn("\n".join(lines))


def conclude(folder: RunFolder, state: RunState) -> NoReturn:
    usage = state.usage
    spend = f", {words.tokens(usage)} tokens, cost {words.cost(usage)}" if usage.tokens else ""
    tally = f"{len(state.by_status['accepted'])} of {words.plural(len(state.nodes), 'node')} accepted"
    warn(f"Run {state.id} is {state.status}: {tally}, {words.duration(state.busy_seconds)}{spend}.")
    if state.status == "completed":
        emit(folder.final.read_bytes().decode("utf-8"))
        raise typer.Exit(COMPLETED)
    needs = inbox(state)
    for need in needs[:_MOST_NEEDS]:
        lines = [f"\nWaiting for {need.title}.", *words.clip(need.detail, 2000).splitlines()]
        if need.options:
            lines.append(f"Options: {' | '.join(need.options)}")
        if need.kind == "verdict" and need.node and state.nodes[need.node].spec.accept == "pick":
            lines += findings_list(state.nodes[need.node]).splitlines()
        warn("\n  ".join([*lines, need.command]))
    if needs[_MOST_NEEDS:]:
        warn(f"\n{len(needs) - _MOST_NEEDS} more are listed by: flowboard status {state.id}")
    if not needs:
        warn(next_step(state))
    elif not any(need.command.startswith("flowboard resume") for need in needs):
        warn(f"\nThen: flowboard resume {state.id} --headless")
    raise typer.Exit(FAILED if state.status in ("failed", "stopped") else NEEDS_PERSON)
