"""The `compat` flags of OpenAI-style servers: each host's defaults, and their changes to a request body."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm.transport import host_of

Body = dict[str, Json]

_MIN_OUTPUT_TOKENS = 16  # the Responses API rejects a lower limit
_REASONING_FLAG = "requiresReasoningContentOnAssistantMessages"
_NEEDS_REASONING = {_REASONING_FLAG: True}
_USES_MAX_TOKENS = {"maxTokensField": "max_tokens"}
_ZAI = {**_USES_MAX_TOKENS, "thinkingFormat": "zai", "zaiToolStream": True}
_TOGETHER = {**_USES_MAX_TOKENS, "thinkingFormat": "together"}
_OLLAMA_PORT = 11434
_HOST_DEFAULTS: dict[str, Body] = {
    "api.openai.com": {"supportsStore": True, "supportsDeveloperRole": True},
    "api.deepseek.com": {**_USES_MAX_TOKENS, **_NEEDS_REASONING, "thinkingFormat": "deepseek"},
    "api.kimi.com": {**_USES_MAX_TOKENS, **_NEEDS_REASONING},
    "api.moonshot.ai": {**_USES_MAX_TOKENS, **_NEEDS_REASONING},
    "api.moonshot.cn": {**_USES_MAX_TOKENS, **_NEEDS_REASONING},
    "api.z.ai": _ZAI,
    "open.bigmodel.cn": _ZAI,
    "api.together.ai": _TOGETHER,
    "api.together.xyz": _TOGETHER,
    "ollama.com": _USES_MAX_TOKENS,
    "openrouter.ai": {"thinkingFormat": "openrouter"},
}


def compat_flags(model: ModelDef) -> Body:
    """The model's own flags, over the defaults of its host."""
    # Ollama ignores `max_completion_tokens`, and every local server knows the older field.
    defaults: Body = _USES_MAX_TOKENS if _is_local(model) else {}
    return defaults | _HOST_DEFAULTS.get(host_of(model), {}) | model.compat


def _is_local(model: ModelDef) -> bool:
    """A loopback address alone may be a relay to OpenAI, whose reasoning models reject `max_tokens`."""
    is_free = model.prices is None or not (model.prices.input or model.prices.output)
    if model.auth.type == "none" and is_free and not model.reasoning:
        return True
    return model.provider in ("graph-local", "ollama") or urlsplit(model.base_url).port == _OLLAMA_PORT


def adapt_chat_body(compat: Body, body: Body) -> None:
    body["messages"] = list(_chat_messages(body["messages"], compat))
    if compat.get("supportsStore"):
        body["store"] = False
    if compat.get("supportsUsageInStreaming") is False:
        del body["stream_options"]
    has_tool_results = any(message["role"] == "tool" for message in body["messages"])
    if has_tool_results and compat.get("requiresToolsWithToolHistory"):
        body.setdefault("tools", [])


def _chat_messages(messages: list[Body], compat: Body) -> Iterator[Body]:
    tool_names: dict[str, str] = {}  # by call id
    previous_role = ""
    # A server that sends `reasoning_content` may require it on every turn, even one with no reasoning.
    has_reasoning = any("reasoning_content" in message for message in messages)
    needs_reasoning = compat.get(_REASONING_FLAG, has_reasoning)
    for message in messages:
        role = message["role"]
        for call in message.get("tool_calls", ()):
            tool_names[call["id"]] = call["function"]["name"]
            if "reasoning_details" in call.get("extra_content", ()):  # put there by `llm.frames`
                message |= call.pop("extra_content")
        if role == "assistant" and needs_reasoning:
            message.setdefault("reasoning_content", "")
        if role == "assistant" and compat.get("requiresNonNullAssistantContent"):
            message["content"] = message["content"] or ""
        if role == "tool" and compat.get("requiresToolResultName"):
            message["name"] = tool_names[message["tool_call_id"]]
        if (previous_role, role) == ("tool", "user") and compat.get("requiresAssistantAfterToolResult"):
            yield {"role": "assistant", "content": "I have the results."}
        previous_role = role
        yield message


def adapt_responses_body(compat: Body, body: Body) -> None:
    if compat.get("supportsMaxOutputTokens") is False:
        del body["max_output_tokens"]
    else:
        body["max_output_tokens"] = max(_MIN_OUTPUT_TOKENS, body["max_output_tokens"])
