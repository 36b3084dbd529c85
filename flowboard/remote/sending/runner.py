"""The runner of a run that has a Temporal server. What has no queue, it leaves to the local runner."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError, listed
from flowboard.domain.job import CheckJob, CheckOutcome, Job, Outcome
from flowboard.domain.messages.message import Message
from flowboard.domain.placement import NOT_TAKEN, queue_of
from flowboard.domain.result import Change, Failure, Result
from flowboard.domain.runner import Host
from flowboard.domain.state import Node
from flowboard.remote import wire
from flowboard.remote.extra import missing_extra
from flowboard.remote.protocol import Ending
from flowboard.remote.sending.desk import Desk, RunLog, is_held_by_pause
from flowboard.remote.sending.left_out import without_left_out
from flowboard.remote.sending.names import is_workflow, workflow_id
from flowboard.remote.sending.project_files import ProjectFiles
from flowboard.remote.sending.returned_change import as_change, require_sound
from flowboard.remote.sending.waits import Lost, OtherVersion
from flowboard.worker.context import RunResources
from flowboard.worker.runner import LocalRunner

if TYPE_CHECKING:
    from flowboard.remote.temporal.link import Link

_MAX_RESEND_SECONDS = 30.0
_CHECK_TRIES = 3


class TemporalRunner:
    def __init__(self, resources: RunResources, log: RunLog) -> None:
        self._resources, self._log, self._state = resources, log, log.state
        self._local = LocalRunner(resources)
        self._opened: Link | None = None
        self._fits = False  # the project is known to be within the limits
        # An earlier engine's checks begin again, and it may have died before it could end an attempt.
        self._strays = [each for each in self._state.placements if not self._is_running(each)]

    async def run(self, job: Job, host: Host) -> Outcome:
        node = self._state.node(job.contract.node)
        queue = queue_of(self._state, node)
        if queue is None:
            return await self._local.run(job, host)
        if obstacle := await self._obstacle():
            return Failure.of("worker", obstacle)
        job = job.model_copy(update={"change": _work_so_far(node, job)})
        sent = await self._send(job, host, queue)
        return await self._outcome(*sent) if sent else NOT_TAKEN

    async def attach(self, job: Job, host: Host) -> Outcome | None:
        attempt = self._state.node(job.contract.node).attempts[-1]
        if attempt.workflow is None or attempt.queue is None:
            return None
        if missing := missing_extra():
            is_harmless = attempt.worker is None or job.contract.executor == "agent"
            return Failure.of("worker" if is_harmless else "interrupted", missing)
        desk = Desk(self._log, self._resources, attempt.workflow, job, host)
        # A job that is made in mid-attempt lacks an agent's feedback, and the conversation that it continues.
        desk.may_begin = job.contract.executor == "command"
        if attempt.worker is None and not desk.may_begin:
            await self.abandon(attempt.workflow)
            return None
        ending = await self._follow(desk, attempt.queue, start=attempt.worker is None)
        if self._worker_of(desk):
            return await self._outcome(desk, ending)
        if not desk.withdrawn.is_set():
            self._ended(desk.workflow)
        return await self.run(job, host)

    async def abandon(self, token: str) -> None:
        if not is_workflow(token) or missing_extra():
            return
        if await (await self._link()).terminate(token):
            self._ended(token)
        else:
            self._strays.append(token)

    async def check(self, job: CheckJob, host: Host) -> CheckOutcome:
        queue = queue_of(self._state, self._state.node(job.node))
        if queue is None:
            return await self._local.check(job, host)
        if obstacle := await self._obstacle():
            return CheckOutcome(passed=False, output=obstacle.text, started=False)
        for _ in range(_CHECK_TRIES):  # one that is cut off begins again, as it does here
            sent = await self._send(job, host, queue)
            assert sent is not None
            desk, ending = sent
            if isinstance(ending, Ending) and ending.refusal:
                return CheckOutcome(passed=False, output=self._refusal(desk, ending).text, started=False)
            if isinstance(ending, Ending) and ending.check:
                output = "\n".join([ending.check.output, *(f"[{note}]" for note in _withheld(desk))])
                return ending.check.model_copy(update={"output": output})
        # It may be what kills them, as by taking all their memory.
        lost = Message.of("check_keeps_being_lost", count=_CHECK_TRIES, worker=self._worker_of(desk))
        return CheckOutcome(passed=False, output=lost.text, started=False)

    async def isolates(self) -> bool:
        return await self._local.isolates()

    async def worktrees(self) -> list[str]:
        return await self._local.worktrees()

    async def release(self, node: str) -> None:
        await self._local.release(node)

    async def end_strays(self, *, also_running: bool = False) -> None:
        """End the workflows that nobody follows. The log keeps those that the server cannot be told of."""
        strays, self._strays = self._strays, []
        if also_running:
            strays = [each for each in self._state.placements if not self._is_running(each)]
        await asyncio.gather(*map(self.abandon, strays))

    async def close(self) -> None:
        try:
            if self._opened:
                await self._opened.close()
        finally:
            await self._local.close()

    def _is_running(self, workflow: str) -> bool:
        node = self._state.node(self._state.placements[workflow].node)
        return node.status == "running" and node.attempts[-1].workflow == workflow

    async def _link(self) -> "Link":
        if self._opened is None:
            module = await asyncio.to_thread(import_module, "flowboard.remote.temporal.link")
            self._opened = self._opened or module.Link(self._log)
        return self._opened

    async def _obstacle(self) -> Message | None:
        if missing := missing_extra():
            return missing
        try:
            if not self._fits:
                await self._resources.shared(ProjectFiles).listing()
        except InputError as error:
            return Message.of("project_not_sent", error=str(error))
        self._fits = True
        return None

    async def _send(self, job: Job | CheckJob, host: Host, queue: str) -> tuple[Desk, Ending | Lost] | None:
        """Until a worker takes it, nothing has run, and it is sent again at no cost. None after a pause."""
        link, delay = await self._link(), 0.25
        await self.end_strays()
        is_check = isinstance(job, CheckJob)
        node = job.node if isinstance(job, CheckJob) else job.contract.node
        draft = None if is_check else job.change
        while not is_held_by_pause(self._state, job):
            workflow = workflow_id(self._state, node, check=is_check)
            sent = ev.WorkSent(node=node, workflow=workflow, queue=queue, check=is_check, draft=draft)
            self._log.commit([sent])
            await self._log.synced()
            desk = Desk(self._log, self._resources, workflow, job, host)
            ending = await self._follow(desk, queue, start=True)
            if self._worker_of(desk):
                return desk, ending
            if desk.withdrawn.is_set():
                continue
            if isinstance(ending, OtherVersion):
                link.waits.other_version(queue, ending)
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._paused(job), delay)
            finally:
                self._ended(workflow)  # only now, or the board would lose the reason for the wait
            delay = min(2 * delay, _MAX_RESEND_SECONDS)
        return None

    async def _paused(self, job: Job | CheckJob) -> None:
        while not is_held_by_pause(self._state, job):
            await asyncio.sleep(1)

    async def _follow(self, desk: Desk, queue: str, *, start: bool) -> Ending | Lost:
        link = await self._link()
        try:
            ending = await link.follow(desk, queue, start=start)
        except BaseException:
            if await link.cancel(desk.workflow):
                self._ended(desk.workflow)
            raise
        if isinstance(ending, Ending) and ending.saved_as:
            data = await asyncio.to_thread(self._resources.folder.artifact(ending.saved_as).read_bytes)
            ending = Ending.model_validate(await asyncio.to_thread(wire.join, [data]))
        if desk.withdrawn.is_set():
            await self.abandon(desk.workflow)
        elif self._worker_of(desk):
            self._ended(desk.workflow)
        return ending

    def _ended(self, workflow: str) -> None:
        if placement := self._state.placements.get(workflow):
            self._log.commit([ev.WorkEnded(node=placement.node, workflow=workflow)])

    def _worker_of(self, desk: Desk) -> str | None:
        if placement := self._state.placements.get(desk.workflow):
            return placement.worker
        attempt = self._state.node(desk.node).attempts[-1]
        return attempt.check_worker if isinstance(desk.job, CheckJob) else attempt.worker

    def _refusal(self, desk: Desk, ending: Ending) -> Message:
        return Message.of(
            "worker_refused", worker=self._worker_of(desk), node=desk.node, error=ending.refusal
        )

    async def _outcome(self, desk: Desk, ending: Ending | Lost) -> Outcome:
        assert isinstance(desk.job, Job)
        worker, contract = self._worker_of(desk), desk.job.contract
        if isinstance(ending, Lost):
            if ending.timed_out and contract.executor == "command":
                return Failure.of("interrupted", Message.of("worker_lost_with_command", worker=worker))
            if ending.timed_out:
                return Failure.of("interrupted", Message.of("worker_lost", worker=worker))
            return Failure.of("interrupted", Message.of("workflow_gone", worker=worker))
        if ending.refusal:
            return Failure.of("worker", self._refusal(desk, ending))
        if ending.outcome is None:
            return Failure.of("interrupted", Message.of("worker_stopped", worker=worker))
        if isinstance(ending.outcome, Failure) and (notes := _withheld(desk)):
            return ending.outcome.model_copy(update={"message": f"{ending.outcome.message}\n[{notes[0]}]"})
        if not isinstance(ending.outcome, Result):
            return ending.outcome
        if ending.files and not (contract.writes or contract.executor == "command"):
            raise InputError(f"the worker {worker} sent a change for a node that may not write.")
        result, files = ending.outcome, ending.files
        await asyncio.to_thread(require_sound, files, self._resources.folder)
        if contract.writes:  # a person's own command writes anywhere in the project, as it does here
            result, files = await without_left_out(result, files, self._resources)
        change = await as_change(files, self._resources, desk.workflow)
        return result.model_copy(update={"change": change, "gaps": (*result.gaps, *_withheld(desk))})


def _work_so_far(node: Node, job: Job) -> Change | None:
    """A local attempt finds its unfinished files in its worktree. A worker gets them as a change."""
    attempt = node.attempts[-1]
    if job.contract.reviews:
        return job.change
    if attempt.queue:  # it goes on after an answer
        return attempt.draft
    earlier = node.attempts[job.continues - 1] if job.continues else None
    if earlier and earlier.queue and not earlier.result:
        return earlier.draft
    return job.change


def _withheld(desk: Desk) -> list[str]:
    return [f"Not sent to the worker: {listed(sorted(desk.withheld))}."] if desk.withheld else []
