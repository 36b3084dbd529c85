"""`flowboard export`."""

from pathlib import Path
from typing import Annotated

import typer

from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import emit, open_handle, warn


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    run: RunArgument = None,
    format: Annotated[
        str | None,
        typer.Option("--format", "-f", help="json (the default), csv, mermaid, html or markdown."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Its ending sets the format.")
    ] = None,
) -> None:
    """Write a run's results, its graph or its report."""
    text = open_handle(run).export(format, output)
    if output is None:
        emit(text)
    else:
        warn(f"Wrote {output}.")
