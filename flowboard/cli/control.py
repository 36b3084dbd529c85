"""The commands that steer a run. Each is one command to its controller, as each key of the board is."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.arguments import NamedRun, RunArgument
from flowboard.cli.common import NEEDS_PERSON, emit, open_run, warn
from flowboard.domain.errors import InputError, suggest
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.views.summary import current_status

if TYPE_CHECKING:
    from flowboard.domain.commands import Command, Refusal
    from flowboard.domain.events import ChangeStatusChanged

NodeArgument = Annotated[str, typer.Argument(metavar="NODE")]
Text = Annotated[str, typer.Argument(metavar="TEXT")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="For the record.")]


def register(app: typer.Typer) -> None:
    of_nodes = (accept, reject, retry, cancel, undo, answer, steer)
    for command in (pause, stop, *of_nodes, approve, revise, add, decide, complete, delete):
        app.command()(command)


def refusal_of(folder: RunFolder, command: "Command") -> "Refusal | None":
    import asyncio

    from flowboard.engine.ipc.client import RunLink

    return asyncio.run(RunLink(Path.cwd(), folder, wakes=False).send(command))


def send_command(folder: RunFolder, command: "Command") -> None:
    _insist(folder, command)
    _say_next(folder)


def _insist(folder: RunFolder, command: "Command") -> None:
    if refusal := refusal_of(folder, command):
        raise InputError(refusal.reason)


def _say_next(folder: RunFolder) -> None:
    emit(f"{folder.id}: {current_status(folder)['next']}")


def _moved_change(folder: RunFolder, command: "Command", node: str) -> "ChangeStatusChanged | None":
    """Send a command that may write to the project, and wait for that: an engine answers before it has."""
    from flowboard.store.log import LogFollower

    _insist(folder, command)
    log = LogFollower(folder.events)
    while True:
        alive, change = engine_alive(folder), log.catch_up().nodes[node].change
        if not (alive and change and change.to in ("applying", "undoing")):
            return change
        time.sleep(0.02)


def pause(run: RunArgument = None) -> None:
    """Start no more nodes; those that are running finish."""
    from flowboard.domain.commands import Pause

    send_command(open_run(run), Pause())


def stop(run: RunArgument = None) -> None:
    """End a run for good, keeping its history."""
    from flowboard.domain.commands import Stop

    send_command(open_run(run), Stop())


def accept(
    run: NamedRun,
    node: NodeArgument,
    reason: Reason = "",
    keep: Annotated[
        str | None, typer.Option(metavar="1,3", help="Keep only these findings, or none.")
    ] = None,
) -> None:
    """Accept a node's result, and apply its change if it has one."""
    from flowboard.domain.commands import Accept

    numbers = [] if keep in (None, "none") else str(keep).replace(",", " ").replace("，", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise InputError("--keep takes the numbers of findings, such as 1,3, or the word none.")
    kept = None if keep is None else tuple(map(int, numbers))
    folder = open_run(run)
    change = _moved_change(folder, Accept(node=node, reason=reason, keep=kept), node)
    if change and change.to == "clashed":
        warn(f"Nothing was applied: {change.detail}")
        warn(f"Mend that and accept again, or have it done afresh: flowboard retry {folder.id} {node}")
        raise typer.Exit(NEEDS_PERSON)
    if change and change.to == "applied":
        emit(f"{folder.id}: the change of '{node}' is in the project.")
    _say_next(folder)


def reject(run: NamedRun, node: NodeArgument, reason: Reason = "") -> None:
    """Reject a node's result, and discard its change."""
    from flowboard.domain.commands import Reject

    send_command(open_run(run), Reject(node=node, reason=reason))


def retry(
    run: RunArgument = None,
    node: Annotated[str | None, typer.Argument(metavar="[NODE]")] = None,
    feedback: Annotated[str, typer.Option(metavar="TEXT", help="What the agent should change.")] = "",
    failed: Annotated[bool, typer.Option("--failed", help="Every failed node.")] = False,
    cause: Annotated[str, typer.Option(metavar="TEXT", help="Every failure that mentions this.")] = "",
) -> None:
    """Give a node, or all that failed, another attempt."""
    from flowboard.domain.commands import Retry, RetryFailed

    if bool(node) == bool(failed or cause):
        raise InputError("name either a node (flowboard retry RUN NODE), or --failed, or --cause TEXT.")
    send_command(open_run(run), Retry(node=node, feedback=feedback) if node else RetryFailed(cause=cause))


def cancel(run: NamedRun, node: NodeArgument) -> None:
    """End one node and its processes."""
    from flowboard.domain.commands import Cancel

    send_command(open_run(run), Cancel(node=node))


def undo(run: NamedRun, node: NodeArgument) -> None:
    """Take a node's applied change out of the project."""
    from flowboard.domain.commands import Undo

    folder = open_run(run)
    change = _moved_change(folder, Undo(node=node), node)
    if change and change.to != "undone":
        raise InputError(f"nothing was undone: {change.detail or 'the engine ended. Resume the run.'}")
    emit(f"{folder.id}: the change of '{node}' is out of the project.")


def answer(run: NamedRun, node: NodeArgument, text: Text) -> None:
    """Answer the question of a node, or of `supervisor`."""
    from flowboard.domain.commands import Answer

    send_command(open_run(run), Answer(node=node, text=text))


def steer(run: NamedRun, node: NodeArgument, text: Text) -> None:
    """Send a message to an agent, or to `supervisor`."""
    from flowboard.domain.commands import Steer

    send_command(open_run(run), Steer(node=node, text=text))


def approve(
    run: RunArgument = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Leave this node out.")] = None,
    always: Annotated[bool, typer.Option("--always", help="And review no later plan of this run.")] = False,
) -> None:
    """Approve the supervisor's plan."""
    from flowboard.domain.commands import ApprovePlan
    from flowboard.store.runs import read_state

    folder = open_run(run)
    proposed = {spec.id: spec for spec in read_state(folder).proposal}
    if proposed and (unknown := [name for name in drop or () if name not in proposed]):
        raise InputError(f"the plan has no node '{unknown[0]}'.{suggest(unknown[0], proposed)}")
    kept = tuple(spec for name, spec in proposed.items() if name not in (drop or ()))
    send_command(folder, ApprovePlan(nodes=kept, always=always))


def revise(run: NamedRun, text: Text) -> None:
    """Send the supervisor's plan back with feedback."""
    from flowboard.domain.commands import RevisePlan

    send_command(open_run(run), RevisePlan(feedback=text))


def add(
    run: NamedRun,
    node: Annotated[str, typer.Argument(metavar="YAML", help="Such as '{id: lint, run: make lint}'.")],
) -> None:
    """Add a node, written as in a graph file."""
    from flowboard.config.parsing.yaml_text import load_yaml
    from flowboard.domain.commands import AddNodes
    from flowboard.domain.graph.node_reader import parse_node

    send_command(open_run(run), AddNodes(nodes=(parse_node(load_yaml(node, "the node")),)))


def decide(
    run: NamedRun, target: Annotated[str, typer.Argument(metavar="GAP_OR_CONFLICT")], text: Text
) -> None:
    """Close a gap or conflict with a recorded decision."""
    from flowboard.domain.commands import RecordDecision

    send_command(open_run(run), RecordDecision(target=target, kind="resolved", reason=text))


def complete(run: NamedRun, node: NodeArgument) -> None:
    """End a supervisor's run yourself, with this node as its result."""
    from flowboard.domain.commands import Complete

    send_command(open_run(run), Complete(node=node))


def delete(
    run: NamedRun, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a run and all its history."""
    import asyncio

    from flowboard.engine.ipc.offline import remove_run

    folder = open_run(run)
    if yes or typer.confirm(f"Delete the run {folder.id} for good?", abort=True):
        asyncio.run(remove_run(Path.cwd(), folder))
        emit(f"Deleted {folder.id}.")
