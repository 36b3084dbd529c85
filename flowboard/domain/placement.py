"""Where a node's work is done: on the engine's machine, or by a worker of a Temporal queue."""

from flowboard.domain import events as ev
from flowboard.domain.graph.queues import DEFAULT_QUEUE, LOCAL
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.message import Message
from flowboard.domain.node_updates import put, with_last
from flowboard.domain.result import Failure
from flowboard.domain.state import Node, Placement, RunState
from flowboard.domain.subgraphs.nesting import ancestors

_NOT_TAKEN = Message.of("work_not_taken")
# It is no attempt of the node's, and a command that ends so starts again without a person's word.
NOT_TAKEN = Failure(kind="worker", message=_NOT_TAKEN.reason, code=_NOT_TAKEN.code)


def queue_of(state: RunState, node: Node) -> str | None:
    """None for the engine's machine. A node with no queue of its own follows what holds it."""
    if not state.settings.temporal or node.id == SUPERVISOR or node.spec.executor not in ("agent", "command"):
        return None
    if node.review_of:
        node = state.nodes[node.review_of[0]]
    if node.candidate_of:
        node = state.nodes[node.candidate_of]
    named = [each.spec.queue for each in (node, *ancestors(state, node)) if each.spec.queue]
    queue = named[0] if named else state.settings.queue or DEFAULT_QUEUE
    return None if queue == LOCAL else queue


def record_sent(state: RunState, event: ev.WorkSent) -> None:
    state.placements[event.workflow] = Placement(event.node, event.queue, event.check)
    if not event.check:
        sent = {"workflow": event.workflow, "queue": event.queue, "worker": None, "draft": event.draft}
        put(state, with_last(state.node(event.node), **sent))


def record_taken(state: RunState, event: ev.WorkTaken) -> None:
    placement = state.placements[event.workflow]
    state.placements[event.workflow] = placement._replace(worker=event.worker)
    field = "check_worker" if placement.check else "worker"
    put(state, with_last(state.node(event.node), **{field: event.worker}))


def record_saved(state: RunState, event: ev.WorkSaved) -> None:
    put(state, with_last(state.node(event.node), draft=event.draft))


def record_ended(state: RunState, event: ev.WorkEnded) -> None:
    state.placements.pop(event.workflow, None)
    if not state.placements:
        state.queue_waits.clear()


def record_wait(state: RunState, event: ev.QueueWaiting) -> None:
    if event.code:
        state.queue_waits[event.queue] = event
    else:
        state.queue_waits.pop(event.queue, None)
