"""Escaping text so that Markdown shows it literally."""

import re

from flowboard.domain.words import one_line

_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#+=-]|(?<=\])\(|(?<=^\d)[.)](?= )"
)


def escaped(line: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", line)


def as_markdown_text(text: str) -> str:
    """One line of Markdown that shows this text as it is."""
    return escaped(one_line(text))


def as_markdown_code(text: str) -> str:
    line = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"
