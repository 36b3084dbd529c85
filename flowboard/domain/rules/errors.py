"""What the deciders of commands share."""

from flowboard.domain.caps import HigherCap
from flowboard.domain.commands import Refusal
from flowboard.domain.errors import suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.state import Node, RunState

MAX_TEXT = 100_000


class Refused(Exception):
    def __init__(self, reason: str, *, cap: HigherCap | None = None) -> None:
        self.refusal = Refusal(reason=reason, cap=cap)


def find_node(state: RunState, node_id: str, *, or_supervisor: bool = False) -> Node:
    if node_id in state.nodes or (or_supervisor and node_id == SUPERVISOR):
        return state.node(node_id)
    if any(spec.id == node_id for spec in state.proposal):
        raise Refused(f"'{node_id}' is only proposed: the plan still waits for the person's review.")
    raise Refused(f"There is no node '{node_id}'.{suggest(node_id, state.nodes)}")


def require_text(text: str, what: str) -> str:
    if not text.strip():
        raise Refused(f"{what} cannot be empty.")
    if len(text) > MAX_TEXT:
        raise Refused(f"{what} can have at most {MAX_TEXT:,} characters. Put the rest in a file.")
    return text.strip()
