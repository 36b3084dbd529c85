"""Shortens a text, or one entry of a transcript, to fewer tokens."""

import json

from flowboard.domain.transcript import Reply, Text, Thought, ToolCall, ToolResult
from flowboard.llm.request import Said
from flowboard.llm.tokens import estimate, estimate_entry

STUB_TOKENS = 60
_MARKER_TOKENS = 20  # the marker that replaces the omitted text
_CAP_FACTOR = 4  # prompts and replies get this many times the cap: unlike results, they cannot be refetched


def shortened(text: str, tokens: int, why: str = "to fit the context") -> str:
    """At most about `tokens` of the text: mostly its start, and some of its end."""
    size = estimate(text)
    if size <= tokens + _MARKER_TOKENS:
        return text
    keep = len(text) * tokens // size
    while estimate("".join(_ends(text, keep))) > tokens + 1:  # its ends may be denser than its middle
        keep = keep * 3 // 4
    head, tail = _ends(text, keep)
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out {why} …]\n{tail}"


def _ends(text: str, length: int) -> tuple[str, str]:
    return text[: length * 3 // 4], text[len(text) - length // 4 :]


def stubbed(entry: Said) -> Said:
    """An old entry cut to a few lines. Its reasoning is dropped, and so are the ids that refer to it."""
    if isinstance(entry, Reply):
        parts = (_short_part(part, STUB_TOKENS) for part in entry.parts if not isinstance(part, Thought))
        return entry.model_copy(
            update={"parts": tuple(part.model_copy(update={"native": None}) for part in parts)}
        )
    images = {"images": ()} if isinstance(entry, ToolResult) else {}
    return entry.model_copy(update={"text": shortened(entry.text, STUB_TOKENS), **images})


def capped(entry: Said, cap: int, task: str) -> Said:
    """An entry that is still in use, cut as little as possible. The task's own text is never cut."""
    if isinstance(entry, Reply):
        if estimate_entry(entry) <= _CAP_FACTOR * cap:
            return entry
        return entry.model_copy(update={"parts": tuple(_short_part(part, cap) for part in entry.parts)})
    if isinstance(entry, ToolResult):
        text = shortened(entry.text, cap, "to fit the context; ask for a smaller part if you need them")
    else:
        whole = task if entry.text.startswith(task) else ""
        text = whole + shortened(entry.text[len(whole) :], _CAP_FACTOR * cap)
    return entry.model_copy(update={"text": text})


def _short_part(part: Text | Thought | ToolCall, tokens: int) -> Text | Thought | ToolCall:
    if isinstance(part, Text):
        return part.model_copy(update={"text": shortened(part.text, tokens)})
    if isinstance(part, ToolCall):
        brief = shortened(part.arguments, tokens)
        if brief != part.arguments:
            return part.model_copy(update={"arguments": json.dumps({"shortened": brief}, ensure_ascii=False)})
    return part  # reasoning is signed, so it must be sent back unchanged
