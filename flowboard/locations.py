"""Where flowboard keeps its own state. The sandbox and the file tools hide these places from agents."""

import os
from pathlib import Path

STATE_FOLDER = Path(".pi", "agents-flow")  # inside a project
RUNS_FOLDER = STATE_FOLDER / "runs"
LEGACY_RUNS_FOLDERS = (STATE_FOLDER / "workflows", Path(".pi-agents-flow", "workflows"))  # of pi-agents-flow
WORKTREES_FOLDER = STATE_FOLDER / "worktrees"  # where the first release kept its copies


def copies_folder() -> Path:
    """Holds every run's copies of its project. Not a cache folder, as a copy may have unsaved work."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not state.is_absolute():
        state = Path.home() / ".local" / "state"
    return (state / "flowboard" / "copies").resolve()


def secret_file() -> Path:
    return copies_folder().with_name("secret")


def ledger_folder() -> Path:
    return copies_folder().with_name("usage")


def registry_folder() -> Path:
    """Lists this user's unfinished runs, in every project."""
    return copies_folder().with_name("running")


def catalogs_folder() -> Path:
    """Holds the compiled translations."""
    return copies_folder().with_name("catalogs")


def history_file() -> Path:
    """The lines that were run from the `:` line."""
    return copies_folder().with_name("history")


def comments_folder() -> Path:
    """Holds the comments on changes that this user has not sent yet."""
    return copies_folder().with_name("comments")


def socket_folder() -> Path:
    # Not in the run folder, nor under $TMPDIR: the path of a socket can have only about 100 bytes.
    return Path(f"/tmp/flowboard-{os.getuid()}")
