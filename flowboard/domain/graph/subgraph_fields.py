"""The fields of a node that holds a graph: `with` and `repeat`."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from flowboard.domain.graph.fields import Authored, parse_object
from flowboard.domain.graph.when import When, parse_when
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import Json, Value

MAX_ROUNDS = 100
_EXAMPLE = "{until: {node: check, verdict: pass}, max: 3}"


class Repeat(Value):
    until: Annotated[When, Authored(parse=parse_when, synonyms=("when", "while"))]
    max: Annotated[int, Field(ge=1, le=MAX_ROUNDS), Authored(synonyms=("times", "rounds", "limit"))]


def parse_repeat(value: Json) -> Repeat:
    if not isinstance(value, Mapping):
        raise FieldError((), f"expected a map such as {_EXAMPLE}, not {describe_value(value)}.")
    if value.keys() == {"until"}:
        raise FieldError((), "a loop needs `max`, the most rounds that it may take, such as max: 3.")
    return parse_object(Repeat, value)


def parse_arguments(value: Json) -> dict[str, Json]:
    if not isinstance(value, Mapping):
        raise FieldError(
            (), f"expected a map of inputs, such as {{name: text}}, not {describe_value(value)}."
        )
    for name, given in value.items():
        if name in ("item", "nodes"):
            raise FieldError((name,), f"{{{{ {name} }}}} has a meaning of its own. Use another name.")
        if given is None:
            raise FieldError((name,), 'it has no value. For empty text write "".')
    return dict(value)
