"""The commands that steer a run. Each calls the API's method of the same name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli import completion
from flowboard.cli.arguments import NamedRun, NodeArgument, RunArgument
from flowboard.cli.common import FAILED, NEEDS_PERSON, emit, open_handle, warn, worded_status
from flowboard.domain.errors import InputError
from flowboard.store.folder import RunFolder
from flowboard.views.words import printable

if TYPE_CHECKING:
    from flowboard.api import Run

OptionalNode = Annotated[str | None, typer.Argument(metavar="[NODE]", autocompletion=completion.nodes)]
Attempt = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The attempt that you saw. Any other is refused.")
]
Here = Annotated[bool, typer.Option("--here", help="Write it though the checkout is on another branch now.")]
Force = Annotated[
    bool, typer.Option("--force", help="Kill a Python program that hosts the run and does not answer.")
]
Text = Annotated[str, typer.Argument(metavar="TEXT")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="For the record.")]


def register(app: typer.Typer) -> None:
    of_nodes = (accept, reject, retry, cancel, undo, set_check, answer, steer)
    for command in (pause, stop, *of_nodes, approve, revise, add, decide, complete, delete):
        app.command()(command)


def say_next(handle: "Run") -> None:
    emit(f"{handle.id}: {worded_status(RunFolder(handle.path))['next']}")


def pause(run: RunArgument = None, force: Force = False) -> None:
    """Start no more nodes; those that are running finish."""
    handle = open_handle(run)
    _halt(handle, handle.pause, force)


def stop(
    run: RunArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Every run that `flowboard ps` lists.")] = False,
    force: Force = False,
) -> None:
    """End a run for good, keeping its history."""
    if everything and run is not None:
        raise InputError("name either a run (flowboard stop RUN), or --all.")
    if everything:
        _stop_all(force)
    else:
        handle = open_handle(run)
        _halt(handle, handle.stop, force)


def _halt(handle: "Run", method: Callable[..., None], force: bool) -> None:
    try:
        method(force=force)
    finally:
        for notice in handle.notices:
            warn(f"! {notice}")
    say_next(handle)


def _stop_all(force: bool) -> None:
    from flowboard.api import stop_all
    from flowboard.views.text.open_runs import NO_RUNS, folder_name

    results = stop_all(force=force)
    if not results:
        emit(NO_RUNS)
    for result in results:
        name = f"{result.run.id} in {folder_name(result.run.project)}"
        outcome = "Stopped." if result.stopped else "NOT stopped."
        emit(printable(f"{name}: {outcome} {result.detail}".rstrip()))
    if not all(result.stopped for result in results):
        raise typer.Exit(FAILED)


def accept(
    run: NamedRun,
    node: NodeArgument,
    reason: Reason = "",
    keep: Annotated[
        str | None, typer.Option(metavar="1,3", help="Keep only these findings, or none.")
    ] = None,
    attempt: Attempt = None,
    here: Here = False,
) -> None:
    """Accept a result or pick a candidate, and apply its change; or apply an undone change again."""
    from flowboard.api.errors import MERGE_CONFLICT, RefusedError

    kept = None if keep is None else _finding_numbers(keep)
    handle = open_handle(run)
    owner = (handle.nodes[node].candidate_of if node in handle.nodes else None) or node
    try:
        with _reporting_changes(handle, owner):
            handle.accept(node, reason=reason, keep=kept, attempt=attempt, here=here)
    except RefusedError as error:
        if error.code != MERGE_CONFLICT:
            raise
        warn(str(error))
        for item in handle.inbox:
            if item.kind == "clash" and owner in (item.node, handle.nodes[str(item.node)].parent):
                warn(f"Send it back to its writer with the conflicting hunks: {item.command}")
        warn("Or fix the files, and accept again.")
        raise typer.Exit(NEEDS_PERSON) from None
    for warning in handle.warnings:
        warn("! " + warning)
    say_next(handle)


@contextmanager
def _reporting_changes(handle: "Run", node: str | None) -> Iterator[None]:
    """Say which changes of the node, or of any, the block has applied or undone, also if it then fails."""
    watched: Iterable[str] = ()
    if node is None:
        watched = handle.nodes
    elif node in handle.nodes:
        watched = handle.nodes[node].items or (node,)
    before = {each: change.status for each in watched if (change := handle.nodes[each].change)}
    before |= {each: None for each in watched if each not in before and handle.nodes[each].candidates}
    place = f"the branch {handle.branch}" if handle.branch else "the project"
    try:
        yield
    finally:
        for node_id, was in before.items():
            change = handle.nodes[node_id].change
            if change is None or change.status == was or change.status not in ("applied", "undone"):
                continue
            where = "out of"
            if change.status == "applied":
                where = "on" if handle.branch else "in"
            commit = f" (commit {change.commit[:10]})" if change.commit else ""
            emit(f"{handle.id}: the change of '{node_id}' is {where} {place}{commit}.")


def _finding_numbers(keep: str) -> list[int]:
    if keep == "none":
        return []
    numbers = keep.replace(",", " ").replace("，", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise InputError("--keep takes the numbers of findings, such as 1,3, or the word none.")
    return [int(number) for number in numbers]


def reject(run: NamedRun, node: NodeArgument, reason: Reason = "", attempt: Attempt = None) -> None:
    """Reject a node's result, and discard its change."""
    handle = open_handle(run)
    handle.reject(node, reason=reason, attempt=attempt)
    say_next(handle)


