"""The git worktrees that serve as a run's copies of the project."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from pydantic import Field

from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.domain.value import Value
from flowboard.files import write_atomically
from flowboard.locations import WORKTREES_FOLDER
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.context import RunResources
from flowboard.worker.dependencies.provider import Dependencies
from flowboard.worker.git.client import Git, GitError, Repository, find_repository
from flowboard.worker.git.copy_folder import CopyFolder, remove_tree
from flowboard.worker.git.file_snapshots import changes_path
from flowboard.worker.git.trees import describe_change, mark_secrets_unchanged, snapshot

_MARKER_SUFFIX = "@base"
_ORIGIN_SUFFIX = "@origin"
_SUFFIXES = (_MARKER_SUFFIX, _ORIGIN_SUFFIX, "@venv")
# On a worker, which has no checkout: the commit of the files that the current task was sent.
PINNED_START: ContextVar[str | None] = ContextVar("pinned_start", default=None)


class Origin(Value):
    """How a copy was made. The copies of the first release have no such record."""

    start: str | None = None  # the commit that held the project's files
    setup: str | None = None
    # What no change can hold and was there before any work, with its stamp.
    uncaptured: dict[str, str] = Field(default_factory=dict)


class Worktrees:
    """git's failures are raised as InputError, with git's own message."""

    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._folder = resources.shared(CopyFolder)
        self._dependencies = resources.shared(Dependencies)
        self._old_root = resources.project.resolve() / WORKTREES_FOLDER / resources.folder.id
        # A link there may have come with a cloned repository, and could point anywhere.
        self._has_old = self._old_root.is_dir() and not any(
            map(Path.is_symlink, (self._old_root, self._old_root.parent))
        )
        self._lock = asyncio.Lock()
        self._numbers = count(1)

    @property
    def isolated(self) -> bool:
        return self._resources.shared(find_repository) is not None

    @property
    def _repository(self) -> Repository:
        if (repository := self._resources.shared(find_repository)) is None:
            raise InputError("this is no longer a git repository.", file=self._resources.project)
        return repository

    def exists(self, node: str) -> bool:
        return self._beside(node, _MARKER_SUFFIX).exists() and self._tree(node).is_dir()

    def path(self, node: str) -> Path:
        """The node's copy of the project."""
        return self._tree(node) / self._repository.prefix

    def git(self, node: str) -> Git:
        return self._repository.git(self.path(node))

    def temporary_name(self) -> str:
        """A name for a copy that belongs to no node, and does not outlast the runner."""
        return f"@{next(self._numbers)}"

    def origin(self, node: str) -> Origin:
        try:
            return Origin.model_validate_json(self._beside(node, _ORIGIN_SUFFIX).read_bytes())
        except (OSError, ValueError):
            return Origin()

    def _tree(self, node: str) -> Path:
        if self._has_old and any(
            os.path.lexists(self._old_root / (node + end)) for end in ("", _MARKER_SUFFIX)
        ):
            return self._old_root / node
        return self._folder.path / node

    def _beside(self, node: str, suffix: str) -> Path:
        return self._tree(node).with_name(node + suffix)

    async def current_start(self) -> str:
        """The commit that a new copy starts from: the tip of the run's branch, or else the user's files."""
        if pinned := PINNED_START.get():
            return pinned
        git, branch = self._repository.git(), self._resources.settings.branch
        if branch is None:
            return await snapshot(git, await git.commit("HEAD"), "Uncommitted work")
        tip = await git.commit(f"refs/heads/{branch}")
        if tip is None:
            raise InputError(f"the run's branch '{branch}' is gone. Create it again with `git branch`.")
        return tip

    async def open(self, node: str) -> Path:
        """The node's copy, which is made if there is none."""
        if self.exists(node):
            async with self._exclusive():
                with suppress(GitError):  # the project may have been moved
                    await self._repository.git()("worktree", "repair", str(self._tree(node)))
        else:
            start = await self.current_start()
            await self.create(node, start)
            await self.complete(node, start, Origin(start=start))
        return self.path(node)

    async def create(self, node: str, start: str) -> Path:
        """Check out a new copy. It does not count as existing until `complete` is called."""
        await self._remove(node)
        tree = await asyncio.to_thread(self._folder.create) / node
        options = ("--quiet", "--force", "--force", "--detach", "--no-checkout")
        async with self._exclusive():
            await self._repository.git()("worktree", "add", *options, str(tree), start)
        git = self.git(node)
        await self._share_git_crypt_keys(git)
        await git("reset", "--quiet", "--hard")
        await mark_secrets_unchanged(git)
        self.path(node).mkdir(parents=True, exist_ok=True)
        return self.path(node)

    async def complete(self, node: str, base: str, origin: Origin) -> None:
        """Record the commit that the node's change is measured from. It is written last, as the marker."""
        record = origin.model_dump_json()
        await asyncio.to_thread(write_atomically, self._beside(node, _ORIGIN_SUFFIX), record, sync=False)
        await asyncio.to_thread(write_atomically, self._beside(node, _MARKER_SUFFIX), base)

    async def _share_git_crypt_keys(self, git: Git) -> None:
        """git-crypt looks for its keys in each worktree's own git folder."""
        store = self._repository.root / ".git"
        if not store.is_dir():
            store = Path(await self._repository.git()("rev-parse", "--absolute-git-dir"))
        keys = store.resolve() / "git-crypt"
        if keys.is_dir():
            own = Path(await git("rev-parse", "--absolute-git-dir"))
            (own / "git-crypt").symlink_to(os.path.relpath(keys, own))

    async def base(self, node: str) -> str:
        return await asyncio.to_thread(self._beside(node, _MARKER_SUFFIX).read_text)

    async def capture(self, node: str, artifacts: Artifacts | None = None) -> Change | None:
        """All that the node has changed since its worktree was made, over all its attempts."""
        if not self.exists(node):
            return None
        git, prefix, base = self.git(node), self._repository.prefix, await self.base(node)
        head = await snapshot(git, base, f"The work of {node} in {self._resources.folder.id}", of_agent=True)
        change = await describe_change(git, prefix, base, head, artifacts or self._resources.folder)
        if change and artifacts:
            artifacts.include(changes_path(change.patch))
        return change

    async def discard(self, node: str) -> None:
        await self._remove(node)
        if self._has_old:
            with suppress(OSError):
                self._old_root.rmdir()
                self._old_root.parent.rmdir()

    def nodes(self) -> list[str]:
        """The nodes that have a worktree, even a partial one left by a kill."""
        names = self._folder.entries()
        if self._has_old:
            names += [entry.name for entry in self._old_root.glob("*")]
        return sorted({_copy_name(name) for name in names if not name.startswith("@")})

    async def sweep(self, keep: Collection[str]) -> None:
        """Remove every worktree of the run except these."""
        for node in self.nodes():
            if node not in keep:
                await self.discard(node)
        await self.aclose()

    async def aclose(self) -> None:
        """Remove all that is temporary, with whatever a killed engine left."""
        for name in {_copy_name(name) for name in self._folder.entries() if name.startswith("@")}:
            with suppress(OSError):
                await self._remove(name)
        self._folder.remove_if_empty()

    async def _remove(self, node: str) -> None:
        tree = self._tree(node)
        self._dependencies.forget(tree)
        self._beside(node, _MARKER_SUFFIX).unlink(missing_ok=True)
        is_worktree = os.path.lexists(tree / ".git")
        for path in (tree, *(self._folder.path / (node + suffix) for suffix in _SUFFIXES)):
            if os.path.lexists(path):
                await asyncio.to_thread(remove_tree, path)
        if is_worktree:
            with suppress(InputError):  # not `prune`, which would remove the user's own missing worktrees too
                async with self._exclusive():
                    await self._repository.git()("worktree", "remove", "--force", "--force", str(tree))
            await self._forget_removed()

    async def _forget_removed(self) -> None:
        """git still lists a copy that was removed while the project was being moved, or after a move."""
        with suppress(InputError, OSError):
            async with self._exclusive():
                for record in list(self._repository.store.glob("worktrees/*/gitdir")):
                    tree = (record.parent / os.fsdecode(record.read_bytes()).rstrip("\n")).resolve().parent
                    if self._folder.is_removed_copy(tree):
                        await self._repository.git()("worktree", "remove", "--force", "--force", str(tree))

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[None]:
        """git fails on a worktree that is half created or half removed, by this run or by another."""
        async with self._lock:
            descriptor = os.open(self._repository.store, os.O_RDONLY)
            try:
                while not _try_lock(descriptor):
                    await asyncio.sleep(0.02)
                yield
            finally:
                os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # some network file systems cannot lock a folder
    return True


def _copy_name(entry: str) -> str:
    for suffix in _SUFFIXES:
        if entry.endswith(suffix):
            return entry.removesuffix(suffix)
    return entry
