"""A condition on another node, as it is written and stored. `rules/conditions.py` evaluates it."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import SerializationInfo, SerializerFunctionWrapHandler, model_serializer, model_validator

from flowboard.domain.graph.fields import Authored, parse_object, parse_text
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import STORED, Json, Value

Settled = Literal["accepted", "rejected", "failed", "cancelled", "skipped"]
_RESULT_KEYS = ("verdict", "equals", "field")


def _parse_trimmed(value: Json) -> str:
    return parse_text(value).strip()


class When(Value):
    """It holds if `node` ends in one of these states, and its result is all that the other fields ask."""

    node: str
    status: tuple[Settled, ...] = ("accepted",)
    findings: bool | None = None  # its result has findings, or has none
    verdict: Literal["pass", "fail"] | None = None
    equals: Annotated[str | None, Authored(parse=_parse_trimmed, synonyms=("is", "output", "answer"))] = None
    field: Annotated[str | None, Authored(parse=_parse_trimmed)] = None  # a dotted path into the output

    @property
    def reads_result(self) -> bool:
        return self.verdict is not None or self.equals is not None

    @model_serializer(mode="wrap")
    def _stored_form(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Json:
        """A release that knows only `status` would run the node regardless. With no `node`, it refuses."""
        fields = dump(self)
        if info.context == STORED and self.reads_result:
            fields["result_of"] = fields.pop("node")
        return fields

    @model_validator(mode="before")
    @classmethod
    def _from_stored_form(cls, fields: Json) -> Json:
        if isinstance(fields, dict) and "result_of" in fields:
            fields = dict(fields)
            fields["node"] = fields.pop("result_of")
        return fields


def parse_when(value: Json) -> When:
    if not isinstance(value, Mapping):
        raise FieldError(
            (), f"expected a map such as {{node: tests, status: failed}}, not {describe_value(value)}."
        )
    for key in _RESULT_KEYS:
        if key in value and value[key] is None:  # to drop it would make the condition hold
            raise FieldError((key,), 'it has no value. For empty text write "", and for null write "null".')
    when = parse_object(When, value)
    if when.field == "":
        raise FieldError(("field",), "name a field of the output, or leave this out.")
    if when.field is not None and when.equals is None:
        raise FieldError(("field",), "say what it must be, with 'equals'.")
    if when.equals is not None and "{{" in when.equals:
        raise FieldError(("equals",), "it is compared as written, so it cannot hold a placeholder.")
    if when.reads_result and {"accepted", "rejected"}.isdisjoint(when.status):
        raise FieldError(("status",), f"a node that is {' or '.join(when.status)} has no result to compare.")
    return when
