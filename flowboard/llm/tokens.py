"""Token estimates, for when the provider reports no counts, and token costs."""

from collections.abc import Iterable

from flowboard.domain.transcript import Reply, ToolCall, ToolResult
from flowboard.domain.usage import Prices, Usage
from flowboard.llm.request import Said, ToolSpec

HEADROOM = 1.4  # code and JSON take up to this many times the estimate, so reservations allow for it
_IMAGE_TOKENS = 1600
_MESSAGE_TOKENS = 8


def estimate(text: str) -> int:
    """A token for four ASCII characters, and one for each Chinese or other character."""
    ascii_count = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return (ascii_count + 3) // 4 + len(text) - ascii_count


def estimate_entry(entry: Said) -> int:
    if isinstance(entry, Reply):
        texts = (
            part.name + part.arguments if isinstance(part, ToolCall) else part.text for part in entry.parts
        )
        return sum(estimate(text) + _MESSAGE_TOKENS for text in texts)
    images = len(entry.images) if isinstance(entry, ToolResult) else 0
    return estimate(entry.text) + _MESSAGE_TOKENS + images * _IMAGE_TOKENS


def estimate_preamble(system: str, tools: Iterable[ToolSpec]) -> int:
    return estimate(system) + estimate(tools_text(tools))


def tools_text(tools: Iterable[ToolSpec]) -> str:
    return f"[{', '.join(tool.as_json for tool in tools)}]"


def priced(usage: Usage, prices: Prices | None, *, cache_writes: int = 0) -> Usage:
    """`usage` with its cost. A cache price that is not given is taken to be the input price."""
    if prices is None:
        return usage.model_copy(update={"unpriced": True})
    rates = prices.at(usage.input)
    cost = (
        max(0, usage.input - usage.cached - cache_writes) * rates.input
        + usage.cached * (rates.cache_read or rates.input)
        + cache_writes * (rates.cache_write or rates.input)
        + usage.output * rates.output
    )
    return usage.model_copy(update={"cost": cost / 1_000_000})
