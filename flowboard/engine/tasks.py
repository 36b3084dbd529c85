"""The tasks that do a run's work: attempts, acceptance checks, and writing changes to the project.

What a node needs is read from its state each time, so work after a restart begins the ordinary way.
"""

import asyncio
import errno
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import DEFAULT_LIMITS, SUPERVISOR, Check
from flowboard.domain.graph.templates import render_shell, values_for
from flowboard.domain.job import Job, Outcome, Runner
from flowboard.domain.question import Question
from flowboard.domain.result import Failure
from flowboard.domain.rules.contracts import changes_files
from flowboard.domain.rules.interruption import abandon_requests, cut_off
from flowboard.domain.state import ENDED, Node
from flowboard.engine.host import AttemptHost
from flowboard.engine.jobs import job_for, store_contract
from flowboard.engine.scheduler import Scheduler
from flowboard.research.run_policy import policy_for
from flowboard.worker.context import RunResources
from flowboard.worker.executors.command import run_check
from flowboard.worker.git.merging import MergeConflict
from flowboard.worker.git.worktrees import Worktrees

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller

_Duty = Literal["attempt", "check", "change", "tidy"]
_KEEPS_WORKTREE: tuple[ev.NodeStatus, ...] = ("pending", "ready", "running", "waiting", "completed", "failed")


class _Busy(NamedTuple):
    duty: _Duty
    attempt: int
    task: "asyncio.Task[None]"


def failure_of(error: Exception) -> Failure:
    if isinstance(error, InputError):
        return Failure(kind="denied", message=str(error))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Failure(kind="disk", message=f"The disk is full ({error.strerror}). Free some space.")
    return Failure(kind="internal", message=f"{type(error).__name__}: {error}")


