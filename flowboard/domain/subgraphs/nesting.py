"""Finding one's way among nodes that hold others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from flowboard.domain.value import Json

if TYPE_CHECKING:  # the state uses this module
    from flowboard.domain.state import Node, RunState


def is_batch(node: Node) -> bool:
    return node.spec.for_each is not None


def is_loop(node: Node) -> bool:
    return node.spec.repeat is not None and not is_batch(node)


def is_subgraph(node: Node) -> bool:
    """Whether its children are, or will be, the members of a graph."""
    return node.spec.executor == "graph" and node.spec.repeat is None and not is_batch(node)


def is_round(state: RunState, node: Node) -> bool:
    return node.parent is not None and is_loop(state.nodes[node.parent])


def children(state: RunState, node: Node) -> list[Node]:
    return [state.nodes[child] for child in node.children or ()]


def descendants(state: RunState, node: Node) -> Iterator[Node]:
    """Each comes before those that it holds."""
    for child in children(state, node):
        yield child
        if child.children:
            yield from descendants(state, child)


def with_descendants(state: RunState, node_id: str) -> list[str]:
    return [node_id, *(each.id for each in descendants(state, state.node(node_id)))]


def ancestors(state: RunState, node: Node) -> Iterator[Node]:
    """The nodes that hold it, nearest first."""
    while node.parent:
        node = state.nodes[node.parent]
        yield node


def top_level(state: RunState, node: Node) -> Node:
    """The node of the run's own graph that it is, or is a part of."""
    if node.review_of:
        node = state.nodes[node.review_of[0]]
    if node.candidate_of:
        node = state.nodes[node.candidate_of]
    while node.parent:
        node = state.nodes[node.parent]
    return node


def local_name(node: Node) -> str:
    """What it is called inside the node that holds it."""
    return node.id.removeprefix(f"{node.parent}.") if node.parent else node.id


def enclosing_item(state: RunState, node: Node) -> Node | None:
    """The item of a batch that it is, or is a part of."""
    return next((each for each in (node, *ancestors(state, node)) if each.item), None)


def delivered(state: RunState, node: Node) -> list[Node]:
    """The members whose results are those of a sub-graph or a loop."""
    if is_loop(node):
        return delivered(state, state.nodes[node.children[-1]]) if node.children else []
    members = [each for each in children(state, node) if each.status == "accepted"]
    if node.spec.delivers:
        return [each for each in members if local_name(each) == node.spec.delivers]
    work = [each for each in members if local_name(each) != _judge_of(state, node)] or members
    used = {dependency for each in work for dependency in each.spec.dependencies}
    return [each for each in work if each.id not in used]


def _judge_of(state: RunState, node: Node) -> str | None:
    """A loop that waits for a review or a gate is wanted for the work that got it, and not for the word."""
    repeat = state.nodes[node.parent].spec.repeat if node.parent else None
    if repeat is None or not is_round(state, node):
        return None
    is_gate = any(each.id == repeat.until.node and each.ask is not None for each in node.spec.members)
    is_review = repeat.until.verdict is not None or repeat.until.findings is False
    return repeat.until.node if is_review or is_gate else None


def results_of(state: RunState, node: Node) -> list[Node]:
    """The nodes that stand for its outcome: its items, what it delivers, or itself."""
    if node.children is None:
        return [node]
    if is_batch(node):
        return [each for item in children(state, node) for each in results_of(state, item)]
    if node.status != "accepted":
        return [node]
    return [each for member in delivered(state, node) for each in results_of(state, member)]


def workers_of(state: RunState, node: Node) -> list[Node]:
    """The nodes that do its work, those of earlier rounds included."""
    if node.children is None:
        return [node]
    return [each for each in descendants(state, node) if each.children is None]


def agents_in(state: RunState, node: Node) -> list[str]:
    """The ids of the accepted agents inside it, without those of past rounds."""
    inside = (each for each in descendants(state, node) if each.children is None and not each.in_past_round)
    return [each.id for each in inside if each.spec.executor == "agent" and each.status == "accepted"]


def output_of(state: RunState, node: Node) -> Json:
    """That of the one member that a sub-graph or a loop delivers. Of several, a map by their names."""
    outputs = {local_name(each): state.output(each.id) for each in delivered(state, node)}
    if len(outputs) > 1:
        return outputs
    return next(iter(outputs.values()), None)


def judges_of(state: RunState, node: Node) -> list[Node]:
    """The nodes whose verdicts are its own."""
    if node.children is None:
        return [node]
    inside = children(state, node)
    if not is_batch(node):
        members = children(state, inside[-1]) if is_loop(node) else inside
        inside = [
            each for each in members if local_name(each) in node.spec.judges and each.status != "skipped"
        ]
    return [judge for each in inside for judge in judges_of(state, each)]


def verdict_is_read(state: RunState, node: Node) -> bool:
    """Whether a `when` or an `until` asks for its verdict, also as that of a node around it."""
    while True:
        readers = (state.nodes[each].spec.when for each in state.dependants.get(node.id, ()))
        if any(when and when.verdict and when.node == node.id for when in readers):
            return True
        if node.parent is None:
            return False
        holder = state.nodes[node.parent]
        if is_subgraph(holder):
            if _judge_of(state, holder) == local_name(node):
                return True
            if local_name(node) not in holder.spec.judges:
                return False
        node = holder
