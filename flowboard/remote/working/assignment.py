"""One vetted order, from the fetching of its files to its ending."""

import asyncio
from contextlib import suppress
from typing import cast

from flowboard.domain.errors import InputError
from flowboard.domain.job import Job
from flowboard.domain.result import Change, Result
from flowboard.domain.runner import Host
from flowboard.remote.protocol import Ending, Order, Trees
from flowboard.remote.working.cache import Outdated, ProjectCache
from flowboard.remote.working.host import WorkerHost
from flowboard.remote.working.runner import WorkerRunner
from flowboard.store.changes import FileChanges, load_changes
from flowboard.worker.agent.limits import EXCUSED
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import find_repository
from flowboard.worker.git.trees import check_out
from flowboard.worker.git.worktrees import PINNED_START, Worktrees

_LISTINGS = 5
_TICK_SECONDS = 2.0
# Or an empty `git diff` would read as a project with no uncommitted work.
_NO_HISTORY = (
    "You work in a copy on another machine. Its git repository has a single commit, with the project's "
    "files as they are now. It cannot show the real history, branches or uncommitted changes. "
    "Files that git ignores, such as .venv and node_modules, were not sent, and are nowhere on this machine "
    "unless the run's setup command has made them."
)


async def fetch_files(cache: ProjectCache, trees: Trees, host: WorkerHost) -> tuple[str, dict[str, str]]:
    """The commit of the project, and that of each skill's folder."""
    for _ in range(_LISTINGS):
        with suppress(Outdated):
            skills = {path: await cache.commit_of(tree, host.blobs) for path, tree in trees.skills.items()}
            return await cache.commit_of(trees.project, host.blobs), skills
        trees = await host.trees()
    raise InputError("the project's files kept changing while they were sent. List such files in .gitignore.")


class Assignment:
    def __init__(self, order: Order, resources: RunResources, host: WorkerHost) -> None:
        self._order, self._resources, self._host = order, resources, host
        self._runner = resources.shared(WorkerRunner)
        self._draft: FileChanges | None = None
        self._drafting = asyncio.Lock()

    async def carry_out(self, start: str, skills: dict[str, str]) -> Ending:
        """Call it in a task of its own. No copy is kept, since the node may go on at another worker."""
        order = self._order
        PINNED_START.set(start)
        EXCUSED.set(lambda: self._host.waited)
        async with self._runner.node_locks[order.node]:  # a cancelled attempt may still be cleaning up
            try:
                if order.check:
                    return Ending(check=await self._runner.check(order.check, cast(Host, self._host)))
                assert order.job is not None
                return await self._attempt(await self._as_seen_here(order.job, skills))
            finally:
                await self._runner.release(order.node)

    async def _attempt(self, job: Job) -> Ending:
        contract = job.contract
        keeps_draft = contract.writes and contract.executor == "agent" and not contract.reviews
        if self._order.has_no_transcript:
            self._host.empty_transcript = contract.attempt
        if keeps_draft:
            self._host.save_draft = self._save_draft
        if contract.agent:
            from flowboard.worker.outside.progress import forget_progress
            from flowboard.worker.outside.turns import TICK_SECONDS

            TICK_SECONDS.set(_TICK_SECONDS)
            forget_progress(self._resources, contract.node)  # another worker may have had it meanwhile
        outcome = await self._runner.run(job, cast(Host, self._host))
        if not isinstance(outcome, Result):
            if keeps_draft:
                await self._save_draft()
            return Ending(outcome=outcome)
        output = outcome.output
        if contract.shell and outcome.artifacts:  # it says where the whole of it is
            output = output.replace(str(self._resources.folder.path), self._order.run_folder, 1)
        result = outcome.model_copy(update={"change": None, "output": output})
        return Ending(outcome=result, files=await self._files_of(outcome.change))

    async def _files_of(self, change: Change | None) -> FileChanges:
        if change is None:
            return {}
        return await asyncio.to_thread(load_changes, self._resources.folder.path, change.patch)

    async def _save_draft(self) -> None:
        worktrees = self._resources.shared(Worktrees)
        if not worktrees.exists(self._order.node):
            return  # it could not be made, and the draft that it was to hold still stands
        async with self._drafting:
            artifacts = Artifacts(self._resources.folder, cast(Host, self._host), [])
            try:
                files = await self._files_of(await worktrees.capture(self._order.node, artifacts))
                await artifacts.upload()
            except InputError:
                return  # as of a huge file that the next turn removes. The result's own change reports it.
            if files != self._draft:
                self._draft = files
                self._host.tell("save_draft", files)

    async def _as_seen_here(self, job: Job, skills: dict[str, str]) -> Job:
        """The prompt names each skill by its path, which is another one here."""
        repository = self._resources.shared(find_repository)
        assert repository is not None
        prompt, readable = job.contract.system_prompt, []
        for path, commit in skills.items():
            folder = self._resources.folder.path.parent / "@skills" / commit
            async with self._runner.node_locks["@skills"]:
                if not folder.exists():
                    folder.parent.mkdir(exist_ok=True)
                    names = await repository.git().names("ls-tree", "-r", "-z", "--name-only", commit)
                    await check_out(repository.git(), commit, names, folder)
            prompt = prompt.replace(f"{path}/", f"{folder}/")
            readable.append(str(folder))
        if job.contract.agent or not {"git", "bash"}.isdisjoint(job.contract.tools):
            prompt = f"{prompt}\n\n{_NO_HISTORY}"
        contract = job.contract.model_copy(update={"system_prompt": prompt, "readable": tuple(readable)})
        return job.model_copy(update={"contract": contract})
