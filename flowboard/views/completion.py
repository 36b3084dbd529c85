"""What counts as done, wherever a run's progress is shown."""

from collections.abc import Iterable, Iterator

from flowboard.domain.events import NodeStatus
from flowboard.domain.graph.spec import REVIEW_SUFFIX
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


def is_entry(node: Node) -> bool:
    """Whether a task counts it. A batch, a loop and a sub-graph are counted by what they hold."""
    return not (node.children or node.in_past_round or node.candidate_of or is_withdrawn_review(node))


def entries_under(state: RunState, ids: Iterable[str]) -> Iterator[str]:
    for node_id in ids:
        node = state.nodes[node_id]
        if is_entry(node):
            yield node_id
        yield from entries_under(state, node.children or ())
        reviewer = state.nodes.get(node_id + REVIEW_SUFFIX)
        if reviewer and is_entry(reviewer):
            yield reviewer.id
