"""The events that pause a run, and the message and next action of a paused or failed run."""

from flowboard.domain import events as ev
from flowboard.domain.caps import HigherCap
from flowboard.domain.commands import Refusal
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.state import RunState


def pause(cause: ev.PauseCause, message: Message, cap: HigherCap | None = None) -> ev.RunStatusChanged:
    return ev.RunStatusChanged(
        to="paused", cause=cause, cap=cap, reason=message.reason, code=message.code, params=message.params
    )


def pause_for_failure(failure: Failure) -> ev.RunStatusChanged:
    """The pause for a failure that no node can get past: budget, disk, setup, quota or auth."""
    cause: ev.PauseCause = "provider"
    if failure.kind in ("budget", "disk", "setup", "worker"):
        cause = failure.kind
    if (failure.code or "").startswith("daily_"):  # no flag of `resume` lifts these
        cause = "daily_cap"
    return pause(cause, _failure_message(failure), failure.cap)


def pause_for_refusal(refusal: Refusal) -> ev.RunStatusChanged:
    """The pause for a command of the supervisor that would pass a cap."""
    return pause("cap", Message.stored(refusal.text, refusal.code, refusal.params), refusal.cap)


def paused_failure(state: RunState) -> Failure:
    """What a request gets while the run is paused at a cap."""
    return Failure(kind="budget", message=state.reason, cap=state.cap, code=state.code, params=state.params)


def status_message(state: RunState) -> Message:
    """Why the run is paused or has failed."""
    if state.cause == "asked" and not state.reason:
        return Message.of("paused_on_request")
    if state.cause == "waiting" and not state.reason:
        return Message.of("paused_for_person")
    return Message.stored(state.reason, state.code, state.params)


def pause_action(state: RunState) -> NextAction:
    """What ends the pause. It follows from `cause` and `cap`, which every log has."""
    if state.cause == "quality":
        return NextAction("waive", state.id, missing=("check", "reason"))
    return resume_action(state.id, state.cap)


def resume_action(run_id: str, cap: HigherCap | None) -> NextAction:
    return NextAction("resume", run_id, args=cap.args if cap else {})


def _failure_message(failure: Failure) -> Message:
    if failure.code:
        return Message.stored(failure.message, failure.code, failure.params)
    if failure.kind == "budget":
        return Message.of("budget_exhausted", error=failure.message)
    if failure.kind == "quota":
        return Message.of("provider_quota", error=failure.message)
    if failure.kind == "auth":
        return Message.of("provider_auth", error=failure.message)
    if failure.kind == "disk":
        return Message.of("disk_error", error=failure.message)
    if failure.kind == "setup":
        return Message.of("setup_failed", error=failure.message)
    return Message(reason=failure.message)
