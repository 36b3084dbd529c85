"""What an agent does after a provider's failure: try again, fall back, wait out an outage, or give up.

The engine decides what is an outage, and holds the next `reserve` for as long as it lasts.
"""

import asyncio
import random
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from flowboard.domain.job import RetryAdvice
from flowboard.domain.result import Failure
from flowboard.domain.rules.outages import MAX_WAIT_WITH_FALLBACK
from flowboard.llm.request import Said
from flowboard.worker.agent.conversation import Conversation, note
from flowboard.worker.agent.fallback import PROVIDER_FAILURES, FallbackChain

_TRIAL_EVERY = 4  # failures of one request, or probes of an outage
_TRIES_ON_503 = 24  # this status says that the fault is the server's, which is believed for over a minute
_OVERLOADED = re.compile(r"HTTP 529|overloaded|high demand|capacity", re.IGNORECASE)


class Retries:
    """For the tries of one request. `trial` sends the model a tiny request, and says if it was answered."""

    def __init__(
        self,
        chain: FallbackChain,
        conversation: Conversation,
        trial: Callable[[], Awaitable[bool]],
        delays: Sequence[float],
    ) -> None:
        self._chain, self._conversation, self._trial = chain, conversation, trial
        self._delays = delays
        self._failures: Counter[str] = Counter()  # by model
        self._suspect: str | None = None  # the model that failed this request and then answered a trial

    async def after(self, failure: Failure, advice: RetryAdvice, shown: list[Said]) -> Failure | None:
        """Prepare for the next try, or return the failure that ends the attempt."""
        if failure.kind not in PROVIDER_FAILURES:
            return failure
        chain = self._chain
        self._failures[chain.current.model.key] += 1
        count = self._failures[chain.current.model.key]
        untried = [model for model in chain.fallbacks(shown) if model not in self._failures]
        if untried:
            again = failure.retryable and count == 1 and (failure.retry_after or 0) <= MAX_WAIT_WITH_FALLBACK
        elif advice.can_wait and await self._is_own_fault(failure, count, advice.probe):
            remark = "The model answers other requests, so this is no outage."
            return failure.model_copy(update={"message": f"{failure.message}\n{remark}"})
        else:
            again = advice.can_wait or (failure.retryable and count <= len(self._delays))
        if again:
            await self._back_off(failure, advice, count)
            return None
        if not advice.can_wait:
            chain.rule_out()
        others = untried or chain.alternatives(shown)  # an earlier model's outage may end
        if not others:
            return failure
        await chain.switch(others[0], failure)
        return None

    async def _is_own_fault(self, failure: Failure, count: int, probe: int) -> bool:
        """Whether the request has failed twice running while a trial, sent right after each, was answered.

        An overloaded provider answers small requests and not large ones, so there a trial shows nothing.
        """
        model = self._chain.current.model.key
        was_suspect, self._suspect = self._suspect == model, None
        busy = failure.kind in ("rate_limit", "quota") or _OVERLOADED.search(failure.message)
        if busy or failure.retry_after:
            return False
        due = was_suspect or count % _TRIAL_EVERY == 0 or probe % _TRIAL_EVERY == 1
        if not due or not await self._trial():
            return False
        if count >= (_TRIES_ON_503 if failure.message.startswith("HTTP 503") else _TRIAL_EVERY):
            self._suspect = model
        return was_suspect

    async def _back_off(self, failure: Failure, advice: RetryAdvice, count: int) -> None:
        if advice.held:
            text = f"Waiting for the provider ({failure.kind}): {failure.message}"
            await self._conversation.add(note("retry", text))
            return
        seconds = self._delays[min(count, len(self._delays)) - 1] * random.uniform(0.75, 1)
        text = f"Trying again in {seconds:.1f} s ({failure.kind}): {failure.message}"
        await self._conversation.add(note("retry", text))
        await asyncio.sleep(seconds)
