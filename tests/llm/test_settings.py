"""Thinking levels and compatibility flags, as they reach the server."""

import pytest

from flowboard.config.models.builtin_models import builtin_model
from flowboard.domain.models.thinking import levels_of
from flowboard.domain.transcript import Prompt, Reply, Thought, ToolCall, ToolResult
from flowboard.domain.usage import Prices
from tests.support.asking import HELLO, ask, model_at
from tests.support.model_server import ModelServer, fail, raw, say
from tests.support.model_wire import chunk, sse

CHAT, RESPONSES = "openai-completions", "openai-responses"
ANTHROPIC, GOOGLE = "anthropic-messages", "google-generative-ai"
THINKING_FIELDS = {
    "reasoning_effort",
    "reasoning",
    "thinking",
    "enable_thinking",
    "chat_template_kwargs",
    "output_config",
}


async def sent(api=CHAT, thinking=None, entries=HELLO, max_output=4096, **fields):
    with ModelServer(lambda _: say("ok")) as server:
        answer = await ask(model_at(server, api, **fields), entries, thinking=thinking, max_output=max_output)
    assert isinstance(answer.outcome, Reply), answer.outcome
    return server.requests[0].body


def form(name, **flags):
    return {"compat": {"thinkingFormat": name, **flags}}


@pytest.mark.parametrize(
    ("api", "level", "fields", "expected"),
    [
        (CHAT, None, {}, {}),
        (CHAT, "high", {"reasoning": False}, {}),
        (CHAT, "off", {}, {}),
        (CHAT, "off", {"thinking_map": {"off": "none"}}, {"reasoning_effort": "none"}),
        (CHAT, "xhigh", {"thinking_map": {"xhigh": "max"}}, {"reasoning_effort": "max"}),
        (CHAT, "off", form("openrouter"), {"reasoning": {"effort": "none"}}),
        (CHAT, "off", {**form("deepseek"), "thinking_map": {"off": ""}}, {}),
        (CHAT, "low", form("deepseek"), {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
        (
            CHAT,
            "low",
            form("zai", supportsReasoningEffort=False),
            {"thinking": {"type": "enabled", "clear_thinking": False}},
        ),
        (CHAT, "off", form("qwen"), {"enable_thinking": False}),
        (CHAT, "low", form("qwen-chat-template"), {"chat_template_kwargs": {"enable_thinking": True}}),
        (RESPONSES, "high", {}, {"reasoning": {"effort": "high", "summary": "auto"}}),
        (RESPONSES, "off", {}, {"reasoning": {"effort": "none"}}),
        (ANTHROPIC, None, {}, {}),
        (ANTHROPIC, "off", {}, {"thinking": {"type": "disabled"}}),
        (ANTHROPIC, "off", {"id": "claude-sonnet-5-5"}, {"thinking": {"type": "between_tools"}}),
        (ANTHROPIC, "low", {}, {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        (ANTHROPIC, "high", {}, {"thinking": {"type": "enabled", "budget_tokens": 3072}}),
        (
            ANTHROPIC,
            "minimal",
            {"id": "claude-opus-4-6"},
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        ),
    ],
)
async def test_a_thinking_level_on_the_wire(api, level, fields, expected):
    body = await sent(api, level, **{"reasoning": True, **fields})
    assert {name: value for name, value in body.items() if name in THINKING_FIELDS} == expected


@pytest.mark.parametrize(
    ("name", "level", "expected"),
    [
        ("gemini-2.5-flash", "off", 0),
        ("gemini-2.5-pro", "high", 32768),
        ("gemini-3-pro", "low", "LOW"),
        ("m", "low", -1),
    ],
)
async def test_gemini_takes_a_budget_or_a_level(name, level, expected):
    config = (await sent(GOOGLE, level, id=name, reasoning=True))["generationConfig"]
    assert [value for key, value in config["thinkingConfig"].items() if "thinking" in key] == [expected]
    assert config["maxOutputTokens"] == 4096


async def test_the_output_cap_has_each_apis_name():
    assert (await sent())["max_completion_tokens"] == 4096
    assert (await sent(compat={"maxTokensField": "max_tokens"}))["max_tokens"] == 4096
    assert (await sent(ANTHROPIC))["max_tokens"] == 4096
    responses = await sent(RESPONSES, max_output=3)
    assert (responses["max_output_tokens"], responses["store"]) == (16, False)


async def test_compatibility_flags_reshape_the_conversation():
    reply = Reply(model="test/m", parts=(ToolCall(id="c", name="read", arguments="{}"),))
    entries = [*HELLO, reply, ToolResult(call="c", name="read", text="x"), Prompt(text="More")]
    flags = (
        "ToolResultName",
        "AssistantAfterToolResult",
        "NonNullAssistantContent",
        "ReasoningContentOnAssistantMessages",
    )
    compat = {f"requires{flag}": True for flag in flags} | {
        "supportsUsageInStreaming": False,
        "supportsDeveloperRole": True,
    }
    body = await sent(entries=entries, compat=compat, reasoning=True, sampling={"top_k": 5})
    messages = body["messages"]
    assert [each["role"] for each in messages] == [
        "developer",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert (messages[2]["content"], messages[2]["reasoning_content"], messages[3]["name"]) == ("", "", "read")
    assert "stream_options" not in body and body["top_k"] == 5


@pytest.mark.parametrize(
    ("key", "levels", "images"),
    [
        ("anthropic/claude-opus-5-5", "minimal low medium high xhigh max", True),
        ("anthropic/claude-opus-5", "off minimal low medium high xhigh max", True),
        ("openai/gpt-6-sol", "off low medium high xhigh max", True),
        ("openai/gpt-6.1-sol", "low medium high xhigh max", True),
        ("openai/gpt-5.5-pro", "medium high xhigh", True),
        ("google/gemini-3.8-flash", "low medium high", True),
        ("google/gemini-3.5-flash", "minimal low medium high", True),
        ("xai/grok-4.3", "off low medium high", True),
        ("moonshotai/kimi-k2.7-code", "minimal low medium high", True),
        ("deepseek/deepseek-flash", "off minimal low medium high max", True),
        ("zai/glm-5.3", "low high max", False),
    ],
)
def test_what_a_built_in_model_takes(key, levels, images):
    model = builtin_model(*key.split("/"))
    assert (" ".join(levels_of(model)), model.images) == (levels, images)


async def test_kimi_k2_is_told_to_stop_thinking():
    compat = builtin_model("moonshotai", "kimi-k2.6").compat
    assert (await sent(CHAT, "off", reasoning=True, compat=compat))["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("api", "thought", "call"),
    [
        (ANTHROPIC, {"signature": "SIGNED", "provider_name": "anthropic"}, None),
        (
            CHAT,
            None,
            {
                "provider_name": "openai",
                "provider_details": {"extra_content": {"reasoning_details": [{"signature": "SIGNED"}]}},
            },
        ),
    ],
)
async def test_thinking_that_no_longer_fits_the_history_is_left_out(api, thought, call):
    def claude(request):
        stale = "SIGNED" in str(request.body)
        return fail(400, "The block is bound to a different conversation.") if stale else say("ok")

    parts = (Thought(text="Hm", native=thought), ToolCall(id="c", name="read", arguments="{}", native=call))
    reply = Reply(model="test/claude-sonnet-5-5", parts=parts)
    with ModelServer(claude) as server:
        model = model_at(server, api, id="claude-sonnet-5-5", reasoning=True)
        answer = await ask(model, [*HELLO, reply, ToolResult(call="c", name="read", text="found")])
    assert answer.outcome.text == "ok"
    assert [request.last for request in server.requests] == ["found", "found"]


async def test_claude_behind_openrouter_is_cached_and_priced_so():
    details = {"cached_tokens": 600, "cache_write_tokens": 300}
    usage = {"prompt_tokens": 1000, "completion_tokens": 1, "prompt_tokens_details": details}
    frames = [chunk({"content": "ok"}, "stop"), sse({"choices": [], "usage": usage})]
    prices = Prices(input=4, output=0, cache_read=1, cache_write=5)
    with ModelServer(lambda _: raw(frames)) as server:
        answer = await ask(
            model_at(server, id="anthropic/claude-opus-5", prices=prices, **form("openrouter"))
        )
    assert server.requests[0].body["cache_control"] == {"type": "ephemeral"}
    assert answer.usage.cost == pytest.approx((100 * 4 + 600 * 1 + 300 * 5) / 1e6)
