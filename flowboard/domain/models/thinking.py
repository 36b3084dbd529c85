"""Thinking levels: how they are written after a model's name, and which of them a model has."""

from typing import get_args

from flowboard.domain.models.model import ModelDef, Thinking

LEVELS: tuple[Thinking, ...] = get_args(Thinking)


def split_level(text: str) -> tuple[str, Thinking | None]:
    """`p/m:high` is a model and a level. In `p/m:7b` the colon belongs to the id."""
    name, colon, ending = text.strip().rpartition(":")
    level = next((level for level in LEVELS if level == ending.lower()), None)
    return (name, level) if colon and level else (text.strip(), None)


def levels_of(model: ModelDef) -> tuple[Thinking, ...]:
    """By default a reasoning model has the levels up to `high`. `thinking_map` removes and adds levels."""
    if not model.reasoning:
        return ("off",)
    return tuple(level for level in LEVELS if model.thinking_map.get(level, level not in ("xhigh", "max")))


def is_above(level: Thinking, ceiling: Thinking | None) -> bool:
    return ceiling is not None and LEVELS.index(level) > LEVELS.index(ceiling)
