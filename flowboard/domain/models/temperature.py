"""Which models take a role's `temperature`. One that refuses it would refuse the whole request."""

import re

from flowboard.domain.models.model import Candidate

HIGHEST = 2
_FIXED = re.compile(
    r"claude-(fable|mythos|opus-4[-.][78]|(opus|sonnet|haiku)-[5-9])"
    r"|kimi-(k2\.[5-9]|k[3-9]|for-coding)|(^|/)k[3-9]\b"
)
_FIXED_ON_BEDROCK = re.compile(r"grok-(4\.[6-9]|[5-9])|gpt-[5-9]")
_THINKS_UNASKED = re.compile(r"gpt-[5-9](?!-chat)|(^|/)o\d\b|^deepseek-(flash|reasoner|v[4-9])")


def why_no_temperature(candidate: Candidate, temperature: float) -> str | None:
    """Completes "MODEL …", or is None if the temperature can be sent."""
    model, name = candidate.model, candidate.model.id.lower()
    on_bedrock = model.api == "bedrock-converse-stream"
    fixed = _FIXED.search(name) or (on_bedrock and _FIXED_ON_BEDROCK.search(name))
    if not model.compat.get("supportsTemperature", not fixed):
        return "takes none"
    like_claude = "claude" in name or model.api == "anthropic-messages"
    if like_claude and candidate.thinking not in (None, "off"):
        return "takes none while it thinks"
    if _THINKS_UNASKED.search(name) and not _is_told_not_to_think(candidate):
        return "takes none unless its thinking is turned off"
    if temperature > 1 and (like_claude or on_bedrock or "glm-" in name):
        return "takes none above 1"
    return None


def _is_told_not_to_think(candidate: Candidate) -> bool:
    model = candidate.model
    if candidate.thinking != "off" or not model.reasoning:
        return False
    # Chat Completions has no field for `off`, unless the model's definition gives one.
    has_field = "off" in model.thinking_map or "thinkingFormat" in model.compat
    return model.api != "openai-completions" or has_field or model.provider in ("deepseek", "openrouter")
