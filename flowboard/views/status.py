"""A run as plain data: what `status --json` prints and `manifest.json` caches."""

from flowboard.domain.graph.templates import label_of
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.usage import Usage
from flowboard.domain.value import Json
from flowboard.views.guidance import next_step, run_action
from flowboard.views.inbox import inbox


def status_of(state: RunState) -> dict[str, Json]:
    """Assumes that an engine is alive; `summary.current_status` knows whether one is."""
    return {
        "id": state.id,
        "status": state.status,
        "next": next_step(state),
        "goal": state.goal,
        "mode": state.start.mode,
        "started_at": state.start.at,
        "seconds": round(state.busy_seconds, 3),
        "seq": state.seq,
        "usage": _usage(state.usage),
        "budget": state.settings.budget.model_dump(),
        "pause": _status_reason(state) | {"cause": state.cause} if state.status == "paused" else None,
        "failure": _status_reason(state) if state.status == "failed" else None,
        "inbox": [item.as_json() for item in inbox(state)],
        "supervisor": _node(state, state.supervisor) if state.supervised else None,
        "nodes": {node.id: _node(state, node) for node in state.nodes.values()},
    }


def _status_reason(state: RunState) -> dict[str, Json]:
    action = run_action(state)
    return status_message(state).as_json() | {"action": action.as_json() if action else None}


def _usage(usage: Usage) -> dict[str, Json]:
    return vars(usage) | {"cost": round(usage.cost, 8)}


def _node(state: RunState, node: Node) -> dict[str, Json]:
    return {
        "status": node.status,
        "label": label_of(state, node),
        "role": node.spec.executor_name,
        "parent": node.parent,
        "output": state.output(node.id) if node.id in state.nodes else None,
        "error": node.fault,
        "attempts": [_attempt(attempt) for attempt in node.attempts],
    }


def _attempt(attempt: Attempt) -> dict[str, Json]:
    shown: dict[str, Json] = {
        "status": attempt.status,
        "model": attempt.model,
        "error": attempt.failure.message if attempt.failure else None,
        "seconds": None if attempt.ended_at is None else round(attempt.ended_at - attempt.started_at, 3),
    }
    if attempt.failure:
        shown["failure"] = attempt.failure.kind
    if attempt.result and attempt.result.partial:
        shown["partial"] = True
    if attempt.model:
        shown |= {"requested_model": attempt.requested_model, "usage": _usage(attempt.usage)}
    return shown
