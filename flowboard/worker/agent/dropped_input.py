"""Notices a server that cuts a request to fit a smaller context, and says nothing.

Ollama drops the oldest messages, of which the task is the first, and then cuts what is left to a fixed size.
The only sign is its count of the input. Tokenizers differ, so each rule here leaves wide room for them.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from flowboard.config.providers.builtin import is_official
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Entry, Note, Prompt, Reply, Thought, ToolResult
from flowboard.domain.usage import Usage
from flowboard.llm.request import CompletionRequest
from flowboard.llm.tokens import HEADROOM, estimate, tools_text
from flowboard.worker.agent.conversation import since

SWITCH = "FLOWBOARD_CONTEXT_CHECK"
_LOCAL_APIS = ("openai-completions", "openai-responses", "anthropic-messages")
_LEAST = 0.55  # of a text's plain size: no tokenizer counts less
_USUAL = 0.8  # nor do they count less than this, for all but the plainest prose
_SMALLEST_WINDOW, _DEFAULT_WINDOW = 2000, 4096
_MARGIN = 64
_TURNS = 8  # how far back the counts are compared, as one short turn proves nothing
# What Ollama cuts to: the context size, one less, or half of it and two.
_CUT_SIZES = frozenset(2**power + extra for power in range(11, 19) for extra in (-1, 0, 2))
_REPEATS = re.compile(r"([\W_])\1+")
_WIDE = re.compile("[\u2e80-\ud7ff]")


def dropped_input(request: CompletionRequest, usage: Usage, transcript: list[Entry]) -> Failure | None:
    """The failure to pause with, if the server read only a part of `request`. `usage` is its reply's."""
    model = request.candidate.model
    if model.api not in _LOCAL_APIS or is_official(model.provider, model.base_url):
        return None
    if usage.estimated or not usage.input or os.environ.get(SWITCH) == "off":
        return None
    history = _comparable(transcript, model.key)
    # The quick estimate is never below the plain size, and clears nearly every request.
    if not all(_Counts(request, usage, history, size).show_cut() for size in (estimate, _plain_size)):
        return None
    message = Message.of("input_dropped", model=model.key, counted=usage.input, window=model.context_window)
    return Failure.of("input_dropped", message)


def _plain_size(text: str) -> int:
    """Like `estimate`, but low: indentation and ruled lines are cheap, and so are many scripts."""
    return (len(_REPEATS.sub(r"\1", text)) + len(_WIDE.findall(text))) // 4


def _comparable(transcript: list[Entry], model: str) -> list[Entry]:
    """The last turns, from a reply on, whose requests are each a prefix of this one."""
    shortened = any(isinstance(entry, Note) and entry.topic == "compaction" for entry in transcript)
    entries = since(transcript, "compaction", "wrap-up")
    if shortened:  # a restart then lets go of the earlier briefing
        entries = since(entries, "restart")
    start, turns = len(entries), 0
    for index in reversed(range(len(entries))):
        entry = entries[index]
        if isinstance(entry, Reply):
            if entry.model != model or entry.usage.estimated or turns == _TURNS:
                break
            start, turns = index, turns + 1
    return entries[start:]


class _Counts:
    """The server's counts for the latest requests, beside the sizes of what it was sent."""

    def __init__(
        self, request: CompletionRequest, usage: Usage, history: list[Entry], size: Callable[[str], int]
    ) -> None:
        self._usage, self._history, self._text_size = usage, history, size
        self._replies = [(at, entry.usage) for at, entry in enumerate(history) if isinstance(entry, Reply)]
        self._preamble = size(request.system) + size(tools_text(request.tools))
        self._whole = self._preamble + self._size(request.entries)
        self._new = self._size(_from_last_reply(request.entries))
        self._reasoning = _reasoning(request.entries)
        self._longest_reasoning = max(_reasoning([entry]) for entry in request.entries)

    def show_cut(self) -> bool:
        usage = self._usage
        counted = usage.input if self._includes_cached() else usage.input + usage.cached
        earlier = [each.input for _, each in self._replies]
        if counted in _CUT_SIZES and counted < _USUAL * self._whole:
            return True
        if usage.input in _CUT_SIZES and earlier[-1:] == [usage.input]:
            return True
        if set(earlier) == {usage.input} and not _SMALLEST_WINDOW <= counted <= self._whole - self._new:
            return False  # a server that gives one made-up count for every request
        if _SMALLEST_WINDOW <= counted < _LEAST * self._new:
            return True
        # A server that drops messages still reads the preamble. One that counts less than that, and says
        # nothing of a cache, counts only what it had not cached.
        has_preamble = counted >= self._preamble / 2 + self._new * _USUAL
        return has_preamble and counted + _MARGIN < self._least_expected()

    def _least_expected(self) -> float:
        """The highest earlier count, plus the least that what was added since can take."""
        expected = 0.0
        for at, usage in self._replies:
            added = self._history[at:]
            reasoning = HEADROOM * (self._reasoning - _reasoning(added))
            size = self._size(added)
            if usage.input > 3 * (self._whole - size) + reasoning:
                continue  # too high to be a real count
            # A chat template may keep only the reasoning since the last prompt, or only the last turn's.
            if not any(isinstance(entry, Prompt) or _has_images(entry) for entry in added):
                reasoning = min(reasoning, HEADROOM * self._longest_reasoning)
            share = _LEAST
            if self._usage.input <= _DEFAULT_WINDOW < usage.input + size:  # just where a cut is likeliest
                share = max(_LEAST, _USUAL * min(1, usage.input / max(1, self._whole - size)))
            expected = max(expected, usage.input + share * size - reasoning)
        return expected

    def _includes_cached(self) -> bool:
        """Whether some count was too high to be that of the uncached input alone."""
        for (start, before), (end, after) in pairwise(self._replies):
            all_cached = before.cached <= before.input and 0.9 * before.input <= after.cached <= after.input
            if all_cached and after.input > 2 * (self._size(self._history[start:end]) + before.output):
                return True
        return False

    def _size(self, entries: Iterable[Entry]) -> int:
        """Without reasoning and images, which not every server reads."""
        total = 0
        for entry in entries:
            if isinstance(entry, Reply):
                total += sum(map(self._text_size, [entry.text, *(call.arguments for call in entry.calls)]))
            elif isinstance(entry, Prompt | ToolResult):
                total += self._text_size(entry.text)
        return total


def _from_last_reply(entries: Sequence[Entry]) -> Sequence[Entry]:
    replies = [index for index, entry in enumerate(entries) if isinstance(entry, Reply)]
    return entries[replies[-1] :] if replies else entries


def _reasoning(entries: Iterable[Entry]) -> int:
    parts = (part for entry in entries if isinstance(entry, Reply) for part in entry.parts)
    return sum(estimate(part.text) for part in parts if isinstance(part, Thought))


def _has_images(entry: Entry) -> bool:
    """Some APIs take a tool's images only in a prompt."""
    return isinstance(entry, ToolResult) and bool(entry.images)
