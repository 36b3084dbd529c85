"""Where this user's unfinished runs are, in every folder. Imports nothing heavy.

An entry only points to a run, whose own log says how it stands. Its engine holds a lock beside the entry,
so that it can be found and ended when the run's folder has gone.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flowboard.files import make_folders, write_atomically
from flowboard.locations import registry_folder
from flowboard.store.folder import RunFolder
from flowboard.store.runs import started_at


class Loss(NamedTuple):
    """What an engine leaves when it has lost its run, whose log may not be there to say so."""

    at: float
    message: dict[str, Any]  # `code`, `params` and `reason`
    usage: dict[str, Any]  # as in `status --json`
    possibly_billed: dict[str, Any] | None = None


class Entry(NamedTuple):
    key: str  # stays the same when the run is moved under its engine
    project: Path
    folder: RunFolder
    started_at: float
    goal: str = ""
    loss: Loss | None = None

    @property
    def path(self) -> Path:
        return registry_folder() / f"{self.key}.json"

    @property
    def lock(self) -> Path:
        return self.path.with_suffix(".lock")

    @property
    def run_exists(self) -> bool:
        """False also if another run has taken its place."""
        return started_at(str(self.folder.path)) == self.started_at


def key_of(folder: RunFolder, start: float) -> str:
    return hashlib.sha256(os.fsencode(f"{start} {folder.path.resolve()}")).hexdigest()[:24]


def entry_for(project: Path, folder: RunFolder, goal: str = "") -> Entry:
    start = started_at(str(folder.path)) or 0.0
    return Entry(key_of(folder, start), project.resolve(), RunFolder(folder.path.resolve()), start, goal)


def save(entry: Entry) -> None:
    fields = {
        "project": str(entry.project),
        "folder": str(entry.folder.path),
        "started_at": entry.started_at,
        "goal": entry.goal,
        "loss": entry.loss._asdict() if entry.loss else None,
    }
    make_folders(registry_folder(), mode=0o700)
    write_atomically(entry.path, json.dumps(fields), sync=False)


def forget(entry: Entry) -> None:
    for path in (entry.path, entry.lock):
        with suppress(OSError):
            path.unlink()


def entries() -> list[Entry]:
    """Raises OSError if the registry is there but cannot be read, which is not the same as no runs."""
    try:
        paths = [path for path in registry_folder().iterdir() if path.suffix == ".json"]
    except FileNotFoundError:
        return []
    return [entry for path in sorted(paths) if (entry := _read(path))]


def loss_of(key: str) -> Loss | None:
    """Why the run's last engine gave up, if it did."""
    with suppress(OSError):
        entry = _read(registry_folder() / f"{key}.json")
        return entry.loss if entry else None
    return None


def _read(path: Path) -> Entry | None:
    try:
        fields = json.loads(path.read_bytes())
        place = Path(fields["project"]), RunFolder(Path(fields["folder"]))
        loss = None
        if lost := fields["loss"]:
            held = lost.get("possibly_billed")
            loss = Loss(float(lost["at"]), dict(lost["message"]), dict(lost["usage"]), held and dict(held))
        return Entry(path.stem, *place, float(fields["started_at"]), str(fields["goal"]), loss)
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):  # cut short by a power cut. A live engine writes it again.
        path.unlink(missing_ok=True)
        return None
