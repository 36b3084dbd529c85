"""Automatic state transitions. They depend only on the state, so they also finish a partly written batch."""

from flowboard.domain import events as ev
from flowboard.domain.best_of import advance as best_of
from flowboard.domain.best_of import contest
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.items import ItemsInInput
from flowboard.domain.graph.node_reader import items_of
from flowboard.domain.graph.spec import SUPERVISOR, ItemsFrom
from flowboard.domain.graph.templates import check_of, lookup, outcome_of, values_for
from flowboard.domain.messages.message import Message
from flowboard.domain.placement import NOT_TAKEN
from flowboard.domain.rules import conditions, gates, reviews
from flowboard.domain.rules.admission import MAX_NODES
from flowboard.domain.rules.pauses import pause, pause_for_failure
from flowboard.domain.state import ENDED, FAULTY, SETTLED, Node, RunState
from flowboard.domain.subgraphs import advance as subgraphs
from flowboard.domain.subgraphs.nesting import ancestors, results_of
from flowboard.domain.value import Json

FIRST_DELAY = 1.0
MAX_DELAY = 60.0
MAX_STREAK = 10


def advance(state: RunState, node: Node) -> list[ev.Event]:
    """The node's next step, if one is due. Call again until there is none."""
    if state.status in ENDED:
        # A change that was being applied as the run was stopped is in the project, so it is accepted.
        return _verdict(state, node) if node.status == "completed" and node.change else []
    if node.id == SUPERVISOR:
        return _after_failure(state, node) if node.status == "failed" else []
    if node.in_past_round:
        return []
    if node.review_of:
        return _advance_reviewer(state, node)
    if node.candidate_of and (retired := best_of.retire(state, node)):
        return retired
    if node.parent and (moves := subgraphs.follow_blocker(state, node)) is not None:
        return moves
    if node.spec.for_each is not None:
        return _fan_out(state, node)
    if node.spec.executor == "graph":
        return _advance_graph(state, node)
    if node.spec.best_of and (node.status in ("pending", "skipped") or _failed_by_condition(node)):
        return _advance_best_of(state, node)
    return _advance_worker(state, node)


def _advance_worker(state: RunState, node: Node) -> list[ev.Event]:
    """For a node whose result is its own, or that of the candidate that has won."""
    if node.status in ("pending", "ready", "skipped") and not node.mid_attempt:
        moves = _move_to(node, *_readiness(state, node))
        if moves or node.status != "ready":
            return moves
    if node.status == "ready" and node.spec.ask is not None:
        return gates.advance_gate(state, node)
    if _failed_by_condition(node):
        return _move_to(node, *_readiness(state, node))
    if node.status == "completed":
        return _verdict(state, node)
    if node.status == "failed" and node.candidate_of:
        return _after_failure(state, node) or best_of.lose(node, node.fault)
    if node.status == "failed":
        return _after_failure(state, node)
    return []


def attempts_allowed(node: Node) -> int:
    """A command is run again only if its node asks for that."""
    return node.spec.attempts or node.spec.traits.default_attempts


def _has_attempts_left(state: RunState, node: Node) -> bool:
    """The supervisor's nodes stop at the run's cap too. Past it, only a person can have retried them."""
    node = contest.winner_of(state, node) or node  # it is the winner that would try again
    made = node.counted_attempts
    if node.added_by == "supervisor" and made - node.spent_attempts < state.settings.max_attempts <= made:
        return False
    return node.spent_attempts < attempts_allowed(node)


def outside_sample(state: RunState, node: Node) -> bool:
    """A sampled row runs whole, with any batch inside it."""
    sample = state.settings.sample
    if sample is None or node.item is None or node.position < sample:
        return False
    return not any(each.item for each in ancestors(state, node))


def _move_to(node: Node, to: ev.NodeStatus, reason: str | None) -> list[ev.Event]:
    return [] if to == node.status else [ev.NodeStatusChanged(node=node.id, to=to, reason=reason)]


def _readiness(state: RunState, node: Node) -> tuple[ev.NodeStatus, str | None]:
    spec, unmet = node.spec, node.unmet
    if when := spec.when:
        subject = state.nodes[when.node]
        if subject.status not in SETTLED or subject.awaits_retry:
            return "pending", None
        if reason := conditions.unmet(state, when):
            if conditions.undecidable(state, when):
                return "failed", f"when: {reason}"
            return "skipped", reason
        if subject.status != "accepted":
            unmet -= 1
    if node.children:
        unmet -= sum(state.nodes[child].status != "accepted" for child in node.children)
    if not unmet:
        return ("pending" if outside_sample(state, node) else "ready"), None
    if not node.unsettled:
        for dependency in spec.dependencies:
            if state.nodes[dependency].status == "skipped" and not (when and dependency == when.node):
                return "skipped", f"{dependency} is skipped"
    return "pending", None


