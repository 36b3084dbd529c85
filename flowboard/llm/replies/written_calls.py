"""Decides whether a reply with no real call tries to make one in its text, or only shows one.

Such a call is never run. No rule can tell it with certainty from one that is quoted from a file or a page,
and a wrong guess would let that file use the agent's tools. Sending it back costs one turn at worst.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from flowboard.domain.transcript import Entry, Prompt, Reply
from flowboard.llm.replies.json_text import UnreadableJson, read_json
from flowboard.llm.replies.markups import Markup, called_tool, is_offered, tagged_calls, untagged_calls
from flowboard.llm.replies.quoting import Quotes, was_shown

_ANNOUNCES = re.compile(
    r"\b(?:let me|let's|I(?:'ll|’ll| will| need to| should| am going to|'m going to))\b"
    r"(?! (?:explain|show|quote|illustrate|describe|give))|让我|我来|我将|我先|我需要",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"(?<![/\w])(?:formats?|markups?|syntax|templates?|tags|examples?|looks? like|written as)\b(?![./]\w)"
    r"|\b(?:models?|servers?) (?:writes?|emits?|uses?|sends?|parses?)\b|格式|语法|示例|标签|模板",
    re.IGNORECASE,
)
_INVENTED_RESULT = re.compile(
    r"\s*+(?:<\W{0,2}(?:tool|function)[_▁](?:res|output)|\[TOOL_RESULT|Observation:)"
)
_MID_SENTENCE = re.compile(r"""\w,? ["'(“]?\Z""")
_WORD = re.compile(r"\w")
_NEARBY = 200  # characters beside a call in which it may be announced or explained


class _Reading(Enum):
    ANSWER = 0
    DOUBTFUL = 1  # sent back once, and taken if the model stands by it
    CALL = 2


@dataclass(frozen=True)
class _Layout:
    """Where a reply's calls stand among its own words."""

    calls: list[Markup]
    before: str
    after: str
    fenced: bool
    inline: bool


def written_call(entries: Sequence[Entry], tools: Collection[str], *, wants_json: bool = False) -> str | None:
    """The tool that the last reply calls in its text: "" if its name is unreadable, None if there is none.

    With `wants_json`, JSON that names none of the tools is left for the output's schema to judge.
    """
    replies = _replies_since_last_call(entries)
    layouts = [_layout(reply.text, tools) for reply in replies]
    if not layouts or layouts[-1] is None:
        return None
    if wants_json and not any(call.tagged or is_offered(call.name, tools) for call in layouts[-1].calls):
        return None
    readings: list[_Reading] = []
    for reply, layout in zip(replies, layouts, strict=True):
        if layout is not None:
            # Once it is corrected, a model talks about formats too: "Sorry, here is the right format".
            trust_words = _Reading.CALL not in readings
            readings.append(_reading(reply.text, layout, entries, tools, trust_words=trust_words))
    last = readings.pop()
    if last is _Reading.ANSWER or (last is _Reading.DOUBTFUL and _Reading.DOUBTFUL in readings):
        return None
    return layouts[-1].calls[0].name


def _replies_since_last_call(entries: Sequence[Entry]) -> list[Reply]:
    replies: list[Reply] = []
    for entry in entries:
        if isinstance(entry, Reply):
            replies = [] if entry.calls else [*replies, entry]
    return replies


def _layout(text: str, tools: Collection[str]) -> _Layout | None:
    try:
        name = called_tool(read_json(text), tools)  # markup in the strings of a JSON answer is data
    except UnreadableJson:
        pass
    else:
        whole = Markup(name or "", 0, len(text), tagged=False)
        return _Layout([whole], "", "", fenced=False, inline=False) if name else None
    quotes = Quotes(text)
    untagged = (call for call in untagged_calls(text, tools) if not _is_part_of_code(call, text, quotes))
    calls = sorted([*tagged_calls(text)] or untagged, key=lambda call: call.start)
    # What is quoted earlier in a reply does not excuse a call that follows it.
    for kind in (None, "fence", "inline"):
        placed = [(call, quotes.at(call.start)) for call in calls]
        placed = [(call, quote) for call, quote in placed if (quote.kind if quote else None) == kind]
        if placed:
            (first, opening), (last, closing) = placed[0], placed[-1]
            before = text[: opening.start if opening else first.start]
            after = text[closing.end if closing else last.end :]
            return _Layout([call for call, _ in placed], before, after, kind == "fence", kind == "inline")
    return None


def _is_part_of_code(call: Markup, text: str, quotes: Quotes) -> bool:
    quote = quotes.at(call.start)
    if quote is None or quote.kind != "fence":
        return False
    return not quote.body.startswith(text[call.start : call.end].strip())


def _reading(
    text: str, layout: _Layout, entries: Sequence[Entry], tools: Collection[str], *, trust_words: bool
) -> _Reading:
    call = layout.calls[-1]
    has_lead_in, goes_on = bool(_WORD.search(layout.before)), bool(_WORD.search(layout.after))
    alone = not has_lead_in and not goes_on
    announced = bool(_ANNOUNCES.search(layout.before[-_NEARBY:]))
    offered = any(is_offered(each.name, tools) for each in layout.calls)
    if layout.inline and (text.lstrip().startswith(">") or goes_on or not (alone or announced)):
        return _Reading.ANSWER
    if announced and (offered or call.tagged):
        return _Reading.CALL
    if _MID_SENTENCE.search(layout.before[-_NEARBY:]) and (goes_on or not offered):
        return _Reading.ANSWER
    if was_shown(text[call.start : call.end].strip("`\n "), entries):
        return _Reading.DOUBTFUL if alone else _Reading.ANSWER
    explained = trust_words and _is_explained(layout)
    if _INVENTED_RESULT.match(layout.after) and not explained:
        return _Reading.CALL
    if not offered:
        return _reading_of_other_tool(layout, entries, alone=alone, explained=explained)
    if layout.fenced and goes_on and call.tagged:
        return _Reading.ANSWER
    if explained:
        return _Reading.ANSWER if layout.fenced or goes_on else _Reading.DOUBTFUL
    return _Reading.CALL


def _is_explained(layout: _Layout) -> bool:
    """A reply that ends with a bare call must at least introduce it, as an example would be."""
    lead_in = layout.before.rstrip()[-_NEARBY:]
    if not (layout.fenced or _WORD.search(layout.after) or lead_in.endswith((":", "："))):
        return False
    return bool(_EXPLAINS.search(f"{lead_in}\n{layout.after[:_NEARBY]}"))


def _reading_of_other_tool(
    layout: _Layout, entries: Sequence[Entry], *, alone: bool, explained: bool
) -> _Reading:
    """Either the model made the tool up, or its answer is about another program's tools."""
    call = layout.calls[-1]
    if explained or (not alone and (layout.fenced or not call.tagged)):
        return _Reading.ANSWER
    asked = (entry.text for entry in entries if isinstance(entry, Prompt) and entry.origin != "engine")
    if call.name and any(call.name in text for text in asked):
        return _Reading.DOUBTFUL
    return _Reading.CALL
