"""What counts as done, wherever a run's progress is shown."""

from flowboard.domain.events import NodeStatus
from flowboard.domain.state import Node, RunState
from flowboard.views.results.outcomes import is_withdrawn_review

_DONE: tuple[NodeStatus, ...] = ("accepted", "skipped", "superseded")
_NOT_IN_PLACE = ("undone", "undoing", "applying")


def is_done(node: Node) -> bool:
    """Accepted and in place, or not needed. What failed or was rejected has ended, but is not done."""
    if node.change and node.change.to in _NOT_IN_PLACE:
        return False
    return node.status in _DONE and not node.blocked


def done_count(state: RunState) -> int:
    """Out of `node_count`."""
    nodes = state.having(*_DONE)
    return sum(is_done(node) and not (node.candidate_of or is_withdrawn_review(node)) for node in nodes)
