"""The runner that runs attempts on this machine."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from importlib import import_module

from flowboard.domain.job import CheckJob, CheckOutcome, Job, Outcome
from flowboard.domain.result import Result
from flowboard.domain.runner import Host
from flowboard.worker.context import Context, RunResources
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell.checks import run_check

_DISCARDED = "Your earlier changes to files were discarded. The files are as the project has them now."


class LocalRunner:
    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._worktrees = resources.shared(Worktrees)

    async def run(self, job: Job, host: Host) -> Outcome:
        context = Context(self._resources, job, host, self._resources.project)
        if job.contract.writes and self._worktrees.isolated:
            outcome = await self._execute_in_worktree(context)
        else:
            outcome = await _execute(context)
        await context.artifacts.upload()
        return outcome

    async def attach(self, job: Job, host: Host) -> Outcome | None:
        """Local work dies with its engine, so there is never any to attach to."""
        return None

    async def abandon(self, token: str) -> None:
        """Local work dies with its engine, so there is nothing to stop."""

    async def check(self, job: CheckJob, host: Host) -> CheckOutcome:
        if job.writes and self._worktrees.exists(job.node):
            workspace = self._worktrees.path(job.node)
        elif job.change:
            return CheckOutcome(passed=False, output="its worktree is gone, so its change cannot be checked.")
        else:
            workspace = self._resources.project
        passed, output = await run_check(
            self._resources, job.shell, workspace, job.stdin, job.minutes, confined=job.confined
        )
        return CheckOutcome(passed=passed, output=output)

    async def isolates(self) -> bool:
        return self._worktrees.isolated

    async def worktrees(self) -> list[str]:
        return self._worktrees.nodes()

    async def release(self, node: str) -> None:
        await self._worktrees.discard(node)

    async def close(self) -> None:
        await self._resources.aclose()

    async def _execute_in_worktree(self, context: Context) -> Outcome:
        job, node = context.job, context.job.contract.node
        if job.continues is None and not job.answers:
            await self._worktrees.discard(node)
        elif job.continues is not None and not self._worktrees.exists(node):
            job = job.model_copy(update={"feedback": f"{job.feedback or 'Continue.'}\n\n{_DISCARDED}"})
        context = replace(context, job=job, workspace=await self._worktrees.open(node))
        while True:
            outcome = await _execute(context)
            if not isinstance(outcome, Result):
                return outcome
            change = await self._worktrees.capture(node, context.artifacts)
            await context.artifacts.upload()
            if not await context.host.messages():  # otherwise run again, or the message is never read
                return outcome.model_copy(update={"change": change})


class AttemptOnlyRunner(LocalRunner):
    """Adapts a runner that has only `run`. Checks and worktrees stay on this machine."""

    def __init__(self, resources: RunResources, run: Callable[[Job, Host], Awaitable[Outcome]]) -> None:
        super().__init__(resources)
        self._run = run

    async def run(self, job: Job, host: Host) -> Outcome:
        return await self._run(job, host)


async def _execute(context: Context) -> Outcome:
    # Imported late, so that a graph of commands does not wait for the model libraries.
    executor = import_module(f"flowboard.worker.executors.{context.job.contract.executor}")
    outcome: Outcome = await executor.run(context)
    return outcome
