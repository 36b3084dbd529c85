"""When a model's failures make the whole run wait for it, and for how long."""

from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.rules.pauses import pause
from flowboard.domain.state import RunState

FAILURES_IN_A_ROW = 3  # fewer are taken for the bad luck of single requests
MIN_DELAY, MAX_DELAY = 1.0, 60.0  # seconds between probes
MAX_WAIT_WITH_FALLBACK = 10.0  # a longer stated wait sends a node to its next model

_ANSWERED_WITH_ERROR = ("rate_limit", "unavailable")
_NOT_ANSWERED = ("connection", "stream")
OUTAGE_KINDS = (*_ANSWERED_WITH_ERROR, *_NOT_ANSWERED)


def can_be_waited_out(state: RunState, model: str, failure: Failure) -> bool:
    """No answer from an address that has never worked is a mistake in the set-up, and no outage."""
    if failure.kind == "quota":
        return state.settings.wait_for_quota and failure.retry_after is not None
    if failure.kind in _NOT_ANSWERED:
        return model in state.waits or _address_has_worked(state, model)
    return failure.kind in _ANSWERED_WITH_ERROR


def _address_has_worked(state: RunState, model: str) -> bool:
    models = state.start.snapshot.models
    if model not in models:
        return model in state.answered_at
    return any(models[key].base_url == models[model].base_url for key in state.answered_at if key in models)


def begins_wait(failure: Failure, in_a_row: int) -> bool:
    told_to_wait = failure.kind in ("rate_limit", "quota") or bool(failure.retry_after)
    return told_to_wait or in_a_row >= FAILURES_IN_A_ROW


def probe_delay(since: float, now: float) -> float:
    """Half of the outage so far, which makes the delays grow exponentially."""
    return min(MAX_DELAY, max(MIN_DELAY, (now - since) / 2))


def gives_up_at(state: RunState, since: float) -> float:
    return since + state.settings.outage_minutes * 60


def next_wait(
    state: RunState, model: str, failure: Failure, *, sent_at: float, now: float, probes: int, jitter: float
) -> ev.ProviderWaiting:
    """`jitter` is a random number from 0 to 1."""
    last, stated = state.waits.get(model), failure.retry_after or 0.0
    since = now
    # If nothing was sent for long, as after a kill or in sleep, the outage may have ended in between.
    if last and sent_at - last.until < 2 * MAX_DELAY:
        since = max(last.since, state.answered_at.get(model, 0.0))
    if failure.kind == "quota" and stated >= MAX_DELAY:
        since = now + stated  # the person asked to wait for the reset, however far off it is
    deadline = gives_up_at(state, since)
    until = now
    if last or not stated:
        until += probe_delay(since, now) * (1 - jitter / 4)
    if now < deadline:
        until = min(until, deadline)
    if stated:
        # A little longer than asked, so that the same answer to the other requests in flight adds nothing.
        until = max(until, now + stated + min(2.0, stated / 10) * (1 + jitter) / 2)
    still_stated = last is not None and last.binds(now)
    if last and still_stated:
        until = max(until, last.until)
    return ev.ProviderWaiting(
        model=model,
        kind=failure.kind,
        error=failure.message,
        since=round(since, 4),
        until=round(until, 4),
        stated=bool(stated) or still_stated,
        probes=probes,
        given_up=now + stated > deadline or (now >= deadline and not stated),
    )


def wait_on(state: RunState, model: str, now: float, *, is_fallback: bool) -> ev.ProviderWaiting | None:
    """The wait that holds requests to this model.

    One that a provider states holds its other models too, but not for a node that has fallen back on one.
    """
    own = state.waits.get(model)
    if is_fallback or (own and own.binds(now)):
        return own
    for wait in state.waits.values():
        shared = wait.binds(now) and wait.kind != "quota" and not wait.given_up
        if shared and provider_of(wait.model) == provider_of(model):
            return wait
    return own


def provider_of(model: str) -> str:
    return model.partition("/")[0]


def is_long(wait: ev.ProviderWaiting) -> bool:
    """Whether a node that has a fallback should rather use that."""
    if wait.probes or wait.given_up:
        return True
    if wait.stated:
        return wait.until - wait.at > MAX_WAIT_WITH_FALLBACK
    return wait.kind != "rate_limit"


def pause_for_outage(state: RunState, wait: ev.ProviderWaiting) -> ev.RunStatusChanged:
    if wait.stated and wait.until - wait.at > MAX_DELAY:
        message = Message.of(
            "provider_wait_too_long",
            model=wait.model,
            seconds=round(wait.until - wait.at),
            limit=state.settings.outage_minutes,
            error=wait.error,
        )
    else:
        seconds = round(max(0.0, wait.at - wait.since), 1)
        message = Message.of("provider_outage", model=wait.model, seconds=seconds, error=wait.error)
    return pause("provider", message)
