"""Commands that judge, reopen or end one node."""

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.caps import HigherCap
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import Check
from flowboard.domain.graph.templates import render_shell, values_for
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.rules.admission import Admission
from flowboard.domain.rules.advance import conflict_feedback
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.history import gate_problem, is_history
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.rules.lineage import built_on, reviews_of
from flowboard.domain.rules.pauses import resume_action
from flowboard.domain.rules.reviews import is_wanted
from flowboard.domain.state import FAULTY, SETTLED, Node, RunState
from flowboard.domain.subgraphs.checks import sharing_check
from flowboard.domain.subgraphs.failures import faults, is_broken
from flowboard.domain.subgraphs.nesting import ancestors, children, descendants, is_loop


def accept(state: RunState, command: cmd.Accept) -> list[ev.Event]:
    node = _judgeable(state, command)
    if node.undone and node.status == "accepted" and command.by == "person":
        assert node.change is not None
        return [_reversal(node.change, "applying", command.by)]
    accepted = ev.NodeStatusChanged(node=node.id, to="accepted", by=command.by, reason=command.reason or None)
    if node.children is not None:
        if node.status == "failed" and node.spec.for_each is None and command.by != "person":
            raise Refused(Message.of("graph_failure_is_for_person", node=node.id))
        return [accepted] if node.status == "failed" else _accept_items(state, node, command)
    result = node.last.result if node.last else None  # with all its findings, which `keep` counts
    if result is None or node.status not in ("completed", "rejected"):
        raise Refused(Message.of("no_result_to_accept", node=node.id, status=node.status))
    if node.status == "completed" and node.judge == "check":
        raise Refused(Message.of("check_not_finished", node=node.id))
    if node.status == "completed" and node.judge == "review":
        raise Refused(Message.of("review_not_finished", node=node.id))
    if command.by != "person":
        _require_passed_stages(state, node)
    return acceptance(node, command)


def acceptance(node: Node, command: cmd.Accept) -> list[ev.Event]:
    """For a node whose latest result this judge may accept."""
    result = node.attempts[-1].result
    assert result is not None
    count = len(result.findings)
    unknown = [number for number in command.keep or () if not 1 <= number <= count]
    if unknown:
        raise Refused(Message.of("unknown_findings", node=node.id, count=count, numbers=unknown))
    if result.change:
        keep = command.keep
        if keep is None and node.change:  # accepted again after a merge conflict
            keep = node.change.keep
        applying = ev.ChangeStatusChanged(
            node=node.id, to="applying", by=command.by, detail=command.reason, keep=keep
        )
        return [applying, ev.NodeStatusChanged(node=node.id, to="completed", by=command.by)]
    reason = command.reason or None
    return [
        ev.NodeStatusChanged(node=node.id, to="accepted", by=command.by, reason=reason, keep=command.keep)
    ]


def _require_passed_stages(state: RunState, node: Node) -> None:
    attempt = node.attempts[-1]
    again = NextAction("retry", state.id, node.id, missing=("feedback",))
    if node.spec.check_command and attempt.check is None:  # it was rejected while its check ran
        raise Refused(Message.of("check_not_passed", node=node.id), again)
    if attempt.check and not attempt.check.passed:
        raise Refused(Message.of("check_failed", node=node.id), again)
    if node.spec.review_role and not (attempt.review and attempt.review.outcome == "pass"):
        raise Refused(Message.of("review_not_passed", node=node.id), again)


def _accept_items(state: RunState, parent: Node, command: cmd.Accept) -> list[ev.Event]:
    waiting = [
        item for item in descendants(state, parent) if item.status == "completed" and item.judge == command.by
    ]
    if command.shown is not None:
        waiting = [item for item in waiting if command.shown.get(item.id) == len(item.attempts)]
    if not waiting and command.by == "person":
        waiting = [item for item in descendants(state, parent) if item.undone and item.status == "accepted"]
        waiting.sort(key=lambda item: item.applied_seq)
    if not waiting:
        raise Refused(Message.of("no_item_to_accept", node=parent.id))
    return [
        event for item in waiting for event in accept(state, command.model_copy(update={"node": item.id}))
    ]


