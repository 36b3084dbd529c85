"""What a later turn of a run may do with the nodes of earlier ones."""

from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors


def is_history(state: RunState, node: Node) -> bool:
    """An earlier turn's result rests on it, so it keeps its verdict."""
    return node.turn < state.turn and node.status == "accepted"


def can_take_more_work(node: Node) -> bool:
    is_agent = node.spec.executor == "agent" and not node.review_of
    return is_agent and node.status == "accepted" and node.result is not None


def continue_action(state: RunState, node_id: str | None = None) -> NextAction:
    """A follow-up, which goes to this node if it is a finished agent."""
    node = state.nodes.get(node_id or "")
    args = {"node": node.id} if node and can_take_more_work(node) else {}
    return NextAction("continue", state.id, args=args, missing=("text",))


def gate_problem(state: RunState, node: Node) -> Message | None:
    """Why a follow-up's supervisor may not wave on what a person's graph held back, such as a release."""
    if not state.follow_ups or node.added_by != "person":
        return None
    # The nodes around it fail with it, and pass with it.
    failing = [node.id, *(each.id for each in ancestors(state, node))]
    waiting = dict.fromkeys(each for node_id in failing for each in state.dependants.get(node_id, ()))
    dependants = (state.nodes[each] for each in waiting if each not in failing)
    held = [
        each.id for each in dependants if each.added_by == "person" and each.status in ("pending", "skipped")
    ]
    return Message.of("holds_persons_nodes", node=node.id, dependants=held) if held else None
