"""The pool of tasks that do a run's work: at most one for each node.

What a node needs is read from its state each time, so work after a restart begins the ordinary way.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Literal, NamedTuple

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.contracts import changes_files
from flowboard.domain.runner import Runner
from flowboard.domain.state import ENDED, Node
from flowboard.engine import work
from flowboard.engine.interface import Engine
from flowboard.engine.jobs import job_for, store_contract
from flowboard.engine.project.changes import write_change
from flowboard.engine.recovery import attachable
from flowboard.engine.scheduler import Scheduler
from flowboard.engine.spending.budget import out_of_time
from flowboard.research.run_policy import policy_for

TaskKind = Literal["attempt", "check", "change", "cleanup"]


def _needs_worktree(node: Node) -> bool:
    """Once its change is saved and checked, a copy can be made again from that change."""
    if node.last and node.last.check_interrupted:
        return False
    if node.status == "completed":
        return node.judge == "check"
    return node.status in ("pending", "ready", "running", "waiting", "failed")


class _Running(NamedTuple):
    kind: TaskKind
    attempt: int
    task: "asyncio.Task[None]"


class TaskPool:
    def __init__(self, engine: Engine, runner: Runner) -> None:
        self._engine, self._state, self._runner = engine, engine.state, runner
        self.scheduler = Scheduler(self._state, self._is_exclusive, self._is_held)
        self.error: BaseException | None = None  # of the engine's own, which must not pass in silence
        # The resume tokens of attempts that an earlier engine left running, until they are attached to.
        self.detached = attachable(self._state)
        self._running: dict[str, _Running] = {}
        self._changes: dict[str, ev.ChangeStatusChanged] = {}  # the orders that wait for their turn
        self._change_writer: str | None = None
        self._deferred_checks: set[str] = set()
        self._isolated = False
        self._cancelled = False
        self._worktrees: set[str] = set()  # the nodes that may have one
        self._exclusive_writer: str | None = None  # the last node that wrote in the project itself
        self._inherited_seq = self._state.seq  # the events up to here were logged by earlier engines

    @property
    def idle(self) -> bool:
        return not self._running

    @property
    def nodes_idle(self) -> bool:
        return self._slots_taken == 0

    @property
    def writing(self) -> bool:
        return self._change_writer is not None or bool(self._changes)

    def has(self, node_id: str) -> bool:
        return node_id in self._running

    async def open(self) -> None:
        if self._state.settings.allow:  # otherwise no node writes, and git need not be asked
            self._isolated = await self._runner.isolates()
            self._worktrees = set(await self._runner.worktrees())

    def reconcile(self, node: Node) -> None:
        """Queue the node, or start the task that its state calls for."""
        writing = node.change is not None and node.change.to in ("applying", "undoing")
        if writing and node.change and node.id != self._change_writer and self._may_write_change(node.change):
            self._changes[node.id] = node.change
        if writing or node.id in self._running:
            return
        if node.id in self.detached:
            self._reconcile_detached(node)
        elif node.id == SUPERVISOR:
            return
        elif node.id in self._worktrees and not _needs_worktree(node):
            self._worktrees.discard(node.id)
            self._spawn(node, "cleanup", partial(work.release_worktree, self._engine, self._runner, node.id))
        elif node.status == "ready":
            self.scheduler.offer(node, time.time())
        elif self._may_check(node):
            if self._change_writer or self._changes:  # it would test files that are half written
                self._deferred_checks.add(node.id)
                return
            self._engine.commit([ev.CheckStarted(node=node.id)])
            if self._isolated and self._may_write(node):
                self._worktrees.add(node.id)
            self._spawn(node, "check", partial(work.run_check, self._engine, self._runner, node))

    def write_next_change(self) -> None:
        """Changes are written one at a time, in the order in which they were asked for."""
        if self._change_writer is not None:
            return
        for order in sorted(self._changes.values(), key=lambda order: order.seq):
            node = self._state.nodes[order.node]
            if node.change is not order or not self._may_write_change(order):
                del self._changes[node.id]
            elif node.id not in self._running:
                del self._changes[node.id]
                self._change_writer = node.id
                self._worktrees.discard(node.id)
                self._spawn(node, "change", partial(write_change, self._engine, self._runner, node))
                return
        while self._deferred_checks and not self._changes:
            self._engine.task_ended(self._deferred_checks.pop())

    def cancel_if_stale(self, node: Node) -> None:
        """Cancel the node's task if the log says that its work is not wanted any more."""
        running = self._running.get(node.id)
        if running is None or running.kind not in ("attempt", "check") or running.task.cancelling():
            return
        wanted = node.status == "running" if running.kind == "attempt" else self._may_check(node)
        if not wanted or running.attempt != len(node.attempts):
            running.task.cancel()

    def fill_slots(self) -> None:
        state = self._state
        while state.status == "active" and self._slots_taken < state.settings.concurrency:
            node = self.scheduler.take(time.time(), exclusive_running=self._exclusive_writer in self._running)
            if node is None:
                return
            if node.id not in self._running:
                self.start(node)

    def start(self, node: Node) -> None:
        """Begin the node's next attempt, or resume one that was waiting for an answer."""
        engine = self._engine
        resuming = node.mid_attempt
        begun: ev.Event = ev.AttemptStarted(node=node.id, attempt=len(node.attempts) + 1)
        if resuming:
            begun = ev.AttemptResumed(node=node.id)
        try:
            job = job_for(self._state, node, engine.folder, attended=engine.attended)
            if node.candidate_of and job.contract.writes and not self._isolated:
                raise InputError(Message.of("best_of_needs_git").text)
            if job.contract.first_model and not resuming:
                digest = store_contract(engine.folder, job.contract)
                begun = begun.model_copy(update={"model": job.contract.first_model, "contract": digest})
        except Exception as error:  # one node's error must not end the run
            if engine.guard.lost() or engine.guard.reinstalled(after_failure=True):
                return
            failure = engine.errors.failure_of(f"starting {node.id}", error)
            engine.commit([begun, ev.AttemptFinished(node=node.id, failure=failure)])
            return
        engine.commit([begun])
        if job.contract.writes and self._isolated:
            self._worktrees.add(node.id)
        self._spawn(
            self._state.node(node.id), "attempt", partial(work.run_attempt, engine, self._runner, job)
        )

    def cancel_all(self) -> None:
        """A change that is being written is left to finish."""
        if self._cancelled:
            return  # a second cancellation would cut their clean-up short
        self._cancelled = True
        for running in self._running.values():
            if running.kind in ("attempt", "check"):
                running.task.cancel()

    async def shutdown(self) -> None:
        self.cancel_all()
        await asyncio.gather(*(running.task for running in self._running.values()), return_exceptions=True)

    async def close(self) -> None:
        """Remove the worktrees that no later engine will need, and close the runner."""
        kept: set[str] = set()
        if self._engine.guard.loss:  # the state here may not be the log's, and git may not find the project
            kept = self._worktrees
        elif self._state.status not in ENDED:
            kept = {node.id for node in self._state.nodes.values() if node.attempts and _needs_worktree(node)}
        try:
            for node_id in await self._runner.worktrees():
                if node_id not in kept:
                    await work.release_worktree(self._engine, self._runner, node_id)
        finally:
            await self._runner.close()

    @property
    def _slots_taken(self) -> int:
        return len(self._running) - self.has(SUPERVISOR)

    def _reconcile_detached(self, node: Node) -> None:
        # The token is dropped only once the task runs. One cancelled sooner has told the runner nothing.
        async def attach() -> None:
            del self.detached[node.id]
            await work.attach_attempt(self._engine, self._runner, node)

        async def abandon() -> None:
            await work.abandon_attempt(self._engine, self._runner, node.id, self.detached.pop(node.id))

        if node.status != "running":
            self._spawn(node, "cleanup", abandon)
        elif self._engine.works:
            if node.id != SUPERVISOR and self._isolated and self._may_write(node):
                self._worktrees.add(node.id)
            self._spawn(node, "attempt", attach)

    def _may_check(self, node: Node) -> bool:
        state = self._state
        if not self._engine.works or not work.awaits_check(state, node):
            return False
        if state.cause == "setup" or self._engine.on_other_branch:
            return False
        at_minutes_cap = state.cap is not None and state.cap.name == "minutes"
        return not at_minutes_cap and not out_of_time(state, self._engine.checked_at)

    def _may_write_change(self, order: ev.ChangeStatusChanged) -> bool:
        """In another folder, whose log may be a stranger's, or on another branch, the person must ask."""
        at_home = self._state.place.folder == str(self._engine.project) and not self._engine.on_other_branch
        return at_home or (order.by == "person" and order.seq > self._inherited_seq)

    def _is_exclusive(self, node: Node) -> bool:
        return not self._isolated and self._may_write(node)

    def _is_held(self, node: Node) -> bool:
        return policy_for(self._state).held_back(self._state, node) is not None

    def _may_write(self, node: Node) -> bool:
        return bool(self._state.settings.allow) and changes_files(self._state, node)

    def _spawn(self, node: Node, kind: TaskKind, run: Callable[[], Coroutine[None, None, None]]) -> None:
        async def once_logged() -> None:
            await self._engine.synced()
            await run()

        def done(task: "asyncio.Task[None]") -> None:
            del self._running[node.id]
            if kind == "change":
                self._change_writer = None
            if kind == "check" and node.id in self._state.checking:
                self._engine.commit([ev.CheckInterrupted(node=node.id)])
            if not task.cancelled() and task.exception():
                self.error = task.exception()
            self._engine.task_ended(node.id)

        if node.id != SUPERVISOR and self._is_exclusive(node):
            self._exclusive_writer = node.id
        task = asyncio.create_task(once_logged())
        task.add_done_callback(done)
        self._running[node.id] = _Running(kind, len(node.attempts), task)
