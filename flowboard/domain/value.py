"""The base of everything that is stored or sent."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, WrapValidator

from flowboard.i18n import Marked

# pydantic's JsonValue would walk every stored output again on each read.
Json: TypeAlias = Any
# pydantic would make a plain `str` of marked text, which could then not be translated.
Words: TypeAlias = Annotated[
    str, WrapValidator(lambda value, validate: value if isinstance(value, Marked) else validate(value))
]
STORED = "stored"  # the context in which a value is dumped for a log or a socket


class Value(BaseModel):
    """Immutable and strict about keys. None is never stored, so an optional field defaults to None."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
