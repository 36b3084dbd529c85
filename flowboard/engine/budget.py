"""Budget reservations for requests, and each provider's concurrency limit and back-off."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from math import ceil
from typing import Literal

from flowboard.domain.caps import HigherCap
from flowboard.domain.events import RequestStarted
from flowboard.domain.messages.message import Message
from flowboard.domain.models.model import ModelDef
from flowboard.domain.result import Failure
from flowboard.domain.rules.pauses import paused_failure
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE, Usage

# A reply with fewer tokens is of no use, so the run pauses rather than pay for it.
_MIN_OUTPUT = 256
_Cap = Literal["cost", "tokens"]


def out_of_time(state: RunState, now: float) -> Failure | None:
    minutes, seconds = state.settings.budget.minutes, state.elapsed(now)
    if minutes is None or seconds < minutes * 60:
        return None
    message = Message.of("minutes_cap_reached", limit=minutes, seconds=round(seconds, 3))
    return _budget_failure(message, HigherCap(name="minutes", value=ceil(seconds / 30)))


def deadline(state: RunState) -> float | None:
    minutes = state.settings.budget.minutes
    return state.at + minutes * 60 - state.busy_seconds if minutes and state.busy else None


class BudgetTracker:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._backoff_until: dict[str, float] = {}
        self._changed = asyncio.Event()

    def back_off(self, provider: str, seconds: float) -> None:
        self._backoff_until[provider] = max(self._backoff_until.get(provider, 0), time.monotonic() + seconds)

    def notice(self) -> None:
        """Wake the waiting requests: one has ended, or the run's status or limits have changed."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def grant(
        self, node: str, model: ModelDef, input_tokens: int, wanted: int
    ) -> RequestStarted | Failure:
        """The event that reserves the worst case, which the caller records at once; or the failure."""
        while True:
            if self._state.cause in ("budget", "disk"):
                return paused_failure(self._state)
            backoff = self._backoff_until.get(model.provider, 0) - time.monotonic()
            if backoff <= 0 and self._has_slot(model.provider):
                affordable, _ = self._affordable(model, input_tokens)
                if affordable >= wanted:
                    return _reservation(node, model, input_tokens, wanted)
                # Running requests mostly use less than they reserved, so wait for them first.
                if not self._state.requests:
                    if affordable >= _MIN_OUTPUT:
                        return _reservation(node, model, input_tokens, int(affordable))
                    return self.shortfall(model, input_tokens, wanted)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), backoff if backoff > 0 else None)

    def shortfall(self, model: ModelDef, input_tokens: int, wanted: int) -> Failure:
        """The failure that names the cap that is too low for this request, and a higher value."""
        request = _reservation("", model, input_tokens, wanted).reserved
        return self._cap_reached(self._affordable(model, input_tokens)[1], request)

    def exhausted(self) -> Failure | None:
        """Whether a cap has no room left, for usage that was reported and not reserved."""
        state, budget = self._state, self._state.settings.budget
        spent = state.usage + state.held
        if budget.cost and spent.cost >= budget.cost:
            return self._cap_reached("cost", NO_USAGE)
        if budget.tokens and spent.tokens >= budget.tokens:
            return self._cap_reached("tokens", NO_USAGE)
        return None

    def _cap_reached(self, cap: _Cap, request: Usage) -> Failure:
        state = self._state
        needed = state.usage + state.held + request
        limit = getattr(state.settings.budget, cap)
        if cap == "cost":
            message = _cost_cap_message(limit, state.usage.cost, state.held.cost)
            least = ceil(needed.cost * 100) / 100
        else:
            message = _token_cap_message(limit, state.usage.tokens, state.held.tokens)
            least = needed.tokens
        higher = 2 * limit if least < 2 * limit else 2 * least
        return _budget_failure(message, HigherCap(name=cap, value=higher))

    def _has_slot(self, provider: str) -> bool:
        most = self._state.settings.provider_concurrency
        if most is None:
            return True
        running = Counter(each.model.partition("/")[0] for each in self._state.requests.values())
        return running[provider] < most

    def _affordable(self, model: ModelDef, input_tokens: int) -> tuple[float, _Cap]:
        """How many output tokens the budget can still pay for, and which cap sets that limit."""
        state, budget = self._state, self._state.settings.budget
        limits: list[tuple[float, _Cap]] = [(float("inf"), "tokens")]
        if not (budget.tokens or budget.cost):
            return limits[0]
        committed = [state.usage, state.held, *(each.reserved for each in state.requests.values())]
        if budget.tokens:
            limits.append((budget.tokens - sum(usage.tokens for usage in committed) - input_tokens, "tokens"))
        if budget.cost and model.prices and not model.prices.free:
            left = budget.cost - sum(usage.cost for usage in committed) - _input_cost(model, input_tokens)
            limits.append((left / max(model.prices.at_most(input_tokens).output / 1e6, 1e-15), "cost"))
        return min(limits)


def _budget_failure(message: Message, cap: HigherCap) -> Failure:
    return Failure(kind="budget", message=message.reason, code=message.code, params=message.params, cap=cap)


def _cost_cap_message(limit: float, used: float, held: float) -> Message:
    if held:
        return Message.of("cost_cap_reached_with_held", limit=limit, used=used, held=held)
    return Message.of("cost_cap_reached", limit=limit, used=used)


def _token_cap_message(limit: int, used: int, held: int) -> Message:
    if held:
        return Message.of("token_cap_reached_with_held", limit=limit, used=used, held=held)
    return Message.of("token_cap_reached", limit=limit, used=used)


def _input_cost(model: ModelDef, tokens: int) -> float:
    if model.prices is None:
        return 0.0
    rates = model.prices.at_most(tokens)
    return max(rates.input, rates.cache_write) * tokens / 1e6


def _reservation(node: str, model: ModelDef, input_tokens: int, output_tokens: int) -> RequestStarted:
    output_cost = model.prices.at_most(input_tokens).output * output_tokens / 1e6 if model.prices else 0.0
    reserved = Usage(
        input=input_tokens,
        output=output_tokens,
        cost=_input_cost(model, input_tokens) + output_cost,
        estimated=True,
        unpriced=model.prices is None,
    )
    return RequestStarted(node=node, model=model.key, reserved=reserved, output_cost=output_cost)
