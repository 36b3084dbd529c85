"""Reading a reply: calls written as text, leaked reasoning, and loosely shaped arguments."""

import json

import pytest

from flowboard.domain.transcript import Prompt, Reply, Text, Thought, ToolResult
from flowboard.llm.replies.arguments import read_arguments, repaired
from flowboard.llm.replies.reasoning import with_reasoning_apart
from flowboard.llm.replies.written_calls import written_call

TOOLS = ("read", "ls", "write", "submit_result")
ARGUMENTS = '{"path": "a.txt"}'
JSON = f'{{"name": "read", "arguments": {ARGUMENTS}}}'
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
INVOKE = '<invoke name="read">\n<parameter name="path">a.txt</parameter>\n</invoke>'
QWEN = "<function=read>\n<parameter=path>\na.txt\n</parameter>\n</function>"
MARKUPS = {
    "Hermes": HERMES,
    "Hermes, not closed": f"<tool_call>{JSON}",
    "Hermes, broken JSON": "<tool_call>{'name': 'read', 'arguments': {'path': </tool_call>",
    "Qwen XML": f"<tool_call>\n{QWEN}\n</tool_call>",
    "Qwen XML, no opening tag": f"{QWEN}\n</tool_call>",
    "Seed": f"<seed:tool_call>{QWEN}</seed:tool_call>",
    "GLM 4.5": "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
    "GLM 4.7": "<tool_call>read<arg_key>path</arg_key><arg_value>a.txt</arg_value></tool_call>",
    "Kimi K2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "Kimi K3": '<|open|>tools<|sep|><|open|>call tool="read" index="1"<|sep|><|close|>call<|sep|>',
    "DeepSeek V3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "DeepSeek V3.1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>"
    f"{ARGUMENTS}<｜tool▁call▁end｜>",
    "DeepSeek V3.2": '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read">\n</｜DSML｜invoke>',
    "DeepSeek V4.1": '<｜DSML｜ calls>\n<｜DSML｜ invoke name="read">\n</｜DSML｜ invoke>\n</｜DSML｜ calls>',
    "Mistral": f"[TOOL_CALLS] [{JSON}]",
    "Mistral, compact": f"[TOOL_CALLS]read[ARGS]{ARGUMENTS}",
    "Llama 3": f'<|python_tag|>{{"name": "read", "parameters": {ARGUMENTS}}}',
    "Llama 3.1": f"<function=read>{ARGUMENTS}</function>",
    "Llama 4": '[read(path="a.txt"), ls()]',
    "Harmony": f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "Harmony, role first": f"<|start|>assistant to=functions.read<|channel|>commentary<|message|>{ARGUMENTS}",
    "Harmony, no tokens": f"assistantcommentary to=functions.read json{ARGUMENTS}",
    "Gemma 3": '```tool_code\nprint(read(path="a.txt"))\n```',
    "Gemma 4": '<|tool_call>call:read{path:<|"|>a.txt<|"|>}<tool_call|>',
    "FunctionGemma": "<start_function_call>call:read{path:<escape>a.txt<escape>}<end_function_call>",
    "MiniMax M2": f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    "MiniMax M3": ']<]minimax[>[<tool_call>\n]<]minimax[>[<invoke name="read">]<]minimax[>[</invoke>',
    "invoke": f"<function_calls>\n{INVOKE}\n</function_calls>",
    "invoke, bare": INVOKE,
    "Cohere": f'<|START_ACTION|>[{{"tool_name": "read", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    "LFM": '<|tool_call_start|>[read(path="a.txt")]<|tool_call_end|>',
    "Phi": f"functools[{JSON}]",
    "JSON": JSON,
    "JSON, broken": JSON[:-1],
    "JSON, fenced": f"```json\n{JSON}\n```",
    "JSON, as on the wire": json.dumps(
        {"tool_calls": [{"function": {"name": "read", "arguments": ARGUMENTS}}]}
    ),
    "tags, fenced": f"```xml\n{HERMES}\n```",
    "ReAct": f"Action: read\nAction Input: {ARGUMENTS}",
}
WEATHER = HERMES.replace("read", "get_weather")


def said(text):
    return Reply(model="m", parts=(Text(text=text),))


def call_in(*texts, task="Do the task.", file=""):
    given = [Prompt(text=task), ToolResult(call="1", name="read", text=file)]
    return written_call([*given, *map(said, texts)], TOOLS)


