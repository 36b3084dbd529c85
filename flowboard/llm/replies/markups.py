"""Finds tool calls in text, in the markups that open models are trained on. Only their names are read.

The forms are those of the tool parsers of vLLM and SGLang, and of llama.cpp's chat templates.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from flowboard.domain.value import Json

MAX_CALLS = 50  # of each kind, in one reply

_NAME = r"(?:functions[.])?(?P<name>\w[\w.-]{0,80}+)"
_PREFIX = r"(?:[\w｜|]{1,16}[:｜|] ?)?"  # minimax:, ｜DSML｜, ifm|
_OPENER = re.compile(
    # Hermes and Qwen, GLM, MiniMax, Granite, Seed and others, with JSON or XML inside
    rf"<{_PREFIX}(?:\w{{1,12}}_)?(?:tool_?calls?|function_?calls?|tool_use|tool_code|calls)>"
    r"|<[|｜]tool[_▁]calls?(?:[_▁]section)?(?:[_▁](?:begin|start))?[|｜]?>"  # Kimi, DeepSeek, LFM, Gemma 4
    rf"|<function=|<{_PREFIX}(?:invoke|function) name="  # Qwen XML, Llama 3.1; invoke-style XML
    r"|<start_function_call>|<\|python_(?:tag|start)\|>|\[TOOL_(?:CALLS|REQUEST)\]"  # Gemma, Llama, Mistral
    r"|<\|(?:START_ACTION|action_start|tools_prefix)\|>|<\|open\|>(?=call tool=)|\bfunctools(?=\[\{)"
    r"|(?:<\|start\|>assistant|<\|channel\|>\w{1,12}+|\b(?:assistant)?commentary|^) ?to=(?=functions[.])",
    re.IGNORECASE | re.MULTILINE,
)
# From an opener to the tool's name: further tags, then JSON or the name with the start of its arguments.
_BODY = re.compile(
    rf"(?:\s*+(?:{_OPENER.pattern}|<\|plugin\|>|\]<\]minimax\[>\[|function<｜tool[_▁]sep｜>|```\w*+)){{0,6}}+\s*+"
    r"""(?:(?P<json>\[?\s*+\{\s*+["'])|(?:call:|call tool=|<(?:tool_)?name>|\[)?["']?"""
    rf"""{_NAME}(?:["']|>|:\d|\(|\[ARGS|<| ?<\|| ?(?:json)?\{{|[ \t\r]*+(?:\n\s*+[<{{`]|\Z)))""",
    re.IGNORECASE,
)
_JSON_NAME = re.compile(rf"""["'](?:name|tool|tool_name|function)["']\s*+:\s*+["']{_NAME}""")
_CLOSER = re.compile(
    rf"</{_PREFIX}\w{{0,24}}(?:calls?|function|invoke|tool_use|tool_code)>|<tool_call\|>|<end_function_call>"
    r"|<[|｜][\w▁]{0,24}(?:end|suffix|END_ACTION|call|eom_id|eot_id)[|｜]>|<\|sep\|>|\[END_TOOL_REQUEST\]",
    re.IGNORECASE,
)
_JSON_START = re.compile(r"""(?:^|[:：.。`])(?:json)?[ \t]*+(?=(?:\[\s*+)?\{\s*+["'])""", re.MULTILINE)
_PYTHON_CALL = re.compile(
    rf"^ ?(?:\[|print\()?(?:default_api[.])?{_NAME}\((?=\s*+\w++\s*+=|\)|\{{\")", re.MULTILINE
)
_REACT_CALL = re.compile(rf"^Action: *+{_NAME}\s*+Action Input:", re.MULTILINE)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input")
_OTHER_KEYS = ("id", "type", "index", "tool_call_id", "thought")
_LOOKAHEAD = 2000  # how far into JSON that may be broken the name is looked for


@dataclass(frozen=True)
class Markup:
    name: str  # empty if it could not be read
    start: int
    end: int
    tagged: bool  # by a model's own tags, which no ordinary answer has


def tagged_calls(text: str) -> Iterator[Markup]:
    """A tag that no call follows is only mentioned. A call that is never closed takes the rest."""
    openers: list[tuple[int, re.Match[str]]] = []
    position = 0
    while len(openers) < MAX_CALLS and (opener := _OPENER.search(text, position)):
        body = _BODY.match(text, opener.end())
        position = body.end() if body else opener.end()
        if body:
            openers.append((opener.start(), body))
    limits = [start for start, _ in openers[1:]] + [len(text)]
    for (start, body), limit in zip(openers, limits, strict=False):
        named = _JSON_NAME.search(text, body.start(), body.end() + _LOOKAHEAD) if body["json"] else body
        yield Markup(named["name"] if named else "", start, _end_of(text, body, limit), tagged=True)


def _end_of(text: str, body: re.Match[str], limit: int) -> int:
    closers = [closer.end() for closer in _CLOSER.finditer(text, body.start(), limit)]
    if closers:
        return closers[-1]
    brace = text.rfind("}", body.start(), limit)
    if brace < 0:
        return limit
    return brace + 1 + text.startswith("]", brace + 1)


def untagged_calls(text: str, tools: Collection[str]) -> Iterator[Markup]:
    """Calls in JSON, as in Llama 3 and Qwen Coder, in Python's syntax, as in Llama 4, and in ReAct's."""
    yield from _json_calls(text, tools)
    for pattern, endings in ((_PYTHON_CALL, (")", "]")), (_REACT_CALL, "")):
        named = (match for match in pattern.finditer(text) if match["name"] in tools)
        for match in islice(named, MAX_CALLS):
            end = _end_of_paragraph(text, match.end())
            if text[match.start() : end].rstrip().endswith(endings):
                yield Markup(match["name"], match.start(), end, tagged=False)


def _json_calls(text: str, tools: Collection[str]) -> Iterator[Markup]:
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for _ in range(MAX_CALLS):
        found = _JSON_START.search(text, position)
        if found is None:
            return
        try:
            value, position = decoder.raw_decode(text, found.end())
            name = called_tool(value, tools)
        except (ValueError, RecursionError):
            position = _end_of_paragraph(text, found.end() + 1)
            name = _name_in_broken_json(text[found.end() : found.end() + _LOOKAHEAD])
        if name:
            yield Markup(name, found.end(), position, tagged=False)


def _name_in_broken_json(text: str) -> str | None:
    named = _JSON_NAME.match(text.lstrip("[{ \t\r\n"))
    if named and re.match(r"""["'],\s*+["'](?:arguments|parameters)["']""", named.string[named.end() :]):
        return named["name"]
    return None


def _end_of_paragraph(text: str, position: int) -> int:
    ends = (text.find(mark, position) for mark in ("\n\n", "\n```"))
    return min((end for end in ends if end >= 0), default=len(text))


def called_tool(value: Json, tools: Collection[str]) -> str | None:
    """The tool's name, if the value is a call or a list of calls and nothing more."""
    if isinstance(value, list):
        value = value[0] if value else None
    if not isinstance(value, dict):
        return None
    for wrapper in ("tool_calls", "tool_call", "function_call", "function"):
        if isinstance(value.get(wrapper), dict | list):
            return called_tool(value[wrapper], tools)
    has_arguments = any(isinstance(value.get(key), dict | str) for key in _ARGUMENT_KEYS)
    if not has_arguments or not value.keys() <= {*_NAME_KEYS, *_ARGUMENT_KEYS, *_OTHER_KEYS}:
        return None
    names = (value[key] for key in _NAME_KEYS if isinstance(value.get(key), str))
    name: str = next(names, "").removeprefix("functions.")
    in_usual_form = any(isinstance(value.get(key), dict) for key in ("arguments", "parameters"))
    return name if name and (in_usual_form or is_offered(name, tools)) else None


def is_offered(name: str, tools: Collection[str]) -> bool:
    """Models also write `read_file` or `Read` for `read`."""
    return name in tools or any(word in tools for word in re.split(r"[_.-]", name.lower()))
