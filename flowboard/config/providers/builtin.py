"""The providers that need only a key. To add one, add a row here."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `status` reads the names of the key variables, and loads no pydantic
    from flowboard.domain.models.model import Api
    from flowboard.domain.value import Json


@dataclass(frozen=True)
class Provider:
    base_url: str
    api: Api
    variable: str
    priced_as: str  # its id in genai-prices
    first_model: str  # the default for a user who has this provider's key and has chosen no model
    compat: dict[str, Json] = field(default_factory=dict)
    # A monthly plan has no per-token price. Maps each of its model ids to the same model in genai-prices.
    plan: dict[str, str] = field(default_factory=dict)


_CHAT: Api = "openai-completions"
_KIMI: dict[str, Json] = {"maxTokensField": "max_tokens", "requiresReasoningContentOnAssistantMessages": True}
_ZAI: dict[str, Json] = {"maxTokensField": "max_tokens", "thinkingFormat": "zai"}

PROVIDERS = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "anthropic-messages",
        "ANTHROPIC_API_KEY",
        "anthropic",
        "claude-sonnet-5-5",
    ),
    "openai": Provider(
        "https://api.openai.com/v1", "openai-responses", "OPENAI_API_KEY", "openai", "gpt-6-sol"
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta",
        "google-generative-ai",
        "GEMINI_API_KEY",
        "google",
        "gemini-3.8-flash",
    ),
    "xai": Provider("https://api.x.ai/v1", "openai-responses", "XAI_API_KEY", "x-ai", "grok-4.7"),
    "kimi-coding": Provider(
        "https://api.kimi.com/coding/v1",
        _CHAT,
        "KIMI_API_KEY",
        "moonshotai",
        "k3",
        _KIMI,
        plan={"k3": "kimi-k3", "k3.1-pro": "kimi-k3.1-pro", "kimi-for-coding": "kimi-k2.7-code"},
    ),
    "moonshotai": Provider(
        "https://api.moonshot.ai/v1", _CHAT, "MOONSHOT_API_KEY", "moonshotai", "kimi-k3", _KIMI
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        _CHAT,
        "OPENROUTER_API_KEY",
        "openrouter",
        "anthropic/claude-sonnet-5.5",
        {"thinkingFormat": "openrouter"},
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        _CHAT,
        "DEEPSEEK_API_KEY",
        "deepseek",
        "deepseek-flash",
        {**_KIMI, "thinkingFormat": "deepseek"},
    ),
    # Z.ai serves its Coding Plan and its pay-as-you-go accounts at different addresses.
    "zai": Provider("https://api.z.ai/api/coding/paas/v4", _CHAT, "ZAI_API_KEY", "zai", "glm-5.3", _ZAI),
    "zai-api": Provider("https://api.z.ai/api/paas/v4", _CHAT, "ZAI_PAYG_API_KEY", "zai", "glm-5.3", _ZAI),
    "groq": Provider("https://api.groq.com/openai/v1", _CHAT, "GROQ_API_KEY", "groq", "openai/gpt-oss-120b"),
    "cerebras": Provider("https://api.cerebras.ai/v1", _CHAT, "CEREBRAS_API_KEY", "cerebras", "gpt-oss-120b"),
    "together": Provider(
        "https://api.together.ai/v1",
        _CHAT,
        "TOGETHER_API_KEY",
        "together",
        "moonshotai/Kimi-K3",
        {"maxTokensField": "max_tokens", "thinkingFormat": "together"},
    ),
}

OWN_ENDPOINT_ONLY = ("xai", "kimi-coding")  # subscriptions, whose credentials go to their own endpoint only
ANTHROPIC_TOKEN = "ANTHROPIC_AUTH_TOKEN"


def is_official(provider: str, base_url: str) -> bool:
    """Whether the address is on the built-in provider's own host."""
    if provider not in PROVIDERS:
        return False
    origin = "/".join(PROVIDERS[provider].base_url.split("/")[:3])
    return f"{base_url}/".startswith(f"{origin}/")
