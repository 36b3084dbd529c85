"""What each kind of task does, and the events that record how it ended."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.templates import check_of
from flowboard.domain.job import CheckOutcome, Job, Outcome
from flowboard.domain.messages.message import Message
from flowboard.domain.question import Question
from flowboard.domain.result import Failure
from flowboard.domain.rules.interruption import abandon_requests, cut_off
from flowboard.domain.rules.pauses import pause, pause_for_failure
from flowboard.domain.rules.soft_caps import closing_report
from flowboard.domain.runner import Runner
from flowboard.domain.state import ENDED, Node, RunState
from flowboard.engine.host import AttemptHost
from flowboard.engine.interface import Engine
from flowboard.engine.jobs import check_job_for, job_for
from flowboard.engine.project.run_branch import branch_of
from flowboard.engine.recovery import INTERRUPTED, REINSTALLED, token_of

# How a file that is missing, or of another version, can show.
_BROKEN_INSTALL = ("internal", "denied", "bad_request")


async def run_attempt(engine: Engine, runner: Runner, job: Job) -> None:
    host = AttemptHost(engine, job.contract.node, job.contract.attempt, job.shown)
    await _record_outcome(engine, job.contract.node, host, runner.run(job, host))


async def attach_attempt(engine: Engine, runner: Runner, node: Node) -> None:
    """Follow an attempt that an earlier engine started. One that is gone counts as interrupted."""
    host = AttemptHost(engine, node.id, len(node.attempts))

    async def attach() -> Outcome:
        job = job_for(engine.state, node, engine.folder, attended=engine.attended)
        token = token_of(node)
        assert token is not None
        try:
            return await runner.attach(job, host) or INTERRUPTED
        except Exception:  # the attempt fails, so its work must not go on unseen
            await abandon_attempt(engine, runner, node.id, token)
            raise

    await _record_outcome(engine, node.id, host, attach())


async def _record_outcome(engine: Engine, node_id: str, host: AttemptHost, work: Awaitable[Outcome]) -> None:
    try:
        outcome = await work
    except Exception as error:  # one node's error must not end the run
        outcome = engine.errors.failure_of(f"node {node_id}", error)
    except asyncio.CancelledError as error:
        if not host.current or _cancelled_by_engine():
            raise
        outcome = REINSTALLED
        if not engine.guard.was_reinstalled:
            outcome = engine.errors.failure_of(f"node {node_id}", error)
    suspect = isinstance(outcome, Failure) and outcome.kind in _BROKEN_INSTALL
    if suspect and engine.guard.reinstalled(after_failure=True):
        outcome = REINSTALLED
    if host.current:
        state, node = engine.state, engine.state.node(node_id)
        engine.commit([*closing_report(state, node, outcome), *_outcome_events(state, node, outcome)])


def _cancelled_by_engine() -> bool:
    """If not, a library let its own cancellation escape. Unrecorded, that work would never end."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _outcome_events(state: RunState, node: Node, outcome: Outcome) -> list[ev.Event]:
    if isinstance(outcome, Question):
        asks_caller = state.caller_supervises and node.spec.traits.uses_model
        to_supervisor = (state.supervisor_planned or asks_caller) and outcome.kind == "question"
        asked = ev.QuestionAsked(
            node=node.id, question=outcome, of="supervisor" if to_supervisor else "person"
        )
        return [*abandon_requests(state, node.id), asked]
    if not isinstance(outcome, Failure):
        return [*abandon_requests(state, node.id), ev.AttemptFinished(node=node.id, result=outcome)]
    if outcome.kind == "disk" and not node.spec.traits.restartable:
        # It may have had its effect, so only a person starts it again.
        interrupted = outcome.model_copy(update={"kind": "interrupted"})
        return [pause_for_failure(outcome), *cut_off(state, node, interrupted)]
    return cut_off(state, node, outcome)


def awaits_check(state: RunState, node: Node) -> bool:
    return node.status == "completed" and node.judge == "check" and state.status not in ENDED


async def _branch_tip(engine: Engine) -> str | None:
    if engine.state.settings.branch is None:
        return None
    branch = await asyncio.to_thread(branch_of, engine.project, engine.state)
    return await asyncio.to_thread(branch.tip) if branch else None


async def run_check(engine: Engine, runner: Runner, node: Node) -> None:
    host = AttemptHost(engine, node.id, len(node.attempts))
    tip = None
    try:
        tip = await _branch_tip(engine)
        outcome = await runner.check(check_job_for(engine.state, node), host)
    except (Exception, asyncio.CancelledError) as error:
        if _cancelled_by_engine():
            raise
        if engine.guard.reinstalled(after_failure=True):
            return  # it counts as interrupted
        failure = engine.errors.failure_of(f"the check of {node.id}", error)
        outcome = CheckOutcome(passed=False, output=failure.message)
    now = engine.state.nodes[node.id]
    if not awaits_check(engine.state, now) or len(now.attempts) != len(node.attempts):
        return
    if outcome.started:
        engine.commit([ev.CheckFinished(node=node.id, passed=outcome.passed, output=outcome.output, tip=tip)])
    elif engine.state.cause != "setup":
        command = check_of(engine.state, node)
        message = Message.of(
            "check_cannot_start",
            node=node.parent if node.item else node.candidate_of or node.id,
            command=command,
            error=outcome.output,
        )
        engine.commit([pause("setup", message)])


async def release_worktree(engine: Engine, runner: Runner, node_id: str) -> None:
    """A worktree that cannot be removed is left for the next engine, and fails nothing."""
    try:
        with suppress(OSError, InputError):
            await runner.release(node_id)
    except Exception as error:
        engine.errors.exception(f"removing the worktree of {node_id}", error)


async def abandon_attempt(engine: Engine, runner: Runner, node_id: str, token: str) -> None:
    try:
        await runner.abandon(token)
    except Exception as error:
        engine.errors.exception(f"ending the attempt of {node_id}", error)
