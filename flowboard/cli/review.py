"""`flowboard review`. It only prepares the inputs of a graph file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.common import emit, warn
from flowboard.cli.start import Flags, Inputs, StartCommand, begin, given_inputs

if TYPE_CHECKING:
    from flowboard.api.options import ReviewOptions

_MOST_LEFT_OUT = 10


def register(app: typer.Typer) -> None:
    app.command(cls=StartCommand)(review)


def review(
    context: typer.Context,
    paths: Annotated[list[str] | None, typer.Argument(help="Only these files or folders.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also the commits since the branch left REF.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Only what is staged.")] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Tick findings and have them fixed. Implies --allow write.")
    ] = False,
    test: Annotated[str | None, typer.Option(metavar="COMMAND", help="What a fix must pass.")] = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own copy of the review graph.")
    ] = None,
    inputs: Inputs = None,
) -> None:
    """Review the uncommitted changes for correctness, security and tests."""
    from flowboard.api import NothingToReviewError
    from flowboard.api.prepare import diff_to_review, prepare_review

    flags: Flags = context.obj
    options: ReviewOptions = {
        **flags.options(),
        "base": base,
        "staged": staged,
        "fix": fix,
        "test": test,
        "graph": graph,
        "inputs": given_inputs(inputs),
    }
    diff = diff_to_review(Path.cwd(), paths, options)
    for path, why in list(diff.left_out.items())[:_MOST_LEFT_OUT]:
        warn(f"Left out: {path} {why}.")
    if len(diff.left_out) > _MOST_LEFT_OUT:
        warn(f"Left out: {len(diff.left_out) - _MOST_LEFT_OUT} more files.")
    try:
        prepared = prepare_review(Path.cwd(), diff, options)
    except NothingToReviewError as nothing:
        emit(str(nothing))
    else:
        begin(prepared, flags)
