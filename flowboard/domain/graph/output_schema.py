"""Checking a node's `output_schema` before any money is spent on it."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from flowboard.domain.validation import FieldError, Problem, describe_value
from flowboard.domain.value import Json

_REFERENCE = re.compile(r'"\$(?:ref|dynamicRef)": ("(?:[^"\\]|\\.)*")')


def parse_schema(value: Json) -> Json:
    if not isinstance(value, Mapping):
        raise FieldError((), f"expected a JSON Schema such as {{type: object}}, not {describe_value(value)}.")
    if problem := _schema_problem(json.dumps(value)):
        raise FieldError(*problem)
    return value


@lru_cache(maxsize=64)
def _schema_problem(text: str) -> Problem | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = json.loads(text)
    named = isinstance(schema.get("$schema"), str)
    validator = validator_for(schema, Draft202012Validator) if named else Draft202012Validator
    try:
        validator.check_schema(schema)
    except SchemaError as error:
        return Problem(tuple(error.path), f"this is not valid JSON Schema: {error.message[:200]}.")
    if schema and not schema.keys() & validator.VALIDATORS.keys():
        return Problem(
            (), "this would allow anything. List fields as {type: object, properties: {NAME: {…}}}."
        )
    references = (json.loads(quoted) for quoted in _REFERENCE.findall(text))
    for reference in references:
        if problem := _reference_problem(reference, schema):
            return problem
    return None


def _reference_problem(reference: str, schema: Json) -> Problem | None:
    if reference != "#" and not reference.startswith("#/"):
        return Problem((), "a $ref can only point inside the schema, so it begins with '#/'.")
    try:
        for step in unquote(reference).split("/")[1:]:
            if isinstance(schema, list):
                schema = schema[int(step)]
            else:
                schema = schema[step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        return Problem((), f"the $ref {describe_value(reference)} points at nothing.")
    return None
