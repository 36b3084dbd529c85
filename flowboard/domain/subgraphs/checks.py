"""A corrected check holds for the same member in every item and in every later round."""

from flowboard.domain.best_of.contest import candidate_ids
from flowboard.domain.graph.spec import Check, NodeSpec, with_members
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, descendants, is_subgraph, local_name, top_level


def member_path(state: RunState, node: Node) -> tuple[str, ...]:
    """Its place in the graph as written, without the ids of items and rounds."""
    chain = (each for each in (node, *ancestors(state, node)) if each.parent)
    return tuple(local_name(each) for each in chain if is_subgraph(state.nodes[each.parent or ""]))[::-1]


def sharing_check(state: RunState, node: Node) -> dict[str, tuple[str, ...]]:
    """The nodes whose spec holds this node's check, each with the path to it."""
    found = _as_written(state, node)
    return found | {candidate: () for each in found for candidate in candidate_ids(state.nodes[each])}


def _as_written(state: RunState, node: Node) -> dict[str, tuple[str, ...]]:
    wanted = member_path(state, node)
    if not wanted:
        return dict.fromkeys((node.id, *(node.children or ())), ())
    top = top_level(state, node)
    found = {}
    for each in (top, *descendants(state, top)):
        path = member_path(state, each)
        if path == wanted[: len(path)] and not each.in_past_round:
            found[each.id] = wanted[len(path) :]
    return found


def with_check(spec: NodeSpec, path: tuple[str, ...], run: str) -> NodeSpec:
    if path:
        members = (with_check(each, path[1:], run) if each.id == path[0] else each for each in spec.members)
        return with_members(spec, tuple(members))
    assert isinstance(spec.accept, Check)
    return spec.model_copy(update={"accept": spec.accept.model_copy(update={"run": run})})
