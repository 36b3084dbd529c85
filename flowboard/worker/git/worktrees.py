"""A git worktree for each node that writes."""

import asyncio
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.files import write_atomically
from flowboard.locations import WORKTREES_FOLDER
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import GitError, Repository, find_repository
from flowboard.worker.git.file_snapshots import changes_path
from flowboard.worker.git.trees import describe_change, mark_secrets_unchanged, snapshot

_MARKER_SUFFIX = "@base"


class Worktrees:
    """git's failures are raised as InputError, with git's own message."""

    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._root = resources.project.resolve() / WORKTREES_FOLDER / resources.folder.id
        self._lock = asyncio.Lock()  # git fails on a worktree that is half created or half removed

    @property
    def isolated(self) -> bool:
        return self._resources.shared(find_repository) is not None

    @property
    def _repository(self) -> Repository:
        if (repository := self._resources.shared(find_repository)) is None:
            raise InputError("this is no longer a git repository.", file=self._resources.project)
        return repository

    def exists(self, node: str) -> bool:
        return self._marker(node).exists() and (self._root / node).is_dir()

    def path(self, node: str) -> Path:
        """The node's copy of the project."""
        return self._root / node / self._repository.prefix

    def _marker(self, node: str) -> Path:
        """Holds the worktree's base commit. Written last, so it shows that the worktree is complete."""
        return self._root / (node + _MARKER_SUFFIX)

    async def open(self, node: str) -> Path:
        git, tree = self._repository.git(), self._root / node
        async with self._lock:
            if self.exists(node):
                with suppress(GitError):
                    await git("worktree", "repair", str(tree))  # the project may have been moved
                return self.path(node)
            await self._remove(node)
            base = await snapshot(git, await git.commit("HEAD"), f"Uncommitted work, as {node} found it")
            await git("worktree", "add", "--quiet", "--force", "--force", "--detach", str(tree), base)
            await mark_secrets_unchanged(self._repository.git(self.path(node)))
            self.path(node).mkdir(parents=True, exist_ok=True)
            await asyncio.to_thread(write_atomically, self._marker(node), base)
        return self.path(node)

    async def capture(self, node: str, artifacts: Artifacts | None = None) -> Change | None:
        """All that the node has changed since its worktree was made, over all its attempts."""
        if not self.exists(node):
            return None
        git, prefix = self._repository.git(self.path(node)), self._repository.prefix
        base = await asyncio.to_thread(self._marker(node).read_text)
        head = await snapshot(git, base, f"The work of {node} in {self._resources.folder.id}", of_agent=True)
        change = await describe_change(git, prefix, base, head, artifacts or self._resources.folder)
        if change and artifacts:
            artifacts.include(changes_path(change.patch))
        return change

    async def discard(self, node: str) -> None:
        async with self._lock:
            await self._remove(node)
            with suppress(OSError):
                self._root.rmdir()

    def nodes(self) -> list[str]:
        """The nodes that have a worktree, even a partial one left by a kill."""
        return sorted({entry.name.removesuffix(_MARKER_SUFFIX) for entry in self._root.glob("*")})

    async def sweep(self, keep: Collection[str]) -> None:
        """Remove every worktree of the run except these."""
        for node in self.nodes():
            if node not in keep:
                await self.discard(node)

    async def _remove(self, node: str) -> None:
        tree = self._root / node
        self._marker(node).unlink(missing_ok=True)
        if tree.exists():
            await asyncio.to_thread(shutil.rmtree, tree, ignore_errors=True)
            with suppress(InputError):  # not `prune`, which would remove the user's own missing worktrees too
                await self._repository.git()("worktree", "remove", "--force", "--force", str(tree))
