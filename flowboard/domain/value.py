"""The base of everything that is stored or sent."""

from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict

# pydantic's JsonValue would walk every stored output again on each read.
Json: TypeAlias = Any
STORED = "stored"  # the context in which a value is dumped for a log or a socket


class Value(BaseModel):
    """Immutable and strict about keys. None is never stored, so an optional field defaults to None."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
