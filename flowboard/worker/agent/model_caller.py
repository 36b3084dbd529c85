"""Gets one reply from the model. After a failure it shortens the history, retries or falls back."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Sequence

import aiofiles

from flowboard.config.providers.credentials import resolve_credential
from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Entry, Prompt, Reply, ToolCall, ToolResult
from flowboard.domain.usage import NO_USAGE
from flowboard.llm.client import Clients
from flowboard.llm.request import Completion, CompletionRequest, Said, ToolSpec, cache_key, new_call_id
from flowboard.llm.tokens import estimate_preamble
from flowboard.worker.agent.context_window import ContextWindow
from flowboard.worker.agent.conversation import Conversation, not_run, note
from flowboard.worker.agent.dropped_input import dropped_input
from flowboard.worker.agent.fallback import FallbackChain
from flowboard.worker.agent.initial_messages import system_prompt
from flowboard.worker.agent.limits import Clock
from flowboard.worker.agent.live import LiveRelay
from flowboard.worker.agent.malformed_call import report_malformed_call
from flowboard.worker.context import Context, RunResources

RETRY_DELAYS = (1.0, 2.0, 4.0)  # seconds before each retry on the same model
MAX_RETRY_WAIT = 60.0  # a longer Retry-After ends the attempt, so that it holds no slot
MAX_RETRY_WAIT_WITH_FALLBACK = 10.0
_MAX_SHRINKS, _MAX_TRUNCATED_REPLIES = 8, 2
_TRUNCATED_PROMPT = (
    "Your reply reached the output limit, so it was thrown away and no call in it ran. Do less in one reply."
)


def _clients(_: RunResources) -> Clients:
    return Clients()


class _AttemptFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class ModelCaller:
    def __init__(self, context: Context, conversation: Conversation, clock: Clock) -> None:
        self._resources = context.resources
        self._host = context.host
        self._conversation = conversation
        self._clock = clock
        self._artifacts = context.artifacts
        self._system = system_prompt(context.job.contract)
        self._window = ContextWindow(conversation.entries, context.job.contract.task)
        self._cache_key = cache_key(context.resources.folder.id, context.job.contract.node)
        self._credentials: dict[str, Credential] = {}
        self._preambles: dict[int, int] = {}
        self.chain = FallbackChain(context, conversation)

    async def ask(self, tools: Sequence[ToolSpec]) -> Failure | None:
        """Add the model's next reply to the transcript, or return the failure that ends the attempt."""
        if len(tools) not in self._preambles:  # the tools change only for the wrap-up turn
            self._preambles[len(tools)] = estimate_preamble(self._system, tools)
        preamble = self._preambles[len(tools)]
        tries: Counter[str] = Counter()
        try:
            while True:
                completion = await self._request(tools, preamble)
                if await self._save_or_recover(completion, preamble, tries):
                    return None
                await self._host.live("reset")
        except _AttemptFailed as failed:
            return failed.failure
        finally:
            await self._host.live("reset")

    async def _save_or_recover(self, completion: Completion, preamble: int, tries: Counter[str]) -> bool:
        """Save a usable reply and return True. Otherwise prepare for another request."""
        outcome = completion.outcome
        if isinstance(outcome, Failure):
            if not await self._recover(outcome, preamble, tries):
                raise _AttemptFailed(self.chain.final_failure(outcome, self._window.view()))
            return False
        if completion.cut and (outcome.calls or not outcome.text.strip()):
            await self._discard_truncated(tries)
            return False
        entries = _with_new_ids(outcome, self._conversation.entries)
        if completion.cut:
            entries.append(note("cut", "The reply stopped at the model's output limit."))
        await self._conversation.add(*entries)
        return True

    async def _request(self, tools: Sequence[ToolSpec], preamble: int) -> Completion:
        candidate, window = self.chain.current, self._window
        model = candidate.model
        try:
            credential = self._credentials.get(model.key) or await resolve_credential(model)
        except InputError as error:
            return Completion(Failure(kind="auth", message=str(error)))
        if model.key not in self._credentials:
            self._credentials[model.key] = credential
            # Before the reservation, or a kill during the provider's import would be charged for a request.
            await self._resources.shared(_clients).connect(model, credential)
        if compaction := window.fit(model, preamble):
            await self._conversation.add(compaction)
        entries, size = window.view(), window.size(preamble)
        images = await self._images(entries) if model.images else {}
        wanted, queued = window.max_output(model, size), time.monotonic()
        reservation = await self._host.reserve(candidate, window.at_most(size), wanted)
        self._clock.extend(time.monotonic() - queued)
        if isinstance(reservation, Failure):
            raise _AttemptFailed(reservation)
        if denial := self.chain.denial(candidate):  # after the wait, in which the files may have changed
            await self._host.settle(reservation, NO_USAGE)
            raise _AttemptFailed(denial)
        request = CompletionRequest(
            candidate,
            self._system,
            entries,
            reservation.max_output,
            tools,
            images,
            self._clock.request_timeout,
            cache_key=self._cache_key,
        )
        async with LiveRelay(self._host) as live:
            completion = await self._resources.shared(_clients).ask(request, credential, live.write)
        await self._host.settle(reservation, completion.usage)
        if dropped := dropped_input(request, completion.usage, self._conversation.entries):
            raise _AttemptFailed(dropped)
        if completion.cut and reservation.max_output < wanted:
            raise _AttemptFailed(
                Failure(kind="budget", message="What is left of the budget is too little for a whole reply.")
            )
        if completion.usage.input:
            window.calibrate(size, completion.usage.input)
        return completion

    async def _images(self, entries: list[Said]) -> dict[str, bytes]:
        images = {}
        for image in (image for entry in entries if isinstance(entry, ToolResult) for image in entry.images):
            copy = await self._artifacts.local_copy(image.path)
            if copy:  # otherwise the model is told that it cannot be shown
                async with aiofiles.open(copy, "rb") as file:
                    images[image.path] = await file.read()
        return images

    async def _discard_truncated(self, tries: Counter[str]) -> None:
        tries["cut"] += 1
        if tries["cut"] > _MAX_TRUNCATED_REPLIES:
            message = (
                "Several replies in a row were cut off at the output limit. Raise the model's maxTokens."
            )
            raise _AttemptFailed(Failure(kind="stream", message=message))
        await self._conversation.add(Prompt(origin="engine", text=_TRUNCATED_PROMPT))

    async def _recover(self, failure: Failure, preamble: int, tries: Counter[str]) -> bool:
        """Shorten the history, wait to retry, or switch models. False if none of them can help."""
        model = self.chain.current.model
        if failure.kind == "invalid_result":
            return await report_malformed_call(self._conversation, failure)
        if failure.kind == "overflow":
            tries["overflow"] += 1
            if tries["overflow"] > _MAX_SHRINKS:
                return False
            shrunk = self._window.overflowed(model, preamble)
            if shrunk is None:
                return False
            await self._conversation.add(shrunk)
            return True
        successor = self.chain.successor(failure, self._window.view())
        delays = RETRY_DELAYS if successor is None else RETRY_DELAYS[:1]
        max_wait = MAX_RETRY_WAIT if successor is None else MAX_RETRY_WAIT_WITH_FALLBACK
        if failure.retryable and tries[model.key] < len(delays) and (failure.retry_after or 0) <= max_wait:
            await self._wait(failure, delays[tries[model.key]])
            tries[model.key] += 1
        elif successor is not None:
            await self.chain.switch(successor, failure)
        else:
            return False
        return True

    async def _wait(self, failure: Failure, default_delay: float) -> None:
        seconds = failure.retry_after or default_delay * random.uniform(0.75, 1)
        await self._conversation.add(
            note("retry", f"Trying again in {seconds:.1f} s ({failure.kind}): {failure.message}")
        )
        if failure.retry_after or failure.kind == "rate_limit":
            await self._host.back_off(self.chain.current.model.provider, seconds)  # the next `reserve` waits
        else:
            await asyncio.sleep(seconds)


def _with_new_ids(reply: Reply, entries: list[Entry]) -> list[Entry]:
    """Some servers give each turn's calls the same ids, but a result or an approval is for one call only.

    If a fallback model's first reply copies an earlier call, including its id, the call is not run again.
    """
    replies = [entry for entry in entries if isinstance(entry, Reply)]
    known = {call.id: (call.name, call.arguments) for each in replies for call in each.calls}
    model_changed = bool(replies) and replies[-1].model != reply.model
    parts, duplicates = [], []
    for part in reply.parts:
        if isinstance(part, ToolCall):
            if earlier := known.get(part.id):
                part = part.model_copy(update={"id": new_call_id()})
            if model_changed and earlier == (part.name, part.arguments):
                duplicates.append(not_run(part, "this exact call was made before. Its result is above."))
            known[part.id] = (part.name, part.arguments)
        parts.append(part)
    return [reply.model_copy(update={"parts": tuple(parts)}), *duplicates]
