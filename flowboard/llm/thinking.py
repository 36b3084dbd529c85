"""A thinking level in the words of each API."""

import re

from flowboard.domain.models.model import Candidate
from flowboard.domain.value import Json

_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192}
_GEMINI_BUDGETS = {"minimal": 128, "low": 2048, "medium": 8192}
_ROOM_TO_ANSWER = 1024


def level_of(candidate: Candidate) -> str | None:
    """None when nothing is to be sent: no level is set, or the model does not have it."""
    model, level = candidate.model, candidate.thinking
    return None if level is None or not model.reasoning or model.thinking_map.get(level) == "" else level


def _effort(candidate: Candidate, level: str) -> str:
    return candidate.model.thinking_map.get(level, "none" if level == "off" else level)


def _budget(level: str, max_output: int) -> int:
    return max(0, min(_BUDGETS.get(level, 16384), max_output - _ROOM_TO_ANSWER))


def for_completions(candidate: Candidate, compat: dict[str, Json], max_output: int) -> dict[str, Json]:
    if (level := level_of(candidate)) is None:
        return {}
    on, effort, form = level != "off", _effort(candidate, level), compat.get("thinkingFormat", "openai")
    body: dict[str, Json] = {}
    if on and (field := compat.get("thinkingTokenBudgetField")):
        body[field] = _budget(level, max_output)
    if form == "openrouter":
        return body | {"reasoning": {"effort": effort}}
    if form == "qwen":
        return body | {"enable_thinking": on}
    if form == "qwen-chat-template":
        return body | {
            "chat_template_kwargs": {**compat.get("chatTemplateKwargs", {}), "enable_thinking": on}
        }
    if form in ("deepseek", "zai"):
        keep = {"clear_thinking": False} if on and form == "zai" else {}
        body["thinking"] = {"type": "enabled" if on else "disabled", **keep}
    named_off = form == "openai" and "off" in candidate.model.thinking_map
    if (on or named_off) and compat.get("supportsReasoningEffort", True):
        body["reasoning_effort"] = effort
    return body


def for_responses(candidate: Candidate) -> dict[str, Json]:
    if (level := level_of(candidate)) is None:
        return {}
    summary = {} if level == "off" else {"openai_reasoning_summary": "auto"}
    return {"openai_reasoning_effort": _effort(candidate, level), **summary}


def for_anthropic(candidate: Candidate, max_output: int, *, adaptive: bool) -> dict[str, Json]:
    """The `thinking` and `output_config` fields of the request."""
    if (level := level_of(candidate)) is None:
        return {}
    if level != "off" and (adaptive or candidate.model.compat.get("forceAdaptiveThinking")):
        effort = candidate.model.thinking_map.get(level, "low" if level == "minimal" else level)
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    if level == "off" and re.search(r"sonnet-5[-.]5", candidate.model.id):
        return {"thinking": {"type": "between_tools"}}  # it refuses "disabled"
    if level == "off" or (budget := _budget(level, max_output)) < _BUDGETS["minimal"]:
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def for_google(candidate: Candidate) -> dict[str, Json]:
    if (level := level_of(candidate)) is None:
        return {}
    if level == "off":
        return {"thinking_budget": 0}
    name = candidate.model.id
    if re.search(r"gemini-([3-9]|\d\d|(pro|flash|flash-lite)-latest)", name):
        return {"include_thoughts": True, "thinking_level": _effort(candidate, level).upper()}
    budgets = _GEMINI_BUDGETS | ({"minimal": 512} if "flash-lite" in name else {})
    budget = budgets.get(level, 32768 if "pro" in name else 24576) if "2.5" in name else -1
    return {"include_thoughts": True, "thinking_budget": budget}
