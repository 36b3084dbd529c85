"""Hiding keys in events, transcript entries and other values, without breaking what refers to what."""

from collections.abc import Callable
from typing import TypeVar, cast

from pydantic import BaseModel

from flowboard.domain.masking import Mask
from flowboard.domain.value import Json

_Value = TypeVar("_Value", bound=BaseModel)

# Names, places and enumerated values. A weak key such as "localhost" may be a part of one.
_KEPT = frozenset(
    {"type", "to", "by", "kind", "mode", "cause", "code", "executor", "api", "auth", "compat", "allow"}
    | {"id", "node", "needs", "replaces", "deliver", "role", "call", "token", "contract", "sha256", "tools"}
    | {"model", "default_model", "models", "chain", "preference", "routing", "key_variables", "research"}
    | {"place", "branch", "sources", "readable", "path", "change", "commit", "agent", "agents"}
    | {"candidate", "judge", "shown"}
)
# What a person's command is made of.
_RUNNABLE = frozenset({"run", "setup", "notify", "inputs", "value"})


def masked(value: _Value, mask: Mask) -> _Value:
    return cast(_Value, _masked(value, mask, mask.text))


def _masked(value: Json, mask: Mask, hide: Callable[[str], str]) -> Json:
    if isinstance(value, str):
        return hide(value)
    if isinstance(value, BaseModel):
        changed = {}
        for name, old in value:
            if name not in _KEPT:
                new = _masked(old, mask, mask.with_references if name in _RUNNABLE else hide)
                if new != old:
                    changed[name] = new
        return value.model_copy(update=changed) if changed else value
    if isinstance(value, dict):
        return {_masked(key, mask, hide): _masked(each, mask, hide) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_masked(each, mask, hide) for each in value)
    return value
