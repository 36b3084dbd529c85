"""The runner that runs attempts on this machine."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from importlib import import_module

from flowboard.domain.errors import listed
from flowboard.domain.job import CheckJob, CheckOutcome, Job, Outcome
from flowboard.domain.result import Failure, Result
from flowboard.domain.runner import Host
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import Context, RunResources
from flowboard.worker.executors import command
from flowboard.worker.git.branch_checkouts import BranchCheckouts
from flowboard.worker.git.copies import Copies, CopyError, temporary_copy
from flowboard.worker.git.trees import snapshot
from flowboard.worker.git.uncaptured import ROUTINE, describe_uncaptured
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell.checks import check_in

_DISCARDED = "Any earlier changes of yours were discarded. The files are as the project has them now."
_CONFLICTS = (
    "Your copy now holds the project as it is now, with your earlier changes merged in. They conflicted in "
    "the places below. There the project's version stands, and you must redo your own change on top of it."
)
_CHECKED_WITH_CONFLICTS = (
    "The change conflicts with the project as it is now. In those places the check saw the change's version."
)


class LocalRunner:
    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._worktrees = resources.shared(Worktrees)

    @property
    def _copies(self) -> Copies:
        return self._resources.shared(Copies)

    async def run(self, job: Job, host: Host) -> Outcome:
        context = Context(self._resources, job, host, self._resources.project)
        try:
            outcome = await self._execute_in_workspace(context)
        except CopyError as error:
            outcome = Failure(kind="setup", message=str(error))
        await context.artifacts.upload()
        return outcome

    async def attach(self, job: Job, host: Host) -> Outcome | None:
        """Local work dies with its engine, so there is never any to attach to."""
        return None

    async def abandon(self, token: str) -> None:
        """Local work dies with its engine, so there is nothing to stop."""

    async def check(self, job: CheckJob, host: Host) -> CheckOutcome:
        try:
            if job.change or (job.writes and self._worktrees.isolated):
                return await self._check_change(job, host)
            if not self._resources.settings.branch:
                return await check_in(self._resources, job, self._resources.project)
            async with self._resources.shared(BranchCheckouts).for_command(job.setup) as checkout:
                outcome = await check_in(self._resources, job, checkout.path)
            return noting(outcome, self._not_committed(checkout.changed))
        except CopyError as error:
            return CheckOutcome(passed=False, output=str(error), started=False)

    async def isolates(self) -> bool:
        return self._worktrees.isolated

    async def worktrees(self) -> list[str]:
        return self._worktrees.nodes()

    async def release(self, node: str) -> None:
        await self._worktrees.discard(node)

    async def close(self) -> None:
        await self._resources.aclose()

    async def _execute_in_workspace(self, context: Context) -> Outcome:
        job, contract = context.job, context.job.contract
        if contract.reviews and job.change:
            async with temporary_copy(context, contract.node, job.change) as workspace:
                return await execute(replace(context, workspace=workspace))
        if contract.writes and not contract.reviews and self._worktrees.isolated:
            return await self._execute_in_worktree(context)
        if not self._resources.settings.branch:
            return await execute(context)
        checkouts = self._resources.shared(BranchCheckouts)
        if contract.shell is None and "bash" not in contract.tools:
            async with checkouts.for_reading() as workspace:
                return await execute(replace(context, workspace=workspace))
        async with checkouts.for_command(job.setup) as checkout:
            outcome = await execute(replace(context, workspace=checkout.path))
        if isinstance(outcome, Result) and checkout.changed:
            note = self._not_committed(checkout.changed)
            return with_gaps(outcome, [note], [note], checkout.changed)
        return outcome

    def _not_committed(self, files: list[str]) -> str:
        if not files:
            return ""
        return (
            f"Changed but not committed to {self._resources.settings.branch}, and not kept: {listed(files)}."
        )

    async def _execute_in_worktree(self, context: Context) -> Outcome:
        job, node = context.job, context.job.contract.node
        if note := await self._prepare_worktree(context):
            job = job.model_copy(update={"feedback": f"{job.feedback or 'Continue.'}\n\n{note}"})
        context = replace(context, job=job, workspace=self._worktrees.path(node))
        while True:
            outcome = await execute(context)
            if not isinstance(outcome, Result):
                return outcome
            change = await self._worktrees.capture(node, context.artifacts)
            uncaptured = await self._copies.uncaptured(node)
            await context.artifacts.upload()
            if not await context.host.messages():  # otherwise run again, or the message is never read
                break
        notes = {reason: describe_uncaptured(reason, names) for reason, names in uncaptured.items()}
        # The output of builds and installers does not lead the summary.
        urgent = [note for reason, note in notes.items() if reason not in ROUTINE]
        lost = [name for reason, names in uncaptured.items() if reason not in ROUTINE for name in names]
        return with_gaps(outcome.model_copy(update={"change": change}), list(notes.values()), urgent, lost)

    async def _prepare_worktree(self, context: Context) -> str:
        """Returns what the writer must be told about its files, if anything."""
        job, node = context.job, context.job.contract.node
        is_new = job.continues is None and not job.answers
        change = None if is_new else job.change
        if not is_new and self._worktrees.exists(node):
            await self._worktrees.open(node)
            if self._worktrees.origin(node).setup == job.setup:
                return ""
            # The new command runs in a new copy. Trying it first keeps the unsaved work if it fails.
            async with self._copies.temporary() as trial:
                await self._copies.make(trial, await self._copies.start(), job.setup)
            change = await self._worktrees.capture(node, context.artifacts)
            is_new = change is None
        start = await self._copies.start()
        conflicts = await self._copies.make_with(node, start, job.setup, change, context.artifacts, "project")
        if conflicts:
            return f"{_CONFLICTS}\n\n{conflicts}"
        if change is None and not is_new and job.continues is not None:
            return _DISCARDED
        return ""

    async def _check_change(self, job: CheckJob, host: Host) -> CheckOutcome:
        """Check the files as they would be with the change applied now."""
        start = await self._copies.start()
        if await self._copies.is_as_applied(job.node, start, job.setup, job.change):
            return await self._check_in_copy(job, job.node)
        # The next attempt then also starts from the merged files, in which it can see what the check saw.
        await self._worktrees.discard(job.node)
        artifacts = Artifacts(self._resources.folder, host, [])
        async with self._copies.temporary() as name:
            conflicts = await self._copies.make_with(name, start, job.setup, job.change, artifacts, "change")
            outcome = await self._check_in_copy(job, name)
        return noting(outcome, _CHECKED_WITH_CONFLICTS if conflicts else "")

    async def _check_in_copy(self, job: CheckJob, name: str) -> CheckOutcome:
        before = await snapshot(self._worktrees.git(name), None, "The files that a check is given")
        outcome = await check_in(self._resources, job, self._worktrees.path(name))
        changed = await self._copies.changed_since(name, before)
        if changed or (name == job.node and not outcome.passed and await self._copies.uncaptured(name)):
            await self._worktrees.discard(name)  # or what the check wrote would count as the writer's
        if not changed:
            return outcome
        return noting(
            outcome, f"The check changed files, and those edits are not applied: {listed(changed)}."
        )


def noting(outcome: CheckOutcome, note: str) -> CheckOutcome:
    if not note:
        return outcome
    return outcome.model_copy(update={"output": f"{outcome.output}\n[{note}]".lstrip()})


def with_gaps(result: Result, gaps: list[str], in_summary: list[str], lost: list[str]) -> Result:
    summary = " ".join([*in_summary, result.summary])
    update = {"summary": summary, "gaps": (*result.gaps, *gaps), "not_kept": tuple(lost) or None}
    return result.model_copy(update=update)


class AttemptOnlyRunner(LocalRunner):
    """Adapts a runner that has only `run`. Checks and worktrees stay on this machine."""

    def __init__(self, resources: RunResources, run: Callable[[Job, Host], Awaitable[Outcome]]) -> None:
        super().__init__(resources)
        self._run = run

    async def run(self, job: Job, host: Host) -> Outcome:
        return await self._run(job, host)


async def execute(context: Context) -> Outcome:
    if context.job.contract.executor == "command":
        # Not imported late: after a failed import, nobody could tell that the command had not run.
        return await command.run(context)
    # Imported late, so that a graph of commands does not wait for the model libraries.
    executor = import_module(f"flowboard.worker.executors.{context.job.contract.executor}")
    outcome: Outcome = await executor.run(context)
    if isinstance(outcome, Result) and context.job.contract.kind in ("research", "verification"):
        from flowboard.worker.tools.coverage import measured_coverage

        return outcome.model_copy(update={"coverage": await measured_coverage(context.resources)})
    return outcome
