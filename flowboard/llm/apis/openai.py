"""OpenAI's Chat Completions and Responses APIs, and compatible servers."""

from functools import partial

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.llm import thinking
from flowboard.llm.apis.cache_routing import cache_settings
from flowboard.llm.apis.openai_compat import Body, adapt_chat_body, adapt_responses_body, compat_flags
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.failures import ProviderError, error_in
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import NO_KEY, http_client

# Flags whose value is sent unchanged, and the field that carries each.
_PASSED_THROUGH = {
    "openRouterRouting": "provider",
    "chatTemplateKwargs": "chat_template_kwargs",
}


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    compat = compat_flags(model)
    if model.api == "openai-completions":
        adapt_body, make_endpoint = adapt_chat_body, _chat_endpoint
    else:
        adapt_body, make_endpoint = adapt_responses_body, _responses_endpoint
    http = http_client(model, credential, partial(adapt_body, compat))
    http.event_hooks = {"response": [_raise_for_status]}
    client = AsyncOpenAI(api_key=NO_KEY, base_url=_base_url(model), http_client=http, max_retries=0)
    return make_endpoint(model, OpenAIProvider(openai_client=client), http)


def _base_url(model: ModelDef) -> str:
    base = model.base_url.partition("?")[0].rstrip("/")  # the SDK would append its path to a query
    if model.api != "azure-openai-responses":
        return base
    # Azure's portal shows the resource's address, or the whole address of one of its APIs.
    url = httpx2.URL(base.removesuffix("/responses"))
    if url.path in ("/", "/openai") or url.path.startswith("/openai/deployments/"):
        url = url.copy_with(path="/openai/v1")
    return str(url)


async def _raise_for_status(response: httpx2.Response) -> None:
    """The SDK keeps only the `error` field of a body, and compatible servers put the reason beside it."""
    if not response.is_success:
        raise ProviderError(response.status_code, error_in(await response.aread()), response.headers)


def _profile(model: ModelDef) -> OpenAIModelProfile:
    """Taken from the model's definition, where pydantic-ai would guess from its name."""
    return OpenAIModelProfile(
        json_schema_transformer=None, supports_image_input=model.images, deprecation=None
    )


def _chat_endpoint(model: ModelDef, provider: OpenAIProvider, http: httpx2.AsyncClient) -> Endpoint:
    compat = compat_flags(model)

    def settings(request: CompletionRequest) -> Body:
        body = {field: compat[flag] for flag, field in _PASSED_THROUGH.items() if compat.get(flag)}
        body |= thinking.for_completions(request.candidate, compat, request.max_output)
        if model.compat.get("zaiToolStream", compat.get("zaiToolStream") and request.tools):
            body["tool_stream"] = True
        if compat.get("thinkingFormat") == "openrouter" and "claude" in model.id:
            # Without this, Claude bills the whole history at full price on every turn.
            body["cache_control"] = {"type": "ephemeral"}
        return {"extra_body": model.sampling | body} | cache_settings(request)

    uses_developer_role = model.reasoning and compat.get("supportsDeveloperRole")
    profile = _profile(model) | OpenAIModelProfile(
        openai_system_prompt_role="developer" if uses_developer_role else "system",
        openai_chat_supports_max_completion_tokens=compat.get("maxTokensField") != "max_tokens",
        openai_chat_streaming_requires_finish_reason=compat.get("supportsFinishReason", True),
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_function_tools_require_reasoning_off=False,
        openai_chat_send_back_thinking_parts="tags" if compat.get("requiresThinkingAsText") else "auto",
    )
    return Endpoint(OpenAIChatModel(model.id, provider=provider, profile=profile), settings, http)


def _responses_endpoint(model: ModelDef, provider: OpenAIProvider, http: httpx2.AsyncClient) -> Endpoint:
    def settings(request: CompletionRequest) -> Body:
        fixed = {
            "openai_store": False,
            "openai_send_reasoning_ids": model.reasoning,
            "extra_body": model.sampling,
        }
        return fixed | thinking.for_responses(request.candidate) | cache_settings(request)

    profile = _profile(model) | OpenAIModelProfile(
        openai_supports_encrypted_reasoning_content=model.reasoning
    )
    return Endpoint(OpenAIResponsesModel(model.id, provider=provider, profile=profile), settings, http)
