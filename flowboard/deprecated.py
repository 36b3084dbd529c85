"""Functions of the first release that flowboard itself does not use. Only `aliases` leads here."""

import asyncio
from pathlib import Path

from flowboard.cli.common import emit
from flowboard.domain.commands import Command, Refusal
from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.engine.ipc.client import RunLink
from flowboard.files import mode_of, write_atomically
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.views.summary import current_status
from flowboard.worker.context import RunResources
from flowboard.worker.git.change_applier import ChangeApplier
from flowboard.worker.git.worktrees import Worktrees


def refusal_of(folder: RunFolder, command: Command) -> Refusal | None:
    return asyncio.run(RunLink(Path.cwd(), folder, wakes=False).send(command))


def send_command(folder: RunFolder, command: Command) -> None:
    if refusal := refusal_of(folder, command):
        raise InputError(refusal.reason)
    emit(f"{folder.id}: {current_status(folder)['next']}")


def library(resources: RunResources) -> SourceLibrary:
    return SourceLibrary(resources.folder.sources)


def write_like(draft: Path, content: bytes, like: Path, *, runs: bool | None = None) -> None:
    write_atomically(draft, content, mode=mode_of(like), executable=runs)


async def apply_change(worktrees: Worktrees, change: Change) -> None:
    await asyncio.to_thread(_applier(worktrees, change).move, "applied")


async def undo_change(worktrees: Worktrees, change: Change) -> None:
    await asyncio.to_thread(_applier(worktrees, change).move, "undone")


def _applier(worktrees: Worktrees, change: Change) -> ChangeApplier:
    return ChangeApplier(worktrees._resources.project, worktrees._resources.folder, change)
