"""Makes a copy of the project ready for work: its checkout, the `setup` command, and a saved change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.domain.job import Shell
from flowboard.domain.result import Change
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import Context, RunResources
from flowboard.worker.dependencies.marks import mark_provided
from flowboard.worker.git.client import Git, find_repository, nul_separated
from flowboard.worker.git.restoring import Side, restore_change
from flowboard.worker.git.trees import snapshot, untracked
from flowboard.worker.git.uncaptured import find_uncaptured, written_since
from flowboard.worker.git.worktrees import Origin, Worktrees
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.shell.reporting import START_ERRORS, failure_message, output_text, why_not_started

SETUP_MINUTES = 30


class CopyError(InputError):
    """A copy could not be made ready. That says nothing about the node's work."""


class Copies:
    """Get it with `resources.shared`."""

    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._worktrees = resources.shared(Worktrees)
        repository = resources.shared(find_repository)
        self._prefix = repository.prefix if repository else Path()

    async def start(self) -> str:
        try:
            return await self._worktrees.current_start()
        except InputError as error:
            raise _cannot_copy(error) from error

    async def make(self, name: str, start: str, setup: str | None) -> None:
        """A copy with no change on top."""
        async with self._making(name, start, setup):
            pass

    async def make_with(
        self,
        name: str,
        start: str,
        setup: str | None,
        change: Change | None,
        artifacts: Artifacts,
        side: Side,
    ) -> str:
        """A copy with the change on top. Returns the merge conflicts as text, or "" if there are none."""
        async with self._making(name, start, setup) as workspace:
            if change is None:
                return ""
            conflicts = await restore_change(artifacts, workspace, change, on_conflict=side)
            await self._announce_new_files(name, change)
            return conflicts

    @asynccontextmanager
    async def _making(self, name: str, start: str, setup: str | None) -> AsyncIterator[Path]:
        """Setup comes before any change: it has the person's rights, and must not run what a model wrote."""
        try:
            workspace = await self._worktrees.create(name, start)
            base = await self._set_up(name, start, setup) if setup else start
            uncaptured = await find_uncaptured(self._worktrees.git(name), self._prefix)
            yield workspace
            await self._worktrees.complete(
                name, base, Origin(start=start, setup=setup, uncaptured=uncaptured)
            )
        except (InputError, PermissionError, NotADirectoryError) as error:
            await self._worktrees.discard(name)
            if isinstance(error, CopyError):
                raise
            raise _cannot_copy(error) from error

    async def _set_up(self, name: str, start: str, command: str) -> str:
        """Returns a commit that includes the command's files, so that they are not part of the change."""
        workspace, git, output = self._worktrees.path(name), self._worktrees.git(name), Capture()
        confined = command == self._resources.settings.sandboxed_setup
        try:
            async with prepare_launch(
                self._resources, Shell(command=command), workspace, confined=confined
            ) as launch:
                code = await run_process(launch, output, seconds=SETUP_MINUTES * 60)
        except START_ERRORS as error:
            raise self._setup_failed(command, why_not_started(error)) from error
        if code != 0:
            text = output_text(output, self._resources)
            raise self._setup_failed(command, failure_message(code, SETUP_MINUTES, text))
        for file in map(Path, await untracked(git)):
            if file.name == "pyvenv.cfg" and file.parent.parts:  # too many files to put in the user's .git
                mark_provided(git.root / file.parent)
        base = await snapshot(git, start, "The files that setup made")
        if not await differing_files(git, start, base):
            return start
        await git("reset", "--quiet", base)
        return base

    def _setup_failed(self, command: str, cause: str) -> CopyError:
        remedy = f"To use another command: flowboard resume {self._resources.folder.id} --setup CMD"
        return CopyError(f"the setup command `{command}` failed: {cause}\n{remedy}")

    async def _announce_new_files(self, name: str, change: Change) -> None:
        """Without this, `git diff` would omit a new file, and the next change one that git ignores."""
        workspace = self._worktrees.path(name)

        def is_present(file: str) -> bool:
            path = workspace / file
            return path.parent.resolve() == path.parent and (path.is_symlink() or path.is_file())

        present = await asyncio.to_thread(list, filter(is_present, change.files))
        if present:
            paths = nul_separated([f":(literal){self._prefix / file}" for file in present])
            options = ("--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
            await self._worktrees.git(name)("add", *options, stdin=paths)

    async def uncaptured(self, name: str) -> dict[str, list[str]]:
        """What has been written in the copy and no change can hold, by reason."""
        origin = self._worktrees.origin(name)
        found = written_since(
            origin.uncaptured, await find_uncaptured(self._worktrees.git(name), self._prefix)
        )
        if origin.start is None:  # with no record, these files may have been there from the start
            found.pop("outside the project", None)
            found.pop("a protected name", None)
        return found

    async def changed_since(self, name: str, commit: str) -> list[str]:
        git = self._worktrees.git(name)
        return await differing_files(git, commit, await snapshot(git, commit, "The files of a copy"))

    async def is_as_applied(self, name: str, start: str, setup: str | None, change: Change | None) -> bool:
        """Whether the copy holds just what the project would hold with the change applied."""
        origin = self._worktrees.origin(name)
        if not self._worktrees.exists(name) or origin.start is None or origin.setup != setup:
            return False
        try:
            if await differing_files(self._worktrees.git(name), origin.start, start):
                return False
            saved = change.head if change else await self._worktrees.base(name)
            return not await self.changed_since(name, saved) and not await self.uncaptured(name)
        except InputError:
            return False  # git has forgotten a commit, or the project was moved

    @asynccontextmanager
    async def temporary(self) -> AsyncIterator[str]:
        """A name for a copy that is removed afterwards. After a kill, the next engine removes it."""
        name = self._worktrees.temporary_name()
        try:
            yield name
        finally:
            await self._worktrees.discard(name)


async def differing_files(git: Git, one: str, other: str) -> list[str]:
    return await git.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other)


def _cannot_copy(error: Exception) -> CopyError:
    return CopyError(f"a copy of the project could not be made: {error}")


@asynccontextmanager
async def temporary_copy(context: Context, name: str, change: Change) -> AsyncIterator[Path]:
    """The project as it is now with the change of the node `name` on top, which `git diff` there shows."""
    copies = context.resources.shared(Copies)
    async with copies.temporary() as copy:
        try:
            await copies.make_with(copy, await copies.start(), None, change, context.artifacts, "change")
        except CopyError as error:
            raise CopyError(f"the files of {name} cannot be shown: {error}") from error
        yield context.resources.shared(Worktrees).path(copy)
