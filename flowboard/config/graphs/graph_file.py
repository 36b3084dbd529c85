"""Reading a graph file. Its syntax is checked here; admission checks it against the run."""

from collections.abc import Mapping
from pathlib import Path

from flowboard.config.graphs.graph_document import MAX_BYTES as MAX_BYTES
from flowboard.config.graphs.graph_document import GraphDocument
from flowboard.config.graphs.graph_inputs import resolve_inputs, with_inputs
from flowboard.config.graphs.graph_nodes import NodeReader
from flowboard.config.graphs.top_level import MAX_NODES as MAX_NODES
from flowboard.domain.settings import Graph
from flowboard.domain.subgraphs.admission import LATE
from flowboard.domain.value import Json


def graph_inputs(path: Path) -> dict[str, Json]:
    """The inputs that a graph declares, each with its default or None."""
    file = GraphDocument(path)
    file.raise_problems()
    return dict(file.fields.get("inputs", {}))


def load_graph(path: Path, inputs: Mapping[str, Json], project: Path) -> Graph:
    file = GraphDocument(path)
    values, input_problems = resolve_inputs(file.fields.get("inputs", {}), inputs)
    file.problems += input_problems
    return _graph(file, values, values, project)


def outline_graph(path: Path, project: Path) -> Graph:
    """The graph before it is given inputs, to describe it. A `for_each` that uses an input has no items."""
    file = GraphDocument(path)
    defaults = file.fields.get("inputs", {})
    return _graph(file, defaults, dict.fromkeys(defaults), project)


def _graph(file: GraphDocument, values: dict[str, Json], for_items: dict[str, Json], project: Path) -> Graph:
    path, settings = file.path, file.settings()
    reader = NodeReader(project)
    nodes = reader.read(file, for_items)
    known = {name: value for name, value in values.items() if value is not None}
    file.raise_problems()
    return Graph(
        goal=with_inputs(file.fields.get("goal", ""), known).strip() or path.stem,
        description=file.fields.get("description", "").strip(),
        requires=tuple(reader.requires),
        nodes=nodes,
        inputs=values,
        settings=settings,
        deliver=file.fields.get("deliver"),
        file=str(path),
        lines=reader.lines,
        files=reader.files,
        notes=tuple(reader.notes),
        row_notes=tuple(dict.fromkeys(reader.row_notes)),
    )


def graph_to_use(path: Path, project: Path) -> Graph:
    """The graph as a node that is added later would `use` it: no input is known yet."""
    file = GraphDocument(path)
    defaults = file.fields.get("inputs", {})
    return _graph(file, defaults, dict.fromkeys(defaults, LATE), project)
