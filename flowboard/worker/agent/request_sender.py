"""Sends one request: reserves for it, streams its reply, and settles what it may have cost."""

from dataclasses import replace
from typing import NamedTuple

from flowboard import awake
from flowboard.config.providers.credentials import resolve_credential
from flowboard.domain.errors import InputError
from flowboard.domain.job import Redirect, RequestTerms, RetryAdvice
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Candidate, ModelDef
from flowboard.domain.result import Failure
from flowboard.domain.rules.outages import OUTAGE_KINDS
from flowboard.domain.transcript import Prompt
from flowboard.domain.usage import NO_USAGE
from flowboard.llm.client import Clients
from flowboard.llm.request import Completion, CompletionRequest
from flowboard.worker.agent.fallback import FallbackChain
from flowboard.worker.agent.limits import Clock
from flowboard.worker.agent.live import LiveRelay
from flowboard.worker.context import Context, RunResources

TRIAL_PROMPT = "Reply with the one word: ready"
_TRIAL_TOKENS = 64  # of input, and of output


class AttemptFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Sent(NamedTuple):
    request: CompletionRequest  # with the output limit that the budget allowed
    completion: Completion
    advice: RetryAdvice


def _clients(_: RunResources) -> Clients:
    return Clients()


class RequestSender:
    def __init__(self, context: Context, chain: FallbackChain, clock: Clock) -> None:
        self._resources, self._host = context.resources, context.host
        self._chain, self._clock = chain, clock
        self._credentials: dict[str, Credential] = {}

    async def connect(self, model: ModelDef) -> Failure | None:
        """Before any reservation, or a kill during the provider's import would be charged for a request."""
        if model.key in self._credentials:
            return None
        try:
            credential = await resolve_credential(model)
        except InputError as error:
            return Failure(kind="auth", message=str(error))
        self._credentials[model.key] = credential
        await self._resources.shared(_clients).connect(model, credential)
        return None

    async def send(self, request: CompletionRequest, terms: RequestTerms) -> Sent | Redirect:
        candidate, queued = request.candidate, awake.now()
        reservation = await self._host.reserve(candidate, request.max_input, request.max_output, terms)
        self._clock.extend(awake.now() - queued)
        if isinstance(reservation, Failure):
            raise AttemptFailed(reservation)
        if isinstance(reservation, Redirect):
            return reservation
        if denial := self._chain.denial(candidate):  # after the wait, in which the files may have changed
            await self._host.settle(reservation, NO_USAGE, None, denial)
            raise AttemptFailed(denial)
        request = replace(request, max_output=reservation.max_output, seconds=self._clock.request_timeout)
        credential = self._credentials[candidate.model.key]
        async with LiveRelay(self._host) as live:
            completion = await self._resources.shared(_clients).ask(request, credential, live.write)
        failure = completion.outcome if isinstance(completion.outcome, Failure) else None
        advice = await self._host.settle(reservation, completion.usage, completion.at_most, failure)
        return Sent(request, completion, advice)

    async def trial(self) -> bool:
        """Whether the current model answers a tiny request. A refusal of it is an answer too."""
        model = self._chain.current.model
        request = CompletionRequest(
            Candidate(model=model),
            "",
            [Prompt(text=TRIAL_PROMPT)],
            min(_TRIAL_TOKENS, model.max_tokens),
            max_input=_TRIAL_TOKENS,
        )
        sent = await self.send(request, RequestTerms(is_trial=True, is_fallback=self._chain.has_fallen_back))
        assert isinstance(sent, Sent)  # it named no alternative
        outcome = sent.completion.outcome
        return not (isinstance(outcome, Failure) and outcome.kind in (*OUTAGE_KINDS, "timeout"))
