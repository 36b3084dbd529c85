"""Values as lines of JSON.

The standard library does the JSON, because pydantic's encoder rejects a lone surrogate, and a model or a
file can hold one. It is written as an escape and read back unchanged.
"""

import json
from typing import TypeVar

from pydantic import BaseModel

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.masked_values import masked
from flowboard.domain.value import STORED, Json

_Value = TypeVar("_Value", bound=BaseModel)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def plain(value: BaseModel) -> dict[str, Json]:
    return value.model_dump(exclude_none=True, context=STORED)


def encode(value: BaseModel) -> bytes:
    """One line, with its LF. No other byte ends a line."""
    return _ENCODER.encode(plain(value)).encode("utf-8", "backslashreplace") + b"\n"


def without_keys(value: _Value, line: bytes | None = None) -> _Value:
    """The value as it may be stored or shown. `line` is its encoding, if the caller has that already."""
    mask = last_known_keys()
    return masked(value, mask) if mask.found_in(line or encode(value)) else value
