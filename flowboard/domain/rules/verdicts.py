"""Commands that judge, reopen or end one node."""

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.caps import HigherCap
from flowboard.domain.errors import listed
from flowboard.domain.result import Failure
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.rules.lineage import built_on, reviews_of
from flowboard.domain.state import FAULTY, SETTLED, Node, RunState


def accept(state: RunState, command: cmd.Accept) -> list[ev.Event]:
    node = _judgeable(state, command.node, command.by)
    accepted = ev.NodeStatusChanged(node=node.id, to="accepted", by=command.by, reason=command.reason or None)
    if node.children is not None:
        return [accepted] if node.status == "failed" else _accept_items(state, node, command)
    result = node.last.result if node.last else None  # with all its findings, which `keep` counts
    if result is None or node.status not in ("completed", "rejected"):
        raise Refused(f"'{node.id}' is {node.status}, so it has no result that waits for a verdict.")
    if node.status == "completed" and node.judge == "check":
        raise Refused(f"The check of '{node.id}' has not finished yet.")
    if command.by != "person" and node.last and node.last.check and not node.last.check.passed:
        raise Refused(f"The check of '{node.id}' failed, which only a person can overrule. Retry it.")
    if wrong := [str(n) for n in command.keep or () if not 1 <= n <= len(result.findings)]:
        raise Refused(f"'{node.id}' has {len(result.findings)} findings, so there is no {listed(wrong)}.")
    if result.change:
        applying = ev.ChangeStatusChanged(
            node=node.id, to="applying", by=command.by, detail=command.reason, keep=command.keep
        )
        return [applying, ev.NodeStatusChanged(node=node.id, to="completed", by=command.by)]
    return [accepted.model_copy(update={"keep": command.keep})]


def _accept_items(state: RunState, parent: Node, command: cmd.Accept) -> list[ev.Event]:
    waiting = [
        item for item in _items(state, parent) if item.status == "completed" and item.judge == command.by
    ]
    if not waiting:
        raise Refused(f"No item of '{parent.id}' waits for your verdict.")
    return [
        event for item in waiting for event in accept(state, command.model_copy(update={"node": item.id}))
    ]


def reject(state: RunState, command: cmd.Reject) -> list[ev.Event]:
    node = _judgeable(state, command.node, command.by)
    if node.mid_attempt or node.status in ("pending", "ready"):
        raise Refused(f"'{node.id}' is {node.status} and has no result yet. Cancel it instead.")
    if node.status not in ("completed", "accepted", "failed"):
        raise Refused(f"'{node.id}' is {node.status} already.")
    reason = command.reason if command.by == "person" else require_text(command.reason, "The reason")
    rejected = ev.NodeStatusChanged(node=node.id, to="rejected", by=command.by, reason=reason or None)
    return [rejected, *_withdrawn(state, node, command.by)]


def retry(state: RunState, command: cmd.Retry) -> list[ev.Event]:
    node = _judgeable(state, command.node, command.by)
    if node.spec.for_each is not None:
        return _retry_items(state, node, command)
    if node.status not in FAULTY and node.status not in ("completed", "accepted"):
        raise Refused(f"'{node.id}' is {node.status}. Only a node that has finished can be retried.")
    if command.by == "supervisor":
        require_text(command.feedback, "The feedback")
        if len(node.attempts) >= (most := state.settings.max_attempts):
            higher = HigherCap(name="attempts", value=len(node.attempts) * 2)
            raise Refused(f"'{node.id}' has had {most} attempts, the cap of this run.", cap=higher)
    feedback = command.feedback or (node.reason if node.status == "rejected" else None)
    reopened = ev.NodeReopened(node=node.id, by=command.by, feedback=feedback or None)
    return [reopened, *_withdrawn(state, node, command.by), *_parent_reopened(state, node)]


def _retry_items(state: RunState, parent: Node, command: cmd.Retry) -> list[ev.Event]:
    faulty = [item for item in _items(state, parent) if item.status in FAULTY]
    if not faulty and parent.status in ("cancelled", "rejected"):
        return [ev.NodeReopened(node=parent.id, by=command.by)]
    if not faulty:
        raise Refused(parent.fault or f"No item of '{parent.id}' has failed. Name the item to do again.")
    return [event for item in faulty for event in retry(state, command.model_copy(update={"node": item.id}))]


