"""Parsers and JSON Schemas derived from the fields of a model, so that each field is declared once.

A field's type decides how it is parsed and how it is offered to the supervisor. `Authored` says the rest.
Only hand-written input goes through these parsers; stored values are loaded by pydantic alone.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from flowboard.domain.errors import suggest
from flowboard.domain.executors import ExecutorKind
from flowboard.domain.validation import FieldError, Problem, describe_value, unknown_field, validate
from flowboard.domain.value import Json
from flowboard.i18n import mark

Parser = Callable[[Json], Json]
_Model = TypeVar("_Model", bound=BaseModel)
_SCHEMA_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Authored:
    """`Annotated` metadata: how people and the supervisor write a field. pydantic ignores it."""

    stored_only: bool = False  # flowboard sets it, and nobody may write it
    parse: Parser | None = None  # in place of the parser for its type
    synonyms: tuple[str, ...] = ()  # other tools' names for it; they are refused with a suggestion
    suggest_as: str | None = None  # that suggestion, if the field's name is not enough
    if_null: str | None = None  # the error for null, which otherwise means that the field is absent
    only_for: tuple[ExecutorKind, ...] = ()  # empty means every executor
    required_for: Mapping[ExecutorKind, str] = field(default_factory=dict)  # the error if it is blank
    supervisor: str | None = None  # its description in the supervisor's schema; None leaves it out
    offered_as: Any = None  # the type in that schema, if it is simpler than the field's own
    written_as: Any = None  # the type in the schema of graph files, if `parse` takes other shapes


@cache
def field_infos(model: type[BaseModel]) -> Mapping[str, FieldInfo]:
    """By the key that is written. That differs from the field's name where it is a word of Python."""
    return {info.alias or name: info for name, info in model.model_fields.items()}


@cache
def authored_fields(model: type[BaseModel]) -> Mapping[str, Authored]:
    """The fields that may be written, by their keys."""
    fields = {}
    for name, info in field_infos(model).items():
        authored = next((each for each in info.metadata if isinstance(each, Authored)), Authored())
        if not authored.stored_only:
            fields[name] = authored
    return fields


@cache
def field_parsers(model: type[BaseModel]) -> Mapping[str, Parser]:
    return {
        name: authored.parse or _parser_for(field_infos(model)[name].annotation)
        for name, authored in authored_fields(model).items()
    }


@cache
def field_synonyms(model: type[BaseModel]) -> Mapping[str, str]:
    fields = authored_fields(model).items()
    return {word: authored.suggest_as or name for name, authored in fields for word in authored.synonyms}


