"""The controller of a run. Commands and outcomes become events here, and events become work."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard import awake
from flowboard.current_run import cancel_if_lost, guarded_by
from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.commands import Accept, Command, Refusal, Undo, UndoAll
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.spec import REVIEW_SUFFIX, SUPERVISOR
from flowboard.domain.job import LiveText
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.advance import advance
from flowboard.domain.rules.pauses import pause, pause_for_failure, pause_for_refusal
from flowboard.domain.runner import AttemptRunner, Runner, SourceStore
from flowboard.domain.state import ENDED
from flowboard.engine import completion, supervisor
from flowboard.engine.command_checks import validate_command
from flowboard.engine.error_log import ErrorLog
from flowboard.engine.log_writer import EventLogWriter
from flowboard.engine.notifier import Notifier
from flowboard.engine.project.checkout import BranchWatch, checkout_change, find_symlink
from flowboard.engine.recovery import interruptions, recovery
from flowboard.engine.spending import budget
from flowboard.engine.spending.daily_budget import DailyBudget
from flowboard.engine.spending.provider_gate import ProviderGate
from flowboard.engine.stopping.guard import RunGuard
from flowboard.engine.stopping.halting import Halting
from flowboard.engine.tasks import TaskPool
from flowboard.engine.turns import results
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.store.links import LINK_IN_RUN
from flowboard.store.ownership import mark_own, require_own, sign_content
from flowboard.worker.context import RunResources
from flowboard.worker.runner import AttemptOnlyRunner, LocalRunner

if TYPE_CHECKING:
    from flowboard.remote.sending.runner import TemporalRunner

DISK_RETRY_SECONDS = 1.0
_MAY_END_WHILE_PAUSED = ("waiting", "quality", "budget", "daily_cap", "checkout")
_SWITCHES_BRANCH = re.compile(r"\b(git\b.*\b(switch|checkout)|gh pr checkout)\b")


def _whole_runner(runner: AttemptRunner, resources: RunResources) -> Runner:
    if isinstance(runner, Runner):
        return runner
    methods = ("attach", "abandon", "check", "isolates", "worktrees", "release")
    if any(hasattr(runner, name) for name in methods):  # the local ones would take their place in silence
        missing = [name for name in (*methods, "close") if not hasattr(runner, name)]
        raise TypeError(f"the runner has no {listed(missing, 7)}. Give it all of Runner, or only `run`.")
    return AttemptOnlyRunner(resources, runner.run)


class Controller:
    """The caller holds the run's lock, awaits `run`, and then `close`."""

    def __init__(
        self,
        project: Path,
        folder: RunFolder,
        *,
        attended: bool = True,
        works: bool = True,
        runner: Callable[[RunResources], AttemptRunner] = LocalRunner,
    ) -> None:
        self.attended = attended  # whether anyone could be asked to approve a command
        self.works = works  # False for a command that only appends: it starts no attempt or check
        if link := find_symlink(project, folder):
            raise InputError(LINK_IN_RUN, file=link)
        require_own(folder)
        mark_own(folder)  # it may be of the first release, or have been moved to another disk
        self.guard = RunGuard(project, folder, works=works)
        try:
            self._open(project, folder, runner)
        except BaseException:
            self.guard.close()
            raise

    def _open(
        self, project: Path, folder: RunFolder, runner: Callable[[RunResources], AttemptRunner]
    ) -> None:
        self.log = EventLogWriter(folder, self.guard)
        self.state = self.log.state
        self.budget = budget.BudgetTracker(self.state)
        self.gate = ProviderGate(self.state, self.budget, self.commit)
        self.daily = DailyBudget(project)
        self.watchers: list[Callable[[LiveText], None]] = []
        self.on_trouble: Callable[[str], None] = lambda message: None  # for what the log cannot take
        self.project, self.folder = project, folder
        self.errors = ErrorLog(folder, self.state.start.snapshot)
        self.sources: SourceStore = SourceLibrary(folder.sources)
        self._resources = RunResources(project, folder, self.state.settings, self.state.start.snapshot)
        self._remote = self._remote_runner() if runner is LocalRunner else None
        self._tasks = TaskPool(self, self._remote or _whole_runner(runner(self._resources), self._resources))
        self._branch = BranchWatch(project)
        self.on_other_branch = False  # nothing is run or written there unless the person asks
        self._notifier = Notifier(self.state, self._resources)
        self._touched: dict[str, None] = {}
        self._propagated: dict[str, int] = {}  # each node's last change that has reached its dependants
        self._planned_at = 0.0
        self.checked_at = 0.0
        self._woken = asyncio.Event()
        self._passed = asyncio.Event()  # set at the end of each pass of the loop
        self._halting = Halting(self, self._tasks)
        results.put_back(self.state, folder)
        self.commit(recovery(self.state, self.log.set_aside), recheck=True)
        if self.works:
            self.log.hold_space()

    def _remote_runner(self) -> "TemporalRunner | None":
        if not (self.state.settings.temporal or self.state.placements):
            return None
        from flowboard.remote.sending.runner import TemporalRunner

        return TemporalRunner(self._resources, self)

    @property
    def idle(self) -> bool:
        """Nothing is running, and nothing will start until a command comes."""
        if self._touched or not self._tasks.idle:
            return False
        return not self.works or self.state.status != "active" or self._next_start() is None

    async def send(self, command: Command) -> Refusal | None:
        """Returns once the command's events are on disk."""
        refusal = self.submit(command)
        await self.synced()
        return refusal

    def submit(self, command: Command) -> Refusal | None:
        if refusal := self._halting.objection_to(command):
            return refusal
        decision = validate_command(self.state, command)
        if not isinstance(decision, Refusal):
            if refusal := self._objection_to_branch(command, decision):
                return refusal
            self.commit(decision)
            return None
        if decision.cap and self.state.status == "active":
            self.commit([pause_for_refusal(decision)])
        return decision

    def commit(self, events: Iterable[ev.Event], *, recheck: bool = False) -> None:
        """Record events, and all that the rules make of them. Once the run is lost, no outcome counts."""
        if not self.guard.lost():
            self._commit(events, recheck=recheck)

    def _commit(self, events: Iterable[ev.Event], *, recheck: bool = False) -> None:
        moved: dict[str, None] = {}
        for event in events:
            self._record(event, moved)
            recheck |= isinstance(
                event, ev.RunStatusChanged | ev.RunAdjusted | ev.RunContinued | ev.CheckChanged
            )
        if recheck:
            # Failures first: a `when` must not fire on one that is about to be retried.
            moved = {**self.state.by_status["failed"], **dict.fromkeys(self.state.nodes), SUPERVISOR: None}
        self._follow_up(moved)
        self._woken.set()

    async def synced(self) -> None:
        """What follows may act on the events, so it is cancelled if the run has been lost meanwhile."""
        if not self.guard.loss:
            await self.log.synced()
        with guarded_by(self.guard):
            await cancel_if_lost()

    async def changes_written(self) -> None:
        """Wait until no change is being written, or about to be."""
        self._woken.set()
        await self._passed.wait()
        while self._tasks.writing:
            await self._passed.wait()

    def task_ended(self, node_id: str | None) -> None:
        if node_id:
            self._touched[node_id] = None
        self._woken.set()

    async def run(self, until: Callable[[], bool]) -> None:
        """Do the run's work. `until` is asked whenever there is nothing more to start.

        It returns at once if the run is lost, which `guard.loss` then explains.
        """
        try:
            with guarded_by(self.guard), self._halting.watching():
                try:
                    await self._tasks.open()
                    await self._loop(until)
                except Exception:
                    if not self._halting.explains_error():
                        raise
                    await self._loop(until)  # the requests that are under way are paid for
        except (InputError, OSError):
            raise
        except Exception as error:
            self.errors.exception("the engine", error)
            raise

    async def _loop(self, until: Callable[[], bool]) -> None:
        loop = asyncio.get_running_loop()
        while not self.guard.lost():
            if self._tasks.error:
                raise self._tasks.error
            self._halting.check(has_work=self._has_work())
            before = self.state.seq
            touched = self._plan()
            # A start that fails at once can leave nothing running and yet more to plan.
            again = self.state.seq > before and self._tasks.idle
            self._woken.clear()
            await self._sync()
            if self.guard.lost():
                return
            for node_id in touched:
                self._tasks.cancel_if_stale(self.state.node(node_id))
            self._notifier.check(touched)
            self._passed.set()
            self._passed.clear()
            if again or self._touched:
                continue
            if until():
                return
            times = [self.log.refresh_caches(), *self._alarms()]
            soonest = min(filter(None, times), default=None)
            timer = loop.call_later(soonest - time.time(), self._woken.set) if soonest else None
            await self.log.clock.wait(self._woken)
            if timer:
                timer.cancel()

    async def close(self, leave_as: ev.PauseCause | None = None) -> None:
        """End all work and release the run's files. With `leave_as`, a run that is active is paused."""
        try:
            with guarded_by(self.guard):
                await self._close(leave_as)
        finally:
            self.guard.close()

    async def _close(self, leave_as: ev.PauseCause | None) -> None:
        if self.guard.lost():
            self._commit(self._halting.pause_for_loss())
        elif leave_as and self.state.status == "active":
            self.commit([ev.RunStatusChanged(to="paused", cause=leave_as)])
        self.log.free_space()
        self.log.try_sync()
        await self._tasks.shutdown()
        self._commit(interruptions(self.state, self._tasks.detached))
        if self._remote:
            await self._remote.end_strays(also_running=True)
        self.log.close()
        await self.daily.account.close()
        if self.guard.log_is_whole():
            sign_content(self.folder)
        await self._notifier.finish()
        try:
            await self._tasks.close()
        finally:
            await self._resources.aclose()
            awake.rest()

    def _objection_to_branch(self, command: Command, events: list[ev.Event]) -> Refusal | None:
        if not isinstance(command, Accept | Undo | UndoAll) or command.by != "person" or command.here:
            return None
        here = self._branch.moved(self.state.place)
        if here is None or not any(isinstance(event, ev.ChangeStatusChanged) for event in events):
            return None
        change = checkout_change(self.state.place, here)
        return Refusal.because(Message.of("change_on_other_branch", change=change))

    def _watch_branch(self) -> None:
        state = self.state
        here = self._branch.moved(state.place)
        if here and any(map(self._switches_branch, (*self._touched, *state.by_status["running"]))):
            self.commit([ev.RunAdjusted(settings=state.settings, place=here)])
            here = None
        if self.on_other_branch and here is None:
            self._touched |= dict.fromkeys((*state.by_status["completed"], *state.by_status["accepted"]))
        self.on_other_branch = here is not None
        if here and state.status == "active" and self._has_work():
            self.commit([pause("checkout", checkout_change(state.place, here))])

    def _switches_branch(self, node_id: str) -> bool:
        """Whether the node is a command of the person's own that has just been asked to do so."""
        node = self.state.node(node_id)
        recent = node.last is not None and (node.last.ended_at or time.time()) >= self._planned_at
        return recent and node.added_by == "person" and bool(_SWITCHES_BRANCH.search(node.spec.run or ""))

    def _record(self, event: ev.Event, moved: dict[str, None]) -> None:
        if isinstance(event, ev.RunStatusChanged) and event.to == "completed":
            # First, so that a completed run always has its result.
            try:
                completion.deliver(self.state, self.folder, event.deliver, event.summary)
            except OSError as error:
                event = pause("disk", Message.of("result_unwritable", error=error.strerror or str(error)))
        elif isinstance(event, ev.RunContinued):
            results.set_aside(self.state, self.folder)
        self.log.record(event)
        self.daily.account.follow(event, self.state.seq)
        if isinstance(event, ev.RequestFinished | ev.RunStatusChanged | ev.RunAdjusted):
            self.budget.notice()
        elif isinstance(event, ev.NodesAdded):
            self._tasks.scheduler.graph_changed()
            moved.update(
                dict.fromkeys(name for spec in event.nodes for name in (spec.id, spec.replaces) if name)
            )
        elif not isinstance(event, ev.RequestStarted) and (node_id := getattr(event, "node", None)):
            moved[node_id] = None
            if isinstance(event, ev.NodeExpanded | ev.GraphOpened | ev.RoundStarted):
                moved.update(dict.fromkeys(self.state.nodes[node_id].children or ()))
            if isinstance(event, ev.ContestEvent):
                moved.update(dict.fromkeys(contest.candidate_ids(self.state.nodes[node_id])))

    def _follow_up(self, moved: dict[str, None]) -> None:
        """Each node makes all its own transitions before its dependants are looked at."""
        state = self.state
        while moved:
            batch, moved = moved, {}
            for node_id in batch:
                while events := advance(state, state.node(node_id)):
                    for event in events:
                        self._record(event, moved)
                moved.pop(node_id, None)
                node = state.node(node_id)
                self._touched[node_id] = None
                if node_id + REVIEW_SUFFIX in state.nodes:
                    moved[node_id + REVIEW_SUFFIX] = None
                if node.seq > self._propagated.get(node_id, 0):
                    self._propagated[node_id] = node.seq
                    moved.update(dict.fromkeys(state.dependants.get(node_id, ())))
                    moved.update(dict.fromkeys(contest.affected_by(node)))

    def _plan(self) -> dict[str, None]:
        """Start all that may start. Returns the nodes whose state has changed since the last time."""
        self._watch_branch()
        self._planned_at = time.time()
        self.checked_at = self.log.now()
        if self.state.checking and budget.out_of_time(self.state, self.checked_at):
            self._touched |= dict.fromkeys(self.state.checking)  # they are stopped, also in a paused run
        state, touched = self.state, self._reconcile()
        if self.works and state.status == "active":
            if (late := budget.out_of_time(state, self.checked_at)) and self._has_work():
                self.commit([pause_for_failure(late)])
            self._tasks.fill_slots()
            touched |= self._reconcile()
            self._wake_supervisor()
        may_end = state.status == "active" or state.cause in _MAY_END_WHILE_PAUSED
        end = completion.conclusion(state) if may_end and self._tasks.idle else None
        if end and (end.to, end.cause, end.reason) != (state.status, state.cause, state.reason):
            self.commit([end])
        return touched | self._reconcile()

    def _reconcile(self) -> dict[str, None]:
        touched, self._touched = self._touched, {}
        for node_id in touched:
            self._tasks.reconcile(self.state.node(node_id))
        self._tasks.write_next_change()
        return touched

    def _has_work(self) -> bool:
        state = self.state
        if state.busy or state.by_status["ready"] or state.supervisor_planned:
            return True
        return any(node.judge in ("check", "auto") for node in state.having("completed"))

    def _wake_supervisor(self) -> None:
        state = self.state
        if not state.supervised or state.status != "active" or self._tasks.has(SUPERVISOR):
            return
        quiet = self._tasks.nodes_idle and self._tasks.scheduler.next_time is None
        if state.supervisor.not_before <= time.time() and supervisor.round_is_due(state, quiet=quiet):
            if stall := supervisor.stalled(state):
                self.commit([stall])
            else:
                self._tasks.start(state.supervisor)

    def _next_start(self) -> float | None:
        waiting = self.state.supervisor
        retry = waiting.not_before if waiting.status == "pending" and waiting.failure else None
        return min(filter(None, [self._tasks.scheduler.next_time, retry]), default=None)

    def _alarms(self) -> list[float | None]:
        if not self.works:
            return []
        if self.state.status != "active":
            checks_in_time = self.state.checking and not budget.out_of_time(self.state, self.checked_at)
            return [budget.deadline(self.state)] if checks_in_time else []
        start = self._next_start()
        # A back-off that is over but finds no free slot is served when one comes free.
        overdue = start is not None and start <= self._planned_at and not self._tasks.idle
        return [None if overdue else start, budget.deadline(self.state)]

    async def _sync(self) -> None:
        while (error := self.log.try_sync()) and not self.guard.lost():
            self.log.free_space()
            if not self.works and self.log.try_sync():
                raise error  # whoever sent the command is waiting, and can send it again
            message = Message.of("log_unwritable", error=error.strerror)
            if self.state.status not in ENDED and self.state.cause != "disk":
                self.commit([pause("disk", message)])
            if self.log.try_sync():
                self.on_trouble(f"{message.text} The run waits until it can.")
                await asyncio.sleep(DISK_RETRY_SECONDS)
