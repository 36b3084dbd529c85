"""The reducer. It holds no policy, so that an old log replays the same under any later rules."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from flowboard.domain import events as ev
from flowboard.domain import placement
from flowboard.domain.best_of import updates as best_of
from flowboard.domain.graph.spec import SUPERVISOR, all_specs
from flowboard.domain.node_updates import insert, mark_unreported, move, put, recount, supersede, with_last
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.subgraphs import updates as subgraphs
from flowboard.domain.subgraphs.checks import sharing_check, with_check
from flowboard.domain.usage import NO_USAGE, Usage

_E = TypeVar("_E", bound=ev.BaseEvent)
_HANDLERS: dict[type, Callable[[RunState, Any], None]] = {}


def begin(event: ev.RunStarted) -> RunState:
    return RunState(
        event, event.settings, event.place, at=event.at, deliver=event.deliver, supervised=event.led
    )


def apply(state: RunState, event: ev.Event) -> RunState:
    """Advance `state` in place, at a cost that does not grow with the run."""
    if state.busy and not isinstance(event, ev.RunRecovered):
        state.busy_seconds += max(0.0, event.at - state.at)
    state.seq, state.at = event.seq, event.at
    _HANDLERS[type(event)](state, event)
    return state


def fold(events: Iterable[ev.Event]) -> RunState:
    rest = iter(events)
    first = next(rest, None)
    if not isinstance(first, ev.RunStarted):
        raise ValueError("a log begins with run.started")
    state = begin(first)
    for event in rest:
        apply(state, event)
    return state


def _on(kind: type[_E]) -> Callable[[Callable[[RunState, _E], None]], None]:
    return lambda handler: _HANDLERS.__setitem__(kind, handler)


def _notify_supervisor(state: RunState, text: str | None = None) -> None:
    state.last_message_seq = state.seq
    if text:
        state.user_messages = (*state.user_messages, text)
        state.idle_rounds = 0


@_on(ev.RunStatusChanged)
def _run_status_changed(state: RunState, event: ev.RunStatusChanged) -> None:
    state.status, state.cause, state.cap, state.reason = event.to, event.cause, event.cap, event.reason
    state.code, state.params = event.code, event.params
    state.deliver = event.deliver or state.deliver
    state.summary = event.summary
    if event.to != "paused":
        state.held_by_person = False
    elif event.cause == "asked" and event.by != "supervisor":
        state.held_by_person = True
    if event.to == "active":
        state.idle_rounds, state.streak = 0, ("", 0)
        state.supervisor = state.supervisor._replace(spent_attempts=0)
        # An outage is timed afresh. What a provider has asked for still stands.
        state.waits = {
            model: wait.model_copy(update={"since": wait.until, "given_up": False})
            for model, wait in state.waits.items()
            if wait.binds(event.at)
        }


@_on(ev.RunAdjusted)
def _run_adjusted(state: RunState, event: ev.RunAdjusted) -> None:
    state.settings, state.place = event.settings, event.place


@_on(ev.RunContinued)
def _run_continued(state: RunState, event: ev.RunContinued) -> None:
    state.follow_ups = (*state.follow_ups, event)
    state.take_settings(event)
    _HANDLERS[ev.RunStatusChanged](state, ev.RunStatusChanged(to="active", at=event.at))
    state.deliver = event.deliver
    state.supervised |= event.led
    state.supervisor = state.supervisor._replace(question=None)
    _HANDLERS[ev.NodesAdded](state, ev.NodesAdded(nodes=event.nodes, by=event.added_by, at=event.at))
    if event.led and not event.nodes:
        _notify_supervisor(state)


@_on(ev.RunRecovered)
def _run_recovered(state: RunState, event: ev.RunRecovered) -> None:
    """Only the clock is affected; the events that follow end what was running."""


@_on(ev.RunSlept)
def _run_slept(state: RunState, event: ev.RunSlept) -> None:
    state.asleep_seconds += event.seconds
    _correct_working_time(state, -event.seconds)
    for model, wait in state.waits.items():
        # Nothing was tried meanwhile, and the network is often not yet back when a machine wakes.
        if wait.since < event.at:
            state.waits[model] = wait.model_copy(update={"since": min(event.at, wait.since + event.seconds)})


@_on(ev.ClockSetBack)
def _clock_set_back(state: RunState, event: ev.ClockSetBack) -> None:
    _correct_working_time(state, event.seconds)


def _correct_working_time(state: RunState, seconds: float) -> None:
    state.busy_seconds = max(0.0, state.busy_seconds + seconds)
    for node in (*state.having("running"), state.supervisor):
        if node.status == "running":
            put(state, with_last(node, correction=node.attempts[-1].correction + seconds))


@_on(ev.NodesAdded)
def _nodes_added(state: RunState, event: ev.NodesAdded) -> None:
    insert(state, [Node(spec, added_by=event.by, since=event.at) for spec in event.nodes])
    for spec in event.nodes:
        state.supervised |= any(each.supervised for each in all_specs([spec])) and not state.caller_supervises
        if spec.replaces:
            supersede(state, spec.replaces, spec.id)


@_on(ev.PlanProposed)
def _plan_proposed(state: RunState, event: ev.PlanProposed) -> None:
    state.proposal = (*state.proposal, *event.nodes)


@_on(ev.PlanReviewed)
def _plan_reviewed(state: RunState, event: ev.PlanReviewed) -> None:
    state.proposal = ()
    if event.feedback:
        _notify_supervisor(state, event.feedback)


@_on(ev.NodeExpanded)
def _node_expanded(state: RunState, event: ev.NodeExpanded) -> None:
    parent = state.nodes[event.node]
    template = parent.spec.model_copy(update={"for_each": None, "replaces": None})
    children = [
        Node(
            template.model_copy(update={"id": f"{parent.id}.{item.id}"}),
            added_by=parent.added_by,
            since=event.at,
            parent=parent.id,
            item=item,
            position=position,
        )
        for position, item in enumerate(event.items)
    ]
    insert(state, children)
    state.dependants.update({child.id: (parent.id,) for child in children})
    recount(state, parent._replace(children=tuple(child.id for child in children)))


@_on(ev.GraphOpened)
def _graph_opened(state: RunState, event: ev.GraphOpened) -> None:
    subgraphs.open_graph(state, event)


@_on(ev.RoundStarted)
def _round_started(state: RunState, event: ev.RoundStarted) -> None:
    subgraphs.start_round(state, event)


@_on(ev.NodeStatusChanged)
def _node_status_changed(state: RunState, event: ev.NodeStatusChanged) -> None:
    node = state.nodes[event.node]
    blocked = bool(event.blocked)
    move(state, node, event.to, moved_by=event.by, reason=event.reason, keep=event.keep, blocked=blocked)
    if node.item and node.spec.executor == "graph":
        subgraphs.count_streak(state, state.nodes[node.id])
    if event.to == "accepted":
        state.idle_rounds = 0


@_on(ev.NodeReopened)
def _node_reopened(state: RunState, event: ev.NodeReopened) -> None:
    node = state.node(event.node)
    move(
        state,
        node,
        "pending",
        moved_by=event.by,
        reason=None,
        keep=None,
        change=None,
        feedback=event.feedback or node.feedback,
        not_before=event.at + event.delay,
        spent_attempts=node.spent_attempts if event.by == "engine" else 0,
    )


@_on(ev.NodeCarried)
def _node_carried(state: RunState, event: ev.NodeCarried) -> None:
    attempt = Attempt(1, "completed", event.at, event.at, event.at, event.model, event.model)
    attempts = (attempt._replace(result=event.result, carried=True),)
    move(state, state.nodes[event.node], "accepted", attempts=attempts, reason="kept from the forked run")


@_on(ev.AttemptStarted)
def _attempt_started(state: RunState, event: ev.AttemptStarted) -> None:
    node = state.node(event.node)
    queued_at = event.at if node.id == SUPERVISOR else node.since
    attempt = Attempt(
        event.attempt, "running", queued_at, event.at, None, event.model, event.model, contract=event.contract
    )
    attempts = (*node.attempts, attempt._replace(feedback=node.feedback))
    move(state, node, "running", attempts=attempts, feedback=None)
    if node.id == SUPERVISOR:
        state.round_start_seq = event.seq


@_on(ev.AttemptSwitched)
def _attempt_switched(state: RunState, event: ev.AttemptSwitched) -> None:
    node = state.node(event.node)
    put(state, with_last(node, model=event.model, switches=(*node.attempts[-1].switches, event.reason)))


@_on(ev.AttemptResumed)
def _attempt_resumed(state: RunState, event: ev.AttemptResumed) -> None:
    move(state, with_last(state.node(event.node), status="running", workflow=None), "running")


@_on(ev.AttemptCheckpointed)
def _attempt_checkpointed(state: RunState, event: ev.AttemptCheckpointed) -> None:
    put(state, with_last(state.node(event.node), resume_token=event.token))


_on(ev.WorkSent)(placement.record_sent)
_on(ev.WorkTaken)(placement.record_taken)
_on(ev.WorkSaved)(placement.record_saved)
_on(ev.WorkEnded)(placement.record_ended)
_on(ev.QueueWaiting)(placement.record_wait)


@_on(ev.AttemptFinished)
def _attempt_finished(state: RunState, event: ev.AttemptFinished) -> None:
    failure = event.failure
    to: ev.NodeStatus = "completed"
    if failure:
        to = "cancelled" if failure.kind == "cancelled" else "failed"
    node = with_last(
        state.node(event.node), status=to, ended_at=event.at, result=event.result, failure=failure
    )
    free = node.attempts[-1].is_free
    spent = node.spent_attempts if free else node.spent_attempts + 1
    if node.id == SUPERVISOR:
        move(state, node, to, spent_attempts=spent if failure else 0)
        if not failure:
            state.last_seen_seq, state.idle_rounds = state.round_start_seq, state.idle_rounds + 1
        return
    move(state, node, to, spent_attempts=spent, question=None, moved_by="engine", reason=None)
    if node.item and not failure:
        state.streak = ("", 0)
    elif node.item and failure and to == "failed" and not free:
        cause, count = state.streak
        state.streak = (failure.cause, count + 1 if cause == failure.cause else 1)


@_on(ev.RequestStarted)
def _request_started(state: RunState, event: ev.RequestStarted) -> None:
    state.requests[event.seq] = event


def _charge(state: RunState, node_id: str, model: str, usage: Usage) -> None:
    node = state.node(node_id)
    put(state, with_last(node, usage=node.attempts[-1].usage + usage))
    state.usage += usage
    state.usage_by_model[model] = state.usage_by_model.get(model, NO_USAGE) + usage


@_on(ev.RequestFinished)
def _request_finished(state: RunState, event: ev.RequestFinished) -> None:
    model = state.requests.pop(event.request).model
    _charge(state, event.node, model, event.usage)
    if event.usage.output and not event.failure:
        state.answered_at[model] = event.at
    if event.held:
        state.held += event.held
        node = state.node(event.node)
        put(state, with_last(node, held=node.attempts[-1].held + event.held))


@_on(ev.ProviderWaiting)
def _provider_waiting(state: RunState, event: ev.ProviderWaiting) -> None:
    state.waits[event.model] = event


@_on(ev.ProviderRecovered)
def _provider_recovered(state: RunState, event: ev.ProviderRecovered) -> None:
    state.waits.pop(event.model, None)


@_on(ev.UsageReported)
def _usage_reported(state: RunState, event: ev.UsageReported) -> None:
    _charge(state, event.node, event.model, event.usage)
    node = state.node(event.node)
    reported = dict(node.attempts[-1].reported)
    reported[event.model] = reported.get(event.model, NO_USAGE) + event.usage
    put(state, with_last(node, reported=tuple(reported.items())))


@_on(ev.UsageUnreported)
def _usage_unreported(state: RunState, event: ev.UsageUnreported) -> None:
    mark_unreported(state, event.node, event.model, event.measures)
    state.missed_reports |= {(event.model, measure) for measure in event.missed}


@_on(ev.CheckStarted)
def _check_started(state: RunState, event: ev.CheckStarted) -> None:
    state.checking.add(event.node)
    put(state, with_last(state.nodes[event.node], check_interrupted=False, check_start_seq=event.seq))


@_on(ev.CheckInterrupted)
def _check_interrupted(state: RunState, event: ev.CheckInterrupted) -> None:
    state.checking.discard(event.node)
    put(state, with_last(state.nodes[event.node], check_interrupted=True))


@_on(ev.CheckFinished)
def _check_finished(state: RunState, event: ev.CheckFinished) -> None:
    state.checking.discard(event.node)
    put(state, with_last(state.nodes[event.node], check=event)._replace(seq=event.seq))


@_on(ev.CheckOutdated)
def _check_outdated(state: RunState, event: ev.CheckOutdated) -> None:
    # An apply that found the branch moved has written nothing, and is withdrawn.
    put(state, with_last(state.nodes[event.node]._replace(change=None), check=None))


@_on(ev.CheckChanged)
def _check_changed(state: RunState, event: ev.CheckChanged) -> None:
    for node_id, path in sharing_check(state, state.nodes[event.node]).items():
        node = state.nodes[node_id]
        node = node._replace(spec=with_check(node.spec, path, event.run))
        if node.status == "completed" and not node.change:  # a pass of the old command does not count
            node = with_last(node, check=None)
        put(state, node)


@_on(ev.ReviewRequested)
def _review_requested(state: RunState, event: ev.ReviewRequested) -> None:
    node = state.nodes[event.node]
    if event.reviewer.id not in state.nodes:
        insert(state, [Node(event.reviewer, added_by=node.added_by)])
    fresh = {"reason": None, "feedback": None, "spent_attempts": 0, "not_before": 0.0, "moved_by": "engine"}
    reviewer = state.nodes[event.reviewer.id]._replace(spec=event.reviewer, picks=None)
    move(state, reviewer, "pending", review_of=(node.id, len(node.attempts)), **fresh)


@_on(ev.ReviewFinished)
def _review_finished(state: RunState, event: ev.ReviewFinished) -> None:
    put(state, with_last(state.nodes[event.node], review=event)._replace(seq=event.seq))


_on(ev.CandidatesStarted)(best_of.candidates_started)
_on(ev.PickRequested)(best_of.pick_requested)
_on(ev.PickWithdrawn)(best_of.pick_withdrawn)
_on(ev.PickRefused)(best_of.pick_refused)
_on(ev.CandidatePicked)(best_of.candidate_picked)


@_on(ev.ChangeStatusChanged)
def _change_status_changed(state: RunState, event: ev.ChangeStatusChanged) -> None:
    node = state.nodes[event.node]
    if event.to == "applied" and node.change and node.change.to == "applying":
        node = node._replace(applied_seq=event.seq)
    node = node._replace(change=event)
    if event.to != "clashed":
        state.last_change_seq = event.seq
    if event.to == "clashed":  # it waits for a verdict again
        node = node._replace(seq=event.seq)
    put(state, node)


@_on(ev.QuestionAsked)
def _question_asked(state: RunState, event: ev.QuestionAsked) -> None:
    node = state.node(event.node)
    if node.id == SUPERVISOR:  # its round ends, and the answer starts another
        put(state, node._replace(question=event))
    else:
        move(state, with_last(node, status="waiting"), "waiting", question=event)


@_on(ev.QuestionAnswered)
def _question_answered(state: RunState, event: ev.QuestionAnswered) -> None:
    node = state.node(event.node)
    assert node.question is not None
    question = node.question.question
    if node.id == SUPERVISOR:
        put(state, node._replace(question=None))
        _notify_supervisor(state, f'Asked "{question.text}", they answered: {event.text}')
    else:
        answers = (*node.attempts[-1].answers, (question.call, event.text))
        move(state, with_last(node, answers=answers), "ready", question=None)
        state.idle_rounds = 0


@_on(ev.MessageSent)
def _message_sent(state: RunState, event: ev.MessageSent) -> None:
    if event.node == SUPERVISOR:
        _notify_supervisor(state, event.text)
    else:
        node = state.nodes[event.node]
        put(state, node._replace(messages=(*node.messages, event)))


@_on(ev.MessagesDelivered)
def _messages_delivered(state: RunState, event: ev.MessagesDelivered) -> None:
    node = state.node(event.node)
    delivered = (*node.delivered_messages, *(message.text for message in node.messages[: event.count]))
    put(state, node._replace(messages=node.messages[event.count :], delivered_messages=delivered))


@_on(ev.DecisionRecorded)
def _decision_recorded(state: RunState, event: ev.DecisionRecorded) -> None:
    state.decisions = (*state.decisions, event)
    if event.by == "person" and state.supervisor_planned:
        _notify_supervisor(state)
