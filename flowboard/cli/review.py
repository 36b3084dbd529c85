"""`flowboard review`. It only prepares the inputs of a graph file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.common import emit, warn
from flowboard.cli.start import Inputs, given_inputs, starts_run

if TYPE_CHECKING:
    from flowboard.domain.settings import RunRequest


def register(app: typer.Typer) -> None:
    app.command()(starts_run(review))


def review(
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
) -> "RunRequest | None":
    """Review the uncommitted changes for correctness, security and tests."""
    import asyncio

    from flowboard.engine.review import review_request
    from flowboard.worker.git.frozen_diff import freeze_diff

    given = given_inputs(inputs)
    diff = asyncio.run(freeze_diff(Path.cwd(), base, staged, paths or ()))
    for path, why in list(diff.left_out.items())[:10]:
        warn(f"Left out: {path} {why}.")
    if len(diff.left_out) > 10:
        warn(f"Left out: {len(diff.left_out) - 10} more files.")
    if diff.files:
        return review_request(Path.cwd(), diff, given, fix=fix, test=test, graph=graph)
    hint = "" if base or staged else " For the commits of this branch, pass --base, such as --base main."
    emit(f"There is nothing to review in {diff.scope}.{hint}")
    return None
