"""The JSON Schema of graph files, derived from the declarations that the reader uses.

It accepts every file that the reader does. What takes more than one field's shape to see, such as an
unknown node in `needs`, is left to the reader.
"""

import json
import re
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from flowboard.config.graphs.schema_help import HELP
from flowboard.config.graphs.top_level import IGNORED_KEYS, TopLevel
from flowboard.domain.executors import EXECUTORS, ExecutorKind
from flowboard.domain.graph.fields import authored_fields, field_infos
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.value import Json

Schema = dict[str, Json]

SCHEMA_FILE = "graph.schema.json"
EDITOR_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}"
_NULL: Schema = {"type": "null"}
_TEXT: Schema = {"type": ["string", "number", "boolean"]}  # YAML reads `7` and `true` as no strings
_QUOTED_NUMBER: Schema = {"type": "string", "pattern": r"^\s*[-+]?[0-9._]+([eE][-+]?[0-9]+)?\s*$"}
_BOOLEAN_WORDS = ("true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "0", "1")
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "le": "maximum", "lt": "exclusiveMaximum"}


def schema_text() -> str:
    return json.dumps(graph_schema(), indent=1) + "\n"


def graph_schema() -> Schema:
    """Draft 7, which editors support best."""
    builder = _Builder()
    top = builder.object_of(TopLevel)
    top["properties"]["nodes"]["minItems"] = 1
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A flowboard graph",
        **top,
        "patternProperties": {IGNORED_KEYS: {}},
        "definitions": builder.definitions,
    }


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def object_of(self, model: type[BaseModel]) -> Schema:
        properties, required = {}, []
        for name, authored in authored_fields(model).items():
            info = field_infos(model)[name]
            schema = self._of(authored.written_as or info.annotation, info.metadata)
            if info.is_required():
                required.append(name)
            elif not authored.if_null:
                schema = _any_of(schema, _NULL)
            help_text = HELP.get(f"{model.__name__}.{name}") or authored.supervisor
            properties[name] = {"description": help_text, **schema} if help_text else schema
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        if required:
            schema["required"] = required
        if model is NodeSpec:
            schema |= _executor_rules()
        return schema

    def _of(self, kind: Any, metadata: Iterable[Any] = ()) -> Schema:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._of(arguments[0], [*metadata, *arguments[1:]])
        if origin in (Union, UnionType):
            return _any_of(*(self._of(each, metadata) for each in arguments if each is not NoneType))
        if origin is Literal:
            return _choice(arguments)
        if origin in (tuple, list):
            return self._list_of(arguments[0], one_will_do=origin is tuple)
        if origin is dict:
            return {"type": "object"}
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return self._reference(kind)
        return _scalar(kind, metadata)

    def _list_of(self, member: Any, *, one_will_do: bool) -> Schema:
        items = self._of(member)
        listed = {"type": "array", "items": items}
        if one_will_do and member is str:
            return _any_of(listed, _TEXT)
        if one_will_do and get_origin(member) is Literal:
            word = _any_case(get_args(member))
            with_commas = {"type": "string", "pattern": rf"^[\s,，]*{word}(\s*[,，][\s,，]*{word})*[\s,，]*$"}
            return _any_of(listed | {"minItems": 1}, {"enum": list(get_args(member))}, with_commas)
        return listed

    def _reference(self, model: type[BaseModel]) -> Schema:
        if model.__name__ not in self.definitions:
            self.definitions[model.__name__] = {}  # first, since a node may hold nodes
            self.definitions[model.__name__] = self.object_of(model)
        return {"$ref": f"#/definitions/{model.__name__}"}


def _any_of(*schemas: Schema) -> Schema:
    options = [option for schema in schemas for option in schema.get("anyOf", [schema])]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _any_case(words: Iterable[str]) -> str:
    """JSON Schema's patterns have no flags."""
    spelled = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", word) for word in words)
    return f"({'|'.join(spelled)})"


def _choice(words: tuple[str, ...]) -> Schema:
    """The list is what an editor offers. The reader also takes any letter case."""
    schema = _any_of({"enum": list(words)}, {"type": "string", "pattern": rf"^\s*{_any_case(words)}\s*$"})
    return _any_of(schema, {"const": False}) if "off" in words else schema


def _scalar(kind: Any, metadata: Iterable[Any]) -> Schema:
    if kind is str:
        return dict(_TEXT)
    if kind is bool:
        in_words = {"type": "string", "pattern": f"^{_any_case(_BOOLEAN_WORDS)}$"}
        return _any_of({"type": "boolean"}, in_words, {"type": "integer", "minimum": 0, "maximum": 1})
    if kind in (int, float):
        return _any_of({"type": "integer" if kind is int else "number", **_bounds(metadata)}, _QUOTED_NUMBER)
    return {}


def _bounds(metadata: Iterable[Any]) -> Schema:
    bounds: Schema = {}
    for each in metadata:
        if isinstance(each, FieldInfo):
            bounds |= _bounds(each.metadata)
        else:
            bounds |= {word: getattr(each, name) for name, word in _BOUNDS.items() if hasattr(each, name)}
    return bounds


def _is_set(name: str) -> Schema:
    return {"required": [name], "properties": {name: {"not": _NULL}}}


def _executor_rules() -> Schema:
    """A node has the key of exactly one executor, and only the fields that go with it."""
    keys = {key: kind for kind, each in EXECUTORS.items() for key in (each.field, each.other_field) if key}
    return {
        "oneOf": [_is_set(key) for key in keys],
        "allOf": [{"if": _is_set(key), "then": _fields_of(kind)} for key, kind in keys.items()],
    }


def _fields_of(kind: ExecutorKind) -> Schema:
    fields = authored_fields(NodeSpec).items()
    foreign = [name for name, authored in fields if authored.only_for and kind not in authored.only_for]
    required = [name for name, authored in fields if kind in authored.required_for]
    properties = dict.fromkeys((*foreign, *EXECUTORS[kind].unused_fields), _NULL)
    return {"required": required, "properties": properties | {name: {"not": _NULL} for name in required}}
