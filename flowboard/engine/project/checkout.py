"""The folder and git branch that a run works in."""

import os
import subprocess
from pathlib import Path

from flowboard.config.paths import entries_of
from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Checkout
from flowboard.locations import WORKTREES_FOLDER
from flowboard.store.folder import RunFolder
from flowboard.store.links import first_link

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
    here = Checkout(folder=str(project), any_branch=True) if recorded.any_branch else checkout_of(project)
    return None if here == recorded else here


class BranchWatch:
    """Notices that the checkout has left the run's branch. It asks git only when HEAD has changed."""

    def __init__(self, project: Path) -> None:
        self._project, self._git_folder = project, _git_folder(project)
        self._last: tuple[bytes, Checkout] | None = None

    def moved(self, recorded: Checkout) -> Checkout | None:
        if self._git_folder is None or recorded.branch is None or recorded.folder != str(self._project):
            return None
        head = _bytes_of(self._git_folder / "HEAD")
        if head == os.fsencode(f"ref: refs/heads/{recorded.branch}\n"):
            return None
        head += _bytes_of(self._git_folder / "reftable" / "tables.list")  # there HEAD itself never changes
        if self._last is None or self._last[0] != head:
            self._last = head, checkout_of(self._project)
        return None if self._last[1] == recorded else self._last[1]


def _git_folder(project: Path) -> Path | None:
    for folder in (project, *project.parents):
        entry = folder / ".git"
        if entry.is_dir():
            return entry
        if entry.is_file():  # in a linked worktree or a submodule
            return folder / os.fsdecode(_bytes_of(entry)).removeprefix("gitdir:").strip()
    return None


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def find_symlink(project: Path, folder: RunFolder) -> Path | None:
    """A symlink among the run's files. flowboard makes none; one from a clone could point anywhere."""
    worktrees = project / WORKTREES_FOLDER
    for path in (worktrees, worktrees / folder.id, *entries_of(worktrees / folder.id)):
        if path.is_symlink():
            return path
    return first_link(folder.path)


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