class TaskPool:
    def __init__(self, controller: "Controller", resources: RunResources, runner: Runner) -> None:
        self._controller, self._state = controller, controller.state
        self._resources, self._runner = resources, runner
        self._worktrees = resources.shared(Worktrees)
        self.scheduler = Scheduler(
            self._state,
            self._goes_alone,
            lambda node: bool(policy_for(self._state).held_back(self._state, node)),
        )
        self._busy: dict[str, _Busy] = {}  # at most one task for each node
        self._loner: str | None = None  # the writer that last went to work in the project itself
        self._inherited = self._state.seq  # the events up to here were logged by earlier owners
        self.fault: BaseException | None = None  # of the engine's own, which must not pass in silence

    @property
    def idle(self) -> bool:
        return not self._busy

    @property
    def nodes_idle(self) -> bool:
        return len(self._busy) == (SUPERVISOR in self._busy)

    def has(self, node_id: str) -> bool:
        return node_id in self._busy

    def attend(self, node: Node) -> None:
        """Queue the node or start its chore, as its state asks."""
        if node.id in self._busy or node.id == SUPERVISOR:
            return
        if node.change and node.change.to in ("applying", "undoing"):
            if self._may_land(node.change):
                self._spawn(node, "change", partial(self._land, node))
        elif node.status == "ready":
            self.scheduler.offer(node, time.time())
        elif self._awaits_check(node) and self._controller.works:
            self._spawn(node, "check", partial(self._check, node))
        elif node.status not in _KEEPS_WORKTREE and self._has_worktree(node):
            self._spawn(node, "tidy", partial(self._worktrees.discard, node.id))

    def call_off(self, node: Node) -> None:
        """Cancel the node's task if the log says that its work is no longer wanted."""
        if (busy := self._busy.get(node.id)) is None or busy.task.cancelling():
            return
        same = busy.attempt == len(node.attempts)
        if (busy.duty == "attempt" and not (same and node.status == "running")) or (
            busy.duty == "check" and not (same and self._awaits_check(node))
        ):
            busy.task.cancel()

    def fill_slots(self) -> None:
        state = self._state
        while (
            state.status == "active" and len(self._busy) - self.has(SUPERVISOR) < state.settings.concurrency
        ):
            node = self.scheduler.take(time.time(), exclusive_running=self._loner in self._busy)
            if node is None:
                return
            if node.id not in self._busy:
                self.start(node)

    def start(self, node: Node) -> None:
        number = len(node.attempts) + (not node.mid_attempt)
        resumed = ev.AttemptResumed(node=node.id) if node.mid_attempt else None
        try:
            job = job_for(self._state, node, self._resources.folder, attended=self._controller.attended)
            chain = job.contract.chain
            digest = store_contract(self._resources.folder, job.contract) if chain and not resumed else None
        except Exception as error:  # one node's fault must not end the run
            begun = resumed or ev.AttemptStarted(node=node.id, attempt=number)
            self._controller.commit([begun, ev.AttemptFinished(node=node.id, failure=failure_of(error))])
            return
        model = chain[0].model.key if chain else None
        self._controller.commit(
            [resumed or ev.AttemptStarted(node=node.id, attempt=number, model=model, contract=digest)]
        )
        self._spawn(self._state.node(node.id), "attempt", partial(self._attempt, job))

    async def dismiss(self) -> None:
        """End all work. A change that is being written is left to finish."""
        tasks = [busy.task for busy in self._busy.values()]
        for busy in self._busy.values():
            if busy.duty in ("attempt", "check"):
                busy.task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def sweep(self) -> None:
        kept = () if self._state.status in ENDED else self._state.having(*_KEEPS_WORKTREE)
        await self._worktrees.sweep({node.id for node in kept if node.attempts})

    def _may_land(self, order: ev.ChangeStatusChanged) -> bool:
        """A log from another folder may be a stranger's, so it writes nothing without the person's word."""
        at_home = self._state.place.folder == str(self._resources.project)
        return at_home or (order.by == "person" and order.seq > self._inherited)

    def _goes_alone(self, node: Node) -> bool:
        return self._may_write(node) and not self._worktrees.isolated

    def _may_write(self, node: Node) -> bool:
        return bool(self._state.settings.allow) and changes_files(self._state, node)

    def _has_worktree(self, node: Node) -> bool:
        return bool(node.attempts) and self._may_write(node) and self._worktrees.exists(node.id)

    def _awaits_check(self, node: Node) -> bool:
        return node.status == "completed" and node.judge == "check" and self._state.status not in ENDED

    def _spawn(self, node: Node, duty: _Duty, work: Callable[[], Coroutine[None, None, None]]) -> None:
        async def once_logged() -> None:
            await self._controller.synced()
            await work()

        def done(task: "asyncio.Task[None]") -> None:
            del self._busy[node.id]
            error = None if task.cancelled() else task.exception()
            if error and duty != "tidy":
                self.fault = error
            # A worktree that cannot be removed now is left to the last sweep, not tried in a loop.
            unmoved = self._state.node(node.id).seq == node.seq
            self._controller.task_ended(None if error and unmoved else node.id)

        if node.id != SUPERVISOR and self._goes_alone(node):
            self._loner = node.id
        task = asyncio.create_task(once_logged())
        task.add_done_callback(done)
        self._busy[node.id] = _Busy(duty, len(node.attempts), task)

    async def _attempt(self, job: Job) -> None:
        node_id = job.contract.node
        host = AttemptHost(self._controller, node_id, job.contract.attempt)
        try:
            outcome = await self._runner.run(job, host)
        except Exception as error:  # one node's fault must not end the run
            outcome = failure_of(error)
        except asyncio.CancelledError:
            if self._busy[node_id].task.cancelling():
                raise
            # A library let its own escape. Unrecorded, the node would be running for ever.
            outcome = Failure(kind="internal", message="the attempt was cancelled from within")
        if host.current:
            self._controller.commit(self._ending(self._state.node(node_id), outcome, host))

    def _ending(self, node: Node, outcome: Outcome, host: AttemptHost) -> list[ev.Event]:
        if isinstance(outcome, Question):
            via_supervisor = self._state.supervisor_planned and outcome.kind == "question"
            return [
                ev.QuestionAsked(
                    node=node.id, question=outcome, of="supervisor" if via_supervisor else "person"
                )
            ]
        if not isinstance(outcome, Failure):
            return [*abandon_requests(self._state, node.id), ev.AttemptFinished(node=node.id, result=outcome)]
        if outcome.kind == "disk" and not node.spec.traits.restartable:
            pause = ev.RunStatusChanged(to="paused", cause="disk", reason=outcome.message)
            return [pause, *cut_off(self._state, node, outcome.model_copy(update={"kind": "interrupted"}))]
        if outcome.kind == "budget" and host.shortfall and not outcome.cap:
            outcome = host.shortfall()
        return cut_off(self._state, node, outcome)

    async def _check(self, node: Node) -> None:
        check, result = node.spec.accept, node.result
        assert isinstance(check, Check) and result is not None
        minutes = (node.spec.limits or DEFAULT_LIMITS).over(DEFAULT_LIMITS).minutes or 0
        try:
            shell = render_shell(check.run, values_for(self._state, node, check.run))
            if result.change and not self._worktrees.exists(node.id):
                raise InputError("its worktree is gone, so its change cannot be checked.")
            where = self._worktrees.path(node.id) if self._has_worktree(node) else self._resources.project
            confined = node.added_by == "supervisor"
            passed, output = await run_check(
                self._resources, shell, where, result.text, minutes, confined=confined
            )
        except Exception as error:
            passed, output = False, failure_of(error).message
        now = self._state.nodes[node.id]
        if self._awaits_check(now) and len(now.attempts) == len(node.attempts):
            self._controller.commit([ev.CheckFinished(node=node.id, passed=passed, output=output)])

    async def _land(self, node: Node) -> None:
        order, change = node.change, node.result.change if node.result else None
        assert order is not None and change is not None
        undoing = order.to == "undoing"
        try:
            await (self._worktrees.undo if undoing else self._worktrees.apply)(change)
            to: ev.ChangeStage = "undone" if undoing else "applied"
            detail = order.detail
        except Exception as error:
            to = "applied" if undoing else "clashed"
            detail = str(error) if isinstance(error, MergeConflict) else failure_of(error).message
        # After a clash too: another attempt must start from the files as they are now.
        with suppress(OSError, InputError):
            await self._worktrees.discard(node.id)
        self._controller.commit(
            [ev.ChangeStatusChanged(node=node.id, to=to, by=order.by, detail=detail, keep=order.keep)]
        )
