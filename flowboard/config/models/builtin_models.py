"""The built-in providers' models, with prices and context sizes from genai-prices' offline tables."""

import re
from typing import TYPE_CHECKING

from flowboard.config.models.abilities import Abilities, abilities_of
from flowboard.config.models.listed_prices import listed_prices
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.domain.models.model import AuthRef, ModelDef
from flowboard.domain.value import Json

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_NOT_FOR_AGENTS = re.compile(
    r"embed|tts|whisper|audio|image|realtime|transcribe|moderation|live|voice|ocr|guard|orpheus|banana"
    r"|robotics|instruct$|search|computer-use|:batch|claude-(v1|2)|^ft:|\.ft-|^(text-|ada|babbage|curie|davinci)"
)


def _price_list(provider: str) -> "Provider":
    from genai_prices.data_snapshot import get_snapshot

    return next(each for each in get_snapshot().providers if each.id == PROVIDERS[provider].priced_as)


def builtin_model(provider: str, model_id: str) -> ModelDef | None:
    """Dated and other variants of a listed id are known too."""
    plan = PROVIDERS[provider].plan
    if plan and model_id not in plan:
        return None
    info = _price_list(provider).find_model(plan.get(model_id, model_id))
    return _definition(provider, model_id, info) if info else None


def builtin_models(provider: str) -> list[ModelDef]:
    """The models to offer in a list, later versions first."""
    if plan := PROVIDERS[provider].plan:
        return [model for model_id in plan if (model := builtin_model(provider, model_id))]
    return [
        _definition(provider, info.id.lower() if PROVIDERS[provider].priced_as == "zai" else info.id, info)
        for info in reversed(_price_list(provider).models)
        if not info.deprecated and _is_offered(provider, info.id.lower())
    ]


def _is_offered(provider: str, model_id: str) -> bool:
    # Google's price list also has what Vertex resells, and OpenRouter's has ids without their vendor.
    if provider == "google" and not model_id.startswith("gemini"):
        return False
    return not _NOT_FOR_AGENTS.search(model_id) and (provider != "openrouter" or "/" in model_id)


def _definition(provider_id: str, model_id: str, info: "ModelInfo") -> ModelDef:
    provider, abilities = PROVIDERS[provider_id], abilities_of(model_id, provider_id)
    window = info.context_window or 128_000
    return ModelDef(
        provider=provider_id,
        id=model_id,
        name=info.name or "",
        api=provider.api,
        base_url=provider.base_url,
        auth=AuthRef(type="pi", name=provider_id),
        images=abilities.images,
        reasoning=bool(abilities.levels),
        context_window=window,
        max_tokens=min(abilities.max_tokens, window // 2),
        prices=None if provider.plan else listed_prices(info),
        thinking_map=abilities.thinking_map,
        compat=provider.compat | _own_compat(provider_id, model_id, abilities),
    )


def _own_compat(provider: str, model_id: str, abilities: Abilities) -> dict[str, Json]:
    if provider == "anthropic" and abilities.adaptive:
        return {"forceAdaptiveThinking": True}
    if provider == "moonshotai" and "off" in abilities.levels:  # Kimi K2 has a switch, and no efforts
        return {"thinkingFormat": "deepseek", "supportsReasoningEffort": False}
    if PROVIDERS[provider].priced_as == "zai" and re.match(r"glm-(4|5($|-|v|\.1))", model_id):
        return {"supportsReasoningEffort": False}
    return {}
