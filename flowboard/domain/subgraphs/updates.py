"""The reducer's part: the members of a sub-graph and the rounds of a loop join the state."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import REVIEW_SUFFIX, ItemsFrom, NodeSpec
from flowboard.domain.node_updates import insert, move, put, recount
from flowboard.domain.result import Failure
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, descendants, is_subgraph


def open_graph(state: RunState, event: ev.GraphOpened) -> None:
    holder = state.nodes[event.node]
    names = {spec.id for spec in holder.spec.members}
    members = [
        Node(
            _placed(state, holder, names, spec),
            added_by=holder.added_by,
            since=event.at,
            parent=holder.id,
            position=position,
            messages=_messages_for(holder, spec),
        )
        for position, spec in enumerate(holder.spec.members)
    ]
    _adopt(state, holder._replace(scope=event.inputs, feedback=None), members)


def _messages_for(holder: Node, spec: NodeSpec) -> tuple[ev.MessageSent, ...]:
    """What the person said with one more round. Its agents have no result yet that could be sent back."""
    if holder.feedback is None or not spec.traits.uses_model:
        return ()
    return (ev.MessageSent(node=f"{holder.id}.{spec.id}", text=holder.feedback, by="person"),)


def start_round(state: RunState, event: ev.RoundStarted) -> None:
    earlier = state.nodes[event.node].children or ()
    if earlier:
        _retire(state, state.nodes[earlier[-1]], event.reason)
    loop = state.nodes[event.node]
    update = {"id": f"{loop.id}.{len(earlier) + 1}", "repeat": None, "replaces": None, "label": None}
    new = Node(
        loop.spec.model_copy(update=update),
        added_by=loop.added_by,
        since=event.at,
        parent=loop.id,
        position=len(earlier),
        feedback=event.feedback,
    )
    _adopt(state, loop, [new])


def _retire(state: RunState, old: Node, reason: str | None) -> None:
    """The nodes of a round keep their statuses, which no longer say how the run stands."""
    move(state, old, "superseded", reason=reason, in_past_round=True)
    for node in list(descendants(state, old)):
        put(state, node._replace(in_past_round=True))
        if reviewer := state.nodes.get(node.id + REVIEW_SUFFIX):
            put(state, reviewer._replace(in_past_round=True))


def _adopt(state: RunState, holder: Node, new: list[Node]) -> None:
    insert(state, new)
    for node in new:
        state.dependants[node.id] = (*state.dependants.get(node.id, ()), holder.id)
    recount(state, holder._replace(children=(*(holder.children or ()), *(node.id for node in new))))


def _placed(state: RunState, holder: Node, names: set[str], spec: NodeSpec) -> NodeSpec:
    """The spec with the run's ids in place of the sub-graph's own names."""

    def full(name: str) -> str:
        return f"{holder.id}.{name}" if name in names else _outside(state, holder, name)

    update = {"id": full(spec.id), "group": holder.spec.group, "needs": tuple(map(full, spec.needs))}
    placed = spec.model_copy(update=update)
    if spec.when:
        when = spec.when.model_copy(update={"node": full(spec.when.node)})
        placed = placed.model_copy(update={"when": when})
    if spec.continues:
        placed = placed.model_copy(update={"continues": full(spec.continues)})
    if isinstance(spec.for_each, ItemsFrom):
        source = spec.for_each.model_copy(update={"node": full(spec.for_each.node)})
        placed = placed.model_copy(update={"for_each": source})
    return placed


def _outside(state: RunState, holder: Node, name: str) -> str:
    """Nodes that are written in place may name what the node around them waits for."""
    around = (f"{each.id}.{name}" for each in ancestors(state, holder) if is_subgraph(each))
    node = state.nodes[next((node_id for node_id in around if node_id in state.nodes), name)]
    while node.replaced_by:
        node = state.nodes[node.replaced_by]
    return node.id


def count_streak(state: RunState, node: Node) -> None:
    """An item that is a graph fails as a whole: its members also fail on the way to a result."""
    if node.status == "accepted":
        state.streak = ("", 0)
    elif node.status == "failed":
        cause = Failure(kind="check", message=node.reason or "").cause.partition(": ")[2]
        earlier, count = state.streak
        state.streak = (cause, count + 1 if cause == earlier else 1)
