"""The commands that start a run, or take one up again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli import start
from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import FAILED, NEEDS_PERSON, interactive, open_run, warn
from flowboard.cli.start import Flags, starts_run, with_flags
from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from flowboard.domain.settings import Checkout, RunRequest, Settings

Sources = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Files or folders to search. Repeat for more.")
]
NoWeb = Annotated[bool, typer.Option("--no-web", help="Send nothing to a search service or a site.")]


def register(app: typer.Typer) -> None:
    for command in (run, swarm, research):
        app.command()(starts_run(command))
    app.command()(resume)
    app.command()(with_flags(fork))


def _reach(sources: list[Path] | None, no_web: bool, sample: int | None = None) -> "Settings":
    from flowboard.domain.settings import Settings

    paths = tuple(str(path.expanduser().resolve()) for path in sources or ())
    return Settings(sources=paths, web=not no_web, sample=sample)


def run(
    graph: Annotated[Path, typer.Argument(metavar="GRAPH", help="A YAML or JSON graph file.")],
    inputs: start.Inputs = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run N items of a batch, then project the cost.")
    ] = None,
    sources: Sources = None,
    no_web: NoWeb = False,
) -> "RunRequest":
    """Run a graph from a file."""
    from flowboard.config.graphs.graph_file import load_graph
    from flowboard.domain.settings import RunRequest

    loaded = load_graph(graph, start.given_inputs(inputs), Path.cwd())
    return RunRequest(mode="graph", graph=loaded, settings=_reach(sources, no_web, sample))


def swarm(
    goal: Annotated[str, typer.Argument(metavar="GOAL")], sources: Sources = None, no_web: NoWeb = False
) -> "RunRequest":
    """Have a supervisor model plan and steer the work."""
    from flowboard.domain.settings import Graph, RunRequest

    return RunRequest(mode="swarm", graph=Graph(goal=goal), settings=_reach(sources, no_web))


def research(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    sources: Sources = None,
    no_web: NoWeb = False,
    extractive: Annotated[
        bool, typer.Option("--extractive", help="Only quote from --sources, with no model.")
    ] = False,
) -> "RunRequest":
    """Research a question; every citation is checked."""
    from flowboard.domain.settings import Graph, RunRequest

    settings = _reach(sources, no_web)
    return RunRequest(mode="research", graph=Graph(goal=question), settings=settings, extractive=extractive)


def fork(
    flags: Flags,
    run: RunArgument = None,
    at: Annotated[int | None, typer.Option(metavar="SEQ", help="The last event to keep.")] = None,
    redo: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="Do this again, and all that needs it.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="TEXT", help="A new task for the --redo node.")] = None,
) -> None:
    """Start a new run that keeps an old one's accepted results."""
    from flowboard.engine.fork import prepare_fork

    prepared = prepare_fork(
        Path.cwd(),
        open_run(run),
        at,
        redo or (),
        task=task,
        run_id=flags.run_id,
        model=flags.model,
        settings=flags.settings(),
    )
    start.begin(prepared, flags)


def resume(
    run: RunArgument = None,
    headless: start.Headless = False,
    detach: start.Detach = False,
    here: Annotated[
        bool, typer.Option("--here", help="Go on though the folder or branch is another.")
    ] = False,
    concurrency: start.Concurrency = None,
    max_cost: start.MaxCost = None,
    max_tokens: start.MaxTokens = None,
    max_minutes: start.MaxMinutes = None,
    max_nodes: start.MaxNodes = None,
    max_attempts: start.MaxAttempts = None,
) -> None:
    """Go on with a paused or interrupted run."""
    from flowboard.cli.control import refusal_of
    from flowboard.cli.headless import resume_here
    from flowboard.domain.commands import Resume
    from flowboard.domain.state import ENDED
    from flowboard.store.lock import engine_alive
    from flowboard.store.runs import read_state

    folder = open_run(run)
    if folder.legacy:
        raise InputError(f"'{folder.id}' is a run of pi-agents-flow. It can be replayed, but not resumed.")
    state = read_state(folder)
    if state.status in ENDED:
        resume_here(Path.cwd(), folder, None)  # it tidies up after a kill, and prints the result
    asks = interactive() and not headless
    command = Resume(
        budget=start.budget_of(max_cost, max_tokens, max_minutes),
        concurrency=concurrency,
        max_nodes=max_nodes,
        max_attempts=max_attempts,
        place=_agreed_place(state.place, agreed=here, asks=asks),
    )
    # With an engine alive, a script that leaves out --headless wants it to go on, not to wait for it.
    if headless or not (asks or detach or engine_alive(folder)):
        resume_here(Path.cwd(), folder, command)
    if refusal := refusal_of(folder, command):
        warn(refusal.reason)
        raise typer.Exit(NEEDS_PERSON if state.status == "paused" else FAILED)
    start.show(folder, detach=detach or not asks)


def _agreed_place(recorded: "Checkout", *, agreed: bool, asks: bool) -> "Checkout | None":
    from flowboard.engine.checkout import elsewhere, what_moved

    place = elsewhere(Path.cwd(), recorded)
    if place is None or agreed:
        return place
    if not asks:
        raise InputError(f"{what_moved(recorded, place)} To go on here all the same, pass --here.")
    warn(what_moved(recorded, place))
    typer.confirm("Go on here?", abort=True)
    return place