def _failed_by_condition(node: Node) -> bool:
    """It never started, so it follows its subject if that is retried. A failed attempt leaves no reason."""
    if node.contest:
        return False
    return node.status == "failed" and node.spec.when is not None and node.reason is not None


def _fan_out(state: RunState, node: Node) -> list[ev.Event]:
    """A `for_each` node does no work itself: it creates its items, and its status sums up theirs."""
    if node.status == "superseded" or (node.status in SETTLED and node.moved_by != "engine"):
        return []
    if node.children is None:
        return _expansion(state, node)
    if node.unsettled:
        return _move_to(node, "pending", None)
    readiness, reason = _readiness(state, node)
    failed = [state.nodes[child] for child in node.children if state.nodes[child].status in FAULTY]
    if readiness != "ready" or any(child.awaits_retry for child in failed):
        return _move_to(node, "pending" if readiness == "ready" else readiness, reason)
    if failed:
        names = listed(child.id for child in failed)
        return _move_to(
            node, "failed", f"{len(failed)} of {len(node.children)} items have no result: {names}"
        )
    return _move_to(node, "accepted", None)


def _advance_graph(state: RunState, node: Node) -> list[ev.Event]:
    if node.status == "superseded" or (node.status in SETTLED and node.moved_by != "engine"):
        return []
    if node.children is not None:
        events = subgraphs.sum_up(state, node, has_step=lambda inner: bool(advance(state, inner)))
    else:
        readiness, reason = _readiness(state, node)
        if readiness != "ready":
            return _move_to(node, readiness, reason)
        events = subgraphs.open_it(state, node, _room(state, node))
    if not events and node.item and node.status == "failed":
        return _pause_for_streak(state)
    return events


def _advance_best_of(state: RunState, node: Node) -> list[ev.Event]:
    readiness, reason = _readiness(state, node)
    uncounted = node.parent and node.contest is None  # no admission counted a later round
    if readiness == "ready" and uncounted and len(node.spec.variants) > _room(state, node):
        readiness, reason = "failed", "best_of: this run has no room for its candidates."
    return best_of.advance_node(state, node, readiness, reason)


def _room(state: RunState, node: Node) -> int:
    limit = state.settings.max_nodes if node.added_by == "supervisor" else MAX_NODES
    return limit - len(state.nodes)


def _listed_values(state: RunState, node: Node, source: ItemsFrom | ItemsInInput) -> list[Json]:
    if isinstance(source, ItemsInInput):
        values = lookup(source.input, values_for(state, node, f"{{{{ {source.input} }}}}"))
        by_line, problem = True, f"{{{{ {source.input} }}}} is not a list."
    else:
        values = lookup(source.path, outcome_of(state, source.node))
        givers = results_of(state, state.nodes[source.node])
        by_line = all(each.spec.traits.runs_shell for each in givers)
        problem = f"{source.node}.{source.path} is not a list. Give it an `output_schema`."
    if isinstance(values, str) and by_line:
        return [line for line in values.splitlines() if line.strip()]
    if not isinstance(values, list):
        raise InputError(problem)
    return values


def _expansion(state: RunState, node: Node) -> list[ev.Event]:
    source = node.spec.for_each
    if source is None or isinstance(source, tuple):
        if node.parent and len(source or ()) > _room(state, node):  # no admission counted later rounds
            return _move_to(node, "failed", "for_each: this run has no room for its items.")
        return [ev.NodeExpanded(node=node.id, items=source or ())]
    readiness, reason = _readiness(state, node)
    if readiness != "ready":
        return _move_to(node, readiness, reason)
    try:
        values, room = _listed_values(state, node, source), _room(state, node)
        if node.spec.best_of:
            others = contest.unstarted_candidates(state) - len(node.spec.variants)
            room = max(0, room - others) // (1 + len(node.spec.variants))
        if len(values) > room:
            raise InputError(
                f"{len(values):,} items are too many: this run has room for {room:,} more nodes."
            )
        items = items_of(values)
        taken = [item.id for item in items if f"{node.id}.{item.id}" in state.nodes]
        if taken:
            raise InputError(f"a node called '{node.id}.{taken[0]}' exists already.")
    except InputError as error:
        return _move_to(node, "failed", f"for_each: {error.message}")
    return [ev.NodeStatusChanged(node=node.id, to="pending"), ev.NodeExpanded(node=node.id, items=items)]


