"""JSON as models write it: in a code fence, encoded twice, or with raw line breaks in its strings."""

import json
import math
import re
from itertools import chain

from flowboard.domain.value import Json
from flowboard.llm.replies.quoting import fences

MAX_DEPTH = 64
_OPENING_FENCE = re.compile(r"(`{3,}+|~{3,}+)(?:json[c5]?)?", re.IGNORECASE)


class UnreadableJson(ValueError):
    """The message tells the model what is wrong."""


def read_json(text: str) -> Json:
    """The value that the whole text holds, bare or fenced, in a form that the log can store."""
    try:
        value = json.loads(_unfenced(text), strict=False, parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise UnreadableJson(str(error)) from error
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        level = list(chain.from_iterable(containers))
        if not level:
            return value
    raise UnreadableJson(f"more than {MAX_DEPTH} levels of nesting")


def _unfenced(text: str) -> str:
    text = text.strip().removeprefix("\ufeff")
    opening = _OPENING_FENCE.match(text)
    if opening and text.endswith(opening[1]):
        return text[opening.end() :].removesuffix(opening[1])
    return text


def _finite(number: str) -> float | str:
    return float(number) if math.isfinite(float(number)) else number


def decoded(value: Json) -> Json:
    """The list or object that a string holds. Any other value is returned as it is."""
    if not isinstance(value, str):
        return value
    try:
        inner = read_json(value)
    except UnreadableJson:
        return value
    return inner if isinstance(inner, dict | list) else value


def json_answer(text: str) -> tuple[Json, str]:
    """The JSON of an answer, and the words around it. Among words it must be the only code block."""
    try:
        return read_json(text), ""
    except UnreadableJson:
        blocks = list(fences(text))
        if len(blocks) != 1:
            raise
    block = blocks[0]
    words = f"{text[: block.start].strip()}\n{text[block.end :].strip()}"
    return read_json(block.body), words.strip()
