"""Anthropic's Messages API, and compatible servers."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles.anthropic import AnthropicModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking
from flowboard.llm.apis.cache_marks import mark_history
from flowboard.llm.apis.cache_routing import session_headers
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import NO_KEY, host_of, http_client


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    http = http_client(model, credential, mark_history)
    base_url = model.base_url.rstrip("/").removesuffix("/v1")  # the SDK adds it
    client = AsyncAnthropic(api_key=NO_KEY, base_url=base_url, http_client=http, max_retries=0)
    profile = AnthropicModelProfile(
        json_schema_transformer=None,
        supports_image_input=model.images,
        deprecation=None,
        anthropic_binds_thinking_blocks=False,  # Endpoint recovers from stale thinking, for every API
    )
    provider = AnthropicProvider(anthropic_client=client)
    sdk_model = AnthropicModel(model.id, provider=provider, profile=profile)
    adaptive = bool(sdk_model.profile.get("anthropic_supports_adaptive_thinking"))
    thinks_by_default = model.reasoning and bool(sdk_model.profile.get("thinking_enabled_by_default"))
    # Compatible servers may reject a field that they do not know.
    official = host_of(model) == "api.anthropic.com"
    marks_tools = model.compat.get("supportsCacheControlOnTools", host_of(model) != "api.fireworks.ai")

    def settings(request: CompletionRequest) -> dict[str, Json]:
        fields = thinking.for_anthropic(request.candidate, request.max_output, adaptive=adaptive)
        if model.compat.get("supportsThinkingDisplay", official):
            fields = thinking.with_summary(fields, thinks_by_default=thinks_by_default)
        return {
            # Without this a long argument, such as a whole report, is held back for minutes.
            "anthropic_eager_input_streaming": model.compat.get("supportsEagerToolInputStreaming", official),
            "extra_headers": session_headers(request),
            # Anthropic caches only what is marked, and each turn sends the whole history again.
            "anthropic_cache_tool_definitions": marks_tools,  # roles share these, and differ after them
            "anthropic_cache_instructions": True,
            "anthropic_cache_messages": True,
            "anthropic_thinking": fields.get("thinking"),
            "anthropic_effort": fields.get("output_config", {}).get("effort"),
        }

    return Endpoint(sdk_model, settings, http)
