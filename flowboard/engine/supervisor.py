"""When the supervisor takes a round."""

from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.pauses import pause
from flowboard.domain.state import Node, RunState
from flowboard.views.inbox import inbox


def _concerns_supervisor(state: RunState, node: Node) -> bool:
    if node.review_of:
        return False  # its outcome is the reviewed node's
    if node.status in ("completed", "waiting"):
        return node.awaits_supervisor
    return state.supervisor_planned and node.moved_by != "supervisor" and not node.awaits_retry


def round_is_due(state: RunState, *, quiet: bool) -> bool:
    """`quiet` says that no node is running or about to start."""
    supervisor = state.supervisor
    if state.last_message_seq > state.last_seen_seq or supervisor.failure:
        return True
    relevant = [
        node
        for node in state.having("completed", "waiting", "failed", "rejected", "cancelled")
        if _concerns_supervisor(state, node)
    ]
    if any(node.seq > state.last_seen_seq for node in relevant):
        return True
    unhandled = any(node.status in ("completed", "waiting") for node in relevant)
    # One briefing did not hold all the results, and it has judged those that it was shown.
    if unhandled and state.last_verdict_seq > state.last_seen_seq:
        return True
    if not quiet or state.proposal or supervisor.question:
        return False
    # Nothing else will advance the run, so it gets another round for what it has not handled.
    return unhandled or (state.supervisor_planned and not inbox(state))


def stalled(state: RunState) -> ev.RunStatusChanged | None:
    """The pause for a supervisor that keeps taking rounds and accepts nothing."""
    limit = state.settings.max_idle_rounds
    if state.idle_rounds < limit:
        return None
    return pause("cap", Message.of("supervisor_stalled", limit=limit))
