"""Puts a role's temperature into a request's settings."""

from flowboard.domain.models.model import Candidate
from flowboard.domain.value import Json

_ANTHROPIC_VERSION = "2023-06-01"  # later versions of the API refuse a temperature, for every model


def with_temperature(settings: dict[str, Json], candidate: Candidate) -> dict[str, Json]:
    if candidate.temperature is None:
        return settings
    field = {"temperature": candidate.temperature}
    if "openai" in candidate.model.api:  # there it also replaces the one in the model's `samplingParams`
        return settings | {"extra_body": settings.get("extra_body", {}) | field}
    if candidate.model.api == "anthropic-messages":
        headers = settings.get("extra_headers", {}) | {"anthropic-version": _ANTHROPIC_VERSION}
        return settings | field | {"extra_headers": headers}
    return settings | field
