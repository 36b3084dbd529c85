"""The `best_of` field: how many candidates a node has, and how each differs from the node."""

from collections.abc import Mapping
from typing import Annotated

from flowboard.domain.graph.fields import Authored, parse_number, parse_object, parse_text
from flowboard.domain.models.model import Thinking
from flowboard.domain.validation import FieldError, Problem, describe_value
from flowboard.domain.value import Json, Value

MAX_CANDIDATES = 8  # their judge must have all their diffs before it at once
_FORMS = "a number such as 3, or a list such as [{model: a/x}, {model: b/y}]"


def _parse_name(value: Json) -> str:
    name = parse_text(value).strip()
    if not name:
        raise FieldError((), "it is empty. Give a name, or leave the field out.")
    return name


class Variant(Value):
    """The fields of its node that one candidate overrides."""

    model: Annotated[str | None, Authored(parse=_parse_name)] = None
    thinking: Thinking | None = None
    agent: Annotated[str | None, Authored(parse=lambda value: _parse_name(value).casefold())] = None

    @property
    def overrides(self) -> dict[str, Json]:
        """An outside agent chooses its own model, so each of the two takes the place of the other."""
        if self.agent:
            return {"agent": self.agent, "model": None, "thinking": None}
        given = self.model_dump(exclude_none=True)
        if self.model:
            given["agent"] = None
        return given


def parse_best_of(value: Json) -> int | tuple[Variant, ...]:
    if isinstance(value, list | tuple):
        _check_count(len(value))
        return _parse_variants(value)
    try:
        count = parse_number(value)
    except FieldError:
        count = 0.5
    if not isinstance(count, int):
        raise FieldError((), f"expected {_FORMS}, not {describe_value(value)}.")
    _check_count(count)
    return count


def _check_count(count: int) -> None:
    if count < 2:
        raise FieldError((), "it takes at least 2 candidates. For one, leave the field out.")
    if count > MAX_CANDIDATES:
        raise FieldError((), f"it takes at most {MAX_CANDIDATES} candidates.")


def _parse_variants(values: list[Json] | tuple[Json, ...]) -> tuple[Variant, ...]:
    variants: list[Variant] = []
    problems: list[Problem] = []
    for position, value in enumerate(values):
        try:
            variants.append(_parse_variant(value))
        except FieldError as error:
            problems += error.under(position)
    if problems:
        raise FieldError(problems[0].key_path, problems[0].message, problems[1:])
    return tuple(variants)


def _parse_variant(value: Json) -> Variant:
    if not isinstance(value, Mapping):
        raise FieldError((), f"expected a map such as {{model: a/x}}, not {describe_value(value)}.")
    variant = parse_object(Variant, value)
    if variant.agent and (variant.model or variant.thinking):
        raise FieldError(("agent",), "an outside agent chooses its own model and thinking. Remove those.")
    return variant
