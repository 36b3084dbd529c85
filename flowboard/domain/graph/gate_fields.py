"""The fields of an `ask` node."""

import unicodedata

from flowboard.domain.graph.fields import parse_names, parse_text
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import Json

MAX_OPTIONS = 50
MAX_OPTION_LENGTH = 200


def folded(answer: str) -> str:
    """An answer is its option in any letter case, and also when an input method typed it full-width."""
    return unicodedata.normalize("NFKC", answer).strip().casefold()


def parse_question(value: Json) -> str:
    question = parse_text(value)
    if not question.strip():
        raise FieldError((), "the question is empty.")
    return question


def parse_options(value: Json) -> tuple[str, ...]:
    options = parse_names(value)
    if not 1 <= len(options) <= MAX_OPTIONS:
        raise FieldError((), f"give 1 to {MAX_OPTIONS} options, or leave this out for a free answer.")
    seen: dict[str, str] = {}
    for option in options:
        if len(option) > MAX_OPTION_LENGTH or len(option.splitlines()) > 1:
            raise FieldError((), f"an option is one line of at most {MAX_OPTION_LENGTH} characters.")
        if "{{" in option:
            raise FieldError((), "an option cannot hold a placeholder. Put that in the question.")
        earlier = seen.setdefault(folded(option), option)
        if earlier != option:
            both = f"{describe_value(earlier)} and {describe_value(option)}"
            raise FieldError((), f"{both} are the same answer, since letter case does not count.")
    return options
