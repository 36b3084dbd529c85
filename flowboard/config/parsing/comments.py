"""JSON as Pi's models.json may be written: with `//` comments, and a comma after the last entry."""

import re

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")


def without_comments(text: str) -> str:
    """Strict JSON, in which everything keeps its line and column."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or " " * len(match[0]), text)
    return text
