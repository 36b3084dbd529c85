"""Which nodes use which results."""

from collections.abc import Iterable, Iterator

from flowboard.domain.graph.spec import ItemsFrom
from flowboard.domain.state import Node, RunState


def _took_items(node: Node) -> bool:
    return node.children is not None and isinstance(node.spec.for_each, ItemsFrom)


def _consumers(state: RunState, node: Node) -> Iterator[Node]:
    """The nodes that are using the node's accepted result, or have a result based on it."""
    if node.status != "accepted":
        return
    for dependant in (state.nodes[node_id] for node_id in state.dependants.get(node.id, ())):
        if dependant.id == node.parent:
            yield from _consumers(state, dependant)
        elif dependant.mid_attempt or dependant.status in ("completed", "accepted") or _took_items(dependant):
            yield dependant


def _only_reviewed(state: RunState, node: Node) -> bool:
    return node.spec.kind == "reviewer" and not (
        node.mid_attempt or node.children or node.change or any(_consumers(state, node))
    )


def built_on(state: RunState, node: Node) -> list[str]:
    """The nodes whose work would be invalid if this node lost its acceptance."""
    return [consumer.id for consumer in _consumers(state, node) if not _only_reviewed(state, consumer)]


def reviews_of(state: RunState, node: Node) -> list[str]:
    """The finished reviews of the node. They do not block a retry: they run again with it."""
    return [consumer.id for consumer in _consumers(state, node) if _only_reviewed(state, consumer)]


def downstream(state: RunState, roots: Iterable[str]) -> set[str]:
    """The roots, their items, and every node that depends on any of them."""
    found: set[str] = set()
    stack = [node_id for root in roots for node_id in (root, *(state.nodes[root].children or ()))]
    while stack:
        if (node_id := stack.pop()) not in found:
            found.add(node_id)
            stack.extend(state.dependants.get(node_id, ()))
    return found
