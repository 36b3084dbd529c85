"""Gets one reply from the model. After a failure it shortens the history, retries or falls back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import aiofiles

from flowboard.domain.job import Redirect, RequestTerms, RetryAdvice
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Entry, Prompt, Reply, ToolCall, ToolResult
from flowboard.llm.request import CompletionRequest, Said, ToolSpec, cache_key, new_call_id
from flowboard.llm.tokens import estimate_preamble
from flowboard.worker.agent.context_window import ContextWindow
from flowboard.worker.agent.conversation import Conversation, not_run, note
from flowboard.worker.agent.dropped_input import dropped_input
from flowboard.worker.agent.fallback import FallbackChain
from flowboard.worker.agent.initial_messages import system_prompt
from flowboard.worker.agent.limits import Clock
from flowboard.worker.agent.malformed_call import report_malformed_call
from flowboard.worker.agent.request_sender import AttemptFailed, RequestSender, Sent
from flowboard.worker.agent.retries import Retries
from flowboard.worker.context import Context

RETRY_DELAYS = (1.0, 2.0, 4.0)  # seconds before each retry on the same model
_MAX_SHRINKS, _MAX_TRUNCATED_REPLIES = 8, 2
_TRUNCATED_PROMPT = (
    "Your reply reached the output limit, so it was thrown away and no call in it ran. Do less in one reply."
)


@dataclass
class _Tries:
    """What the tries for one reply have in common."""

    tools: Sequence[ToolSpec]
    preamble: int
    retries: Retries
    counts: Counter[str] = field(default_factory=Counter)
    too_small: dict[str, int] = field(default_factory=dict)  # by model: the share that its reply did not fit


class ModelCaller:
    def __init__(self, context: Context, conversation: Conversation, clock: Clock) -> None:
        self._host = context.host
        self._conversation = conversation
        self._clock = clock
        self._artifacts = context.artifacts
        self._system = system_prompt(context.job.contract)
        self._window = ContextWindow(conversation.entries, context.job.contract.task)
        self._cache_key = cache_key(context.resources.folder.id, context.job.contract.node)
        self._overrunning: set[str] = set()  # the models that have ignored an output limit
        self._preambles: dict[int, int] = {}
        self.chain = FallbackChain(context, conversation)
        self._sender = RequestSender(context, self.chain, clock)

    async def ask(self, tools: Sequence[ToolSpec]) -> Failure | None:
        """Add the model's next reply to the transcript, or return the failure that ends the attempt."""
        if len(tools) not in self._preambles:  # the tools change only for the wrap-up turn
            self._preambles[len(tools)] = estimate_preamble(self._system, tools)
        retries = Retries(self.chain, self._conversation, self._sender.trial, RETRY_DELAYS)
        tries = _Tries(tools, self._preambles[len(tools)], retries)
        try:
            while not await self._try(tries):
                await self._host.live("reset")
        except AttemptFailed as failed:
            return failed.failure
        finally:
            await self._host.live("reset")
        return None

    async def _try(self, tries: _Tries) -> bool:
        """Save a usable reply and return True. Otherwise prepare for another request."""
        model, time_left = self.chain.current.model, self._clock.left
        if failure := await self._sender.connect(model):
            await self._recover(failure, RetryAdvice(), tries)
            return False
        wanted = await self._next_request(tries)
        sent = await self._sender.send(wanted, self._terms(tries))
        if isinstance(sent, Redirect):
            await self.chain.switch(sent.model, sent.failure)
            return False
        self._learn_from(sent, tries)
        completion = sent.completion
        if isinstance(completion.outcome, Failure):
            await self._recover(completion.outcome, sent.advice, tries)
            if sent.advice.can_wait:
                self._clock.set_back_to(time_left)
            return False
        if completion.cut and sent.request.max_output < wanted.max_output:
            tries.too_small[model.key] = sent.request.max_output
            text = f"The reply did not fit its share of the budget, {sent.request.max_output:,} tokens."
            await self._conversation.add(note("retry", text))
            return False
        return await self._save(completion.outcome, tries.counts, cut=completion.cut)

    async def _save(self, outcome: Reply, tries: Counter[str], *, cut: bool) -> bool:
        if cut and (outcome.calls or not outcome.text.strip()):
            await self._discard_truncated(tries)
            return False
        entries = _with_new_ids(outcome, self._conversation.entries)
        if cut:
            entries.append(note("cut", "The reply stopped at the model's output limit."))
        await self._conversation.add(*entries)
        return True

    async def _next_request(self, tries: _Tries) -> CompletionRequest:
        candidate, window = self.chain.current, self._window
        model = candidate.model
        if compaction := window.fit(model, tries.preamble):
            await self._conversation.add(compaction)
        entries, size = window.view(), window.size(tries.preamble)
        return CompletionRequest(
            candidate,
            self._system,
            entries,
            window.max_output(model, size),
            tries.tools,
            await self._images(entries) if model.images else {},
            cache_key=self._cache_key,
            max_input=window.at_most(size),
        )

    def _terms(self, tries: _Tries) -> RequestTerms:
        model = self.chain.current.model.key
        return RequestTerms(
            more_than=tries.too_small.get(model, 0),
            overruns=model in self._overrunning,
            alternatives=tuple(self.chain.alternatives(self._window.view())),
            is_fallback=self.chain.has_fallen_back,
        )

    def _learn_from(self, sent: Sent, tries: _Tries) -> None:
        usage = sent.completion.usage
        if dropped := dropped_input(sent.request, usage, self._conversation.entries):
            raise AttemptFailed(dropped)
        if usage.input:
            self._window.calibrate(self._window.size(tries.preamble), usage.input)
        if sent.completion.overran:
            self._overrunning.add(sent.request.candidate.model.key)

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
            raise AttemptFailed(Failure(kind="stream", message=message))
        await self._conversation.add(Prompt(origin="engine", text=_TRUNCATED_PROMPT))

    async def _recover(self, failure: Failure, advice: RetryAdvice, tries: _Tries) -> None:
        """Shorten the history, wait to retry, or switch models. Raises if none of them can help."""
        if failure.kind == "invalid_result" and await report_malformed_call(self._conversation, failure):
            return
        if failure.kind == "overflow" and await self._shrink(tries):
            return
        shown = self._window.view()
        if final := await tries.retries.after(failure, advice, shown):
            raise AttemptFailed(self.chain.final_failure(final, shown))

    async def _shrink(self, tries: _Tries) -> bool:
        tries.counts["overflow"] += 1
        if tries.counts["overflow"] > _MAX_SHRINKS:
            return False
        shrunk = self._window.overflowed(self.chain.current.model, tries.preamble)
        if shrunk is not None:
            await self._conversation.add(shrunk)
        return shrunk is not None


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
