"""`start_run`: a caller's request, kept within the ceiling, becomes a run with an engine of its own."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowboard.api import checks, prepare
from flowboard.api.graph_dict import as_graph_file
from flowboard.api.options import CallerOptions
from flowboard.config.reach import limited_reach
from flowboard.domain.caller import Caller
from flowboard.domain.errors import InputError
from flowboard.domain.settings import Budget, RunRequest
from flowboard.domain.value import Json
from flowboard.engine.starting.launch import Prepared
from flowboard.engine.starting.launcher import launch
from flowboard.mcp_server.allowance import one_at_a_time
from flowboard.mcp_server.arguments import Start
from flowboard.mcp_server.ceiling import Ceiling
from flowboard.mcp_server.runs import CallerRun, CallerRuns
from flowboard.store.runs import list_runs

_KINDS = ("graph", "goal", "question", "review")
_BELONGS_TO = {"inputs": "graph", "paths": "review", "focus": "review", "fix": "review", "test": "review"}


def start_run(runs: CallerRuns, asked: Start, host: str) -> tuple[CallerRun, list[str] | None]:
    """The run and its warnings. They are None if the same request has started it before."""
    _check_combination(asked)
    ceiling = runs.ceiling
    text = json.dumps(asked.model_dump(exclude_defaults=True), sort_keys=True)
    caller = Caller(name=host, request=hashlib.sha256(text.encode()).hexdigest()[:16])
    wish = Budget(
        cost=asked.max_cost or None, tokens=asked.max_tokens or None, minutes=asked.max_minutes or None
    )

    def narrow(request: RunRequest) -> RunRequest:
        return ceiling.narrowed(request, caller, runs.allowance().share(wish, request.graph.settings.budget))

    with one_at_a_time():
        if earlier := _started_before(runs, asked.id, caller):
            return earlier, None
        branch = checks.os_text("branch", asked.branch) or None
        options: CallerOptions = {
            **ceiling.options,
            "id": asked.id or None,
            "branch": branch,
            "narrow": narrow,
        }
        with limited_reach(ceiling.objection_to_file):
            prepared = _prepare(ceiling, asked, options)
        assert prepared.state.start.caller is not None, "the request went past the ceiling"
        if prepared.branch and prepared.branch.branch.tip():
            raise InputError(f"the branch '{prepared.branch.branch.name}' exists. Name a new one.")
        folder = launch(ceiling.project, prepared)
    left_out = [f"Not reviewed: {path} {why}." for path, why in prepared.left_out.items()]
    return runs.find(folder.id), [*prepared.warnings, *left_out]


def _check_combination(asked: Start) -> None:
    if sum(bool(getattr(asked, kind)) for kind in _KINDS) != 1:
        raise InputError("give exactly one of graph, goal, question and review.")
    for name, kind in _BELONGS_TO.items():
        if getattr(asked, name) and not getattr(asked, kind):
            raise InputError(f"`{name}` goes with `{kind}`. Leave it out.")


def _started_before(runs: CallerRuns, run_id: str, caller: Caller) -> CallerRun | None:
    if all(folder.id != run_id for folder in list_runs(runs.ceiling.project)):
        return None
    taken = InputError(f"another request has started a run '{run_id}'. Choose another id.")
    try:
        run = runs.find(run_id)
    except InputError:
        raise taken from None
    with run.current.read() as state:
        if state.start.caller is None or state.start.caller.request != caller.request:
            raise taken
    return run


def _prepare(ceiling: Ceiling, asked: Start, options: CallerOptions) -> Prepared:
    project = ceiling.project
    if asked.goal:
        return prepare.prepare_swarm(project, asked.goal, options)
    if asked.question:
        return prepare.prepare_research(project, asked.question, options)
    if asked.review:
        return _prepare_review(project, asked, options)
    options["inputs"] = checks.json_map("inputs", asked.inputs)
    if isinstance(asked.graph, str) and not _is_graph_text(asked.graph):
        return prepare.prepare_graph(project, checks.os_text("graph", asked.graph), options)
    with (
        _written(asked.graph) as own,
        limited_reach(lambda path: None if path == own else ceiling.objection_to_file(path)),
    ):
        return prepare.prepare_graph(project, own, options)


def _prepare_review(project: Path, asked: Start, options: CallerOptions) -> Prepared:
    options["focus"], options["fix"] = asked.focus or None, asked.fix
    options["test"] = checks.os_text("test", asked.test) or None
    target = checks.os_text("review", asked.review).strip()
    paths = [checks.os_text("paths", path) for path in asked.paths]
    if target.lower() == "staged":
        options["staged"] = True
    elif ".." in target:
        paths = [target, *paths]
    elif target.lower() != "uncommitted":
        options["commit"] = target
    return prepare.prepare_review(project, prepare.diff_to_review(project, paths, options), options)


def _is_graph_text(text: str) -> bool:
    return "\n" in text.strip() or text.lstrip().startswith(("{", "nodes:"))


@contextmanager
def _written(graph: str | dict[str, Json]) -> Iterator[Path]:
    """A temporary file of the graph, so that it goes through the reader of graph files."""
    if isinstance(graph, dict):
        with as_graph_file(checks.json_map("graph", graph)) as path:
            yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.yaml")
        path.write_bytes(graph.encode("utf-8", "backslashreplace"))
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), "graph")) from None
