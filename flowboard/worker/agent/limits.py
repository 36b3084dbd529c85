"""Limits on turns, tool calls, tokens and time, and loop detection."""

from collections.abc import Callable
from contextvars import ContextVar

from flowboard import awake
from flowboard.domain.graph.spec import Limits
from flowboard.domain.transcript import Entry, Reply, ToolResult
from flowboard.worker.agent.conversation import tool_results

GRACE_SECONDS = 180.0  # how long a request may run past the time limit
WARN_AT_REPEATS, END_AT_REPEATS = 3, 6
_MAX_CYCLE_TURNS = 3
# On a worker: how many seconds the current attempt has waited for its engine.
EXCUSED: ContextVar[Callable[[], float]] = ContextVar("excused", default=lambda: 0.0)


def _now() -> float:
    return awake.now() - EXCUSED.get()()


class Clock:
    """The time limit. Sleep does not count, nor does waiting for a provider or a budget reservation."""

    def __init__(self, minutes: float | None) -> None:
        self._allowed = minutes * 60 if minutes else float("inf")
        self._deadline = _now() + self._allowed

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - _now())

    @property
    def request_timeout(self) -> float:
        return self.left + min(GRACE_SECONDS, self._allowed)

    def set_back_to(self, left: float) -> None:
        """Give back the time that has passed since `left` was read."""
        self._deadline = _now() + left

    def extend(self, seconds: float) -> None:
        self._deadline += seconds


def limit_reached(limits: Limits, entries: list[Entry], clock: Clock) -> str | None:
    replies = [entry for entry in entries if isinstance(entry, Reply)]
    if limits.turns and len(replies) >= limits.turns:
        return f"the turn limit of {limits.turns}"
    # Only a call beyond the limit counts, so work that uses exactly its limit is not partial.
    if limits.tool_calls is not None and len(tool_results(entries)) > limits.tool_calls:
        return f"the tool call limit of {limits.tool_calls}"
    if limits.tokens and sum(reply.usage.tokens for reply in replies) >= limits.tokens:
        return f"the token limit of {limits.tokens:,}"
    if not clock.left:
        return f"the time limit of {limits.minutes:g} min"
    return None


def repeats(entries: list[Entry]) -> int:
    """How many times in a row the last few turns have made the same calls and got the same results."""
    results = {entry.call: entry.text for entry in entries if isinstance(entry, ToolResult)}
    replies = [entry for entry in entries if isinstance(entry, Reply)][-_MAX_CYCLE_TURNS * END_AT_REPEATS :]
    turns = [
        sorted((call.name, call.arguments, results.get(call.id, "")) for call in reply.calls)
        for reply in replies
    ]
    highest = 0
    for length in range(1, _MAX_CYCLE_TURNS + 1):
        cycle, count = turns[-length:], 1
        while any(cycle) and turns[-length * (count + 1) : -length * count] == cycle:
            count += 1
        highest = max(highest, count)
    return highest