def _verdict(state: RunState, node: Node) -> list[ev.Event]:
    if change := node.change:
        if change.to == "clashed":
            return _after_conflict(state, node, change)
        if change.to != "applied":
            return []
        return [
            ev.NodeStatusChanged(
                node=node.id, to="accepted", by=change.by, reason=change.detail or None, keep=change.keep
            )
        ]
    attempt = node.attempts[-1]
    if attempt.check and not attempt.check.passed:
        feedback = f"The check failed: {attempt.check.output}\nIts command: {check_of(state, node)}"
        return _send_back(state, node, feedback)
    if attempt.review and attempt.review.outcome == "fail":
        return _send_back(state, node, f"The review failed: {attempt.review.report}")
    if node.candidate_of:  # it has passed, and what follows is for its node to do
        return []
    if node.judge == "review":
        return reviews.request_review(state, node)
    nothing_to_pick = node.spec.accept == "pick" and node.result and not node.result.findings
    if node.judge != "auto" and not nothing_to_pick:
        return []
    if node.judge == "auto" and state.check_is_outdated(node):
        return [ev.CheckOutdated(node=node.id)]
    if node.result and node.result.change:
        return [ev.ChangeStatusChanged(node=node.id, to="applying")] if node.judge == "auto" else []
    return [ev.NodeStatusChanged(node=node.id, to="accepted")]


def _send_back(state: RunState, node: Node, feedback: str) -> list[ev.Event]:
    if _has_attempts_left(state, node):
        return [ev.NodeReopened(node=node.id, feedback=feedback)]
    return [ev.NodeStatusChanged(node=node.id, to="rejected", reason=feedback)]


def _after_conflict(state: RunState, node: Node, change: ev.ChangeStatusChanged) -> list[ev.Event]:
    """Where no judge has a part in it, a conflict between the run's own writers goes straight back."""
    unattended = change.by == "engine" and node.added_by == "person" and state.status not in ENDED
    if (
        unattended
        and change.conflicts_with
        and node.spec.traits.uses_model
        and _has_attempts_left(state, node)
    ):
        return [ev.NodeReopened(node=node.id, feedback=conflict_feedback(change))]
    return []


def conflict_feedback(change: ev.ChangeStatusChanged) -> str:
    others = f" ({listed(change.conflicts_with)} changed them)" if change.conflicts_with else ""
    return f"Your change could not be applied, because of a merge conflict: {change.detail}{others}"


def _advance_reviewer(state: RunState, node: Node) -> list[ev.Event]:
    if node.picks and not best_of.is_picking(state, node):
        return reviews.withdraw(state, node, "it made no pick")
    if not node.picks and not reviews.is_wanted(state, node):
        return reviews.withdraw(state, node)
    report = best_of.report_pick if node.picks else reviews.report
    if node.status == "pending":
        return _move_to(node, "ready", None)
    if node.status == "failed":
        return _after_failure(state, node) or report(state, node)
    if node.status in ("completed", "cancelled"):
        return report(state, node)
    return []


def _after_failure(state: RunState, node: Node) -> list[ev.Event]:
    failure = node.failure
    if failure is None or (failure.kind == "interrupted" and not node.spec.traits.restartable):
        return []
    if failure.code == NOT_TAKEN.code:
        return [ev.NodeReopened(node=node.id)]
    if failure.pauses_run:
        return [*_if_active(state, pause_for_failure(failure)), ev.NodeReopened(node=node.id)]
    if failure.kind == "interrupted":
        return [ev.NodeReopened(node=node.id)]
    events = _pause_for_streak(state)
    retryable = failure.retryable or failure.kind in node.spec.traits.retried_failures
    if retryable and _has_attempts_left(state, node):
        delay = min(MAX_DELAY, FIRST_DELAY * 2 ** (node.spent_attempts - 1))
        events.append(ev.NodeReopened(node=node.id, delay=max(delay, failure.retry_after or 0)))
    elif node.id == SUPERVISOR:
        message = Message.of("supervisor_failed", error=failure.message)
        events += _if_active(state, pause("provider", message))
        events.append(ev.NodeReopened(node=node.id))
    return events


def _pause_for_streak(state: RunState) -> list[ev.Event]:
    cause, count = state.streak
    if count < MAX_STREAK:
        return []
    return _if_active(state, pause("failures", Message.of("repeated_failure", count=count, cause=cause)))


def _if_active(state: RunState, paused: ev.RunStatusChanged) -> list[ev.Event]:
    return [paused] if state.status == "active" else []
