"""`flowboard trust --run`."""

import sys

import typer

from flowboard.cli.common import NEEDS_PERSON, emit, open_handle, warn


def trust_run(run: str, *, yes: bool, show: bool) -> None:
    handle = open_handle(run)
    requests = handle.requests or ["go on, though it has no command, model or change"]
    emit("\n".join([f"The run {handle.id} may:", *(f"  - {line}" for line in requests)]))
    if not handle.foreign:
        return emit("It is yours, or you have agreed to it already.")
    if show:
        return None
    if not yes and not sys.stdin.isatty():
        warn(f"Nothing was allowed. To agree without a terminal: flowboard trust --run {handle.id} --yes")
        raise typer.Exit(NEEDS_PERSON)
    if not (yes or typer.confirm("Allow this?")):
        emit("Nothing was allowed.")
        raise typer.Exit(1)
    handle.trust()
    return emit("Trusted. It now counts as your own.")
