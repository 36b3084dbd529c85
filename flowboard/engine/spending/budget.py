"""Budget reservations for requests, and each provider's concurrency limit."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from typing import Literal

from flowboard.domain.caps import HigherCap
from flowboard.domain.events import RequestStarted
from flowboard.domain.job import RequestTerms
from flowboard.domain.messages.message import Message
from flowboard.domain.models.model import ModelDef
from flowboard.domain.result import Failure
from flowboard.domain.rules.pauses import paused_failure
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.domain.value import Json

# A reply with fewer tokens is of no use, so the run pauses rather than pay for it.
MIN_OUTPUT = 256
# A smaller share would often cut the reply, which is then paid for twice. The request waits for its turn.
_MIN_SHARE, _MIN_SHARE_WITH_THINKING = 1024, 4096
# A reply that ignores its limit is cut only some way past it. Shares leave room for this much more.
OVERRUN = 0.5
_Cap = Literal["cost", "tokens"]


def out_of_time(state: RunState, now: float) -> Failure | None:
    minutes, seconds = state.settings.budget.minutes, state.elapsed(now)
    if minutes is None or seconds < minutes * 60:
        return None
    message = Message.of("minutes_cap_reached", limit=minutes, seconds=round(seconds, 3))
    return budget_failure(message, HigherCap(name="minutes", value=ceil(seconds / 30)))


def deadline(state: RunState) -> float | None:
    minutes = state.settings.budget.minutes
    return state.at + minutes * 60 - state.busy_seconds if minutes and state.busy else None


def least_share(model: ModelDef) -> int:
    return _MIN_SHARE_WITH_THINKING if model.reasoning else _MIN_SHARE


class BudgetTracker:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._wanting_more: set[str] = set()  # the nodes whose reply did not fit its share
        self._changed = asyncio.Event()

    def notice(self) -> None:
        """Wake the waiting requests: one has ended, or the run's status or limits have changed."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def changed(self, timeout: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()

    async def grant(
        self,
        node: str,
        model: ModelDef,
        input_tokens: int,
        wanted: int,
        terms: RequestTerms,
        is_held: Callable[[], bool],
    ) -> RequestStarted | Failure | None:
        """The event that reserves the worst case, which the caller records at once; or the failure.

        None if the provider has come to be held meanwhile.
        """
        try:
            while True:
                if self._state.cause in ("budget", "disk"):
                    return paused_failure(self._state)
                if is_held():
                    return None
                if terms.more_than:
                    self._wanting_more.add(node)
                if self._has_slot(model.provider):
                    if output := self._output_limit(model, input_tokens, wanted, terms):
                        return _reservation(node, model, input_tokens, output)
                    if not (self._state.requests or self._gives_way(terms)):
                        return self.shortfall(model, input_tokens, wanted)
                await self.changed()
        finally:
            if node in self._wanting_more:
                self._wanting_more.remove(node)
                self.notice()

    def _gives_way(self, terms: RequestTerms) -> bool:
        """Otherwise new requests could keep the budget reserved until it is spent."""
        return bool(self._wanting_more) and not terms.more_than

    def _output_limit(self, model: ModelDef, input_tokens: int, wanted: int, terms: RequestTerms) -> int:
        """0 if the request cannot go now. Running requests mostly use less than they reserved."""
        room = self._affordable(model, input_tokens)[0]
        if room == float("inf"):
            return wanted
        if self._gives_way(terms):
            return 0
        if terms.overruns:
            room /= 1 + OVERRUN
        output = wanted
        if not terms.more_than:
            output = int(min(wanted, max(least_share(model), self._share(model, input_tokens))))
        if room >= output:
            return output
        if self._state.requests or room < max(MIN_OUTPUT, terms.more_than + 1):
            return 0
        return int(room)

    @property
    def parts(self) -> int:
        """How many running nodes are without a request, and could send one."""
        state = self._state
        running = len(state.by_status["running"]) + (state.supervisor.status == "running")
        parts = max(1, running - len(state.requests))
        if state.settings.provider_concurrency:
            parts = min(parts, state.settings.provider_concurrency)
        return parts

    def _share(self, model: ModelDef, input_tokens: int) -> float:
        """The output tokens that each running node without a request could have, were all like this one."""
        state, parts = self._state, self.parts
        overruns = Usage(
            output=ceil(OVERRUN * sum(each.reserved.output for each in state.requests.values())),
            cost=OVERRUN * sum(each.output_cost for each in state.requests.values()),
        )
        inputs = Usage(input=input_tokens * (parts - 1), cost=_input_cost(model, input_tokens) * (parts - 1))
        return self._affordable(model, input_tokens, overruns + inputs)[0] / parts / (1 + OVERRUN)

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
        if has_soft_caps(state):
            message = _soft_cap_message(cap, limit, state.usage, state.held)
        higher = 2 * limit if least < 2 * limit else 2 * least
        return budget_failure(message, HigherCap(name=cap, value=higher))

    def _has_slot(self, provider: str) -> bool:
        most = self._state.settings.provider_concurrency
        if most is None:
            return True
        running = Counter(each.model.partition("/")[0] for each in self._state.requests.values())
        return running[provider] < most

    def _affordable(
        self, model: ModelDef, input_tokens: int, set_aside: Usage = NO_USAGE
    ) -> tuple[float, _Cap]:
        """How many output tokens the budget can still pay for, and which cap sets that limit."""
        state, budget = self._state, self._state.settings.budget
        limits: list[tuple[float, _Cap]] = [(float("inf"), "tokens")]
        if not (budget.tokens or budget.cost):
            return limits[0]
        committed = [state.usage, state.held, set_aside, *(each.reserved for each in state.requests.values())]
        if budget.tokens:
            limits.append((budget.tokens - sum(usage.tokens for usage in committed) - input_tokens, "tokens"))
        if budget.cost and model.prices and not model.prices.free:
            left = budget.cost - sum(usage.cost for usage in committed) - _input_cost(model, input_tokens)
            limits.append((left / max(model.prices.at_most(input_tokens).output / 1e6, 1e-15), "cost"))
        return min(limits)


def budget_failure(message: Message, cap: HigherCap | None) -> Failure:
    return Failure.of("budget", message, cap)


def _cost_cap_message(limit: float, used: float, held: float) -> Message:
    if held:
        return Message.of("cost_cap_reached_with_held", limit=limit, used=used, held=held)
    return Message.of("cost_cap_reached", limit=limit, used=used)


def _token_cap_message(limit: int, used: int, held: int) -> Message:
    if held:
        return Message.of("token_cap_reached_with_held", limit=limit, used=used, held=held)
    return Message.of("token_cap_reached", limit=limit, used=used)


def _soft_cap_message(cap: _Cap, limit: float, used: Usage, held: Usage) -> Message:
    also = Message.of("also_held", held=_figures(held)) if held.tokens else None
    if cap == "cost":
        return Message.of("soft_cost_cap_reached", limit=limit, usage=_figures(used), held=also)
    return Message.of("soft_token_cap_reached", limit=limit, usage=_figures(used), held=also)


def _figures(usage: Usage) -> dict[str, Json]:
    return usage.model_dump(mode="json", exclude={"input", "output", "cached"}) | {"tokens": usage.tokens}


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
