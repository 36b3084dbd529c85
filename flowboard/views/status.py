"""A run as plain data: what `status --json` prints and `manifest.json` caches."""

from flowboard.domain.graph.queues import DEFAULT_QUEUE
from flowboard.domain.graph.templates import label_of
from flowboard.domain.models.agent_routing import agent_name
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.usage import Usage
from flowboard.domain.value import Json
from flowboard.domain.words import spend_json
from flowboard.research.match import report_match
from flowboard.views.best_of.comparison import comparison_data
from flowboard.views.completion import is_done
from flowboard.views.guidance import next_step, run_action, unfinished_advice
from flowboard.views.inbox import inbox
from flowboard.views.results import outcomes
from flowboard.views.turns.summary import turns_as_json
from flowboard.views.waits import current_waits
from flowboard.views.words import shown_status
from flowboard.views.workers import queue_waits, whereabouts


def status_of(state: RunState) -> dict[str, Json]:
    """Assumes that an engine is alive; `summary.current_status` knows whether one is."""
    return {
        "id": state.id,
        "status": shown_status(state, alive=True),
        "next": next_step(state),
        "goal": state.goal,
        "turn": state.turn,
        "request": state.request,
        "turns": turns_as_json(state),
        "mode": state.start.mode,
        "started_at": state.start.at,
        "seconds": round(state.busy_seconds, 3),
        "asleep_seconds": round(state.asleep_seconds, 3),
        "seq": state.seq,
        "usage": _usage(state.usage),
        "possibly_billed": _usage(state.held),
        "waits": current_waits(state),
        "temporal": _temporal(state),
        "budget": state.settings.budget.model_dump(),
        "soft_budget": has_soft_caps(state),
        "agents": _agents(state),
        "pause": _status_reason(state) | {"cause": state.cause} if state.status == "paused" else None,
        "failure": _status_reason(state) if state.status == "failed" else None,
        "branch": state.settings.branch,
        "warnings": [warning.as_json() for warning in outcomes.run_warnings(state)],
        "match": report_match(state),
        "unfinished": _unfinished(state),
        "inbox": [item.as_json() for item in inbox(state)],
        "supervisor": _node(state, state.supervisor) if state.supervised else None,
        "nodes": {node.id: _node(state, node) for node in outcomes.listed_nodes(state)},
    }


def _temporal(state: RunState) -> dict[str, Json] | None:
    settings = state.settings
    if not settings.temporal:
        return None
    placed = {each.node: whereabouts(state, state.node(each.node)) for each in state.placements.values()}
    return {
        "address": settings.temporal,
        "namespace": settings.namespace,
        "queue": settings.queue or DEFAULT_QUEUE,
        "waits": [wait.as_json() for wait in queue_waits(state)],
        "under_way": {node: place for node, place in placed.items() if place},
        "open_workflows": list(state.placements),
    }


def _unfinished(state: RunState) -> dict[str, Json] | None:
    """The changes that are being written, and what to say if no engine is there to do it."""
    advice = unfinished_advice(state)
    if not advice:
        return None
    return {
        "nodes": {change.node: change.to for change in outcomes.unfinished_changes(state)},
        "next": advice,
    }


def _status_reason(state: RunState) -> dict[str, Json]:
    action = run_action(state)
    return status_message(state).as_json() | {"action": action.as_json() if action else None}


def _agents(state: RunState) -> dict[str, Json]:
    agents = state.start.snapshot.agents or {}
    return {name: {"command": list(each.command), "version": each.version} for name, each in agents.items()}


def _usage(usage: Usage) -> dict[str, Json]:
    return spend_json(vars(usage) | {"cost": round(usage.cost, 8)})


def _node(state: RunState, node: Node) -> dict[str, Json]:
    return {
        "status": node.status,
        "display_status": outcomes.display_status(state, node),
        "verdict": outcomes.verdict_of(state, node),
        "check": outcomes.check_outcome(node.last),
        "review": outcomes.review_outcome(node.last),
        "review_of": node.review_of[0] if node.review_of else None,
        "candidate_of": node.candidate_of,
        "best_of": comparison_data(state, node),
        "done": is_done(node),
        "undone": node.undone,
        "commit": node.change.commit if node.change else None,
        "label": label_of(state, node),
        "role": node.spec.executor_name,
        "agent": agent_name(state.start.snapshot, node.spec),
        "parent": node.parent,
        "in_past_round": node.in_past_round,
        "turn": node.turn,
        "output": state.output(node.id) if node.id in state.nodes else None,
        "error": node.fault,
        "attempts": [_attempt(attempt) for attempt in node.attempts],
    }


def _attempt(attempt: Attempt) -> dict[str, Json]:
    shown: dict[str, Json] = {
        "status": attempt.status,
        "model": attempt.model,
        "error": attempt.failure.message if attempt.failure else None,
        "seconds": None if attempt.ended_at is None else round(attempt.seconds(attempt.ended_at), 3),
    }
    if attempt.queue:
        shown |= {"queue": attempt.queue, "worker": attempt.worker, "check_worker": attempt.check_worker}
    if attempt.failure:
        shown["failure"] = attempt.failure.kind
    if attempt.result and attempt.result.partial:
        shown["partial"] = True
    if attempt.result and attempt.result.draft_check:
        shown["draft_check"] = attempt.result.draft_check.model_dump(mode="json", exclude_none=True)
    if attempt.check:
        shown["check"] = outcomes.check_outcome(attempt)
    if attempt.review:
        shown["review"] = attempt.review.outcome
    if attempt.held.tokens:
        shown["possibly_billed"] = _usage(attempt.held)
    if attempt.model:
        shown |= {"requested_model": attempt.requested_model, "usage": _usage(attempt.usage)}
    return shown
