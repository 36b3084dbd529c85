"""Reads a call's arguments, and repairs their shape where the tool's schema leaves no doubt.

Nothing is validated here. What cannot be repaired is passed on as it came, for the tool to refuse.
"""

from urllib.parse import unquote

from flowboard.domain.value import Json
from flowboard.llm.replies.json_text import MAX_DEPTH, UnreadableJson, decoded, read_json

Schema = dict[str, Json]

_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_ANY_TYPE = frozenset(_TYPE_NAMES.values())
_PYTHON_WORDS = {"": None, "None": None, "True": True, "False": False}  # chat templates print values so
_MAX_ENCODINGS = 2


def read_arguments(text: str) -> dict[str, Json]:
    """Raises UnreadableJson."""
    try:
        value = decoded(read_json(text))
    except UnreadableJson as error:
        raise UnreadableJson(f"the arguments are not valid JSON ({error}).") from error
    if not isinstance(value, dict):
        raise UnreadableJson("the arguments must be a JSON object.")
    return value


def repaired(value: Json, schema: Schema) -> Json:
    """The value with three faults mended, at any depth:

    - JSON inside a string, where the schema allows no string;
    - null for a property that is optional and may not be null;
    - one object where a list of objects belongs.
    """
    return _Repairer(schema).repair(value, [schema], MAX_DEPTH)


class _Repairer:
    def __init__(self, root: Schema) -> None:
        self._root = root

    def repair(self, value: Json, schemas: list[Json], depth: int) -> Json:
        """`schemas` are alternatives: the value may have a type that any of them allows."""
        options = self._options(schemas)
        types = _types_of_all(options)
        if not depth or types == _ANY_TYPE:
            return value
        if isinstance(value, str) and "string" not in types:
            value = _from_string(value, types)
        if isinstance(value, dict) and "object" in types:
            return self._object(value, _of_type("object", options), depth - 1)
        lists = _of_type("array", options)
        if isinstance(value, dict) and lists and "object" in self._types(_item_schemas(lists, 0)):
            value = [value]
        if isinstance(value, list) and lists:
            return [self.repair(each, _item_schemas(lists, at), depth - 1) for at, each in enumerate(value)]
        return value

    def _object(self, given: dict[str, Json], options: list[Schema], depth: int) -> dict[str, Json]:
        fixed = {}
        for name, value in given.items():
            schemas = _property_schemas(options, name)
            types = self._types(schemas)
            mended = self.repair(value, schemas, depth)
            if _stands_for_null(mended, types) and not _is_required(name, options):
                continue
            fixed[name] = mended
        return fixed

    def _types(self, schemas: list[Json]) -> frozenset[str]:
        return _types_of_all(self._options(schemas))

    def _options(self, schemas: list[Json]) -> list[Schema]:
        """The schemas without references and combinations. One that says nothing of types allows all."""
        options: list[Schema] = []
        visited: set[int] = set()
        pending = [(schema, False) for schema in schemas]
        while pending:
            schema, only_narrows = pending.pop()
            if not isinstance(schema, dict):
                schema = {}
            elif id(schema) in visited:
                continue
            else:
                visited.add(id(schema))
            typed = bool(_own_types(schema))
            parts = _list_at(schema, "allOf")
            if "$ref" in schema:
                parts = [*parts, self._target(schema["$ref"])]
            choices = _list_at(schema, "anyOf") + _list_at(schema, "oneOf")
            if typed or not (parts or choices or only_narrows):
                options.append(schema)
            pending += [(part, only_narrows or typed or len(parts) > 1) for part in parts]
            pending += [(choice, only_narrows or typed) for choice in choices]
        return options

    def _target(self, reference: Json) -> Json:
        """None if it points outside the schema, or at nothing."""
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        target: Json = self._root
        for step in reference.split("/")[1:]:
            if not isinstance(target, dict):
                return None
            target = target.get(unquote(step).replace("~1", "/").replace("~0", "~"))
        return target


def _from_string(text: str, types: frozenset[str]) -> Json:
    value: Json = text
    for _ in range(_MAX_ENCODINGS):
        if not isinstance(value, str):
            break
        try:
            value = read_json(value)
        except UnreadableJson:
            value = _PYTHON_WORDS.get(value.strip(), value)
    found = _TYPE_NAMES[type(value)]
    return value if found in types or (found == "object" and "array" in types) else text


def _stands_for_null(value: Json, types: frozenset[str]) -> bool:
    """Whether this is a null that the schema does not allow, as a value or in a string."""
    if isinstance(value, str) and "string" not in types:
        value = _from_string(value, frozenset({"null"}))
    return value is None and "null" not in types


def _is_required(name: str, options: list[Schema]) -> bool:
    return any(name in _list_at(option, "required") for option in options)


def _property_schemas(options: list[Schema], name: str) -> list[Json]:
    schemas = []
    for option in options:
        properties, others = option.get("properties"), option.get("additionalProperties")
        if isinstance(properties, dict) and name in properties:
            schemas.append(properties[name])
        elif "patternProperties" in option:
            schemas.append({})  # a server's patterns are not run, so the value may be anything
        elif isinstance(others, dict):
            schemas.append(others)
    return schemas


def _item_schemas(lists: list[Schema], index: int) -> list[Json]:
    schemas = []
    for option in lists:
        positional = _list_at(option, "prefixItems") or _list_at(option, "items")
        schemas.append(positional[index] if index < len(positional) else option.get("items"))
    return schemas


def _of_type(name: str, options: list[Schema]) -> list[Schema]:
    return [option for option in options if name in _own_types(option)]


def _types_of_all(options: list[Schema]) -> frozenset[str]:
    types = [_own_types(option) or _ANY_TYPE for option in options]
    return frozenset().union(*types) or _ANY_TYPE


def _own_types(schema: Schema) -> set[str]:
    """Empty if the schema does not say."""
    named = schema.get("type")
    names = named if isinstance(named, list) else [named]
    types = {"number" if name == "integer" else name for name in names if isinstance(name, str)}
    if not types <= _ANY_TYPE:
        return set(_ANY_TYPE)
    if not types:
        values = [schema["const"]] if "const" in schema else _list_at(schema, "enum")
        types = {_TYPE_NAMES[type(value)] for value in values}
    if not types and "properties" in schema:
        types = {"object"}
    if not types and "items" in schema:
        types = {"array"}
    if types and schema.get("nullable") is True:  # OpenAPI's way
        types.add("null")
    return types


def _list_at(schema: Schema, key: str) -> list[Json]:
    value = schema.get(key)
    return value if isinstance(value, list) else []
