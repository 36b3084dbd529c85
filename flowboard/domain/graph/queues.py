"""The names of Temporal task queues."""

import re

from flowboard.domain.graph.fields import parse_text
from flowboard.domain.validation import FieldError
from flowboard.domain.value import Json

LOCAL = "local"  # in place of a queue: the engine's machine
DEFAULT_QUEUE = "flowboard"
QUEUE_RULE = "a queue's name has up to 100 letters, digits, dots, _ and -"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


def queue_name(text: str) -> str | None:
    """None if it is not one. Temporal tells letter case apart, so only `local` is folded."""
    name = text.strip()
    if not _NAME.fullmatch(name):
        return None
    return LOCAL if name.casefold() == LOCAL else name


def parse_queue(value: Json) -> str:
    name = queue_name(parse_text(value))
    if name is None:
        raise FieldError((), f"{QUEUE_RULE}, such as build or local.")
    return name
