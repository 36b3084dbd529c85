"""The functions that start or open a run. The code that starts one is imported when it is needed."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack, overload

from flowboard.api import checks
from flowboard.api.errors import file_errors
from flowboard.api.handle import Run
from flowboard.api.options import (
    GraphSource,
    Paths,
    ResearchOptions,
    ReviewOptions,
    RunOptions,
    StrPath,
    SwarmOptions,
)
from flowboard.api.stream import RunStream
from flowboard.api.values import Plan
from flowboard.store import runs

if TYPE_CHECKING:
    from flowboard.api.starting import Start
    from flowboard.engine.starting.launch import Prepared


@overload
def run(
    graph: GraphSource,
    *,
    dry_run: Literal[False] = False,
    project: StrPath | None = None,
    **options: Unpack[RunOptions],
) -> Run: ...
@overload
def run(
    graph: GraphSource,
    *,
    dry_run: Literal[True],
    project: StrPath | None = None,
    **options: Unpack[RunOptions],
) -> Plan: ...
def run(
    graph: GraphSource,
    *,
    dry_run: bool = False,
    project: StrPath | None = None,
    **options: Unpack[RunOptions],
) -> Run | Plan:
    """Run a graph, given as a path or a dict, until it ends or needs a person.

    The options are the command line's flags: inputs, id, model, agent, allow, max_cost, max_tokens,
    max_minutes, concurrency, provider_concurrency, max_nodes, max_attempts, review_plan, sources, no_web,
    semantic, embedding_model, sample, outage_minutes, wait_for_quota, notify, variant, branch, setup,
    temporal, queue and detach.
    `project` is the folder to work in, and relative paths start there. It defaults to the working
    directory. With `dry_run`, nothing runs and a Plan is returned.

    Bad input raises InputError and starts nothing. A run that fails is returned, with the status `failed`.
    Ctrl-C pauses the run and raises KeyboardInterrupt.
    """
    return _graph(checks.project_folder(project), graph, options).block(dry_run)


def arun(graph: GraphSource, *, project: StrPath | None = None, **options: Unpack[RunOptions]) -> RunStream:
    """The async form of `run`: iterate over it for events, or await it for the Run."""
    return _graph(checks.project_folder(project), graph, options).stream()


@overload
def swarm(
    goal: str,
    *,
    dry_run: Literal[False] = False,
    project: StrPath | None = None,
    **options: Unpack[SwarmOptions],
) -> Run: ...
@overload
def swarm(
    goal: str, *, dry_run: Literal[True], project: StrPath | None = None, **options: Unpack[SwarmOptions]
) -> Plan: ...
def swarm(
    goal: str, *, dry_run: bool = False, project: StrPath | None = None, **options: Unpack[SwarmOptions]
) -> Run | Plan:
    """Have a supervisor model plan and steer the work. Otherwise like `run`, without inputs and sample."""
    return _swarm(checks.project_folder(project), goal, options).block(dry_run)


def aswarm(goal: str, *, project: StrPath | None = None, **options: Unpack[SwarmOptions]) -> RunStream:
    """The async form of `swarm`."""
    return _swarm(checks.project_folder(project), goal, options).stream()


@overload
def research(
    question: str,
    *,
    dry_run: Literal[False] = False,
    project: StrPath | None = None,
    **options: Unpack[ResearchOptions],
) -> Run: ...
@overload
def research(
    question: str,
    *,
    dry_run: Literal[True],
    project: StrPath | None = None,
    **options: Unpack[ResearchOptions],
) -> Plan: ...
def research(
    question: str,
    *,
    dry_run: bool = False,
    project: StrPath | None = None,
    **options: Unpack[ResearchOptions],
) -> Run | Plan:
    """Research a question, with every citation checked. Otherwise like `swarm`.

    With `extractive`, it only quotes from `sources`, and uses no model. Otherwise `length` (a number of
    words, "short", "medium" or "long") and `outline` (a file of headings) shape the report.
    """
    return _research(checks.project_folder(project), question, options).block(dry_run)


def aresearch(
    question: str, *, project: StrPath | None = None, **options: Unpack[ResearchOptions]
) -> RunStream:
    """The async form of `research`."""
    return _research(checks.project_folder(project), question, options).stream()


@overload
def review(
    paths: Paths | None = None,
    *,
    dry_run: Literal[False] = False,
    project: StrPath | None = None,
    **options: Unpack[ReviewOptions],
) -> Run: ...
@overload
def review(
    paths: Paths | None = None,
    *,
    dry_run: Literal[True],
    project: StrPath | None = None,
    **options: Unpack[ReviewOptions],
) -> Plan: ...
def review(
    paths: Paths | None = None,
    *,
    dry_run: bool = False,
    project: StrPath | None = None,
    **options: Unpack[ReviewOptions],
) -> Run | Plan:
    """Review the uncommitted changes, or only those under `paths`. A path may also be a range, "A..B".

    Its own options are base, staged, commit, focus, fix, test and graph. The others are those of `run`,
    without sources, no_web, semantic, embedding_model and sample. With no change to review, it raises
    NothingToReviewError.
    `flowboard.api.reviews.review_of(run)` gives what --fail-on, --json and --sarif report.
    """
    return _review(checks.project_folder(project), paths, options).block(dry_run)


def areview(
    paths: Paths | None = None, *, project: StrPath | None = None, **options: Unpack[ReviewOptions]
) -> RunStream:
    """The async form of `review`."""
    return _review(checks.project_folder(project), paths, options).stream()


@file_errors()
def open_run(id: StrPath | None = None, *, project: StrPath | None = None) -> Run:
    """An existing run, by its id, a unique prefix or its folder's path. By default, the newest."""
    folder = checks.project_folder(project)
    if id is not None and not isinstance(id, str):
        id = str(folder / checks.path("id", id))
    return Run(folder, runs.find_run(folder, id))


