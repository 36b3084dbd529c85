"""The runs of a project: finding, creating, reading and deleting their folders."""

import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.config.links import refuse_unsafe_link, require_trusted_link, unsafe_link
from flowboard.config.paths import ConfigPaths, entries_of
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.files import sync_path, write_atomically
from flowboard.i18n import mark
from flowboard.locations import LEGACY_RUNS_FOLDERS, RUNS_FOLDER, WORKTREES_FOLDER
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive

if TYPE_CHECKING:
    from flowboard.domain.events import Event
    from flowboard.domain.state import RunState

_RUN_PARENTS = (RUNS_FOLDER, *LEGACY_RUNS_FOLDERS)
_LEFT_BY_A_FAILED_START = re.compile(r"engine\.|\.draft-")
_START_TIME = re.compile(rb'"at": ?([0-9]+(?:\.[0-9]+)?)')


def list_runs(project: Path) -> list[RunFolder]:
    """Newest first."""
    paths = ConfigPaths(project.absolute())
    for parent in _RUN_PARENTS:
        require_trusted_link(paths, parent)
    found = [
        (started, entry.path)
        for parent in _RUN_PARENTS
        if (project / parent).is_dir()
        for entry in os.scandir(project / parent)
        if not (entry.is_symlink() and unsafe_link(paths, Path(entry.path).absolute()))
        if (started := started_at(entry.path)) is not None
    ]
    return [RunFolder(Path(path)) for _, path in sorted(found, reverse=True)]


def started_at(folder: str) -> float | None:
    """Read from the start of the log, since a copy or a checkout changes file times."""
    try:
        descriptor = os.open(f"{folder}/events.jsonl", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        match = _START_TIME.search(os.read(descriptor, 256))
    finally:
        os.close(descriptor)
    at = float(match[1]) if match else 0.0
    return at / 1000 if at > 1e11 else at  # pi-agents-flow counts milliseconds


def find_run(project: Path, prefix: str | None) -> RunFolder:
    """By id, unique prefix or path. With None, the newest."""
    if prefix == "":  # as from a script's unset variable
        raise InputError(mark("the run's id is empty. Name one that `flowboard runs` lists."))
    require_trusted_link(ConfigPaths(project.absolute()), RUNS_FOLDER)
    if prefix and (project / RUNS_FOLDER / prefix / "events.jsonl").is_file():
        if (project / RUNS_FOLDER / prefix).is_symlink():
            refuse_unsafe_link(project, RUNS_FOLDER / prefix)
        return RunFolder((project / RUNS_FOLDER / prefix).resolve())
    if prefix and "/" in prefix and (project / prefix / "events.jsonl").is_file():
        return RunFolder((project / prefix).resolve())
    runs = list_runs(project)
    if not runs:
        raise InputError(
            mark("there are no runs in {project}. Start one with: flowboard run GRAPH.yaml", project=project)
        )
    if prefix is None:
        return runs[0]
    matches = [run for run in runs if run.id == prefix]
    if not matches:
        matches = [run for run in runs if run.id.startswith(prefix)]
    if len(matches) > 1:
        raise InputError(
            mark(
                "'{prefix}' could be {names}. Type more of the id.",
                prefix=prefix,
                names=listed(run.id for run in matches),
            )
        )
    if not matches:
        raise InputError(
            mark(
                "there is no run '{prefix}'.{hint}",
                prefix=prefix,
                hint=suggest(prefix, [run.id for run in runs]),
            )
        )
    return matches[0]


def run_folder(project: Path, run_id: str) -> RunFolder:
    """Where a new run of this id would go."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", run_id):
        raise InputError(
            mark(
                "'{run_id}' cannot be a run id. Use up to 64 letters, digits, '.', '_' and '-'.",
                run_id=run_id,
            )
        )
    folder = RunFolder(project / RUNS_FOLDER / run_id)
    if folder.events.exists():
        raise InputError(
            mark(
                "the run '{run_id}' exists. Choose another --id, or: flowboard resume {run_id}", run_id=run_id
            )
        )
    require_trusted_link(ConfigPaths(project.absolute()), RUNS_FOLDER)
    for place in (folder.path, project / WORKTREES_FOLDER / run_id):
        # A clone could have put a transcript, a file of a change or a link there for the new run to find.
        if place.is_symlink() or any(
            not _LEFT_BY_A_FAILED_START.match(each.name) for each in entries_of(place)
        ):
            raise InputError(
                mark("this is in the new run's way. Remove it, or choose another --id."), file=place
            )
    return folder


def make_folder(folder: RunFolder) -> None:
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore = folder.path.parent.parent / ".gitignore"
    if ignore.is_symlink() or not ignore.exists():  # git follows no link either
        write_atomically(ignore, "*\n", sync=False, mode=None)
    sync_path(folder.path.parent)


def delete_run(folder: RunFolder) -> None:
    if folder.legacy:
        raise InputError(mark("'{id}' belongs to pi-agents-flow, so flowboard only reads it.", id=folder.id))
    if folder.path.parent.name != RUNS_FOLDER.name:  # any folder may have a file called events.jsonl
        raise InputError(
            mark("only the runs in {runs_folder} are deleted.", runs_folder=RUNS_FOLDER), file=folder.path
        )
    if engine_alive(folder):
        raise InputError(mark("'{id}' is running. Stop it first: flowboard stop {id}", id=folder.id))
    shutil.rmtree(folder.path)


def read_events(folder: RunFolder) -> "list[Event]":
    if folder.legacy:
        from flowboard.store.legacy import legacy_events

        return legacy_events(folder.path)
    from flowboard.store.log import LogFollower

    follower = LogFollower(folder.events)
    return [follower.state.start, *follower.advance()]


def read_state(folder: RunFolder) -> "RunState":
    from flowboard.domain.apply import fold
    from flowboard.store.log import load_state

    return fold(read_events(folder)) if folder.legacy else load_state(folder.events)
