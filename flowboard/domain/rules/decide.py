"""Turns a command into events, or into a refusal that says what to do instead."""

from collections.abc import Callable
from typing import Any

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.best_of import verdicts as best_of
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.question import Question
from flowboard.domain.result import Failure
from flowboard.domain.rules import follow_ups, gates, planning, verdicts
from flowboard.domain.rules.callers import RUN_CONTROLS, caller_may_resume, check_caller
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.history import continue_action
from flowboard.domain.rules.interruption import attempts_under_way, cut_off
from flowboard.domain.rules.pauses import pause_action, status_message
from flowboard.domain.state import ENDED, SETTLED, RunState

_PERSON_ONLY = (
    cmd.Pause,
    cmd.Resume,
    cmd.Continue,
    cmd.Stop,
    cmd.Undo,
    cmd.ApprovePlan,
    cmd.RevisePlan,
    cmd.RetryFailed,
    cmd.UndoAll,
    cmd.SetCheck,
)
_REOPENING = (cmd.Retry, cmd.RetryFailed, cmd.Accept, cmd.AddNodes)


def decide(state: RunState, command: cmd.Command) -> list[ev.Event] | cmd.Refusal:
    try:
        return _decide(state, command)
    except Refused as refused:
        refusal = refused.refusal
    if command.by == "supervisor":
        return refusal.model_copy(update={"reason": refusal.words_for("supervisor")})
    return refusal


def _decide(state: RunState, command: cmd.Command) -> list[ev.Event]:
    if command.from_caller:
        check_caller(state, command)
    controls_own_run = command.from_caller and isinstance(command, RUN_CONTROLS)
    if command.by != "person" and isinstance(command, _PERSON_ONLY) and not controls_own_run:
        raise Refused(Message.of("person_only"))
    gates.guard_gate(state, command)
    if state.status not in ENDED or isinstance(command, cmd.Continue) or _only_moves_a_change(state, command):
        return _events(state, command)
    if state.status == "completed" or (state.status == "failed" and isinstance(command, cmd.Steer)):
        follow_up = continue_action(state, getattr(command, "node", None))
        if state.status == "failed":
            raise Refused(Message.of("run_has_failed"), follow_up)
        raise Refused(Message.of("run_has_ended", status=state.status), follow_up)
    if state.status != "failed":
        raise Refused(Message.of("run_has_ended", status=state.status), NextAction("fork", state.id))
    if not isinstance(command, _REOPENING):
        raise Refused(Message.of("run_has_failed"), NextAction("retry", state.id, missing=("node",)))
    return [ev.RunStatusChanged(to="active", by=command.by), *_events(state, command)]


def _only_moves_a_change(state: RunState, command: cmd.Command) -> bool:
    """A change can be undone, and applied again, after its run has ended."""
    if isinstance(command, cmd.Accept):
        node = state.nodes.get(command.node)
        named = [] if node is None else [node, *(state.nodes[child] for child in node.children or ())]
        undone = any(each.undone and each.status == "accepted" for each in named)
        return undone and named[0].status == "accepted"
    return isinstance(command, cmd.Undo | cmd.UndoAll)


def _events(state: RunState, command: cmd.Command) -> list[ev.Event]:
    return best_of.decide(state, command) or _DECIDERS[type(command)](state, command)


def _pause(state: RunState, command: cmd.Pause) -> list[ev.Event]:
    takes_over = command.by == "person" and caller_may_resume(state)  # so that the caller no longer can
    if state.status == "paused" and state.cause != "waiting" and not takes_over:
        raise Refused(Message.of("already_paused"))
    return [ev.RunStatusChanged(to="paused", by=command.by, cause="asked")]


