"""Translates a thinking level into each API's request fields."""

import re

from flowboard.domain.models.model import Candidate
from flowboard.domain.value import Json

_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192}
_GEMINI_BUDGETS = {"minimal": 128, "low": 2048, "medium": 8192}
_ANSWER_TOKENS = 1024  # of the output limit, which thinking may not use


def level_of(candidate: Candidate) -> str | None:
    """None when nothing is to be sent: no level is set, or the model does not have it."""
    model, level = candidate.model, candidate.thinking
    if level is None or not model.reasoning or model.thinking_map.get(level) == "":
        return None
    return level


def _effort(candidate: Candidate, level: str) -> str:
    return candidate.model.thinking_map.get(level, "none" if level == "off" else level)


def _budget(level: str, max_output: int) -> int:
    return max(0, min(_BUDGETS.get(level, 16384), max_output - _ANSWER_TOKENS))


def for_completions(candidate: Candidate, compat: dict[str, Json], max_output: int) -> dict[str, Json]:
    level = level_of(candidate)
    if level is None:
        return {}
    on = level != "off"
    effort = _effort(candidate, level)
    form = compat.get("thinkingFormat", "openai")
    body: dict[str, Json] = {}
    budget_field = compat.get("thinkingTokenBudgetField")
    if on and budget_field:
        body[budget_field] = _budget(level, max_output)
    if form == "openrouter":
        return body | {"reasoning": {"effort": effort}}
    if form == "together":
        body["reasoning"] = {"enabled": on}
    if form == "qwen":
        return body | {"enable_thinking": on}
    if form == "qwen-chat-template":
        return body | {
            "chat_template_kwargs": {**compat.get("chatTemplateKwargs", {}), "enable_thinking": on}
        }
    if form in ("deepseek", "zai"):
        body["thinking"] = {"type": "enabled" if on else "disabled"}
        if on and form == "zai":
            body["thinking"]["clear_thinking"] = False
    has_off_value = form == "openai" and "off" in candidate.model.thinking_map
    takes_effort = form != "together" or "gpt-oss" in candidate.model.id
    if (on or has_off_value) and compat.get("supportsReasoningEffort", takes_effort):
        body["reasoning_effort"] = effort
    return body


def for_responses(candidate: Candidate) -> dict[str, Json]:
    level = level_of(candidate)
    if level is None:
        return {}
    summary = {} if level == "off" else {"openai_reasoning_summary": "auto"}
    return {"openai_reasoning_effort": _effort(candidate, level), **summary}


def for_anthropic(candidate: Candidate, max_output: int, *, adaptive: bool) -> dict[str, Json]:
    """The `thinking` and `output_config` fields of the request."""
    level = level_of(candidate)
    if level is None:
        return {}
    if level != "off" and (adaptive or candidate.model.compat.get("forceAdaptiveThinking")):
        effort = candidate.model.thinking_map.get(level, "low" if level == "minimal" else level)
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    if level == "off" and re.search(r"sonnet-5[-.]5", candidate.model.id):
        return {"thinking": {"type": "between_tools"}}  # it rejects "disabled"
    budget = _budget(level, max_output)
    if level == "off" or budget < _BUDGETS["minimal"]:
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def with_summary(fields: dict[str, Json], *, thinks_by_default: bool) -> dict[str, Json]:
    """Newer Claude models stream nothing while they think, unless a summary is asked for."""
    thinking = fields.get("thinking", {"type": "adaptive"} if thinks_by_default else {})
    if thinking.get("type") != "adaptive":
        return fields
    return fields | {"thinking": thinking | {"display": "summarized"}}


def for_google(candidate: Candidate) -> dict[str, Json]:
    level = level_of(candidate)
    if level is None:
        return {}
    if level == "off":
        return {"thinking_budget": 0}
    name = candidate.model.id
    if re.search(r"gemini-([3-9]|\d\d|(pro|flash|flash-lite)-latest)", name):
        return {"include_thoughts": True, "thinking_level": _effort(candidate, level).upper()}
    return {"include_thoughts": True, "thinking_budget": _gemini_budget(name, level)}


def _gemini_budget(name: str, level: str) -> int:
    if "2.5" not in name:
        return -1  # the model decides
    if level == "minimal" and "flash-lite" in name:
        return 512
    highest = 32768 if "pro" in name else 24576
    return _GEMINI_BUDGETS.get(level, highest)
