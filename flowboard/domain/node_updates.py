"""The reducer's changes to nodes, which keep the state's indexes and counts in step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import SUPERVISOR, ItemsFrom, NodeSpec
from flowboard.domain.outside_agent import agent_in
from flowboard.domain.state import SETTLED, Node, RunState
from flowboard.domain.usage import MEASURES, NO_USAGE, Measure, Usage


def put(state: RunState, node: Node) -> None:
    if node.id == SUPERVISOR:
        state.supervisor = node
    else:
        state.nodes[node.id] = node


def move(state: RunState, node: Node, to: ev.NodeStatus, **changes: Any) -> None:
    was = node.status
    if changes.get("moved_by") == "supervisor":
        state.last_verdict_seq = state.seq
    if state.follow_ups and to != "superseded" and not (was in SETTLED and to in SETTLED):
        changes["turn"] = state.turn
    put(state, node._replace(status=to, since=state.at, seq=state.seq, **changes))
    if node.id == SUPERVISOR:
        return
    if node.id in state.checking:  # a verdict or a retry has overtaken its check
        state.checking.remove(node.id)
        put(state, with_last(state.nodes[node.id], check_interrupted=True))
    del state.by_status[was][node.id]
    state.by_status[to][node.id] = None
    unmet = (was == "accepted") - (to == "accepted")
    unsettled = (was in SETTLED) - (to in SETTLED)
    if unmet or unsettled:
        for dependant_id in state.dependants.get(node.id, ()):
            dependant = state.nodes[dependant_id]
            state.nodes[dependant_id] = dependant._replace(
                unmet=dependant.unmet + unmet, unsettled=dependant.unsettled + unsettled
            )


def with_last(node: Node, **changes: Any) -> Node:
    return node._replace(attempts=(*node.attempts[:-1], node.attempts[-1]._replace(**changes)))


def recount(state: RunState, node: Node) -> None:
    statuses = [state.nodes[dependency].status for dependency in node.dependencies]
    state.nodes[node.id] = node._replace(
        unmet=sum(status != "accepted" for status in statuses),
        unsettled=sum(status not in SETTLED for status in statuses),
    )


def insert(state: RunState, nodes: Sequence[Node]) -> None:
    waiting: dict[str, list[str]] = defaultdict(list)
    if state.follow_ups:
        nodes = [node._replace(turn=state.turn) for node in nodes]
    for node in nodes:
        state.nodes[node.id] = node
        state.by_status["pending"][node.id] = None
        for dependency in node.dependencies:
            waiting[dependency].append(node.id)
    for dependency, node_ids in waiting.items():
        state.dependants[dependency] = (*state.dependants.get(dependency, ()), *node_ids)
    for node in nodes:
        recount(state, node)


def _redirected(spec: NodeSpec, old: str, new: str) -> NodeSpec:
    needs = tuple(new if need == old else need for need in spec.needs)
    update: dict[str, object] = {"needs": needs}
    if spec.when and spec.when.node == old:
        update["when"] = spec.when.model_copy(update={"node": new})
    if spec.continues == old:  # the new node has another conversation, so only its result is passed on
        update |= {"continues": None, "needs": tuple(dict.fromkeys((*needs, new)))}
    if isinstance(spec.for_each, ItemsFrom) and spec.for_each.node == old:
        update["for_each"] = spec.for_each.model_copy(update={"node": new})
    return spec.model_copy(update=update)


def supersede(state: RunState, old: str, new: str) -> None:
    move(state, state.nodes[old], "superseded", reason=f"replaced by {new}", replaced_by=new, question=None)
    dependants = state.dependants.pop(old, ())
    state.dependants[new] = tuple(dict.fromkeys((*state.dependants.get(new, ()), *dependants)))
    for dependant_id in dependants:
        dependant = state.nodes[dependant_id]
        recount(state, dependant._replace(spec=_redirected(dependant.spec, old, new)))
    if state.deliver == old:
        state.deliver = new


def mark_unreported(state: RunState, node_id: str, model: str, measures: tuple[Measure, ...]) -> None:
    """Set what an outside agent has not reported of the node's last attempt, and so of the totals."""
    node = state.node(node_id)
    usage = node.attempts[-1].usage
    state.unreported -= Counter((model, measure) for measure in usage.unreported or ())
    state.unreported += Counter((model, measure) for measure in measures)
    put(state, with_last(node, usage=_marked(usage, measures)))
    of_model = tuple(measure for measure in MEASURES if state.unreported[model, measure])
    state.usage_by_model[model] = _marked(state.usage_by_model.get(model, NO_USAGE), of_model)
    lacking = {measure for _, measure in state.unreported}
    unpriced = any(each.unpriced for key, each in state.usage_by_model.items() if not agent_in(key))
    of_run = tuple(measure for measure in MEASURES if measure in lacking)
    state.usage = _marked(state.usage, of_run, unpriced=unpriced)


def _marked(usage: Usage, measures: tuple[Measure, ...], *, unpriced: bool = False) -> Usage:
    update = {"unreported": measures or None, "unpriced": unpriced or "cost" in measures}
    return usage.model_copy(update=update)
