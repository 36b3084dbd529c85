"""Holds all requests to a model that is down or has asked for a wait, and lets single probes through.

The wait itself is in the log. Only whose turn it is to probe is kept here.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from flowboard.domain import events as ev
from flowboard.domain.job import Redirect, RequestTerms
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.rules import outages
from flowboard.domain.rules.pauses import paused_failure
from flowboard.domain.state import RunState
from flowboard.engine.spending.budget import BudgetTracker

_LONGEST_NAP = 10.0  # timers stand still while the machine is suspended, and a wait's end does not


class _Probe(NamedTuple):
    model: str
    number: int


class ProviderGate:
    def __init__(
        self, state: RunState, budget: BudgetTracker, commit: Callable[[Iterable[ev.Event]], None]
    ) -> None:
        self._state, self._budget, self._commit = state, budget, commit
        self._in_a_row: Counter[str] = Counter()  # failures of each model since its last answer
        self._queue: dict[str, list[str]] = {}  # the waiting nodes, oldest first, with the models they take
        self._probes: dict[str, _Probe] = {}  # by the node that may send it
        self._next_probe: dict[str, float] = {}  # by model, in case the last probe takes long

    def holds(self, node: str, model: str, terms: RequestTerms) -> bool:
        now = time.time()
        wait = outages.wait_on(self._state, model, now, is_fallback=terms.is_fallback)
        if wait is None:
            return False
        return wait.binds(now) or not (terms.is_trial or self.probe_number(node, model))

    def probe_number(self, node: str, model: str) -> int:
        """0 if the node's request is not a probe."""
        probe = self._probes.get(node)
        return probe.number if probe and probe.model == model else 0

    async def admit(self, node: str, model: str, terms: RequestTerms) -> Redirect | Failure | None:
        """Wait until the node may send to the model (None), should use another, or must end its attempt."""
        try:
            while self.holds(node, model, terms):
                now = time.time()
                waits = self._choices(model, terms, now)
                self._queue[node] = list(waits)
                chosen = self._choose(node, waits, now)
                if chosen == model:
                    return None
                own = waits[model]
                assert own is not None
                if chosen:
                    return Redirect(model=chosen, failure=Failure(kind=own.kind, message=own.error))
                if self._state.status == "active" and all(wait and wait.given_up for wait in waits.values()):
                    self._commit([outages.pause_for_outage(self._state, own)])
                if self._state.status != "active":
                    return self._interrupted(model)
                await self._budget.changed(self._nap(waits.values(), now))
            return None
        finally:
            if self._queue.pop(node, None):
                self._budget.notice()  # another node is first in the queue now

    def finished(self, request: ev.RequestStarted, failure: Failure | None) -> list[ev.Event]:
        """The events that follow from how a request ended."""
        model, now = request.model, time.time()
        was_probe = bool(self.probe_number(request.node, model))
        self._probes.pop(request.node, None)
        wait = self._state.waits.get(model)
        if failure and outages.can_be_waited_out(self._state, model, failure):
            self._in_a_row[model] += 1
            if wait is None:
                is_news = outages.begins_wait(failure, self._in_a_row[model])
            else:
                is_news = was_probe or now + (failure.retry_after or 0) > max(now, wait.until)
            return [self.wait_for(model, failure, request.at, was_probe=was_probe)] if is_news else []
        if failure and failure.kind in ("timeout", "denied", *outages.OUTAGE_KINDS):
            return []  # the provider gave no answer
        del self._in_a_row[model]
        # A reply that was begun before the outage does not show that it is over.
        if wait and request.at >= wait.since and not wait.binds(now):
            self._next_probe.pop(model, None)
            return [ev.ProviderRecovered(model=model)]
        return []

    def wait_for(
        self, model: str, failure: Failure, sent_at: float, *, was_probe: bool = False
    ) -> ev.ProviderWaiting:
        last = self._state.waits.get(model)
        probes = last.probes + was_probe if last else 0
        self._next_probe.pop(model, None)
        return outages.next_wait(
            self._state,
            model,
            failure,
            sent_at=sent_at,
            now=time.time(),
            probes=probes,
            jitter=random.random(),
        )

    def _choices(self, model: str, terms: RequestTerms, now: float) -> dict[str, ev.ProviderWaiting | None]:
        """The models that the node would use now, best first, each with the wait that holds it."""
        own = outages.wait_on(self._state, model, now, is_fallback=terms.is_fallback)
        waits = {model: own}
        if own and outages.is_long(own):
            for other in terms.alternatives:
                waits[other] = outages.wait_on(self._state, other, now, is_fallback=own.model == model)
        return waits

    def _choose(self, node: str, waits: dict[str, ev.ProviderWaiting | None], now: float) -> str | None:
        """A model that is not held, or one that this node is to probe. A paused run sends no probe."""
        for model, wait in waits.items():
            if wait is None:
                return model
            first = next(each for each, models in self._queue.items() if model in models)
            if first == node and self._state.status == "active" and now >= self._due(wait):
                self._probes[node] = _Probe(model, wait.probes + 1)
                self._next_probe[model] = now + outages.probe_delay(wait.since, now)
                return model
        return None

    def _due(self, wait: ev.ProviderWaiting) -> float:
        return max(wait.until, self._next_probe.get(wait.model, 0.0))

    def _nap(self, waits: Iterable[ev.ProviderWaiting | None], now: float) -> float:
        times = [time for wait in waits if wait for time in (wait.until, self._due(wait))]
        return min([_LONGEST_NAP, *(time - now for time in times if time > now)])

    def _interrupted(self, model: str) -> Failure:
        if self._state.cause in ("budget", "disk"):
            return paused_failure(self._state)
        message = Message.of("paused_in_wait", model=model)
        return Failure.of("interrupted", message)
