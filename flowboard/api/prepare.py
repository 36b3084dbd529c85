"""From options to a checked run that exists only in memory. Relative paths start at the project."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

from flowboard.api.checks import locate
from flowboard.api.errors import NothingToReviewError
from flowboard.api.graph_dict import as_graph_file
from flowboard.api.hosting import budget_of, check_outage_minutes
from flowboard.api.options import (
    CallerOptions,
    ForkOptions,
    Paths,
    ReportOptions,
    ResearchOptions,
    ReviewOptions,
    RunOptions,
    SourceOptions,
    StartOptions,
    SwarmOptions,
    TurnOptions,
    as_list,
)
from flowboard.api.threads import block_on
from flowboard.api.values import Plan
from flowboard.config.graphs.graph_file import load_graph
from flowboard.config.graphs.library import named_graph
from flowboard.config.links import refuse_unsafe_link
from flowboard.config.outline import read_length, read_outline
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Grant, Graph, RunRequest, Settings
from flowboard.domain.value import Json
from flowboard.engine.starting import fork, launch
from flowboard.engine.starting.launch import Prepared
from flowboard.engine.starting.review import require_on_branch, review_request, same_on_disk
from flowboard.remote.starting import server_settings
from flowboard.research.semantic.models import AUTOMATIC, checked_choice
from flowboard.store.folder import RunFolder
from flowboard.views.text.dry_run import plan_text
from flowboard.worker.git.frozen_diff import FrozenDiff, freeze_diff

_NAMED_AS_SETTINGS = (
    "concurrency",
    "provider_concurrency",
    "max_nodes",
    "max_attempts",
    "outage_minutes",
    "wait_for_quota",
    "notify",
    "variant",
    "branch",
    "setup",
)


def settings_of(options: TurnOptions, base: Settings | None = None) -> Settings:
    """`base`, overridden by the options that were given."""
    base = base or Settings()
    check_outage_minutes(options.get("outage_minutes"))
    update = {name: options.get(name) for name in _NAMED_AS_SETTINGS if options.get(name) is not None}
    update["budget"] = budget_of(
        options.get("max_cost"), options.get("max_tokens"), options.get("max_minutes")
    )
    update["plan_review"] = bool(options.get("review_plan"))
    update.update(server_settings(options.get("temporal"), options.get("queue")))
    allow = as_list(options.get("allow"))
    if allow:
        update["allow"] = tuple(dict.fromkeys((*base.allow, *_grants(allow))))
    return base.model_copy(update=update)


def _grants(lists: list[str]) -> list[str]:
    grants = " ".join(lists).replace(",", " ").lower().split()
    for grant in grants:
        if grant not in get_args(Grant):
            raise InputError(f"--allow does not know '{grant}'.{suggest(grant, get_args(Grant))}")
    return grants


def source_settings(
    project: Path, options: SourceOptions, sample: int | None = None, *, held: Sequence[str] = ()
) -> Settings:
    """`held` are the sources that the run has already."""
    paths = [project / Path(source).expanduser() for source in as_list(options.get("sources"))]
    for path in paths:
        refuse_unsafe_link(project, path)
    sources = tuple(str(path.resolve()) for path in paths)
    model, semantic = options.get("embedding_model"), None
    if options.get("semantic") or model is not None:
        if not (sources or held):
            raise InputError("search by meaning needs --sources PATH.")
        semantic = checked_choice(project, AUTOMATIC if model is None else str(model))
    return Settings(sources=sources, web=not options.get("no_web"), semantic=semantic, sample=sample)


def agent_of(options: TurnOptions) -> str | None:
    name = options.get("agent")
    if name is not None and not name.strip():
        raise InputError("--agent takes the name of a coding agent, such as claude.")
    return name and name.strip().casefold()


def _prepare(project: Path, request: RunRequest, options: StartOptions) -> Prepared:
    settings = settings_of(options, request.settings)
    update = {
        "id": options.get("id"),
        "model": options.get("model"),
        "agent": agent_of(options),
        "settings": settings,
    }
    request = request.model_copy(update=update)
    if narrow := cast(CallerOptions, options).get("narrow"):
        request = narrow(request)
    return launch.prepare(project, request)


def prepare_graph(project: Path, graph: str | Path | Mapping[str, Json], options: RunOptions) -> Prepared:
    """Text may be the name of a saved graph. A Path never is."""
    if isinstance(graph, Mapping):
        with as_graph_file(graph) as path:
            return prepare_graph(project, path, options)
    saved = named_graph(graph, project) if isinstance(graph, str) else None
    path = saved.path if saved else locate(project, Path(graph))
    loaded = load_graph(path, options.get("inputs") or {}, project)
    settings = source_settings(project, options, options.get("sample"))
    return _prepare(project, RunRequest(mode="graph", graph=loaded, settings=settings), options)


def prepare_swarm(project: Path, goal: str, options: SwarmOptions) -> Prepared:
    request = RunRequest(mode="swarm", graph=Graph(goal=goal), settings=source_settings(project, options))
    return _prepare(project, request, options)


def report_shape(project: Path, options: ReportOptions) -> dict[str, object]:
    length, outline = options.get("length"), options.get("outline")
    return {
        "length": None if length is None else read_length(length),
        "outline": None if outline is None else read_outline(locate(project, Path(outline))),
    }


def prepare_research(project: Path, question: str, options: ResearchOptions) -> Prepared:
    request = RunRequest(
        mode="research",
        graph=Graph(goal=question),
        settings=source_settings(project, options).model_copy(update=report_shape(project, options)),
        extractive=options.get("extractive", False),
    )
    return _prepare(project, request, options)


def diff_to_review(project: Path, paths: Paths | None, options: ReviewOptions) -> FrozenDiff:
    base, staged = options.get("base"), options.get("staged", False)
    return block_on(lambda: freeze_diff(project, base, staged, as_list(paths), commit=options.get("commit")))


def prepare_review(project: Path, diff: FrozenDiff, options: ReviewOptions) -> Prepared:
    if not diff.files:
        message = f"There is nothing to review in {diff.scope}."
        if not (options.get("base") or diff.staged or diff.commit):
            message += " For the commits of this branch, pass --base, such as --base main."
        raise NothingToReviewError(message, left_out=diff.left_out)
    graph = options.get("graph")
    request = review_request(
        project,
        diff,
        dict(options.get("inputs") or {}),
        fix=options.get("fix", False),
        test=options.get("test"),
        graph=locate(project, Path(graph)) if graph else None,
        focus=options.get("focus"),
    )
    prepared = _prepare(project, request, options)
    if options.get("fix") and prepared.branch:
        require_on_branch(diff, prepared.branch)
    if prepared.remote and diff.commit and not same_on_disk(project, diff):
        raise InputError(Message.of("review_needs_history", scope=diff.scope).text)
    prepared.left_out = diff.left_out
    return prepared


def prepare_fork(project: Path, origin: RunFolder, options: ForkOptions) -> Prepared:
    return fork.prepare_fork(
        project,
        origin,
        options.get("at"),
        as_list(options.get("redo")),
        task=options.get("task"),
        run_id=options.get("id"),
        model=options.get("model"),
        settings=settings_of(options),
        agent=agent_of(options),
    )


def plan_of(prepared: Prepared) -> Plan:
    models = {node: tuple(link.model.key for link in chain) for node, chain in prepared.chains.items()}
    return Plan(
        text=plan_text(prepared.state, prepared.chains),
        nodes=tuple(prepared.state.nodes),
        models=models | {node: (agent.key,) for node, agent in prepared.agents.items()},
        missing_keys=tuple(prepared.missing_keys()),
    )
