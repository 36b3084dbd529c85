"""Names a conversation to the providers that use the name to find its cached prefix."""

from flowboard.domain.value import Json
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import SESSION_HEADER, host_of


def cache_settings(request: CompletionRequest) -> dict[str, Json]:
    """The settings for an OpenAI-style API."""
    model = request.candidate.model
    known = model.provider in ("openai", "xai") or host_of(model) in ("api.openai.com", "api.x.ai")
    mode = model.compat.get("promptCacheKeyMode", "auto")
    takes_key = mode == "enabled" or (mode == "auto" and (known or model.api == "azure-openai-responses"))
    settings: dict[str, Json] = {"extra_headers": session_headers(request)}
    if takes_key and request.cache_key:
        settings["openai_prompt_cache_key"] = request.cache_key
    return settings


def session_headers(request: CompletionRequest) -> dict[str, str]:
    """OpenRouter sends the requests of one session to one host."""
    model = request.candidate.model
    known = model.provider == "openrouter" or f".{host_of(model)}".endswith(".openrouter.ai")
    if request.cache_key and model.compat.get("sendSessionAffinityHeaders", known):
        return {SESSION_HEADER: request.cache_key}
    return {}
