"""Attempts on this machine."""

from pathlib import Path

from flowboard.domain.job import Host, Job, Outcome
from flowboard.domain.result import Result
from flowboard.worker.executors.command import run_command
from flowboard.worker.git.worktrees import Workspaces
from flowboard.worker.tools.base import Context, Site

_DISCARDED = "Your earlier changes to files were discarded. The files are as the project has them now."


class LocalRunner:
    def __init__(self, site: Site) -> None:
        self._site = site

    async def run(self, job: Job, host: Host) -> Outcome:
        workspaces = self._site.shared(Workspaces)
        if not (job.contract.writes and workspaces.isolated):
            return await self._work(job, host, self._site.project)
        node = job.contract.node
        if job.continues is None and not job.answers:
            await workspaces.discard(node)
        elif job.continues is not None and not workspaces.exists(node):
            job = job.model_copy(update={"feedback": f"{job.feedback or 'Go on.'}\n\n{_DISCARDED}"})
        workspace = await workspaces.open(node)
        while isinstance(outcome := await self._work(job, host, workspace), Result):
            change = await workspaces.capture(node)
            if not host.messages():  # one that came during the capture would never be read
                return outcome.model_copy(update={"change": change})
        return outcome

    async def _work(self, job: Job, host: Host, workspace: Path) -> Outcome:
        context = Context(self._site, job, host, workspace)
        if job.contract.shell:
            return await run_command(context)
        # Imported late, so that a graph of commands does not wait for them.
        if job.contract.step:
            from flowboard.worker.executors.steps import STEPS

            return await STEPS[job.contract.step](context)
        from flowboard.worker.agent.loop import run_agent

        return await run_agent(context)
