"""What `flowboard graphs` and home say of each saved graph."""

from pathlib import Path
from typing import NamedTuple

from flowboard.config.graphs.graph_file import outline_graph
from flowboard.config.graphs.library import SavedGraph, saved_graphs, trust_requests
from flowboard.config.trust import Trust
from flowboard.domain.apply import begin
from flowboard.domain.errors import InputError
from flowboard.domain.events import RunStarted
from flowboard.domain.graph.templates import placeholders
from flowboard.domain.rules.admission import Admission, Problem
from flowboard.domain.settings import Checkout, Graph, Requirement
from flowboard.domain.subgraphs.admission import LATE
from flowboard.domain.value import Json

# Whether these are right depends on the roles and models, which are not read here.
_CONFIGURED_KEYS = ("role", "accept", "agent", "model", "thinking", "tools", "skills", "best_of")


class GraphOverview(NamedTuple):
    saved: SavedGraph
    description: str
    inputs: dict[str, Json]  # each with its default, or None
    requires: tuple[Requirement, ...] = ()
    error: str | None = None  # why the file is broken
    untrusted: str | None = None  # what the project must be trusted with first

    def as_json(self) -> dict[str, Json]:
        return {
            "name": self.saved.name,
            "origin": self.saved.origin,
            "path": str(self.saved.path),
            "hides": [str(each.path) for each in self.saved.hides],
            "description": self.description,
            "inputs": {
                name: {"default": value, "required": value is None} for name, value in self.inputs.items()
            },
            "requires": list(self.requires),
            "error": self.error,
            "untrusted": self.untrusted,
        }


def graph_overviews(project: Path) -> list[GraphOverview]:
    trust = Trust(project)
    return [_overview(saved, project, trust) for saved in saved_graphs(project)]


def _overview(saved: SavedGraph, project: Path, trust: Trust) -> GraphOverview:
    try:
        for request in trust_requests(saved, project):
            if not trust.allows(request):  # nor is it read
                return GraphOverview(saved, "", {}, untrusted=request.refusal)
        graph = outline_graph(saved.path, project)
        _check_structure(graph)
    except InputError as error:
        return GraphOverview(saved, "", {}, error=str(error))
    return GraphOverview(saved, graph.description or graph.goal, graph.inputs, graph.requires)


def _check_structure(graph: Graph) -> None:
    """What admission refuses whatever the inputs, roles and models are."""
    admission = _admission(graph, _stand_ins(graph))
    problems = [
        Problem.of(spec.id, key, message)
        for spec in graph.nodes
        for key, message in admission.structure_problems(spec)
    ]
    late = {name: LATE if default is None else default for name, default in graph.inputs.items()}
    nested = map(_admission(graph, late).nested_problems, graph.nodes)
    problems += [problem for found in nested for problem in found if problem.key not in _CONFIGURED_KEYS]
    for problem in problems or admission.cycle():
        raise graph.error_at(problem.node, problem.key, str(problem))


def _admission(graph: Graph, inputs: dict[str, Json]) -> Admission:
    start = RunStarted(id="", mode="graph", goal="", place=Checkout(folder=""), inputs=inputs)
    return Admission(begin(start), graph.nodes, "person")


def _stand_ins(graph: Graph) -> dict[str, Json]:
    """The inputs, with a value for each placeholder that reads one which has no default."""
    unknown = {name for name, default in graph.inputs.items() if default is None}
    paths = [path for spec in graph.nodes for path in placeholders(spec.model_dump_json())]
    read = [path for path in paths if path.partition(".")[0] in unknown]
    return graph.inputs | dict.fromkeys((*unknown, *read), "0")
