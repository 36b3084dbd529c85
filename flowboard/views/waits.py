"""A wait for a provider as plain data, and its countdown. Imports nothing heavy."""

from typing import TYPE_CHECKING, Any

from flowboard.i18n import tr
from flowboard.views.words import duration, one_line

if TYPE_CHECKING:
    from flowboard.domain.events import ProviderWaiting
    from flowboard.domain.state import RunState


def current_waits(state: "RunState") -> list[dict[str, Any]]:
    """The waits that hold a running node. One from which every node has fallen back holds nothing."""
    from flowboard.domain.rules.outages import wait_on

    if state.status != "active" or not state.waits:
        return []
    holding = {}
    for node in (*state.having("running"), state.supervisor):
        attempt = node.last
        if node.status == "running" and attempt and attempt.model:
            is_fallback = attempt.model != attempt.requested_model
            if wait := wait_on(state, attempt.model, state.at, is_fallback=is_fallback):
                holding[wait.model] = wait
    return [wait_data(state, wait) for wait in sorted(holding.values(), key=lambda wait: wait.until)]


def wait_data(state: "RunState", wait: "ProviderWaiting") -> dict[str, Any]:
    from flowboard.domain.rules.outages import gives_up_at

    return {
        "model": wait.model,
        "kind": wait.kind,
        "error": wait.error,
        "next_try_at": wait.until,
        "gives_up_at": gives_up_at(state, wait.since),
    }


def countdown(wait: dict[str, Any], now: float) -> str:
    left, patience = wait["next_try_at"] - now, wait["gives_up_at"] - now
    when = tr("next try in {time}", time=duration(left)) if left > 0 else tr("trying again now")
    if wait["kind"] != "quota" and patience >= max(0, left):
        when = tr("{next_try}, giving up in {time}", next_try=when, time=duration(patience))
    return tr(
        "Waiting for {model}: {when}. {error}", model=wait["model"], when=when, error=one_line(wait["error"])
    )
