"""What a new engine records about the work that the last one left."""

from collections.abc import Container
from pathlib import Path

from flowboard.domain import events as ev
from flowboard.domain.placement import NOT_TAKEN, queue_of
from flowboard.domain.result import Failure
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.state import Node, RunState

INTERRUPTED = Failure(kind="interrupted", message="interrupted: the engine ended while this was running")
REINSTALLED = Failure(kind="interrupted", message="interrupted: flowboard was reinstalled")


def _running(state: RunState) -> list[Node]:
    return [node for node in (*state.having("running"), state.supervisor) if node.status == "running"]


def token_of(node: Node) -> str | None:
    """What its runner needs to find the work of its last attempt."""
    return node.attempts[-1].workflow or node.attempts[-1].resume_token


def attachable(state: RunState) -> dict[str, str]:
    """The resume token of each running attempt that has one. Its work may have outlived the engine."""
    tokens = {node.id: token_of(node) for node in _running(state)}
    return {node_id: token for node_id, token in tokens.items() if token is not None}


def interruptions(state: RunState, spared: Container[str] = ()) -> list[ev.Event]:
    """End every running check, and every running attempt but those of the `spared` nodes."""
    events: list[ev.Event] = [ev.CheckInterrupted(node=node_id) for node_id in sorted(state.checking)]
    for node in _running(state):
        if node.id not in spared:
            is_queued = queue_of(state, node) and not node.attempts[-1].worker
            events += cut_off(state, node, NOT_TAKEN if is_queued else INTERRUPTED)
    return events


def recovery(state: RunState, set_aside: Path | None) -> list[ev.Event]:
    if not state.busy and not set_aside:
        return []
    note = f"The log ended in a torn line, which was set aside in {set_aside.name}." if set_aside else ""
    return [ev.RunRecovered(note=note), *interruptions(state, attachable(state))]
