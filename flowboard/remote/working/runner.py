"""The local runner, for a machine that has no checkout of the project: all work is done in copies."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from flowboard.domain.errors import listed
from flowboard.domain.job import CheckJob, CheckOutcome, Outcome
from flowboard.domain.result import Change, Failure, Result
from flowboard.domain.runner import Host
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import Context, RunResources
from flowboard.worker.git.branch_checkouts import BranchCheckouts
from flowboard.worker.git.copies import CopyError
from flowboard.worker.git.uncaptured import ROUTINE, describe_uncaptured
from flowboard.worker.runner import LocalRunner, execute, noting, with_gaps
from flowboard.worker.shell.checks import check_in

_STATUS = ("status", "--porcelain=v2", "--branch", "--ignored", "-z")


@dataclass
class _Written:
    """What a command has left in its copy. It is filled in when the command has ended."""

    copy: str
    change: Change | None = None
    uncaptured: dict[str, list[str]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        others = (name for names in self.uncaptured.values() for name in names)
        return [*(self.change.files if self.change else ()), *others]


class WorkerRunner(LocalRunner):
    def __init__(self, resources: RunResources) -> None:
        super().__init__(resources)
        self.node_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # Copies that a command has left as it found them, with their status, by commit and setup command.
        self._idle: defaultdict[tuple[str, str | None], list[tuple[str, str]]] = defaultdict(list)

    async def check(self, job: CheckJob, host: Host) -> CheckOutcome:
        if job.change or job.writes:
            return await super().check(job, host)
        try:
            async with self._command_copy(job.setup, None) as written:
                outcome = await check_in(self._resources, job, self._worktrees.path(written.copy))
        except CopyError as error:
            return CheckOutcome(passed=False, output=str(error), started=False)
        return noting(outcome, _not_kept(written.names))

    async def _execute_in_workspace(self, context: Context) -> Outcome:
        contract = context.job.contract
        if (contract.reviews and context.job.change) or (contract.writes and not contract.reviews):
            return await super()._execute_in_workspace(context)
        if contract.shell is None and "bash" not in contract.tools:
            async with self._resources.shared(BranchCheckouts).for_reading() as workspace:
                return await execute(replace(context, workspace=workspace))
        return await self._execute_command(context)

    async def _execute_command(self, context: Context) -> Outcome:
        """A person's own command would have written in the project, so its files go back as a change."""
        unsent: list[str] = []
        artifacts = Artifacts(self._resources.folder, context.host, unsent)
        async with self._command_copy(context.job.setup, artifacts) as written:
            outcome = await execute(replace(context, workspace=self._worktrees.path(written.copy)))
        if not written.names:
            return outcome
        if isinstance(outcome, Failure):
            return outcome.model_copy(update={"message": f"{outcome.message}\n[{_not_kept(written.names)}]"})
        if not isinstance(outcome, Result):
            return outcome
        # With a branch, a command's files are not kept on any machine.
        if self._resources.settings.branch or context.job.contract.executor != "command":
            note = _not_kept(written.names)
            return with_gaps(outcome, [note], [note], written.names)
        await artifacts.upload()
        # Ignored files are named in the summary too: here they would have been there for the next node.
        notes = {reason: describe_uncaptured(reason, names) for reason, names in written.uncaptured.items()}
        lost = [name for reason in notes if reason not in ROUTINE for name in written.uncaptured[reason]]
        result = outcome.model_copy(update={"change": written.change})
        result = with_gaps(result, list(notes.values()), [], lost)
        return result.model_copy(update={"summary": " ".join([result.summary, *notes.values()])})

    @asynccontextmanager
    async def _command_copy(self, setup: str | None, artifacts: Artifacts | None) -> AsyncIterator[_Written]:
        start = await self._copies.start()
        for key in [key for key in self._idle if key[0] != start]:
            for name, _ in self._idle.pop(key, ()):
                await self._worktrees.discard(name)
        idle = self._idle[start, setup]
        name, before = idle.pop() if idle else (self._worktrees.temporary_name(), None)
        git, is_reusable = self._worktrees.git(name), False
        try:
            if before is None:
                await self._copies.make(name, start, setup)
                before = await git(*_STATUS)
            written = _Written(name)
            yield written
            is_reusable = await git(*_STATUS) == before
            if not is_reusable or setup:  # a status does not show a write inside an ignored folder
                written.uncaptured = await self._copies.uncaptured(name)
                is_reusable &= not written.uncaptured
            if not is_reusable:
                written.change = await self._worktrees.capture(name, artifacts)
        finally:
            if is_reusable and before is not None:
                self._idle[start, setup].append((name, before))
            else:
                await self._worktrees.discard(name)


def _not_kept(names: list[str]) -> str:
    return f"Written on the worker, and not kept: {listed(names)}." if names else ""
