"""Checking a node's `output_schema` before any money is spent on it."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from flowboard.domain.graph.validation import Fault, ShapeError, shown
from flowboard.domain.value import Json

_REFERENCE = re.compile(r'"\$(?:ref|dynamicRef)": ("(?:[^"\\]|\\.)*")')


def schema_of(value: Json) -> Json:
    if not isinstance(value, Mapping):
        raise ShapeError((), f"expected a JSON Schema such as {{type: object}}, not {shown(value)}.")
    if fault := _schema_fault(json.dumps(value)):
        raise ShapeError(*fault)
    return value


@lru_cache(maxsize=64)
def _schema_fault(text: str) -> Fault | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = json.loads(text)
    named = isinstance(schema.get("$schema"), str)
    validator = validator_for(schema, Draft202012Validator) if named else Draft202012Validator
    try:
        validator.check_schema(schema)
    except SchemaError as error:
        return Fault(tuple(error.path), f"this is not valid JSON Schema: {error.message[:200]}.")
    if schema and not schema.keys() & validator.VALIDATORS.keys():
        return Fault((), "this would allow anything. List fields as {type: object, properties: {NAME: {…}}}.")
    references = (json.loads(quoted) for quoted in _REFERENCE.findall(text))
    return next(filter(None, (_reference_fault(each, schema) for each in references)), None)


def _reference_fault(reference: str, schema: Json) -> Fault | None:
    if reference != "#" and not reference.startswith("#/"):
        return Fault((), "a $ref can only point inside the schema, so it begins with '#/'.")
    try:
        for step in unquote(reference).split("/")[1:]:
            schema = schema[
                int(step) if isinstance(schema, list) else step.replace("~1", "/").replace("~0", "~")
            ]
    except (LookupError, TypeError, ValueError):
        return Fault((), f"the $ref {shown(reference)} points at nothing.")
    return None
