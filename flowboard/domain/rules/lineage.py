"""Which nodes use which results."""

from collections.abc import Iterable, Iterator

from flowboard.domain.graph.spec import ItemsFrom
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import is_round


def _took_items(node: Node) -> bool:
    """Or opened its sub-graph, whose inputs are then fixed."""
    is_late = isinstance(node.spec.for_each, ItemsFrom) or node.spec.for_each is None
    return node.children is not None and is_late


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
    """The roots, the nodes inside them, and every node that depends on any of those."""
    return affected(state, roots)[0]


def affected(state: RunState, roots: Iterable[str]) -> tuple[set[str], set[str]]:
    """`downstream`, and those of its nodes that are affected as a whole and not through a node inside."""
    found: set[str] = set()
    whole: set[str] = set()
    stack = [(root, True) for root in roots]
    while stack:
        node_id, is_whole = stack.pop()
        node = state.nodes[node_id]
        if is_whole and node_id not in whole:
            whole.add(node_id)
            stack += [(child, True) for child in node.children or ()]
        if node_id not in found:
            found.add(node_id)
            stack += [(each, each != node.parent) for each in state.dependants.get(node_id, ())]
            if node.parent and is_round(state, node):
                stack += [
                    (later, True) for later in (state.nodes[node.parent].children or ())[node.position + 1 :]
                ]
    return found, whole
