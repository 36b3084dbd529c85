"""A JSON configuration file, read so that every complaint can name its line and field."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from flowboard.config.parsing.document import Document
from flowboard.config.parsing.yaml_text import parse_json, read_text
from flowboard.config.paths import is_plain_file
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.value import Json

MAX_BYTES = 1 << 20

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_EXPECTED = {"dict_type": "an object", "model_type": "an object", "list_type": "a list"}

Field = Sequence[str | int]


class Shape(BaseModel):
    """Part of a file. Its keys are in camel case, and those that it does not know are left alone."""

    model_config = ConfigDict(strict=True, alias_generator=to_camel, defer_build=True, allow_inf_nan=False)

    @classmethod
    def empty(cls) -> Self:
        """What an absent file stands for. It costs no building of a validator."""
        return cast(Self, _empty(cls))


@cache
def _empty(shape: type[Shape]) -> Shape:
    return shape.model_construct()


class ClosedShape(Shape):
    model_config = ConfigDict(extra="forbid")


_Shape = TypeVar("_Shape", bound=Shape)


@dataclass(frozen=True)
class JsonFile:
    path: Path | None  # None for an object that was typed
    data: dict[str, Json] = field(default_factory=dict)
    document: Document | None = None
    text: str | None = None  # None where there is no such file

    def error(self, where: Field, message: str) -> InputError:
        name = ".".join(map(str, where))
        line = self.document.line_of(tuple(where)) if self.document else None
        return InputError(f"{name}: {message}" if name else message, file=self.path, line=line)

    def parse(self, shape: type[_Shape]) -> _Shape:
        try:
            return shape.model_validate(self.data)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the first is the better thing to be told.
            first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            where = [part for part in first["loc"] if part != "[key]"]
            raise self.error(where, complaint(first, shape)) from None


def complaint(fault: ErrorDetails, shape: type[Shape]) -> str:
    """pydantic's finding in plain words. It never repeats the value, which may be a key."""
    if fault["type"] == "extra_forbidden":
        hint = suggest(str(fault["loc"][-1]), _field_names(shape))
        return "there is no such field." + (hint if "Did you mean" in hint else "")
    if fault["type"] == "missing":
        return "this field is required."
    if expected := _EXPECTED.get(fault["type"]):
        return f"should be {expected}."
    return re.sub(r"^(Value error, |Input |String |List )", "", fault["msg"]).rstrip(".") + "."


def _field_names(shape: type[Shape]) -> list[str]:
    schema = shape.model_json_schema()
    return [
        name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())
    ]


def read_json(path: Path, *, comments: bool = False) -> JsonFile:
    """A file that is absent is empty. One that is there and cannot be read is an error."""
    if not os.path.lexists(path):
        return JsonFile(path)
    if not is_plain_file(path):
        raise InputError("it is not a file, or is a link to nothing. Mend or delete it.", file=path)
    return json_object(read_text(path, MAX_BYTES), path, comments=comments)


def json_object(text: str, path: Path | None, *, comments: bool = False) -> JsonFile:
    strict = text
    for pattern in (_COMMENT, _LAST_COMMA) if comments else ():
        strict = pattern.sub(lambda match: match[1] or " " * len(match[0]), strict)
    document = parse_json(strict, path)
    if not isinstance(document.data, dict):
        raise InputError("it should hold one JSON object, in { }.", file=path, line=1)
    return JsonFile(path, document.data, document, text)
