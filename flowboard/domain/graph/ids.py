"""The syntax of node ids and item ids. Both become file names."""

import re
import unicodedata

from flowboard.domain.graph.fields import parse_text
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import Json

MAX_ID_BYTES = 120
MAX_NESTED_ID_BYTES = 200  # with the ids of the nodes around it in front
_MAX_SLUG_BYTES = 48


def _is_id_character(character: str) -> bool:
    return character in "_-." or unicodedata.category(character)[0] in "LMN"


def slug(text: str) -> str:
    kept = "".join(each if _is_id_character(each) else "-" for each in text[:200])
    collapsed = re.sub(r"[-.]{2,}", "-", kept).strip("-.")
    return collapsed.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-.")


def id_problem(text: str) -> str | None:
    """Why the text is not a valid id, or None if it is."""
    if not all(map(_is_id_character, text)):
        return "an id has only letters, digits, '_', '-' and '.'"
    if not text or text[0] in "-." or text.endswith(".") or ".." in text:
        return "an id cannot be empty, begin with '-' or '.', end with '.' or contain '..'"
    if len(text.encode()) > MAX_ID_BYTES:
        return f"an id has at most {MAX_ID_BYTES} bytes"
    return None


def parse_id(value: Json) -> str:
    text = parse_text(value)
    if problem := id_problem(text):
        raise FieldError(
            (), f"{describe_value(text)} is not valid: {problem}. Try '{slug(text) or 'first'}'."
        )
    return text
