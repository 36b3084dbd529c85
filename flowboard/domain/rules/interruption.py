"""Ending an attempt from outside, and what is held for a request whose usage is not known."""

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
            held = Usage(output=reserved.output, cost=request.output_cost, unpriced=reserved.unpriced)
            events.append(ev.RequestFinished(node=node_id, request=request.seq, usage=sent, held=held))
    return events


def possibly_billed(request: ev.RequestStarted, usage: Usage, at_most: Usage | None) -> Usage | None:
    """The tokens between `usage` and `at_most`, at the prices at which the request was reserved."""
    if at_most is None:
        return None
    reserved = request.reserved
    input_price = (reserved.cost - request.output_cost) / max(1, reserved.input)
    output_price = request.output_cost / max(1, reserved.output)
    more_input, more_output = max(0, at_most.input - usage.input), max(0, at_most.output - usage.output)
    if not (more_input or more_output):
        return None
    cost = more_output * output_price
    if more_input:  # then nothing is known of the cache or the price tier either
        cost = max(cost, at_most.input * input_price + at_most.output * output_price - usage.cost)
    return Usage(input=more_input, output=more_output, cost=cost, unpriced=reserved.unpriced)


def attempts_under_way(state: RunState) -> list[Node]:
    return [
        node for node in (*state.having("running", "waiting", "ready"), state.supervisor) if node.mid_attempt
    ]
