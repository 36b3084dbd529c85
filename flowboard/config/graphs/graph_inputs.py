"""The inputs that a graph file declares, and the values given for them."""

import re
from collections.abc import Mapping

from flowboard.config.parsing.yaml_text import parse_json
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.fields import parse_names
from flowboard.domain.result import as_text
from flowboard.domain.validation import FieldError, Problem, raise_problems
from flowboard.domain.value import Json
from flowboard.i18n import mark

PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")


def declared_inputs(value: Json) -> dict[str, Json]:
    """A map of names to defaults, or a list of names that have none."""
    inputs = value if isinstance(value, dict) else dict.fromkeys(parse_names(value))
    raise_problems([Problem((name,), problem) for name in inputs if (problem := _name_problem(name))])
    return inputs


def _name_problem(name: str) -> str | None:
    if name in ("item", "nodes"):
        return mark("{{{{ {name} }}}} has a meaning of its own. Give the input another name.", name=name)
    if not re.fullmatch(r"[^\W\d][\w-]*", name):
        return mark("a name is a letter, then letters, digits, _ or -.")
    return None


def resolve_inputs(
    declared: Mapping[str, Json], given: Mapping[str, Json]
) -> tuple[dict[str, Json], list[Problem]]:
    values, problems = dict(declared), []
    for name, value in given.items():
        if name not in declared:
            hint = suggest(name, declared) or mark(" It declares none under 'inputs'.")
            problems.append(
                Problem(("inputs",), mark("this graph has no input '{name}'.{hint}", name=name, hint=hint))
            )
            continue
        try:
            values[name] = _coerce(declared[name], value)
        except FieldError as error:
            problems += error.under("inputs", name)
    for name in (name for name, value in values.items() if value is None):
        problems.append(
            Problem(("inputs", name), mark("it has no default. Pass --input {name}=VALUE.", name=name))
        )
    return values, problems


def _coerce(default: Json, value: Json) -> Json:
    """The command line has only text, so the default says when a list or a map is meant."""
    if not isinstance(value, str) or not isinstance(default, list | dict):
        return value
    if isinstance(default, list) and not value.lstrip().startswith("["):
        return list(parse_names(value))
    return json_value(value)


def json_value(text: str) -> Json:
    try:
        return parse_json(text, None).data
    except InputError as error:
        raise FieldError(
            (), mark("the value given for it must be JSON, but {message}", message=error.message)
        ) from error


def with_inputs(text: str, inputs: Mapping[str, Json]) -> str:
    """Fill in the placeholders that name an input, and leave the rest."""
    return PLACEHOLDER.sub(lambda found: as_text(inputs.get(found[1], found[0])), text)
