"""The events that end an attempt from outside: a cancel, a stop or a dead engine."""

from flowboard.domain import events as ev
from flowboard.domain.result import Failure
from flowboard.domain.state import Node, RunState
from flowboard.domain.usage import Usage


def cut_off(state: RunState, node: Node, failure: Failure) -> list[ev.Event]:
    return [*abandon_requests(state, node.id), ev.AttemptFinished(node=node.id, failure=failure)]


def abandon_requests(state: RunState, node_id: str) -> list[ev.Event]:
    """An unfinished request has used its input. Its output is unknown, so it stays reserved."""
    events: list[ev.Event] = []
    for request in state.requests.values():
        if request.node == node_id:
            reserved = request.reserved
            sent = reserved.model_copy(update={"output": 0, "cost": reserved.cost - request.output_cost})
            held = Usage(output=reserved.output, cost=request.output_cost)
            events.append(ev.RequestFinished(node=node_id, request=request.seq, usage=sent, held=held))
    return events


def attempts_under_way(state: RunState) -> list[Node]:
    return [
        node for node in (*state.having("running", "waiting", "ready"), state.supervisor) if node.mid_attempt
    ]
