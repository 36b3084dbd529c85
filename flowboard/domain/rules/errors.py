"""The exception that refuses a command, and the checks that many commands share."""

from flowboard.domain.caps import HigherCap
from flowboard.domain.commands import Refusal
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message, suggestion
from flowboard.domain.state import Node, RunState

MAX_TEXT = 100_000


class Refused(Exception):
    def __init__(
        self, reason: Message | str, action: NextAction | None = None, *, cap: HigherCap | None = None
    ) -> None:
        message = Message(reason=reason) if isinstance(reason, str) else reason
        self.refusal = Refusal.because(message, action, cap)


def find_node(state: RunState, node_id: str, *, or_supervisor: bool = False) -> Node:
    if node_id in state.nodes or (or_supervisor and node_id == SUPERVISOR):
        return state.node(node_id)
    if any(spec.id == node_id for spec in state.proposal):
        raise Refused(Message.of("node_only_proposed", node=node_id))
    raise Refused(Message.of("unknown_node", node=node_id, hint=suggestion(node_id, state.nodes)))


def require_text(text: str, what: str) -> str:
    """`what` names the field: answer, question, message, feedback, reason or target."""
    if not text.strip():
        raise Refused(Message.of("text_empty", field=what))
    if len(text) > MAX_TEXT:
        raise Refused(Message.of("text_too_long", field=what, limit=MAX_TEXT))
    return text.strip()
