"""What a fork takes over of the batches, sub-graphs and loops of the run that it comes from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flowboard.domain import events as ev
from flowboard.domain.rules.lineage import affected
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, children, descendants, is_batch, is_loop, is_round


class Redone(NamedTuple):
    nodes: set[str]
    whole: set[str]  # those of them of which nothing inside is kept


def to_redo(old: RunState, roots: Iterable[str]) -> Redone:
    """A past round in which something is redone is its loop's latest again, failures and all."""
    named = set(roots)
    past_failures = [node for node in old.having(*FAULTY) if node.in_past_round and node.children is None]
    while True:
        found, whole = affected(old, named)
        revived = {
            node.id
            for node in past_failures
            if node.id not in found and all(each.id in found for each in _past_rounds_around(old, node))
        }
        if not revived:
            return Redone(found, whole)
        named |= revived


def _past_rounds_around(old: RunState, node: Node) -> list[Node]:
    around = [each for each in ancestors(old, node) if each.status == "superseded" and is_round(old, each)]
    return around or [node]  # a reviewer has no parent, and is never carried


def structure(old: RunState, node: Node, redone: Redone) -> Iterator[ev.Event]:
    """The events that give the node what it held, as far as that is not made anew."""
    if node.children is None:
        return
    inside = children(old, node)
    if is_batch(node):
        if node.id in redone.whole and not isinstance(node.spec.for_each, tuple):
            return
        yield ev.NodeExpanded(node=node.id, items=tuple(each.item for each in inside if each.item))
    elif node.id in redone.whole:
        return
    elif is_loop(node):
        yield from _rounds(old, node, redone)
        return
    else:
        yield ev.GraphOpened(node=node.id, inputs=node.scope or {})
    for each in inside:
        yield from structure(old, each, redone)


def _rounds(old: RunState, loop: Node, redone: Redone) -> Iterator[ev.Event]:
    before = None
    for each in children(old, loop):
        if before and before.id in redone.nodes:
            return
        if before:
            yield from _endings(old, before)
        yield ev.RoundStarted(node=loop.id, reason=before.reason if before else None)
        yield from structure(old, each, redone)
        before = each


def _endings(old: RunState, past: Node) -> Iterator[ev.Event]:
    """How the nodes of a past round ended, apart from accepted results. `previous` reads that."""
    for node in descendants(old, past):
        if node.status == "superseded" or (node.status == "accepted" and node.children is None):
            continue
        if node.result and node.last:
            result = node.result.model_copy(update={"change": None})
            yield ev.NodeCarried(node=node.id, result=result, model=node.last.model)
        reason = node.fault or node.reason
        yield ev.NodeStatusChanged(node=node.id, to=node.status, reason=reason, blocked=node.blocked or None)
