"""The names that a node's placeholders can use, wherever it is nested."""

from flowboard.domain.graph.items import Item
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, is_round, is_subgraph, local_name
from flowboard.domain.value import Json


def surroundings(state: RunState, node: Node) -> list[Node]:
    """The node and those around it whose names it shares. A used graph has only what it was given."""
    found = [node]
    for each in ancestors(state, node):
        if is_subgraph(each) and each.spec.used:
            break
        found.append(each)
    return found


def inputs_of(state: RunState, node: Node) -> dict[str, Json]:
    around = surroundings(state, node)
    boundary = around[-1].parent
    values = dict((state.nodes[boundary].scope or {}) if boundary else state.start.inputs)
    for each in reversed(around):
        if each is not node:
            values |= each.scope or {}
        if each.item:
            values["item"] = each.item.value
    return values


def visible_item(state: RunState, node: Node) -> Item | None:
    return next((each.item for each in surroundings(state, node) if each.item), None)


def visible_nodes(state: RunState, node: Node) -> dict[str, str]:
    """The ids of the nodes that it waits for, itself or through a node around it, by the names it uses."""
    found = {}
    for each in reversed(surroundings(state, node)):
        for node_id in each.spec.dependencies:
            dependency = state.nodes[node_id]
            is_near = dependency.parent is not None and node.id.startswith(f"{dependency.parent}.")
            found[local_name(dependency) if is_near else node_id] = node_id
    return found


def enclosing_round(state: RunState, node: Node) -> Node | None:
    """A graph that a loop uses sees that loop's rounds, and no others."""
    around = surroundings(state, node)
    if boundary := around[-1].parent:
        around.append(state.nodes[boundary])
    return next((each for each in around if is_round(state, each)), None)


def outer_needs(state: RunState, node: Node) -> tuple[str, ...]:
    """A member that waits for nothing is given what its sub-graph waits for."""
    while node.parent and not node.spec.dependencies:
        node = state.nodes[node.parent]
    return node.spec.dependencies
