"""`flowboard graphs` and `flowboard schema`."""

from pathlib import Path

import typer

from flowboard.cli.arguments import JsonFlag
from flowboard.cli.common import emit, emit_json


def register(app: typer.Typer) -> None:
    app.command()(graphs)
    app.command()(schema)


def graphs(as_json: JsonFlag = False) -> None:
    """List the graphs that can be run by name, with their inputs."""
    from flowboard.config.graphs.overview import graph_overviews
    from flowboard.views.text.saved_graphs import graphs_text

    found = graph_overviews(Path.cwd())
    if as_json:
        emit_json([graph.as_json() for graph in found])
    else:
        emit(graphs_text(found, Path.cwd()))


def schema() -> None:
    """Print the JSON Schema of graph files, for editors."""
    from flowboard.config.graphs.schema import schema_text

    emit(schema_text())
