"""Values as lines of JSON.

The standard library does the JSON, because pydantic's encoder rejects a lone surrogate, and a model or a
file can hold one. It is written as an escape and read back unchanged.
"""

import json

from pydantic import BaseModel

from flowboard.domain.value import Json

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def plain(value: BaseModel) -> dict[str, Json]:
    return value.model_dump(exclude_none=True)


def encode(value: BaseModel) -> bytes:
    """One line, with its LF. No other byte ends a line."""
    return _ENCODER.encode(plain(value)).encode("utf-8", "backslashreplace") + b"\n"