def _bare_type(annotation: Any) -> Any:
    """The type without `| None` and without metadata."""
    if get_origin(annotation) is Annotated:
        return _bare_type(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        members = [member for member in get_args(annotation) if member is not NoneType]
        if len(members) == 1:
            return _bare_type(members[0])
    return annotation


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _parser_for(annotation: Any) -> Parser:
    kind = _bare_type(annotation)
    if kind is str:
        return parse_text
    if kind in (int, float):
        return parse_number
    if kind is bool:
        return lambda value: value  # pydantic accepts true, yes, on and their opposites
    if kind == tuple[str, ...]:
        return parse_names
    if get_origin(kind) is Literal:
        return partial(parse_choice, choices=get_args(kind))
    if get_origin(kind) is tuple and get_origin(get_args(kind)[0]) is Literal:
        return partial(_parse_choices, choices=get_args(get_args(kind)[0]))
    if _is_model(kind):
        return partial(parse_object, kind)
    raise TypeError(f"there is no parser for {kind}. Give the field one with Authored(parse=...).")


def supervisor_schema(model: type[BaseModel]) -> dict[str, Json]:
    """The JSON Schema of the fields that the supervisor is told about.

    It is sent with every request, so it is minimal. It has no `$ref`, `anyOf` or null, which some
    providers refuse.
    """
    properties = {}
    for name, authored in authored_fields(model).items():
        if authored.supervisor:
            properties[name] = _field_schema(model, name)
    required = [name for name in properties if field_infos(model)[name].is_required()]
    return {"type": "object", "required": required, "properties": properties}


def _field_schema(model: type[BaseModel], name: str) -> dict[str, Json]:
    authored = authored_fields(model)[name]
    schema = _schema_for(authored.offered_as or field_infos(model)[name].annotation)
    if authored.supervisor:
        schema["description"] = authored.supervisor
    return schema


def _schema_for(annotation: Any) -> dict[str, Json]:
    kind = _bare_type(annotation)
    if get_origin(kind) is Literal:
        return {"type": "string"}
    if get_origin(kind) is tuple:
        return {"type": "array", "items": _schema_for(get_args(kind)[0])}
    if _is_model(kind):
        properties = {name: _field_schema(kind, name) for name in authored_fields(kind)}
        return {"type": "object", "properties": properties}
    if kind in _SCHEMA_TYPES:
        return {"type": _SCHEMA_TYPES[kind]}
    raise TypeError(f"there is no simple schema for {kind}. Give the field Authored(offered_as=...).")


def parse_fields(
    raw: Mapping[str, Json], parsers: Mapping[str, Parser], synonyms: Mapping[str, str] | None = None
) -> tuple[dict[str, Json], list[Problem]]:
    """Parse each field that has a value, and collect the problems of all of them."""
    fields, problems = {}, []
    for name, value in raw.items():
        if name not in parsers:
            problems.append(Problem((name,), unknown_field(str(name), parsers, synonyms)))
        elif value is not None:
            try:
                fields[name] = parsers[name](value)
            except FieldError as error:
                problems += error.under(name)
    return fields, problems


def parse_object(model: type[_Model], value: Json) -> _Model:
    """A map of the model's fields, such as a budget."""
    parsers = field_parsers(model)
    if not isinstance(value, Mapping):
        raise FieldError(
            (),
            mark(
                "expected a map with any of {names}, not {value}.",
                names=", ".join(parsers),
                value=describe_value(value),
            ),
        )
    return validate(model, *parse_fields(value, parsers, field_synonyms(model)))


def parse_text(value: Json) -> str:
    """YAML reads `7` as a number and `true` as a boolean, even where text is meant."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float):
        return str(value)
    raise FieldError(
        (), mark("expected text, not {value}. If it is text, put it in quotes.", value=describe_value(value))
    )


def parse_names(value: Json) -> tuple[str, ...]:
    """A list of names, or one string with commas between them. Repeats are dropped."""
    if isinstance(value, Mapping):
        raise FieldError((), mark("expected a name or a list of names, not a map."))
    if not isinstance(value, list | tuple):
        value = parse_text(value).replace("，", ",").split(",")
    names = (parse_text(part).strip() for part in value)
    return tuple(dict.fromkeys(filter(None, names)))


def parse_choice(value: Json, choices: Collection[str]) -> str:
    if value is False and "off" in choices:
        return "off"  # tools that use YAML 1.1 turn `off` into false
    word = parse_text(value).strip().casefold()
    if word not in choices:
        raise FieldError(
            (),
            mark(
                "{value} is not one of the choices.{hint}",
                value=describe_value(value),
                hint=suggest(word[:80], choices),
            ),
        )
    return word


def _parse_choices(value: Json, choices: Collection[str]) -> tuple[str, ...]:
    names = parse_names(value)
    if not names:
        raise FieldError((), mark("give at least one of {names}.", names=", ".join(choices)))
    return tuple(parse_choice(name, choices) for name in names)


def parse_number(value: Json) -> int | float:
    try:
        number = float(parse_text(value))
    except (ValueError, FieldError):
        raise FieldError(
            (), mark("expected a plain number, not {value}.", value=describe_value(value))
        ) from None
    return int(number) if number.is_integer() else number
