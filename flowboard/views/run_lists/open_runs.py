"""This user's live and waiting runs, in every folder. Imports nothing heavy."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowboard.domain.errors import InputError
from flowboard.i18n import mark, translated
from flowboard.store import registry
from flowboard.store.lock import engine_alive, is_locked, read_owner
from flowboard.store.runs import list_runs
from flowboard.views.summary import Totals, current_status

LOSS_SECONDS = 3 * 24 * 3600  # for how long a run that is gone stays listed, with the reason
_ENDED = ("completed", "stopped", "failed")
_UNEXPLAINED = mark("Its log is gone, and its engine has not noticed: it is suspended or hung.")


@dataclass(frozen=True)
class OpenRun:
    """A run that has an engine, or waits for a person. `flowboard ps --json` prints the same fields."""

    id: str
    project: Path
    path: Path  # the run's own folder
    goal: str
    status: str  # as `flowboard status` gives it, or `lost`, or `unreadable`
    live: bool  # whether an engine has it
    pid: int | None  # of that engine
    started_at: float
    usage: Totals | None  # None if it cannot be known
    possibly_billed: Totals | None  # the most that requests which were cut off may add; None likewise
    inbox: tuple[dict[str, Any], ...]  # as in `status --json`
    waits: tuple[dict[str, Any], ...]  # for a provider, as in `status --json`
    next: str  # how it stands, and what to do
    loss: dict[str, Any] | None  # why its engine gave up: `code`, `params` and `reason`

    def as_json(self) -> dict[str, Any]:
        usage = self.usage.as_json() if self.usage else None
        held = self.possibly_billed.as_json() if self.possibly_billed else None
        places = {"project": str(self.project), "path": str(self.path)}
        return vars(self) | places | {"usage": usage, "possibly_billed": held}


def working_folder() -> Path | None:
    """None if it has been deleted, as it may have been with the very run that is looked for."""
    try:
        return Path.cwd()
    except OSError:
        return None


def open_runs(here: Path | None = None, *, afresh: bool = False) -> list[OpenRun]:
    """Live runs first, then the newest. It reads files, and removes the registry's stale entries.

    Engines of the first release are not in the registry. They are found if their project is `here`.
    `afresh` is as for `current_status`.
    """
    runs = [run for _, run in open_entries(here, afresh=afresh)]
    return sorted(runs, key=lambda run: (not run.live, -run.started_at))


def open_entries(here: Path | None, *, afresh: bool = False) -> list[tuple[registry.Entry, OpenRun]]:
    listed = registry.entries()
    keys = {entry.key for entry in listed}
    found = []
    for entry in listed:
        current_key = registry.key_of(entry.folder, entry.started_at)
        listed_again = current_key != entry.key and current_key in keys  # at the place that it was moved to
        run = None if listed_again else describe(entry, afresh=afresh)
        if run:
            found.append((entry, run))
        elif not is_locked(entry.lock):
            registry.forget(entry)
    known = {run.path for _, run in found if run.status != "lost"}
    for entry in _live_in(here) if here else ():
        if entry.folder.path not in known and (run := describe(entry, afresh=afresh)):
            found.append((entry, run))
    return found


def _live_in(project: Path) -> list[registry.Entry]:
    try:
        folders = list_runs(project)
    except (InputError, OSError):  # the runs of other folders must still be found
        return []
    live = []
    for folder in folders:
        with suppress(OSError):  # another user's run
            if not folder.legacy and engine_alive(folder):
                live.append(registry.entry_for(project, folder))
    return live


def describe(entry: registry.Entry, *, afresh: bool = False) -> OpenRun | None:
    """None for a run that has ended and has no engine, or is gone."""
    if not entry.run_exists:
        live = is_locked(entry.lock)
        if live or (entry.loss and _is_news(entry.loss)):
            reason = str(entry.loss.message.get("reason")) if entry.loss else translated(_UNEXPLAINED)
            return _without_log(entry, "lost", reason, live)
        return None
    try:
        live = engine_alive(entry.folder)
        status = current_status(entry.folder, afresh=afresh)
    except (InputError, OSError) as error:
        return _without_log(entry, "unreadable", str(error), is_locked(entry.lock))
    if status["status"] in _ENDED and not live:
        return None
    held = status.get("possibly_billed")  # an earlier release's manifest lacks it
    spend = {"usage": Totals.of(status["usage"]), "possibly_billed": Totals.of(held) if held else Totals()}
    return _open_run(entry, live, status | spend)


def _is_news(loss: registry.Loss) -> bool:
    """After any other loss the run was whole, and has gone since with no engine to lose it."""
    lost_its_log = loss.message.get("code") in ("run_deleted", "log_replaced")
    return lost_its_log and time.time() - loss.at < LOSS_SECONDS


def _without_log(entry: registry.Entry, status: str, reason: str, live: bool) -> OpenRun:
    facts: dict[str, Any] = {"goal": entry.goal, "status": status, "usage": None, "inbox": (), "next": reason}
    if entry.loss:
        with suppress(LookupError, TypeError):
            facts["usage"] = Totals.of(entry.loss.usage)
            facts["possibly_billed"] = Totals.of(entry.loss.possibly_billed or {})
    return _open_run(entry, live, facts)


def _open_run(entry: registry.Entry, live: bool, facts: dict[str, Any]) -> OpenRun:
    lock = entry.lock if is_locked(entry.lock) else entry.folder.lock
    return OpenRun(
        id=entry.folder.id,
        project=entry.project,
        path=entry.folder.path,
        goal=facts["goal"],
        status=facts["status"],
        live=live,
        pid=read_owner(lock) if live else None,
        started_at=entry.started_at,
        usage=facts["usage"],
        possibly_billed=facts.get("possibly_billed"),
        inbox=tuple(facts["inbox"]),
        waits=tuple(facts.get("waits", ())) if facts["status"] == "active" else (),
        next=facts["next"],
        loss=entry.loss.message if entry.loss else None,
    )
