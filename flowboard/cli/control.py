"""The commands that steer a run. Each calls the API's method of the same name."""

from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.arguments import NamedRun, RunArgument
from flowboard.cli.common import NEEDS_PERSON, emit, open_handle, warn
from flowboard.domain.errors import InputError
from flowboard.store.folder import RunFolder
from flowboard.views.summary import current_status

if TYPE_CHECKING:
    from flowboard.api import Run

NodeArgument = Annotated[str, typer.Argument(metavar="NODE")]
Text = Annotated[str, typer.Argument(metavar="TEXT")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="For the record.")]


def register(app: typer.Typer) -> None:
    of_nodes = (accept, reject, retry, cancel, undo, answer, steer)
    for command in (pause, stop, *of_nodes, approve, revise, add, decide, complete, delete):
        app.command()(command)


def say_next(handle: "Run") -> None:
    emit(f"{handle.id}: {current_status(RunFolder(handle.path))['next']}")


def pause(run: RunArgument = None) -> None:
    """Start no more nodes; those that are running finish."""
    handle = open_handle(run)
    handle.pause()
    say_next(handle)


def stop(run: RunArgument = None) -> None:
    """End a run for good, keeping its history."""
    handle = open_handle(run)
    handle.stop()
    say_next(handle)


def accept(
    run: NamedRun,
    node: NodeArgument,
    reason: Reason = "",
    keep: Annotated[
        str | None, typer.Option(metavar="1,3", help="Keep only these findings, or none.")
    ] = None,
) -> None:
    """Accept a node's result, and apply its change if it has one."""
    from flowboard.api.errors import MERGE_CONFLICT, RefusedError

    kept = None if keep is None else _finding_numbers(keep)
    handle = open_handle(run)
    try:
        handle.accept(node, reason=reason, keep=kept)
    except RefusedError as error:
        if error.code != MERGE_CONFLICT:
            raise
        warn(str(error))
        warn(f"Fix that and accept again, or have it redone: flowboard retry {handle.id} {node}")
        raise typer.Exit(NEEDS_PERSON) from None
    change = handle.nodes[node].change
    if change and change.status == "applied":
        emit(f"{handle.id}: the change of '{node}' is in the project.")
    say_next(handle)


def _finding_numbers(keep: str) -> list[int]:
    if keep == "none":
        return []
    numbers = keep.replace(",", " ").replace("，", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise InputError("--keep takes the numbers of findings, such as 1,3, or the word none.")
    return [int(number) for number in numbers]


def reject(run: NamedRun, node: NodeArgument, reason: Reason = "") -> None:
    """Reject a node's result, and discard its change."""
    handle = open_handle(run)
    handle.reject(node, reason=reason)
    say_next(handle)


def retry(
    run: RunArgument = None,
    node: Annotated[str | None, typer.Argument(metavar="[NODE]")] = None,
    feedback: Annotated[str, typer.Option(metavar="TEXT", help="What the agent should change.")] = "",
    failed: Annotated[bool, typer.Option("--failed", help="Every failed node.")] = False,
    cause: Annotated[str, typer.Option(metavar="TEXT", help="Every failure that mentions this.")] = "",
) -> None:
    """Give a node, or all that failed, another attempt."""
    if bool(node) == bool(failed or cause):
        raise InputError("name either a node (flowboard retry RUN NODE), or --failed, or --cause TEXT.")
    handle = open_handle(run)
    handle.retry(node or None, feedback=feedback, failed=failed, cause=cause)
    say_next(handle)


def cancel(run: NamedRun, node: NodeArgument) -> None:
    """End one node and its processes."""
    handle = open_handle(run)
    handle.cancel(node)
    say_next(handle)


def undo(run: NamedRun, node: NodeArgument) -> None:
    """Take a node's applied change out of the project."""
    handle = open_handle(run)
    handle.undo(node)
    emit(f"{handle.id}: the change of '{node}' is out of the project.")


def answer(run: NamedRun, node: NodeArgument, text: Text) -> None:
    """Answer the question of a node, or of `supervisor`."""
    handle = open_handle(run)
    handle.answer(node, text)
    say_next(handle)


def steer(run: NamedRun, node: NodeArgument, text: Text) -> None:
    """Send a message to an agent, or to `supervisor`."""
    handle = open_handle(run)
    handle.steer(node, text)
    say_next(handle)


def approve(
    run: RunArgument = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Leave this node out.")] = None,
    always: Annotated[bool, typer.Option("--always", help="And review no later plan of this run.")] = False,
) -> None:
    """Approve the supervisor's plan."""
    handle = open_handle(run)
    handle.approve(drop=drop, always=always)
    say_next(handle)


def revise(run: NamedRun, text: Text) -> None:
    """Send the supervisor's plan back with feedback."""
    handle = open_handle(run)
    handle.revise(text)
    say_next(handle)


def add(
    run: NamedRun,
    node: Annotated[str, typer.Argument(metavar="YAML", help="Such as '{id: lint, run: make lint}'.")],
) -> None:
    """Add a node, written as in a graph file."""
    handle = open_handle(run)
    handle.add(node)
    say_next(handle)


def decide(
    run: NamedRun, target: Annotated[str, typer.Argument(metavar="GAP_OR_CONFLICT")], text: Text
) -> None:
    """Close a gap or conflict with a recorded decision."""
    handle = open_handle(run)
    handle.decide(target, text)
    say_next(handle)


def complete(run: NamedRun, node: NodeArgument) -> None:
    """End a supervisor's run yourself, with this node as its result."""
    handle = open_handle(run)
    handle.complete(node)
    say_next(handle)


def delete(
    run: NamedRun, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a run and all its history."""
    handle = open_handle(run)
    if yes or typer.confirm(f"Delete the run {handle.id} for good?", abort=True):
        handle.delete()
        emit(f"Deleted {handle.id}.")
