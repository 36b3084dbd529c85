"""The folder and git branch that a run works in."""

import os
import subprocess
from pathlib import Path

from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Checkout
from flowboard.locations import WORKTREES_FOLDER
from flowboard.store.folder import RunFolder

_GIT_VARIABLES = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "SUDO_UID", "DEVELOPER_DIR"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_CEILING_DIRECTORIES", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"),
)


def checkout_of(project: Path) -> Checkout:
    command = ["git", "symbolic-ref", "--quiet", "--short", "HEAD"]
    # No run is at hand to say which variables hold keys, so git gets only those that it needs.
    variables = {name: os.environ[name] for name in _GIT_VARIABLES if name in os.environ}
    try:
        result = subprocess.run(
            command, cwd=project, env=variables, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:  # git is optional
        return Checkout(folder=str(project))
    detached = "a detached HEAD" if result.returncode == 1 else None
    return Checkout(folder=str(project), branch=result.stdout.strip() or detached)


def elsewhere(project: Path, recorded: Checkout) -> Checkout | None:
    """The current folder and branch, if they differ from the recorded ones."""
    here = checkout_of(project)
    return None if here == recorded else here


def find_symlink(project: Path, folder: RunFolder) -> Path | None:
    """A symlink among the run's files. flowboard makes none; one from a clone could point anywhere."""
    worktrees = project / WORKTREES_FOLDER
    for path in (worktrees, worktrees / folder.id):
        if path.is_symlink():
            return path
    return _first_link(folder.path)


def _first_link(folder: Path) -> Path | None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                return Path(entry.path)
            if entry.is_dir() and (link := _first_link(Path(entry.path))):
                return link
    return None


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
