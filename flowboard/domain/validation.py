"""Validation of hand-written data: the error that names a field, and pydantic's errors as plain sentences.

Graph files, configuration files, forms and the supervisor's nodes all report through this module.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from flowboard.domain.errors import InputError, nearest, suggest
from flowboard.domain.value import Json
from flowboard.i18n import deferred, joined, mark, translated

KeyPath = tuple[str | int, ...]
_Model = TypeVar("_Model", bound=BaseModel)

_MAX_COMPARED = 80  # characters of a word that are compared with the known ones
# By pydantic's error type. The braces are filled from the error's context.
_SENTENCES = {
    "missing": mark("this field is required"),
    "value_error": "{error}",
    "literal_error": mark("should be {expected}"),
    "string_type": mark("should be a valid string"),
    "list_type": mark("should be a list"),
    "finite_number": mark("should be a finite number"),
    "greater_than": mark("should be greater than {gt:.12g}"),
    "greater_than_equal": mark("should be greater than or equal to {ge:.12g}"),
    "less_than_equal": mark("should be less than or equal to {le:.12g}"),
    "too_short": mark("should have at least {min_length} item(s), not {actual_length}"),
    "too_long": mark("should have at most {max_length} items, not {actual_length}"),
    **dict.fromkeys(("dict_type", "model_type"), mark("should be an object")),
    **dict.fromkeys(("bool_type", "bool_parsing"), mark("should be a boolean (true or false)")),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), mark("should be a valid integer")),
    **dict.fromkeys(("float_type", "float_parsing"), mark("should be a valid number")),
}


class Problem(NamedTuple):
    """What is wrong with one field."""

    key_path: KeyPath
    message: str

    def __str__(self) -> str:
        name = ".".join(map(str, self.key_path))
        return f"{name}: " + self.message if name else self.message


class FieldError(InputError):
    """A field is unknown, missing or invalid. `problems` holds this problem and any found with it."""

    def __init__(
        self,
        key_path: KeyPath,
        message: str,
        others: Sequence[Problem] = (),
        *,
        file: object = None,
        line: int | None = None,
    ) -> None:
        self.key_path = key_path
        self.problems = (Problem(key_path, message), *others)
        super().__init__(joined("\n", map(str, self.problems)), file=file, line=line)

    def under(self, *keys: str | int) -> list[Problem]:
        """The problems, with these keys in front of each path."""
        return [Problem((*keys, *problem.key_path), problem.message) for problem in self.problems]


def raise_problems(problems: Sequence[Problem]) -> None:
    if problems:
        raise FieldError(*problems[0], others=problems[1:])


def describe_value(value: Json) -> str:
    """A short description of a value, for a message."""
    if isinstance(value, Mapping):
        return mark("a map")
    if isinstance(value, list | tuple):
        return mark("a list")
    if value is None:
        return mark("nothing")
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def did_you_mean(wrong: str, known: Collection[str]) -> str:
    """A sentence to append that names the nearest match. Empty if nothing is near."""
    close = nearest(wrong[:_MAX_COMPARED], known)
    return mark(" Did you mean '{name}'?", name=close) if close else ""


def unknown_field(name: str, known: Collection[str], synonyms: Mapping[str, str] | None = None) -> str:
    """`synonyms` maps other tools' names to ours, which a spelling check would not find."""
    if synonyms and name in synonyms:
        return mark("there is no such field. Did you mean '{name}'?", name=synonyms[name])
    return mark("there is no such field.{hint}", hint=suggest(name[:_MAX_COMPARED], known))


def validate(model: type[_Model], fields: Mapping[str, Json], problems: Sequence[Problem] = ()) -> _Model:
    """Build the model, or raise its problems together with those already found. Messages quote values."""
    try:
        value = model.model_validate(fields)
    except ValidationError as error:
        details = error.errors()
        if problems:
            # A field that was misspelt or invalid is also missing, and is already reported.
            details = [each for each in details if each["type"] != "missing"]
        problems = [*problems, *to_problems(details, model, fields, quote_values=True)]
    raise_problems(problems)
    return value


def to_problems(
    errors: Sequence[ErrorDetails], model: type[BaseModel], data: Json, *, quote_values: bool = False
) -> list[Problem]:
    """pydantic's errors for `data`. Values are quoted only on request, since one may be an API key."""
    problems = []
    for error in errors:
        path = _path_in(data, error)
        problems.append(Problem(path, describe_error({**error, "loc": path}, model, quote_values)))
    return problems


def describe_error(error: ErrorDetails, model: type[BaseModel], quote_value: bool = False) -> str:
    kind, path, value = error["type"], error["loc"], error["input"]
    if kind == "extra_forbidden":
        known = [name for schema in _schemas_at(model, path[:-1]) for name in schema.get("properties", ())]
        return unknown_field(str(path[-1]), known)
    sentence = _sentence(error)
    if quote_value and kind != "missing":
        sentence = mark("{rule}, not {value}.", rule=sentence, value=describe_value(value))
    else:
        sentence = mark("{sentence}.", sentence=sentence)
    if kind == "literal_error" and isinstance(value, str):
        choices = [str(choice) for schema in _schemas_at(model, path) for choice in schema.get("enum", ())]
        return sentence + did_you_mean(value, choices)
    return sentence


def _sentence(error: ErrorDetails) -> str:
    """Without its full stop."""
    if error["type"] not in _SENTENCES:
        return error["msg"].rstrip(".")
    template, context = _SENTENCES[error["type"]], error.get("ctx", {})
    return deferred(lambda: translated(template).format_map(context).rstrip("."))


def _path_in(data: Json, error: ErrorDetails) -> KeyPath:
    """The error's location without the labels that pydantic adds for union members and map keys."""
    path: list[str | int] = []
    for key in error["loc"]:
        in_map = isinstance(data, Mapping) and key in data
        in_list = isinstance(data, list | tuple) and isinstance(key, int)
        if in_map or in_list:
            path.append(key)
            data = data[key]
    if error["type"] == "missing":
        path.append(error["loc"][-1])
    return tuple(path)


def _schemas_at(model: type[BaseModel], path: KeyPath) -> list[dict[str, Json]]:
    """The JSON Schema of the value at this path: one for each member if it is a union."""
    root = model.model_json_schema()

    def members(schema: Json) -> list[dict[str, Json]]:
        if not isinstance(schema, dict):
            return []
        if "$ref" in schema:
            return members(root["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return [member for option in schema["anyOf"] for member in members(option)]
        return [schema]

    def child(schema: dict[str, Json], key: str | int) -> Json:
        if isinstance(key, int):
            return schema.get("items")
        return schema.get("properties", {}).get(key, schema.get("additionalProperties"))

    schemas = members(root)
    for key in path:
        schemas = [member for schema in schemas for member in members(child(schema, key))]
    return schemas
