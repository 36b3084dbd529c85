"""What a new owner records about the work that the last one left."""

from pathlib import Path

from flowboard.domain import events as ev
from flowboard.domain.result import Failure
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.state import RunState

_INTERRUPTED = Failure(kind="interrupted", message="interrupted: the engine ended while this was running")


def interruptions(state: RunState) -> list[ev.Event]:
    running = [node for node in (*state.having("running"), state.supervisor) if node.status == "running"]
    return [event for node in running for event in cut_off(state, node, _INTERRUPTED)]


def recovery(state: RunState, set_aside: Path | None) -> list[ev.Event]:
    if not state.busy and not set_aside:
        return []
    note = f"The log ended in a torn line, which was set aside in {set_aside.name}." if set_aside else ""
    return [ev.RunRecovered(note=note), *interruptions(state)]
