"""The attempts that were on the screen when a key was pressed. A verdict holds for those alone."""

from collections.abc import Mapping
from typing import NamedTuple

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
        """For a command on this node, and so on its items. One that has shown no attempt is left out."""
        attempts = {node_id: self._attempt(node_id) for node_id in (node.id, *(node.children or ()))}
        return {node_id: number for node_id, number in attempts.items() if number}

    def _attempt(self, node_id: str) -> int:
        if node_id in self.looked_at:
            return self.looked_at[node_id]
        return finished_attempts(self.drawn[node_id]) if node_id in self.drawn else 0
