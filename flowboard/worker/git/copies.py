"""Copies of the project that are made from a saved change."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from flowboard.domain.result import Change
from flowboard.worker.context import Context
from flowboard.worker.git.client import find_repository, nul_separated
from flowboard.worker.git.restoring import restore_change
from flowboard.worker.git.worktrees import Worktrees


@asynccontextmanager
async def temporary_copy(context: Context, name: str, change: Change) -> AsyncIterator[Path]:
    """The project as it is now with the change on top, which a plain `git diff` there shows."""
    worktrees, name = context.resources.shared(Worktrees), f"{name}+{secrets.token_hex(4)}"
    try:
        workspace = await worktrees.open(name)
        await restore_change(context.artifacts, workspace, change, on_conflict="change")
        repository = context.resources.shared(find_repository)
        assert repository
        present = [each for each in change.files if (workspace / each).is_file()]
        paths = nul_separated([f":(literal){repository.prefix / each}" for each in present])
        options = ("--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
        if present:
            await repository.git(workspace)("add", *options, stdin=paths)
        yield workspace
    finally:
        await worktrees.discard(name)