@file_errors()
def list_runs(*, project: StrPath | None = None) -> list[Run]:
    """The project's runs, newest first."""
    folder = checks.project_folder(project)
    return [Run(folder, each) for each in runs.list_runs(folder)]


def _graph(project: Path, graph: GraphSource, options: RunOptions) -> "Start":
    from flowboard.api.prepare import prepare_graph
    from flowboard.api.starting import Start
    from flowboard.config.graphs.library import is_graph_name

    options = checks.options(RunOptions, options)
    if isinstance(graph, Mapping):
        prepare = partial(prepare_graph, project, checks.json_map("graph", graph), options)
    elif isinstance(graph, str) and is_graph_name(graph):
        prepare = partial(prepare_graph, project, graph, options)
    else:
        prepare = partial(prepare_graph, project, checks.path("graph", graph, "a path or a dict"), options)
    return Start(project, prepare, options)


def _swarm(project: Path, goal: str, options: SwarmOptions) -> "Start":
    from flowboard.api.prepare import prepare_swarm
    from flowboard.api.starting import Start

    options = checks.options(SwarmOptions, options)
    return Start(project, partial(prepare_swarm, project, checks.text("goal", goal), options), options)


def _research(project: Path, question: str, options: ResearchOptions) -> "Start":
    from flowboard.api.prepare import prepare_research
    from flowboard.api.starting import Start

    options = checks.options(ResearchOptions, options)
    question = checks.text("question", question)
    return Start(project, partial(prepare_research, project, question, options), options)


def _review(project: Path, paths: Paths | None, options: ReviewOptions) -> "Start":
    from flowboard.api.prepare import diff_to_review, prepare_review
    from flowboard.api.starting import Start

    options = checks.options(ReviewOptions, options)
    wanted = [] if paths is None else checks.several(checks.path, "paths", paths)

    def prepare() -> "Prepared":
        return prepare_review(project, diff_to_review(project, wanted, options), options)

    return Start(project, prepare, options)