def _resume(state: RunState, command: cmd.Resume) -> list[ev.Event]:
    old = state.settings
    limits = {"concurrency", "max_nodes", "max_attempts", "outage_minutes", "wait_for_quota"}
    given = command.model_dump(include=limits, exclude_none=True)
    given["budget"] = old.budget.model_copy(update=command.budget.model_dump(exclude_none=True))
    if command.setup is not None:
        given["setup"] = command.setup.strip() or None
        given["sandboxed_setup"] = None
    if state.cause == "sample":
        given["sample"] = None
    settings = old.model_copy(update=given)
    if state.cause == "budget" and settings.budget == old.budget:
        raise Refused(Message.of("budget_not_raised", pause=status_message(state)), pause_action(state))
    events: list[ev.Event] = []
    if settings != old or command.place:
        events.append(ev.RunAdjusted(settings=settings, place=command.place or state.place))
    if state.status == "paused":
        events.append(ev.RunStatusChanged(to="active", by=command.by))
    return events


def _stop(state: RunState, command: cmd.Stop) -> list[ev.Event]:
    stopped = Failure(kind="cancelled", message="the run was stopped")
    endings = [event for node in attempts_under_way(state) for event in cut_off(state, node, stopped)]
    return [ev.RunStatusChanged(to="stopped", by=command.by), *endings]


def _answer(state: RunState, command: cmd.Answer) -> list[ev.Event]:
    node = find_node(state, command.node, or_supervisor=command.by == "person")
    if node.question is None:
        raise Refused(Message.of("no_question", node=node.id))
    if command.by != "person" and node.question.of == "person":
        raise Refused(Message.of("question_is_for_person", node=node.id))
    text = gates.checked_answer(state, node, require_text(command.text, "answer"))
    return [ev.QuestionAnswered(node=node.id, text=text, by=command.by)]


def _ask(state: RunState, command: cmd.Ask) -> list[ev.Event]:
    text = require_text(command.text, "question")
    if command.node is None:
        if state.supervisor.question:
            raise Refused(Message.of("question_still_open"), NextAction("end_round", state.id))
        node_id, call = SUPERVISOR, ""
    else:
        node = find_node(state, command.node)
        if node.question is None or node.question.of == "person":
            raise Refused(Message.of("no_question_to_forward", node=node.id))
        node_id, call = node.id, node.question.question.call
    question = Question(call=call, text=text, options=command.options)
    return [ev.QuestionAsked(node=node_id, question=question, of="person")]


def _steer(state: RunState, command: cmd.Steer) -> list[ev.Event]:
    node = find_node(state, command.node, or_supervisor=True)
    if node.id == SUPERVISOR:
        if not (state.supervised or state.caller_supervises):
            raise Refused(Message.of("no_supervisor"))
    elif not node.spec.traits.uses_model or node.spec.for_each is not None:
        raise Refused(Message.of("not_an_agent", node=node.id))
    elif node.status == "completed" or node.status in SETTLED:
        retry = NextAction("retry", state.id, node.id, missing=("feedback",))
        raise Refused(Message.of("too_late_for_message", node=node.id, status=node.status), retry)
    return [ev.MessageSent(node=node.id, text=require_text(command.text, "message"), by=command.by)]


_DECIDERS: dict[type, Callable[[RunState, Any], list[ev.Event]]] = {
    cmd.Pause: _pause,
    cmd.Resume: _resume,
    cmd.Continue: follow_ups.follow_up,
    cmd.Stop: _stop,
    cmd.Answer: _answer,
    cmd.Ask: _ask,
    cmd.Steer: _steer,
    cmd.Accept: verdicts.accept,
    cmd.Reject: verdicts.reject,
    cmd.Retry: verdicts.retry,
    cmd.RetryFailed: verdicts.retry_failed,
    cmd.Cancel: verdicts.cancel,
    cmd.Undo: verdicts.undo,
    cmd.UndoAll: verdicts.undo_all,
    cmd.SetCheck: verdicts.set_check,
    cmd.AddNodes: planning.add_nodes,
    cmd.ApprovePlan: planning.approve_plan,
    cmd.RevisePlan: planning.revise_plan,
    cmd.RecordDecision: planning.record_decision,
    cmd.Complete: planning.complete,
}
