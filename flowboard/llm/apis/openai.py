"""OpenAI's two APIs, and the servers that imitate them."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial
from typing import Any

import httpx2
from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.failures import ProviderError, error_in
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import NO_KEY, host_of, http_client

Body = dict[str, Json]

_OLD_CAP = {"maxTokensField": "max_tokens"}
_ECHO_FLAG = "requiresReasoningContentOnAssistantMessages"
_ECHO = {_ECHO_FLAG: True}
# What these hosts need, for a model whose own `compat` does not say.
_HOST_COMPAT: dict[str, Body] = {
    "api.openai.com": {"supportsStore": True, "supportsDeveloperRole": True},
    "api.deepseek.com": {**_OLD_CAP, **_ECHO, "thinkingFormat": "deepseek"},
    "api.kimi.com": {**_OLD_CAP, **_ECHO},
    "api.moonshot.ai": {**_OLD_CAP, **_ECHO},
    "api.moonshot.cn": {**_OLD_CAP, **_ECHO},
    "api.z.ai": {**_OLD_CAP, "thinkingFormat": "zai"},
    "open.bigmodel.cn": {**_OLD_CAP, "thinkingFormat": "zai"},
    "api.together.ai": {**_OLD_CAP},
    "openrouter.ai": {"thinkingFormat": "openrouter"},
}
_PASSED_THROUGH = {
    "openRouterRouting": "provider",
    "chatTemplateKwargs": "chat_template_kwargs",
    "zaiToolStream": "tool_stream",
}


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    http = http_client(model, credential)
    client = AsyncOpenAI(api_key=NO_KEY, base_url=_base_url(model), http_client=http, max_retries=0)
    compat = _HOST_COMPAT.get(host_of(model), {}) | model.compat
    make = _completions if model.api == "openai-completions" else _responses
    return make(model, compat, client, http)


def _base_url(model: ModelDef) -> str:
    base = model.base_url.rstrip("/")
    if model.api == "azure-openai-responses" and httpx2.URL(base).path in ("/", "/openai"):
        return base.removesuffix("/openai") + "/openai/v1"
    return base


def _poster(
    client: AsyncOpenAI, http: httpx2.AsyncClient, path: str, piece: Any, adapt: Callable[[Body], None]
) -> Callable[..., Awaitable[Any]]:
    """Stands in for the SDK's `create`, which walks the whole request twice, at more than all other costs."""
    url = client.base_url.join(path)

    async def create(*, extra_body: Body, extra_headers: object, timeout: object, **fields: Json) -> Any:
        body = {name: value for name, value in fields.items() if type(value) not in (Omit, NotGiven)}
        body |= extra_body
        adapt(body)
        response = await http.send(httpx2.Request("POST", url, json=body), stream=True)
        if not response.is_success:
            async with aclosing(response):
                raise ProviderError(response.status_code, error_in(await response.aread()), response.headers)
        return AsyncStream(cast_to=piece, response=response, client=client)

    return create


def _profile(model: ModelDef) -> OpenAIModelProfile:
    """The model's definition decides, where pydantic-ai would guess from its name."""
    return OpenAIModelProfile(
        json_schema_transformer=None, supports_image_input=model.images, deprecation=None
    )


def _completions(model: ModelDef, compat: Body, client: AsyncOpenAI, http: httpx2.AsyncClient) -> Endpoint:
    def settings(request: CompletionRequest) -> Body:
        body = {field: compat[flag] for flag, field in _PASSED_THROUGH.items() if compat.get(flag)}
        body |= thinking.for_completions(request.candidate, compat, request.max_output)
        if compat.get("thinkingFormat") == "openrouter" and "claude" in model.id:
            body["cache_control"] = {"type": "ephemeral"}  # unasked, Claude bills each turn's history in full
        return {"extra_body": model.sampling | body}

    profile = _profile(model) | OpenAIModelProfile(
        openai_system_prompt_role="developer"
        if model.reasoning and compat.get("supportsDeveloperRole")
        else "system",
        openai_chat_supports_max_completion_tokens=compat.get("maxTokensField") != "max_tokens",
        openai_chat_streaming_requires_finish_reason=compat.get("supportsFinishReason", True),
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_function_tools_require_reasoning_off=False,
        openai_chat_send_back_thinking_parts="tags" if compat.get("requiresThinkingAsText") else "auto",
    )
    create = _poster(client, http, "chat/completions", ChatCompletionChunk, partial(_adapt_chat, compat))
    client.chat.completions.create = create  # type: ignore[method-assign, assignment]
    provider = OpenAIProvider(openai_client=client)
    return Endpoint(OpenAIChatModel(model.id, provider=provider, profile=profile), settings, http)


def _adapt_chat(compat: Body, body: Body) -> None:
    body["messages"] = list(_chat_messages(body["messages"], compat))
    if compat.get("supportsStore"):
        body["store"] = False
    if compat.get("supportsUsageInStreaming") is False:
        del body["stream_options"]
    if compat.get("requiresToolsWithToolHistory") and any(
        each["role"] == "tool" for each in body["messages"]
    ):
        body.setdefault("tools", [])


def _chat_messages(messages: list[Body], compat: Body) -> Iterator[Body]:
    names: dict[str, str] = {}
    previous = ""
    # A server that sends its reasoning so may want the field on every turn, also where there was none.
    echo = compat.get(_ECHO_FLAG, any("reasoning_content" in message for message in messages))
    for message in messages:
        role = message["role"]
        for call in message.get("tool_calls", ()):
            names[call["id"]] = call["function"]["name"]
            if "reasoning_details" in call.get("extra_content", ()):
                message |= call.pop("extra_content")
        if role == "assistant" and echo:
            message.setdefault("reasoning_content", "")
        if role == "assistant" and compat.get("requiresNonNullAssistantContent"):
            message["content"] = message["content"] or ""
        if role == "tool" and compat.get("requiresToolResultName"):
            message["name"] = names[message["tool_call_id"]]
        if (previous, role) == ("tool", "user") and compat.get("requiresAssistantAfterToolResult"):
            yield {"role": "assistant", "content": "I have the results."}
        previous = role
        yield message


def _responses(model: ModelDef, compat: Body, client: AsyncOpenAI, http: httpx2.AsyncClient) -> Endpoint:
    def settings(request: CompletionRequest) -> Body:
        own = {
            "openai_store": False,
            "openai_send_reasoning_ids": model.reasoning,
            "extra_body": model.sampling,
        }
        return own | thinking.for_responses(request.candidate)

    def adapt(body: Body) -> None:
        body["max_output_tokens"] = max(16, body["max_output_tokens"])
        if compat.get("supportsMaxOutputTokens") is False:
            del body["max_output_tokens"]

    profile = _profile(model) | OpenAIModelProfile(
        openai_supports_encrypted_reasoning_content=model.reasoning
    )
    create = _poster(client, http, "responses", ResponseStreamEvent, adapt)
    client.responses.create = create  # type: ignore[method-assign, assignment]
    provider = OpenAIProvider(openai_client=client)
    return Endpoint(OpenAIResponsesModel(model.id, provider=provider, profile=profile), settings, http)
