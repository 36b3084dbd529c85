"""The commands that only read."""

import time
from pathlib import Path

import typer

from flowboard.cli import fast_path
from flowboard.cli.arguments import JsonFlag, NamedRun, NodeArgument, RunArgument
from flowboard.cli.common import emit, emit_json, open_run
from flowboard.domain.errors import InputError
from flowboard.store.runs import list_runs, read_state
from flowboard.translations.choice import persons_language
from flowboard.views.summary import summarise
from flowboard.views.text.runs import runs_text


def register(app: typer.Typer) -> None:
    for command in (runs, ps, status, show, todo, board, replay):
        app.command()(command)


def runs(as_json: JsonFlag = False) -> None:
    """List this folder's runs, newest first."""
    summaries = [summarise(folder) for folder in list_runs(Path.cwd())]
    if as_json:
        emit_json([summary._asdict() | {"usage": summary.usage.as_json()} for summary in summaries])
    else:
        with persons_language():
            emit(runs_text(summaries, time.time()))


def ps(as_json: JsonFlag = False) -> None:
    """List your live and waiting runs in every folder."""
    fast_path.ps(as_json=as_json)


def status(run: RunArgument = None, as_json: JsonFlag = False) -> None:
    """Show how a run stands, and what to do next."""
    fast_path.status(run, as_json=as_json)


def show(run: NamedRun, node: NodeArgument) -> None:
    """Print a node's latest attempt: its result, what it really did, its check, review and diff."""
    from flowboard.domain.rules.errors import Refused, find_node
    from flowboard.views.text.node_page import node_page

    folder = open_run(run)
    state = read_state(folder)
    try:
        found = find_node(state, node)
    except Refused as refused:
        raise InputError(refused.refusal.words_for("terminal")) from None
    emit(node_page(state, found, folder))


def todo(run: RunArgument = None, as_json: JsonFlag = False) -> None:
    """Print a run's plan as a checklist."""
    from flowboard.views import todo as checklist

    state = read_state(open_run(run))
    if as_json:
        emit_json(checklist.todo(state))
    else:
        emit(checklist.todo_markdown(state))


def board(run: RunArgument = None) -> None:
    """Watch and steer a run."""
    fast_path.board(run)


def replay(run: RunArgument = None) -> None:
    """Step through a run, event by event."""
    fast_path.replay(run)
