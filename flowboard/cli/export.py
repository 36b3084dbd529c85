"""`flowboard export`."""

from pathlib import Path
from typing import Annotated

import typer

from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import emit, open_handle, open_run, warn
from flowboard.cli.diff import print_diff
from flowboard.domain.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    run: RunArgument = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            help="json (the default), csv, xlsx, docx, html, markdown, mermaid, patch or graph.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Its ending sets the format.")
    ] = None,
) -> None:
    """Write a run's results, its graph, its report or its change."""
    from flowboard.api.exporting import format_of
    from flowboard.views.export.formats import OFFICE_FORMATS

    handle = open_handle(run)
    format = format_of(format, output)
    if output is None and format in OFFICE_FORMATS:
        raise InputError(f"{format} is not text, so it is not printed. Add -o {handle.id}.{format}.")
    is_patch = format == "patch"
    if output is not None:
        handle.export(format, output)
        warn(f"Wrote {output}.")
    elif not is_patch:
        emit(handle.export(format))
    if is_patch:
        print_diff(open_run(handle.id), for_git=True, quiet=output is not None)
