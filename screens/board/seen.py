"""The attempts that were on the screen when a key was pressed. A verdict holds for those alone."""

from collections.abc import Mapping
from typing import NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.state import Node


def finished_attempts(node: Node) -> int:
    """An attempt that is still running has shown no result."""
    if node.mid_attempt:
        return len(node.attempts) - 1
    return len(node.attempts)


class Seen(NamedTuple):
    drawn: Mapping[str, Node]  # the graph's nodes at the last redraw
    looked_at: Mapping[str, int]  # by node: the attempt in the inspector, or the one that was marked

    def shown(self, node: Node) -> dict[str, int]:
        """For a command on this node, its items or its rivals. One that has shown no attempt is left out."""
        owner = self.drawn.get(node.candidate_of or "", node)
        ids = [*(node.children or ()), *contest.candidate_ids(owner)]
        if not contest.is_open(node):
            ids.append(node.id)
        attempts = {node_id: self._attempt(node_id) for node_id in ids}
        return {node_id: number for node_id, number in attempts.items() if number}

    def _attempt(self, node_id: str) -> int:
        if node_id in self.looked_at:
            return self.looked_at[node_id]
        return finished_attempts(self.drawn[node_id]) if node_id in self.drawn else 0