def retry(
    run: RunArgument = None,
    node: OptionalNode = None,
    feedback: Annotated[str, typer.Option(metavar="TEXT", help="What the agent should change.")] = "",
    failed: Annotated[bool, typer.Option("--failed", help="Every failed node.")] = False,
    cause: Annotated[str, typer.Option(metavar="TEXT", help="Every failure that mentions this.")] = "",
    attempt: Attempt = None,
) -> None:
    """Give a node, or all that failed, another attempt."""
    if bool(node) == bool(failed or cause):
        raise InputError("name either a node (flowboard retry RUN NODE), or --failed, or --cause TEXT.")
    handle = open_handle(run)
    handle.retry(node or None, feedback=feedback, failed=failed, cause=cause, attempt=attempt)
    say_next(handle)


def cancel(run: NamedRun, node: NodeArgument) -> None:
    """End one node and its processes."""
    handle = open_handle(run)
    handle.cancel(node)
    say_next(handle)


def undo(
    run: NamedRun,
    node: OptionalNode = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every applied change, the latest first.")
    ] = False,
    here: Here = False,
) -> None:
    """Undo a node's applied change, or all of the run's."""
    if (node is not None) == everything:
        raise InputError("name either a node (flowboard undo RUN NODE), or --all.")
    handle = open_handle(run)
    with _reporting_changes(handle, node):
        handle.undo(node, all=everything, here=here)


def set_check(
    run: NamedRun, node: NodeArgument, command: Annotated[str, typer.Argument(metavar="COMMAND")]
) -> None:
    """Correct the command of a node's acceptance check."""
    handle = open_handle(run)
    handle.set_check(node, command)
    emit(f"{handle.id}: the check of '{node}' is now: {command}")
    if handle.reason and handle.reason.cause == "setup":
        emit(f"{handle.id}: Go on with: flowboard resume {handle.id}")
    else:
        say_next(handle)


def answer(
    run: NamedRun,
    node: NodeArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", autocompletion=completion.answers)],
) -> None:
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


def complete(
    run: NamedRun,
    node: OptionalNode = None,
    summary: Annotated[str | None, typer.Option(metavar="TEXT", help="The run's closing words.")] = None,
) -> None:
    """End a supervisor's run yourself, with a node or a summary as its result."""
    handle = open_handle(run)
    handle.complete(node, summary=summary)
    say_next(handle)


def delete(
    run: NamedRun, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a run and all its history."""
    handle = open_handle(run)
    if yes or typer.confirm(f"Delete the run {handle.id} for good?", abort=True):
        handle.delete()
        emit(f"Deleted {handle.id}.")
