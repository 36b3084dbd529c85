"""Attempts on this machine."""

from importlib import import_module
from pathlib import Path

from flowboard.domain.job import Host, Job, Outcome
from flowboard.domain.result import Result
from flowboard.worker.context import Context, RunResources
from flowboard.worker.git.worktrees import Worktrees

_DISCARDED = "Your earlier changes to files were discarded. The files are as the project has them now."


class LocalRunner:
    def __init__(self, resources: RunResources) -> None:
        self._resources = resources

    async def run(self, job: Job, host: Host) -> Outcome:
        worktrees = self._resources.shared(Worktrees)
        if not (job.contract.writes and worktrees.isolated):
            return await self._work(job, host, self._resources.project)
        node = job.contract.node
        if job.continues is None and not job.answers:
            await worktrees.discard(node)
        elif job.continues is not None and not worktrees.exists(node):
            job = job.model_copy(update={"feedback": f"{job.feedback or 'Go on.'}\n\n{_DISCARDED}"})
        workspace = await worktrees.open(node)
        while isinstance(outcome := await self._work(job, host, workspace), Result):
            change = await worktrees.capture(node)
            if not host.messages():  # one that came during the capture would never be read
                return outcome.model_copy(update={"change": change})
        return outcome

    async def _work(self, job: Job, host: Host, workspace: Path) -> Outcome:
        # Imported late, so that a graph of commands does not wait for the model libraries.
        executor = import_module(f"flowboard.worker.executors.{job.contract.executor}")
        outcome: Outcome = await executor.run(Context(self._resources, job, host, workspace))
        return outcome
