"""Saved graphs as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from flowboard.config.graphs.overview import GraphOverview
from flowboard.config.graphs.requirements import flags_for
from flowboard.config.paths import ConfigPaths
from flowboard.domain.result import as_text
from flowboard.domain.words import one_line


def graphs_text(graphs: Sequence[GraphOverview], project: Path) -> str:
    paths = ConfigPaths(project)
    sections = ["\n".join(_lines(graph, paths)) for graph in graphs]
    advice = "Run one with: flowboard run NAME --input KEY=VALUE. Save your own as .pi/graphs/NAME.yaml."
    return "\n\n".join([*sections, advice])


def _lines(graph: GraphOverview, paths: ConfigPaths) -> Iterator[str]:
    saved = graph.saved
    yield f"{saved.name} ({saved.origin}: {paths.shown(saved.path)})"
    if graph.error:
        yield f"  broken    {one_line(graph.error.replace(str(saved.path), saved.path.name), 400)}"
    elif graph.untrusted:
        yield f"  untrusted {one_line(graph.untrusted)}"
    else:
        yield f"  {one_line(graph.description, 400)}"
    for name, default in graph.inputs.items():
        value = " (required)" if default is None else f" = {one_line(as_text(default), 80) or '(empty)'}"
        yield f"  input     {name}{value}"
    if graph.requires:
        yield f"  requires  {flags_for(graph.requires)}"
    for hidden in saved.hides:
        yield f"  hides     {hidden.origin}: {paths.shown(hidden.path)}"
