"""Shell completion of runs, nodes, answers and graphs. It only reads, and an error just offers nothing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from flowboard.domain.errors import InputError
from flowboard.store.runs import find_run, list_runs

# A shell puts a candidate on the command line unquoted, and a clone chooses the names of its files.
_PLAIN_WORD = re.compile(r"[\w.][\w./+@-]*")


def runs(incomplete: str) -> list[str]:
    with suppress(InputError, OSError):
        return _matching((folder.id for folder in list_runs(Path.cwd())), incomplete)
    return []


def nodes(context: typer.Context, incomplete: str) -> list[str]:
    status = _status(context)
    names = list(status.get("nodes", ()))
    if context.command.name == "answer":
        names = [item["node"] for item in status.get("inbox", ()) if item["kind"] in ("question", "approval")]
    elif context.command.name in ("steer", "show") and status.get("supervisor"):
        names.append("supervisor")
    return _matching(names, incomplete)


def answers(context: typer.Context, incomplete: str) -> list[str]:
    items = [item for item in _status(context).get("inbox", ()) if item["node"] == context.params.get("node")]
    return _matching((option for item in items for option in item["options"]), incomplete)


def graphs(incomplete: str) -> list[str]:
    """Where no name matches, the shell completes a path by itself."""
    from flowboard.config.graphs.library import SUFFIXES, saved_graphs

    with suppress(InputError, OSError):
        if names := _matching((graph.name for graph in saved_graphs(Path.cwd())), incomplete):
            entries = sorted(Path().iterdir())
            files = [each.name for each in entries if each.suffix.lower() in SUFFIXES]
            folders = [f"{each.name}/" for each in entries if each.is_dir() and not each.name.startswith(".")]
            return names + _matching([*files, *folders], incomplete)
    return []


def _status(context: typer.Context) -> dict[str, Any]:
    from flowboard.views.summary import current_status

    with suppress(InputError, OSError):
        return current_status(find_run(Path.cwd(), context.params.get("run")))
    return {}


def _matching(names: Iterable[str], incomplete: str) -> list[str]:
    return [name for name in names if name.startswith(incomplete) and _PLAIN_WORD.fullmatch(name)]