def reject(state: RunState, command: cmd.Reject) -> list[ev.Event]:
    node = _judgeable(state, command)
    if node.mid_attempt or node.status in ("pending", "ready"):
        message = Message.of("no_result_to_reject", node=node.id, status=node.status)
        raise Refused(message, NextAction("cancel", state.id, node.id))
    if node.status not in ("completed", "accepted", "failed"):
        raise Refused(Message.of("already_settled", node=node.id, status=node.status))
    reason = command.reason if command.by == "person" else require_text(command.reason, "reason")
    rejected = ev.NodeStatusChanged(node=node.id, to="rejected", by=command.by, reason=reason or None)
    return [rejected, *_withdrawn(state, node, command.by)]


def retry(state: RunState, command: cmd.Retry) -> list[ev.Event]:
    node = _judgeable(state, command)
    if _ran_out_of_rounds(state, node):
        return _one_more_round(state, node, command)
    if node.spec.holds_nodes:
        return _retry_items(state, node, command)
    if node.status not in FAULTY and node.status not in ("completed", "accepted"):
        raise Refused(Message.of("not_finished", node=node.id, status=node.status))
    require_may_retry(state, node, command)
    feedback: str | None = command.feedback
    if not feedback and node.status == "rejected":
        feedback = node.reason
    if node.change and node.change.to == "clashed":  # with feedback, it keeps its conversation and its work
        feedback = "\n\n".join(filter(None, [conflict_feedback(node.change), feedback]))
    reopened = ev.NodeReopened(node=node.id, by=command.by, feedback=feedback or None)
    return [reopened, *_withdrawn(state, node, command.by), *_parent_reopened(state, node)]


def _ran_out_of_rounds(state: RunState, node: Node) -> bool:
    return is_loop(node) and node.status == "failed" and bool(node.children) and not is_broken(state, node)


def _one_more_round(state: RunState, loop: Node, command: cmd.Retry) -> list[ev.Event]:
    if command.by != "person":
        raise Refused(Message.of("round_is_for_person", node=loop.id))
    started = ev.RoundStarted(node=loop.id, reason=loop.reason, feedback=command.feedback or None)
    return [started, *_parent_reopened(state, loop)]


def require_may_retry(state: RunState, node: Node, command: cmd.Retry) -> None:
    if command.by != "supervisor":
        return
    require_text(command.feedback, "feedback")
    if node.failure and node.failure.kind == "interrupted" and not node.spec.traits.restartable:
        raise Refused(Message.of("restart_is_for_person", node=node.id))
    limit = state.settings.max_attempts
    made = max(each.counted_attempts for each in contest.sent_back(state, node) or [node])
    if made >= limit:
        higher = HigherCap(name="attempts", value=made * 2)
        message = Message.of("attempt_cap_reached", node=node.id, limit=limit)
        raise Refused(message, resume_action(state.id, higher), cap=higher)


def _retry_items(state: RunState, parent: Node, command: cmd.Retry) -> list[ev.Event]:
    failed = faults(state, parent)
    if parent.spec.for_each is not None:
        failed = [item for item in children(state, parent) if item.status in FAULTY]
    if not failed and parent.status in ("cancelled", "rejected"):
        return [ev.NodeReopened(node=parent.id, by=command.by)]
    if not failed and parent.fault:
        raise Refused(Message.of("expansion_failed", node=parent.id, error=parent.fault))
    if not failed and parent.spec.for_each is None:
        raise Refused(Message.of("no_failed_member", node=parent.id))
    if not failed:
        raise Refused(Message.of("no_failed_item", node=parent.id))
    return [event for item in failed for event in retry(state, command.model_copy(update={"node": item.id}))]


