"""The commands that must start quickly: those that open a screen, and `status` and `ps`, which scripts poll.

Typer takes longer to load than they take to run, so their plain forms are run without it.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from flowboard.cli.common import emit, emit_json, interactive, open_run, warn, worded_status
from flowboard.domain.errors import InputError
from flowboard.i18n import is_english, mark
from flowboard.store.folder import RunFolder
from flowboard.translations.choice import persons_language
from flowboard.views.summary import current_status
from flowboard.views.words import stored_text


def shortcut(arguments: list[str]) -> Callable[[], None] | None:
    """The function to run for these arguments, or None if Typer must parse them."""
    match arguments:
        case []:
            return home if interactive() else None
        case ["ps"] | ["ps", "--json"]:
            return partial(ps, as_json="--json" in arguments)
        case ["status", *run, "--json"] if _is_run(run):
            return partial(status, *run, as_json=True)
        case [("status" | "board" | "replay") as name, *run] if _is_run(run):
            return partial(_PLAIN[name], *run)
    return None


def _is_run(words: list[str]) -> bool:
    return len(words) <= 1 and not any(word.startswith("-") for word in words)


def home() -> None:
    from flowboard.app import open_home

    open_home(Path.cwd())


def status(run: str | None = None, *, as_json: bool = False) -> None:
    from flowboard.views.text.runs import status_text

    folder = open_run(run)
    if as_json:
        emit_json(current_status(folder))
        return
    with persons_language():
        emit(status_text(worded_status(folder)))


def ps(*, as_json: bool = False) -> None:
    from flowboard.views.run_lists.open_runs import open_runs, working_folder

    if as_json:
        emit_json([run.as_json() for run in open_runs(working_folder())])
        return
    from flowboard.views.text.open_runs import open_runs_text

    with persons_language():
        emit(open_runs_text(open_runs(working_folder(), afresh=not is_english()), time.time()))


def board(run: str | None = None) -> None:
    watch(_on_terminal(run))


def replay(run: str | None = None) -> None:
    folder = _on_terminal(run)
    from flowboard.app import open_replay

    open_replay(Path.cwd(), folder)


def watch(folder: RunFolder) -> None:
    from flowboard.app import open_board

    open_board(Path.cwd(), folder)
    if folder.events.exists():  # it may have been deleted meanwhile
        current = worded_status(folder)
        if current["status"] == "active":
            warn(mark("{run}: It goes on. Attach again with: flowboard board {run}", run=folder.id))
        else:
            for warning in current["warnings"]:
                warn("! " + stored_text(warning))
            warn(f"{folder.id}: {current['next']}")


def _on_terminal(run: str | None) -> RunFolder:
    folder = open_run(run)
    if not interactive():
        raise InputError(
            mark("this needs a terminal. Without one, use: flowboard status {run}", run=folder.id)
        )
    return folder


_PLAIN: dict[str, Callable[..., None]] = {"status": status, "board": board, "replay": replay}
