"""The commands that start or resume a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli import completion, start
from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import FAILED, NEEDS_PERSON, interactive, open_run, warn
from flowboard.cli.start import Flags, StartCommand

if TYPE_CHECKING:
    from flowboard.api.options import ForkOptions, ResearchOptions, ResumeOptions, RunOptions, SwarmOptions
    from flowboard.domain.settings import Checkout

Sources = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Files or folders to search. Repeat for more.")
]
NoWeb = Annotated[bool, typer.Option("--no-web", help="Send nothing to a search service or a site.")]
Semantic = Annotated[
    bool, typer.Option("--semantic", help="Search --sources by meaning too. Downloads a model once.")
]
EmbeddingModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="For --semantic: a folder, or a Hugging Face name.")
]
Length = Annotated[
    str | None, typer.Option(metavar="WORDS", help="The report's length: a number, short, medium or long.")
]
Outline = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The report's headings: Markdown, or one on each line.")
]


def register(app: typer.Typer) -> None:
    for command in (run, swarm, research):
        app.command(cls=StartCommand)(command)
    app.command()(resume)
    app.command(cls=StartCommand)(fork)


def run(
    context: typer.Context,
    graph: Annotated[
        str,
        typer.Argument(
            metavar="GRAPH",
            help="A YAML or JSON file, or a saved graph's name.",
            autocompletion=completion.graphs,
        ),
    ],
    inputs: start.Inputs = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run N items of a batch, then project the cost.")
    ] = None,
    sources: Sources = None,
    no_web: NoWeb = False,
    semantic: Semantic = False,
    embedding_model: EmbeddingModel = None,
) -> None:
    """Run a graph from a file, or a saved one by name."""
    from flowboard.api.prepare import prepare_graph
    from flowboard.config.graphs.library import named_graph, source_note

    flags: Flags = context.obj
    options: RunOptions = {
        **flags.options(),
        "inputs": start.given_inputs(inputs),
        "sample": sample,
        "sources": sources,
        "no_web": no_web,
        "semantic": semantic,
        "embedding_model": embedding_model,
    }
    if saved := named_graph(graph, Path.cwd()):
        warn(source_note(saved, Path.cwd()))
    start.begin(prepare_graph(Path.cwd(), graph, options), flags)


def swarm(
    context: typer.Context,
    goal: Annotated[str, typer.Argument(metavar="GOAL")],
    sources: Sources = None,
    no_web: NoWeb = False,
    semantic: Semantic = False,
    embedding_model: EmbeddingModel = None,
) -> None:
    """Have a supervisor model plan and steer the work."""
    from flowboard.api.prepare import prepare_swarm

    flags: Flags = context.obj
    options: SwarmOptions = {
        **flags.options(),
        "sources": sources,
        "no_web": no_web,
        "semantic": semantic,
        "embedding_model": embedding_model,
    }
    start.begin(prepare_swarm(Path.cwd(), goal, options), flags)


def research(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    sources: Sources = None,
    no_web: NoWeb = False,
    semantic: Semantic = False,
    embedding_model: EmbeddingModel = None,
    extractive: Annotated[
        bool, typer.Option("--extractive", help="Only quote from --sources, with no model.")
    ] = False,
    length: Length = None,
    outline: Outline = None,
) -> None:
    """Research a question; every citation is checked."""
    from flowboard.api.prepare import prepare_research

    flags: Flags = context.obj
    options: ResearchOptions = {
        **flags.options(),
        "sources": sources,
        "no_web": no_web,
        "semantic": semantic,
        "embedding_model": embedding_model,
        "extractive": extractive,
        "length": length,
        "outline": outline,
    }
    start.begin(prepare_research(Path.cwd(), question, options), flags)


def fork(
    context: typer.Context,
    run: RunArgument = None,
    at: Annotated[int | None, typer.Option(metavar="SEQ", help="The last event to keep.")] = None,
    redo: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NODE", help="Do this again, and all that needs it.", autocompletion=completion.nodes
        ),
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="TEXT", help="A new task for the --redo node.")] = None,
) -> None:
    """Start a new run that keeps an old one's accepted results."""
    from flowboard.api.prepare import prepare_fork

    flags: Flags = context.obj
    options: ForkOptions = {**flags.options(), "at": at, "redo": redo, "task": task}
    start.begin(prepare_fork(Path.cwd(), open_run(run), options), flags)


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
    outage_minutes: start.OutageMinutes = None,
    wait_for_quota: start.WaitForQuota = None,
    setup: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Prepare each copy of the project with this.")
    ] = None,
) -> None:
    """Go on with a paused or interrupted run."""
    from flowboard.api import RefusedError, Run
    from flowboard.api.hosting import resume_command
    from flowboard.cli.headless import resume_here
    from flowboard.domain.state import ENDED
    from flowboard.store.lock import engine_alive
    from flowboard.store.runs import read_state

    project, folder = Path.cwd(), open_run(run)
    state = read_state(folder)
    ended = folder.legacy or state.status in ENDED
    on_terminal = interactive() and not headless
    if on_terminal and not here and not ended:
        here = confirm_move(state.place)
    options: ResumeOptions = {
        "here": here,
        "concurrency": concurrency,
        "max_cost": max_cost,
        "max_tokens": max_tokens,
        "max_minutes": max_minutes,
        "max_nodes": max_nodes,
        "max_attempts": max_attempts,
        "outage_minutes": outage_minutes,
        "wait_for_quota": wait_for_quota,
        "setup": setup,
    }
    command = resume_command(project, folder, state, options)
    # With an engine alive, a script that leaves out --headless wants it to continue, not to wait for it.
    in_background = not headless and (on_terminal or detach or engine_alive(folder))
    if ended or not in_background:
        resume_here(project, folder, command)
    options["detach"] = True
    try:
        Run(project, folder).resume(**options)
    except RefusedError as error:
        warn(str(error))
        raise typer.Exit(NEEDS_PERSON if state.status == "paused" else FAILED) from None
    start.show(folder, detach=detach or not on_terminal)


def confirm_move(recorded: "Checkout") -> bool:
    """Ask before resuming in another folder or branch. False if this is the recorded one."""
    from flowboard.engine.project.checkout import elsewhere, what_moved

    place = elsewhere(Path.cwd(), recorded)
    if place is None:
        return False
    warn(what_moved(recorded, place))
    return typer.confirm("Go on here?", abort=True)
