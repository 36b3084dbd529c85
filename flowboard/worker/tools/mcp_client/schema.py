"""An MCP tool's schema as one plain object. Providers refuse a whole request over a union at the root."""

import re
from urllib.parse import unquote

from flowboard.domain.value import Json

Schema = dict[str, Json]

_UNIONS = ("anyOf", "oneOf")
# The server still checks these, and its error goes to the model.
_NOT_AT_ROOT = (*_UNIONS, "allOf", "$ref", "not", "enum", "const", "if", "then", "else")
_INTO_ROOT_BRANCH = re.compile(r"#/(anyOf|oneOf|allOf)/")
_MAX_BRANCHES = 200  # references can go round in a circle


def flattened(schema: Schema) -> tuple[Schema, str]:
    """The schema, and a sentence for the description that says what it no longer can."""
    if not any(key in schema for key in _NOT_AT_ROOT):
        return {"properties": {}} | schema, ""
    merger = _Merger(schema)
    properties, required = merger.merged(schema)
    flat = {key: value for key, value in schema.items() if key not in _NOT_AT_ROOT}
    flat |= {"type": "object", "properties": properties, "required": required}
    moved: Schema = {}
    flat = _with_moved_targets(flat, schema, moved)
    if moved:
        flat["$defs"] = _mapping(flat.get("$defs")) | moved
    return flat, " ".join(merger.choices)


class _Merger:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._left = _MAX_BRANCHES
        self.choices: list[str] = []

    def merged(self, schema: Json) -> tuple[Schema, list[str]]:
        """Every property of any branch, and the names that all branches require."""
        self._left -= 1
        if not isinstance(schema, dict) or self._left < 0:
            return {}, []
        properties = dict(_mapping(schema.get("properties")))
        required = [name for name in _items(schema.get("required")) if isinstance(name, str)]
        for part in (_target(self._root, schema.get("$ref")), *_items(schema.get("allOf"))):
            if part is not None:
                more, also_required = self.merged(part)
                properties = more | properties
                required += also_required
        for key in _UNIONS:
            if branches := [self.merged(branch) for branch in _items(schema.get(key))]:
                properties = _either([each for each, _ in branches]) | properties
                required += self._required_by_all([names for _, names in branches])
        return properties, list(dict.fromkeys(required))

    def _required_by_all(self, lists: list[list[str]]) -> list[str]:
        common = [name for name in lists[0] if all(name in names for names in lists)]
        others = [" and ".join(name for name in names if name not in common) for names in lists]
        if all(others):
            self.choices.append(f"It also needs one of: {'; '.join(dict.fromkeys(others))}.")
        return common


def _either(branches: list[Schema]) -> Schema:
    forms: dict[str, list[Json]] = {}
    for properties in branches:
        for name, form in properties.items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    return {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}


def _with_moved_targets(value: Json, root: Schema, moved: Schema) -> Json:
    """What a `$ref` finds inside a removed branch is put into `moved`, to become part of `$defs`."""
    if isinstance(value, list):
        return [_with_moved_targets(item, root, moved) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {key: _with_moved_targets(item, root, moved) for key, item in value.items()}
    reference = value.get("$ref")
    if isinstance(reference, str) and _INTO_ROOT_BRANCH.match(reference):
        name = re.sub(r"\W", "_", reference[2:])
        if name not in moved:
            moved[name] = {}  # so that a reference to itself ends here
            moved[name] = _with_moved_targets(_target(root, reference) or {}, root, moved)
        copy["$ref"] = f"#/$defs/{name}"
    return copy


def _target(root: Schema, reference: Json) -> Json:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    found: Json = root
    for step in unquote(reference[2:]).split("/"):
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        found = _mapping(found).get(step.replace("~1", "/").replace("~0", "~"))
    return found


def _mapping(value: Json) -> Schema:
    return value if isinstance(value, dict) else {}


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []
