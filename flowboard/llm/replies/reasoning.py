"""Moves reasoning that a server left in a reply's text into a thought.

Many chat templates end the prompt with the opening tag, so the reply has only the closing one.
"""

import re
from collections.abc import Sequence
from itertools import islice

from flowboard.domain.transcript import Entry, Reply, Text, Thought
from flowboard.llm.replies.quoting import Quotes, was_shown

_OPENING = re.compile(
    r"<(?:\w{1,12}:)?think>|\[THINK\]|◁think▷"
    r"|<\|channel>thought"  # Gemma
    r"|<\|channel\|>analysis<\|message\|>"  # Harmony
)
_CLOSING = re.compile(
    r"</(?:\w{1,12}:)?think>|\[/THINK\]|◁/think▷"
    r"|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_SENTENCE_GOES_ON = re.compile(r"""[.,;:)'"”’。，、；）」]| ++[a-z(]""")
# What may stand before a real closing tag: a line or sentence that has ended, or a word with no space.
_AFTER_REASONING = re.compile(r"""(?:[^:：\s]\s*\n[ \t]*|[.!?…。！？][)'"”]? *|[A-Za-z0-9)\]}*$`])\Z""")
_NEARBY = 40  # characters before a tag that are looked at
_MAX_TAGS = 50


def with_reasoning_apart(reply: Reply, shown: Sequence[Entry]) -> Reply:
    """`shown` is what the model was sent. If the server gave a thought, the text is all answer."""
    if not reply.parts or any(isinstance(part, Thought) for part in reply.parts):
        return reply
    first, *rest = reply.parts
    if not isinstance(first, Text) or not _CLOSING.search(first.text):
        return reply
    text = first.text.lstrip()
    opening = _OPENING.match(text)
    closing = _end_of_reasoning(text, shown, opened=opening is not None)
    if closing is None:
        return reply
    thought = text[opening.end() if opening else 0 : closing.start()].strip()
    thoughts = [Thought(text=thought)] if thought else []
    answer = first.model_copy(update={"text": text[closing.end() :].lstrip()})
    return reply.model_copy(update={"parts": (*thoughts, answer, *rest)})


def _end_of_reasoning(text: str, shown: Sequence[Entry], *, opened: bool) -> re.Match[str] | None:
    """The first closing tag that is used, and not mentioned."""
    quotes = Quotes(text)
    for tag in islice(_CLOSING.finditer(text), _MAX_TAGS):
        if quotes.at(tag.start()) or _SENTENCE_GOES_ON.match(text, tag.end()):
            continue
        before = text[max(0, tag.start() - _NEARBY) : tag.start()]
        if before and not opened and not _AFTER_REASONING.search(before):
            continue
        inner_openings = _OPENING.finditer(text, 1, tag.start())
        if not opened and any(not quotes.at(each.start()) for each in inner_openings):
            return None  # the answer shows a whole pair
        if before and was_shown(before + tag[0], shown):
            return None  # it copies a text that has the tag
        return tag
    return None
