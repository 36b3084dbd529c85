"""Whether Temporal's SDK is installed."""

from importlib.util import find_spec

from flowboard.domain.errors import InputError
from flowboard.domain.messages.message import Message


def missing_extra() -> Message | None:
    return None if find_spec("temporalio") else Message.of("temporal_extra_missing")


def require_extra() -> None:
    if message := missing_extra():
        raise InputError(message.text)