def _parent_reopened(state: RunState, item: Node) -> list[ev.Event]:
    """A verdict on a node that holds others is withdrawn when one of those is retried."""
    return [event for parent in ancestors(state, item) for event in _verdict_withdrawn(state, parent)]


def _verdict_withdrawn(state: RunState, parent: Node) -> list[ev.Event]:
    if parent.status not in SETTLED or parent.moved_by == "engine":
        return []
    if is_history(state, parent):
        raise Refused(Message.of("node_is_history", node=parent.id, turn=parent.turn))
    if parent.status == "superseded":
        raise Refused(Message.of("node_replaced", node=parent.id, replacement=parent.replaced_by))
    return [ev.NodeStatusChanged(node=parent.id, to="pending"), *_withdrawn(state, parent, "engine")]


def retry_failed(state: RunState, command: cmd.RetryFailed) -> list[ev.Event]:
    wanted = command.cause.casefold()
    matching = [
        node
        for node in state.having("failed")
        if not node.in_past_round and (error := _error_of(node)) and wanted in error.casefold()
    ]
    if not matching and wanted:
        raise Refused(Message.of("no_matching_failure", text=command.cause))
    if not matching:
        raise Refused(Message.of("no_failed_node"))
    return [event for node in matching for event in retry(state, cmd.Retry(node=node.id))]


def _error_of(node: Node) -> str | None:
    """Of a node that failed in its own work, or in that of its candidates."""
    if node.failure:
        return f"{node.failure.cause}\n{node.failure.message}"
    return node.fault if node.contest else None


def cancel(state: RunState, command: cmd.Cancel) -> list[ev.Event]:
    node = find_node(state, command.node)
    if command.by != "person" and _awaits_person(node):
        raise Refused(Message.of("verdict_is_for_person", node=node.id), NextAction("end_round", state.id))
    if node.status == "completed":
        raise Refused(Message.of("awaits_verdict", node=node.id))
    if node.status in SETTLED and not node.awaits_retry:
        raise Refused(Message.of("already_settled", node=node.id, status=node.status))
    failure = Failure(kind="cancelled", message=f"cancelled by the {command.by}")
    events: list[ev.Event] = []
    for each in (node, *descendants(state, node)):
        if command.by != "person" and each.spec.ask is not None and each.question:
            raise Refused(Message.of("question_is_for_person", node=each.id))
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
        raise Refused(Message.of("change_from_fork", node=node.id, source=state.start.forked_from))
    if node.status != "accepted" or node.change is None or node.change.to != "applied":
        raise Refused(Message.of("no_change_to_undo", node=node.id))
    return [_reversal(node.change, "undoing", command.by)]


def undo_all(state: RunState, command: cmd.UndoAll) -> list[ev.Event]:
    changes = [node.change for node in state.nodes.values() if node.change]
    for change in changes:
        if change.to in ("applying", "undoing"):
            raise Refused(Message.of("change_in_progress", node=change.node))
    applied = [each for each in changes if each.to == "applied"]
    applied.sort(key=lambda each: state.nodes[each.node].applied_seq, reverse=True)
    if not applied:
        raise Refused(Message.of("nothing_to_undo"))
    return [_reversal(each, "undoing", command.by) for each in applied]


def _reversal(change: ev.ChangeStatusChanged, to: ev.ChangeStage, by: cmd.Actor) -> ev.Event:
    """It carries the commit, which still stands if the reversal fails."""
    return ev.ChangeStatusChanged(node=change.node, to=to, by=by, commit=change.commit)


def set_check(state: RunState, command: cmd.SetCheck) -> list[ev.Event]:
    node = find_node(state, command.node)
    if node.spec.check_command is None:
        raise Refused(Message.of("no_check_to_change", node=node.id))
    if not state.checking.isdisjoint(sharing_check(state, node)):
        raise Refused(Message.of("check_not_finished", node=node.id))
    run = require_text(command.run, "command")
    accept = Check(run=run)
    if any(each.spec.executor == "graph" for each in ancestors(state, node)):
        _require_values(state, node, run)
        return [ev.CheckChanged(node=node.id, run=run)]
    whole = state.nodes[node.parent or node.id].spec  # an item's placeholders are its batch's
    for _, problem in Admission(state, (), "person").text_problems(
        whole.model_copy(update={"accept": accept})
    ):
        raise Refused(Message.of("check_invalid", problem=problem))
    return [ev.CheckChanged(node=node.id, run=run)]


