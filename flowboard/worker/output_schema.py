"""Embeds a node's `output_schema` in a tool's schema, and validates output against it."""

from itertools import islice
from typing import TYPE_CHECKING

from flowboard.domain.value import Json

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Json]

_DEFINITIONS = ("$defs", "definitions")


def embedded(schema: Schema) -> tuple[Schema, Schema]:
    """The schema as the `output` property of another, and the definitions that move to that one's root."""
    rewritten = _rewrite_refs(schema)
    inner = {key: value for key, value in rewritten.items() if key not in (*_DEFINITIONS, "$schema", "$id")}
    definitions = {name: value for key in _DEFINITIONS for name, value in rewritten.get(key, {}).items()}
    return inner, {"$defs": definitions} if definitions else {}


def _rewrite_refs(schema: Json) -> Json:
    if isinstance(schema, list):
        return [_rewrite_refs(inner) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    rewritten = {key: _rewrite_refs(inner) for key, inner in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and target.partition("/")[0] == "#":
        defined = target.replace("#/definitions/", "#/$defs/", 1)
        rewritten["$ref"] = defined if defined.startswith("#/$defs/") else "#/properties/output" + target[1:]
    return rewritten


def schema_problems(output: Json, schema: dict[str, Json]) -> list[str]:
    """The first few errors, each with its path. The first call imports jsonschema: use a thread."""
    from referencing.exceptions import Unresolvable

    try:
        errors = _errors(output, schema)
    except Unresolvable as error:
        return [f"the schema refers to {error.ref}, which is not in it."]
    return [f"output{problem.json_path[1:]}: {problem.message[-300:]}" for problem in errors]


def schema_fault(output: Json, schema: Schema) -> str:
    """The rules of the schema that the output breaks, whatever values it breaks them with."""
    from referencing.exceptions import Unresolvable

    try:
        errors = _errors(output, schema)
    except Unresolvable as error:
        return str(error.ref)
    rules = {"/".join(map(str, error.absolute_schema_path)) for error in errors}
    missing = {error.message for error in errors if error.validator == "required"}
    return "; ".join(sorted(rules | missing))


def _errors(output: Json, schema: Schema) -> list["ValidationError"]:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    # An empty registry, so that a `$ref` is never fetched.
    validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    return list(islice(validator.iter_errors(output), 8))