@pytest.mark.parametrize("markup", MARKUPS.values(), ids=MARKUPS)
def test_a_call_in_text_is_found_however_often_it_comes(markup):
    for text in (
        markup,
        f"First the file.\n{markup}",
        f"Let me check its format.\n\n{markup}\n\nOne moment.",
    ):
        assert call_in(text) == call_in(text, text, text) == "read", text


@pytest.mark.parametrize(
    "text",
    [
        f"Sure. {HERMES}",
        f"Sure: {JSON}",
        f"I have written the file:\n{HERMES}\nDone.",
        f"Checking the format.\n{HERMES}",
        f"Next, src/format.py:\n{HERMES}",
        f"`{HERMES.replace(chr(10), '')}`",
        f"{HERMES}\n<tool_response>one</tool_response>\nThe file holds one.",
        f"The tag is `<tool_call>`, as in\n```\n{WEATHER}\n```\nNow the file.\n{HERMES}",
        HERMES.replace("read", "open_document"),
        JSON.replace("read", "list_files"),
        "<tool_call>ls</tool_call>",
        '<tool_call>{"name": "submit_result", "arguments": {"summary": "In this format."}}</tool_call>',
    ],
)
def test_other_attempts_at_a_call(text):
    assert call_in(text, text) is not None


@pytest.mark.parametrize(
    "text",
    [
        "Qwen wraps a call in <tool_call> and </tool_call>, and Mistral starts it with [TOOL_CALLS].",
        f"Hermes has `<tool_call>{JSON}</tool_call>` for that.",
        f"Like so:\n```\n{HERMES}\n```\nThe server turns that into a call.",
        f"The Hermes format is:\n```\n{HERMES}\n```",
        f"Let me show the format.\n{HERMES}\nNothing else is needed.",
        f"The request is\n```json\n{JSON.replace('read', 'get_weather')}\n```",
        "\n".join(f"> {line}" for line in HERMES.splitlines()),
        f'Use this:\n```python\nimport json\n\nread(path="a.txt")\n{JSON}\n```',
        json.dumps({"sample": HERMES}),
        '{"name": "Ada", "input": "keyboard"}',
        '{"name": "read", "description": "Reads.", "parameters": {}}',
        "Qwen has <function=NAME> inside <tool_call>...</tool_call>, and Hermes <tool_call>{...}</tool_call>",
        f"To see a file, Hermes sends <tool_call>{JSON}</tool_call> and waits.",
        "read() returns bytes, and write() takes them.",
    ],
)
def test_an_answer_that_shows_a_call_is_an_answer(text):
    assert call_in(text) is None


def test_a_call_that_was_read_is_a_quotation():
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(HERMES.splitlines(), 1))
    assert call_in(f"It holds:\n{HERMES}") == "read"
    assert call_in(f"It holds:\n{HERMES}", file=numbered) is None
    assert (call_in(HERMES, file=numbered), call_in(HERMES, HERMES, file=numbered)) == ("read", None)


def test_a_doubtful_answer_is_taken_when_the_model_stands_by_it():
    task = "Write a call of get_weather."
    assert (call_in(WEATHER, task=task), call_in(WEATHER, WEATHER, task=task)) == ("get_weather", None)


def test_an_apology_does_not_make_a_call_an_example():
    sorry = f"Sorry, the right format is:\n```json\n{JSON}\n```"
    assert call_in(HERMES, sorry, sorry) == "read"


def parts_of(text, shown=()):
    return [(part.type, part.text) for part in with_reasoning_apart(said(text), shown).parts]


@pytest.mark.parametrize(
    ("text", "thought"),
    [
        ("Two and two.\n</think>\n\nFour.", "Two and two."),
        ("Two and two.</think>Four.", "Two and two."),
        ("two and two</think>\nFour.", "two and two"),
        ("二加二。</think>Four.", "二加二。"),
        ("Is `</think>` a tag? Yes.\r\n</think>\r\nFour.", "Is `</think>` a tag? Yes."),
        ("Hmm.</seed:think>Four.", "Hmm."),
        ("[THINK]Hmm[/THINK]Four.", "Hmm"),
        ("<|channel>thought\nHmm<channel|>Four.", "Hmm"),
        ("<|channel|>analysis<|message|>Hmm<|end|><|start|>assistant<|channel|>final<|message|>Four.", "Hmm"),
    ],
)
def test_reasoning_in_the_text_becomes_a_thought(text, thought):
    assert parts_of(text) == [("thought", thought), ("text", "Four.")]


def test_only_the_first_closing_tag_ends_the_reasoning():
    assert parts_of("</think>\nFour.") == [("text", "Four.")]
    assert parts_of("Hmm.\n</think>\nA.\n</think>\nB.")[1] == ("text", "A.\n</think>\nB.")


@pytest.mark.parametrize(
    "text",
    [
        "Reasoning ends with </think> and the answer follows.",
        "It ends with </think>",
        "Split at `</think>`.",
        'Split at "</think>" first.',
        "</think> closes the reasoning.",
        "The tag is:\n</think>\nThen comes the answer.",
        "So:\n```\nHmm.\n</think>\nFour.\n```",
        "A reply has both.\n<think>\nHmm.\n</think>\nFour.",
        "模型用</think>结束思考。",
    ],
)
def test_an_answer_that_mentions_the_closing_tag_is_whole(text):
    assert parts_of(text) == [("text", text)]


def test_the_text_is_whole_if_it_is_a_copy_or_the_server_gave_a_thought():
    text = "Hmm.\n</think>\nFour."
    assert parts_of(text, [ToolResult(call="1", name="read", text=text)]) == [("text", text)]
    reply = Reply(model="m", parts=(Thought(text="Hmm."), Text(text=text)))
    assert with_reasoning_apart(reply, []) == reply


@pytest.mark.parametrize(
    "piece", ["<tool_call>", '\n{"a":', "[", "`a", "```\n", " ", "x.</think>,", "\nread("]
)
def test_a_huge_hostile_reply_is_read(piece):
    """At this size, quadratic time would pass the suite's time limit."""
    text = "x" + piece * (300_000 // len(piece)) + "</think>."
    assert call_in(text) is None and parts_of(text) == [("text", text)]


TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
SCHEMA = {
    "type": "object",
    "required": ["needed"],
    "properties": {
        "needed": NUMBER,
        "text": TEXT,
        "number": NUMBER,
        "flag": {"type": "boolean"},
        "nullable": {"anyOf": [NUMBER, {"type": "null"}]},
        "either": {"type": ["string", "object"]},
        "free": {"description": "Anything."},
        "word": {"enum": ["1", "2"]},
        "texts": {"type": "array", "items": TEXT},
        "tree": {"allOf": [{"$ref": "#/$defs/tree"}, {"description": "A tree."}]},
        "map": {"type": "object", "additionalProperties": NUMBER},
        "loop": {"$ref": "#/properties/loop"},
        "far": {"$ref": "other.json"},
    },
    "$defs": {
        "tree": {"properties": {"text": TEXT, "trees": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}
    },
}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"number": "3", "flag": "False", "nullable": "null"},
            {"number": 3, "flag": False, "nullable": None},
        ),
        ({"text": None, "number": "null", "flag": "", "texts": None}, {}),
        ({"texts": '["[1]", "a\nb"]'}, {"texts": ["[1]", "a\nb"]}),
        ({"texts": json.dumps('["a"]')}, {"texts": ["a"]}),
        ({"tree": '```json\n{"trees": ["{\\"text\\": null}"]}\n```'}, {"tree": {"trees": [{}]}}),
        ({"tree": {"trees": {"text": "{}"}}}, {"tree": {"trees": [{"text": "{}"}]}}),
        ({"map": {"a": "1"}}, {"map": {"a": 1}}),
    ],
)
def test_arguments_are_repaired_by_their_schema(given, expected):
    assert repaired(given, SCHEMA) == expected


@pytest.mark.parametrize("value", ["null", "None", "", "1", "true", '{"a": 1}', '"a"', "```json\n[]\n```"])
def test_a_string_that_may_be_a_string_is_never_changed(value):
    given = dict.fromkeys(("text", "either", "free", "word", "loop", "far", "unknown"), value)
    assert repaired(given, SCHEMA) == given


def test_what_cannot_be_repaired_is_left_for_the_tool_to_refuse():
    given = {"needed": None, "number": "three", "flag": "3", "texts": '["a"', "text": {"a": 1}, "free": None}
    assert repaired(given, SCHEMA) == given


@pytest.mark.parametrize("text", [json.dumps(ARGUMENTS), f"```json\n{ARGUMENTS}\n```"])
def test_the_arguments_as_a_whole_may_be_wrapped(text):
    assert read_arguments(text) == {"path": "a.txt"}
