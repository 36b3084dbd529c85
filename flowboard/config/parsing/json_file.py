"""Reading a JSON configuration file, so that each error names its line and field."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from flowboard.config.parsing.comments import without_comments
from flowboard.config.parsing.document import Document
from flowboard.config.parsing.yaml_text import parse_json, read_text
from flowboard.config.paths import is_plain_file
from flowboard.domain.errors import InputError
from flowboard.domain.validation import FieldError, to_problems
from flowboard.domain.value import Json
from flowboard.i18n import mark

MAX_BYTES = 1 << 20


class ConfigObject(BaseModel):
    """An object in a configuration file. Its field names are in camel case, and unknown ones are ignored."""

    model_config = ConfigDict(strict=True, alias_generator=to_camel, defer_build=True, allow_inf_nan=False)

    @classmethod
    def empty(cls) -> Self:
        """The defaults, for a file that is absent. This avoids building a validator."""
        return cast(Self, _empty(cls))


@cache
def _empty(model: type[ConfigObject]) -> ConfigObject:
    return model.model_construct()


class StrictConfigObject(ConfigObject):
    """An object in which an unknown field is an error."""

    model_config = ConfigDict(extra="forbid")


_Object = TypeVar("_Object", bound=ConfigObject)


@dataclass(frozen=True)
class JsonFile:
    path: Path | None  # None for an object that was typed
    data: dict[str, Json] = field(default_factory=dict)
    document: Document | None = None
    text: str | None = None  # None where there is no such file

    def error(self, where: Sequence[str | int], message: str) -> FieldError:
        line = self.document.line_of(tuple(where)) if self.document else None
        return FieldError(tuple(where), message, file=self.path, line=line)

    def parse(self, shape: type[_Object]) -> _Object:
        """Raises the first problem. No message quotes a value, since one may be an API key."""
        try:
            return shape.model_validate(self.data)
        except ValidationError as error:
            # A misspelt field is both unknown and missing, and "unknown" comes with a suggestion.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            (problem,) = to_problems([first], shape, self.data)
            raise self.error(*problem) from None


def read_json(path: Path, *, comments: bool = False) -> JsonFile:
    """A file that is absent is empty. One that is there and cannot be read is an error."""
    if not os.path.lexists(path):
        return JsonFile(path)
    if not is_plain_file(path):
        raise InputError(mark("it is not a file, or is a link to nothing. Fix or delete it."), file=path)
    return json_object(read_text(path, MAX_BYTES), path, comments=comments)


def json_object(text: str, path: Path | None, *, comments: bool = False) -> JsonFile:
    document = parse_json(without_comments(text) if comments else text, path)
    if not isinstance(document.data, dict):
        raise InputError(mark("it should hold one JSON object, in { }."), file=path, line=1)
    return JsonFile(path, document.data, document, text)
