"""What commands mean for candidates, and for a `best_of` node that has no winner yet."""

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.best_of.advance import request_pick
from flowboard.domain.best_of.updates import with_result_of
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.rules import verdicts
from flowboard.domain.rules.errors import Refused, require_text
from flowboard.domain.state import Node, RunState

_Verdict = cmd.Accept | cmd.Reject | cmd.Retry


def decide(state: RunState, command: cmd.Command) -> list[ev.Event] | None:
    """None leaves the command to the ordinary rules."""
    node = state.nodes.get(getattr(command, "node", None) or "")
    if node is None:
        return None
    if node.candidate_of:
        return _of_candidate(state, state.nodes[node.candidate_of], node, command)
    if node.picks and isinstance(command, _Verdict):
        return _of_reviewer(state, state.nodes[node.picks.node], node, command)
    if contest.is_open(node):
        return _of_open_node(state, node, command)
    return None


def _of_candidate(
    state: RunState, node: Node, candidate: Node, command: cmd.Command
) -> list[ev.Event] | None:
    if isinstance(command, cmd.Undo | cmd.SetCheck):
        raise Refused(Message.of("name_its_node", node=candidate.id, owner=node.id))
    if not isinstance(command, _Verdict):
        return None
    if candidate.status == "won" and node.status == "completed" and isinstance(command, cmd.Accept):
        # A judge may reject the others first, which makes this one the winner before it is named.
        verdicts.require_shown(state, candidate, command.shown)
        return verdicts.accept(state, command.model_copy(update={"node": node.id, "shown": None}))
    if candidate.status == "won":
        raise Refused(Message.of("candidate_has_won", node=candidate.id, owner=node.id))
    if command.by != "person":
        _require_supervisors_pick(state, node)
        if not contest.is_survivor(candidate):
            raise Refused(Message.of("candidate_is_out", node=candidate.id))
    if isinstance(command, cmd.Accept):
        return _pick(state, node, candidate, command)
    if not contest.is_open(node):
        raise Refused(Message.of("name_its_node", node=candidate.id, owner=node.id))
    if candidate.status == "lost" and isinstance(command, cmd.Retry):
        verdicts.require_shown(state, candidate, command.shown)
        return [ev.NodeReopened(node=candidate.id, by=command.by, feedback=command.feedback or None)]
    return None


def _pick(state: RunState, node: Node, candidate: Node, command: cmd.Accept) -> list[ev.Event]:
    """Its result becomes the node's, in place of any that was not applied, and is accepted."""
    if node.change and node.change.to in ("applying", "undoing"):
        raise Refused(Message.of("change_in_progress", node=node.id))
    if node.in_past_round:
        raise Refused(Message.of("round_is_over", node=node.id))
    if node.status == "superseded":
        raise Refused(Message.of("node_replaced", node=node.id, replacement=node.replaced_by))
    if node.status == "accepted":
        redo = NextAction("fork", state.id, args={"redo": node.id})
        winner = node.contest.winner if node.contest else None
        raise Refused(Message.of("winner_is_accepted", node=node.id, winner=winner), redo)
    if node.status == "skipped" or (node.unmet and not node.spec.when):
        raise Refused(Message.of("no_result_to_accept", node=node.id, status=node.status))
    if candidate.result is None or candidate.status not in ("completed", "lost"):
        raise Refused(Message.of("no_result_to_accept", node=candidate.id, status=candidate.status))
    if candidate.status == "completed" and candidate.judge == "check":
        raise Refused(Message.of("check_not_finished", node=candidate.id))
    if contest.is_open(node) and node.spec.review_role and contest.picker_of(node) != "person":
        raise Refused(Message.of("review_not_finished", node=node.id))
    verdicts.require_shown(state, candidate, command.shown)
    _require_rivals_shown(state, node, command)
    reason = f"the {command.by} picked it"
    if command.reason:
        reason += f": {command.reason}"
    picked = ev.CandidatePicked(node=node.id, candidate=candidate.id, by=command.by, reason=reason)
    return [picked, *verdicts.acceptance(with_result_of(node, candidate), command)]


def _of_open_node(state: RunState, node: Node, command: cmd.Command) -> list[ev.Event] | None:
    working = contest.at_work(state, node)
    if isinstance(command, cmd.Steer) and working:
        text = require_text(command.text, "message")
        readers = [each for each in working if each.status != "completed"]
        if readers:
            return [ev.MessageSent(node=each.id, text=text, by=command.by) for each in readers]
    if isinstance(command, cmd.Steer):
        raise Refused(Message.of("candidates_have_finished", node=node.id))
    if isinstance(command, cmd.Cancel) and contest.picker_of(node) in ("person", "supervisor"):
        raise Refused(Message.of("awaits_verdict", node=node.id))
    if not isinstance(command, _Verdict):
        return None
    if working:
        message = Message.of("candidates_at_work", node=node.id, candidates=[each.id for each in working])
        raise Refused(message)
    if command.by != "person":
        _require_supervisors_pick(state, node)
    if isinstance(command, cmd.Accept):
        passed = [each.id for each in contest.survivors(state, node)]
        raise Refused(Message.of("name_a_candidate", node=node.id, candidates=passed))
    _require_rivals_shown(state, node, command)
    if command.by == "person" and node.id in (command.shown or ()):  # an attempt that was sent back since
        raise Refused(Message.of("result_not_shown", node=node.id), NextAction("show", state.id, node.id))
    if isinstance(command, cmd.Retry):
        verdicts.require_may_retry(state, node, command)
        return [ev.NodeReopened(node=node.id, by=command.by, feedback=command.feedback or None)]
    reason = command.reason if command.by == "person" else require_text(command.reason, "reason")
    return [ev.NodeStatusChanged(node=node.id, to="rejected", by=command.by, reason=reason or None)]


def _of_reviewer(state: RunState, node: Node, reviewer: Node, command: _Verdict) -> list[ev.Event]:
    """A person may have the reviewer try again, if it could not pick."""
    if isinstance(command, cmd.Retry) and command.by == "person" and contest.picker_of(node) == "person":
        return request_pick(state, node, "review")
    raise Refused(Message.of("judge_the_reviewed_node", node=reviewer.id, reviewed=node.id))


def _require_supervisors_pick(state: RunState, node: Node) -> None:
    picker = contest.picker_of(node)
    if picker == "person":
        raise Refused(Message.of("verdict_is_for_person", node=node.id), NextAction("end_round", state.id))
    if picker != "supervisor":
        raise Refused(Message.of("no_pick_for_supervisor", node=node.id))


def _require_rivals_shown(state: RunState, node: Node, command: _Verdict) -> None:
    """The supervisor must have seen them all. A person names those that they saw."""
    shown = command.shown
    for each in contest.survivors(state, node):
        if shown is not None and (command.by != "person" or each.id in shown):
            verdicts.require_shown(state, each, shown)
