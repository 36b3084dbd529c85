"""The folder and git branch that a run works in."""

import subprocess
from pathlib import Path

from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Checkout
from flowboard.locations import WORKTREES_FOLDER
from flowboard.store.folder import RunFolder


def checkout_of(project: Path) -> Checkout:
    command = ["git", "symbolic-ref", "--quiet", "--short", "HEAD"]
    try:
        result = subprocess.run(command, cwd=project, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:  # git is optional
        return Checkout(folder=str(project))
    detached = "a detached HEAD" if result.returncode == 1 else None
    return Checkout(folder=str(project), branch=result.stdout.strip() or detached)


def elsewhere(project: Path, recorded: Checkout) -> Checkout | None:
    """The current folder and branch, if they differ from the recorded ones."""
    here = checkout_of(project)
    return None if here == recorded else here


def link_out(project: Path, folder: RunFolder) -> Path | None:
    """A symlink among the run's files. flowboard makes none; one from a clone could point anywhere."""
    worktrees = project / WORKTREES_FOLDER
    places = (worktrees, worktrees / folder.id, *folder.path.iterdir())
    return next((path for path in places if path.is_symlink()), None)


def checkout_change(recorded: Checkout, here: Checkout) -> Message:
    changes = []
    if here.folder != recorded.folder:
        changes.append(Message.of("folder_changed", recorded=recorded.folder, current=here.folder))
    if here.branch != recorded.branch:
        changes.append(_branch_change(recorded.branch, here.branch))
    return Message.of("checkout_changed", changes=changes)


def what_moved(recorded: Checkout, here: Checkout) -> str:
    return checkout_change(recorded, here).text


def _branch_change(recorded: str | None, current: str | None) -> Message:
    if not current:
        return Message.of("branch_left", recorded=recorded)
    if not recorded:
        return Message.of("branch_entered", current=current)
    return Message.of("branch_changed", recorded=recorded, current=current)