def _parent_reopened(state: RunState, item: Node) -> list[ev.Event]:
    """A verdict on a whole `for_each` node lapses when one of its items is done again."""
    parent = state.nodes[item.parent] if item.parent else None
    if parent is None or parent.status not in SETTLED or parent.moved_by == "engine":
        return []
    if parent.status == "superseded":
        raise Refused(f"'{parent.id}' was {parent.reason}.")
    return [ev.NodeStatusChanged(node=parent.id, to="pending"), *_withdrawn(state, parent, "engine")]


def retry_failed(state: RunState, command: cmd.RetryFailed) -> list[ev.Event]:
    wanted = command.cause.casefold()
    matching = [
        node
        for node in state.having("failed")
        if node.failure and wanted in f"{node.failure.cause}\n{node.failure.message}".casefold()
    ]
    if not matching:
        raise Refused(f"No failure mentions '{command.cause}'." if wanted else "No node has failed.")
    return [event for node in matching for event in retry(state, cmd.Retry(node=node.id))]


def cancel(state: RunState, command: cmd.Cancel) -> list[ev.Event]:
    node = find_node(state, command.node)
    if node.status == "completed":
        raise Refused(f"'{node.id}' has finished and waits for a verdict. Accept or reject it.")
    if node.status in SETTLED and not node.awaits_retry:
        raise Refused(f"'{node.id}' is {node.status} already.")
    failure = Failure(kind="cancelled", message=f"cancelled by the {command.by}")
    events: list[ev.Event] = []
    for each in (node, *_items(state, node)):
        if each.mid_attempt:
            events += cut_off(state, each, failure)
        if each.mid_attempt or each.awaits_retry or each.status in ("pending", "ready"):
            events.append(
                ev.NodeStatusChanged(node=each.id, to="cancelled", by=command.by, reason=failure.message)
            )
    return events


def undo(state: RunState, command: cmd.Undo) -> list[ev.Event]:
    node = find_node(state, command.node)
    if node.last and node.last.carried and node.result and node.result.change:
        raise Refused(
            f"'{node.id}' was kept from {state.start.forked_from}. Undo it in the run that made it."
        )
    if node.status != "accepted" or node.change is None or node.change.to != "applied":
        raise Refused(f"'{node.id}' has no applied change to undo.")
    return [ev.ChangeStatusChanged(node=node.id, to="undoing", by=command.by)]


def _items(state: RunState, parent: Node) -> list[Node]:
    return [state.nodes[child] for child in parent.children or ()]


def _judgeable(state: RunState, node_id: str, by: cmd.Actor) -> Node:
    node = find_node(state, node_id)
    if node.change and node.change.to in ("applying", "undoing"):
        raise Refused(f"The change of '{node.id}' is being written to the project. Try again in a moment.")
    if by == "supervisor":
        if node.status == "completed" and node.judge == "person":
            raise Refused(f"The verdict on '{node.id}' is the person's. End your round and wait for it.")
        if node.status in ("rejected", "cancelled") and node.moved_by == "person":
            raise Refused(f"The person has {node.status} '{node.id}'. Add a node that `replaces` it.")
    return node


def _withdrawn(state: RunState, node: Node, by: cmd.Actor) -> list[ev.Event]:
    """What follows when a node loses its acceptance, if it may."""
    if node.change and node.change.to == "applied":
        remedy = (
            f"Undo it first: flowboard undo {state.id} {node.id}" if by == "person" else "Add a follow-up."
        )
        raise Refused(f"The change of '{node.id}' is in the project. {remedy}")
    if builders := built_on(state, node):
        remedy = (
            f"Use: flowboard fork {state.id} --redo {node.id}" if by == "person" else "Add a follow-up node."
        )
        raise Refused(f"{listed(builders)} built on '{node.id}' already. {remedy}")
    return [ev.NodeReopened(node=review, by=by) for review in reviews_of(state, node)]
