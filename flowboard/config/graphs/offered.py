"""The saved graphs that a run holds, so that nodes which are added later can `use` them."""

from contextlib import suppress
from pathlib import Path

from flowboard.config.graphs.graph_file import graph_to_use
from flowboard.config.graphs.library import find_graph, saved_graphs
from flowboard.config.graphs.requirements import missing_requirements
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import UsedGraph
from flowboard.domain.settings import Mode, Settings
from flowboard.domain.snapshot import Snapshot

MAX_GRAPHS = 50
MAX_CHARACTERS = 100_000  # of one graph, with those that it uses and its rows


def with_saved_graphs(snapshot: Snapshot, project: Path, settings: Settings, mode: Mode) -> Snapshot:
    """Research has a workflow of its own."""
    if mode == "research":
        return snapshot
    return snapshot.model_copy(update={"graphs": _offered(project, settings)})


def _offered(project: Path, settings: Settings) -> dict[str, UsedGraph]:
    """Those that can be read and trusted, and whose `requires` the run's flags meet."""
    offered: dict[str, UsedGraph] = {}
    for saved in saved_graphs(project):
        if len(offered) == MAX_GRAPHS:
            break
        with suppress(InputError):  # `flowboard graphs` says what is wrong with it
            graph = graph_to_use(find_graph(saved.name, project).path, project)
            used = UsedGraph(
                nodes=graph.nodes,
                inputs=graph.inputs,
                deliver=graph.deliver,
                description=graph.description or graph.goal,
            )
            if (
                not missing_requirements(graph, settings)
                and len(str(used.model_dump(exclude_none=True))) <= MAX_CHARACTERS
            ):
                offered[saved.name] = used
    return offered