def _require_values(state: RunState, member: Node, command: str) -> None:
    """Inside a sub-graph the inputs are that graph's own."""
    worker = state.nodes[member.children[0]] if member.children else member
    try:
        render_shell(command, values_for(state, worker, command))
    except InputError as error:
        raise Refused(Message.of("check_invalid", problem=Message(reason=error.message))) from None


def require_shown(state: RunState, node: Node, shown: dict[str, int] | None) -> None:
    """A verdict is on the attempt that its judge saw, and on no other."""
    latest, look = len(node.attempts), NextAction("show", state.id, node.id)
    if shown is None:
        return
    if node.spec.holds_nodes:
        return  # each item is checked by itself
    if node.id in shown and shown[node.id] != latest:
        raise Refused(Message.of("other_attempt", node=node.id, shown=shown[node.id], latest=latest), look)
    if node.id not in shown and node.result is not None:
        raise Refused(Message.of("result_not_shown", node=node.id), look)


def _awaits_person(node: Node) -> bool:
    return node.status == "completed" and (node.judge == "person" or node.spec.judged_by_person)


def _judgeable(state: RunState, command: cmd.Accept | cmd.Reject | cmd.Retry) -> Node:
    node, by = find_node(state, command.node), command.by
    if node.in_past_round and not (node.undone and isinstance(command, cmd.Accept)):
        again = NextAction("fork", state.id, args={"redo": node.id}) if by == "person" else None
        raise Refused(Message.of("round_is_over", node=node.id), again)
    if node.review_of:
        review = state.nodes[node.review_of[0]].attempts[-1].review
        failed = is_wanted(state, node) and review is not None and review.outcome == "error"
        if not (failed and by == "person" and isinstance(command, cmd.Retry)):
            raise Refused(Message.of("judge_the_reviewed_node", node=node.id, reviewed=node.review_of[0]))
    if node.change and node.change.to in ("applying", "undoing"):
        raise Refused(Message.of("change_in_progress", node=node.id))
    if is_history(state, node) and not isinstance(command, cmd.Accept):
        raise Refused(Message.of("node_is_history", node=node.id, turn=node.turn))
    if by == "supervisor":
        waves_on = isinstance(command, cmd.Accept) and node.status in FAULTY
        if waves_on and (held := gate_problem(state, node)):
            raise Refused(held)
        if _awaits_person(node):
            raise Refused(
                Message.of("verdict_is_for_person", node=node.id), NextAction("end_round", state.id)
            )
        if node.status in ("accepted", "rejected", "cancelled") and node.moved_by == "person":
            message = Message.of("ended_by_person", node=node.id, status=node.status)
            raise Refused(message, NextAction("add_nodes", state.id, missing=("nodes",)))
    require_shown(state, node, command.shown)
    return node


def _withdrawn(state: RunState, node: Node, by: cmd.Actor) -> list[ev.Event]:
    """The events that follow when a node loses its acceptance. Refused if its result is in use."""
    follow_up = NextAction("add_nodes", state.id, missing=("nodes",))
    if node.change and node.change.to == "applied":
        action = NextAction("undo", state.id, node.id) if by == "person" else follow_up
        raise Refused(Message.of("change_is_applied", node=node.id), action)
    if dependants := built_on(state, node):
        action = NextAction("fork", state.id, args={"redo": node.id}) if by == "person" else follow_up
        raise Refused(Message.of("result_in_use", node=node.id, dependants=dependants), action)
    return [ev.NodeReopened(node=review, by=by) for review in reviews_of(state, node)]
