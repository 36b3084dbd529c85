"""A passage as a Markdown block quote that shows its words, and in which nothing in it acts as markup."""

import re
from collections.abc import Iterator
from functools import cache
from textwrap import dedent
from typing import TYPE_CHECKING

from flowboard.domain.words import one_line
from flowboard.research.drafts import CLAIM_ID, URL
from flowboard.research.language import HAN
from flowboard.research.sources.passages import is_prose
from flowboard.research.wording import as_markdown_code, as_markdown_text, escaped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*\n?", re.MULTILINE)
_BLOCK_START = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:[-*+]|\d+\.) |[ \t]*\|)")
_BULLET = re.compile(r"\s*[-*+] ")
_TABLE_RULE = re.compile(r"[\s|:-]+")
_RST_ROLE = re.compile(r":[\w:]+:(?=`)")
_WRAP_IN_CHINESE = re.compile(f"(?<=[{HAN}，。；：、])\\n\\s*(?=[{HAN}])")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_MARKED_UP = (".md", ".markdown", ".mdx", ".rst", ".rst.txt")


def block_quote(text: str, source: str, citation: str) -> str:
    blocks = list(_prose(text, source) if is_prose(source) else [_code(text)])
    # An id in the user's file, such as one in an earlier report, is no citation of this run's.
    quoted = CLAIM_ID.sub(
        lambda found: found[0].replace("-", "\u2011"), _CONTROL.sub("\ufffd", "\n\n".join(blocks))
    )
    gap = "\n\n" if quoted.endswith("```") else " "
    return "\n".join(f"> {line}".rstrip() for line in f"{quoted}{gap}[{citation}]".split("\n"))


def inline_text(text: str) -> str:
    """One line of Markdown for a name or a heading, in which nothing reads as a citation or a link."""
    line = as_markdown_text(_CONTROL.sub("\ufffd", text))
    return _unlinked(CLAIM_ID.sub(lambda found: found[0].replace("-", "\\-"), line))


def heading_text(title: str, source: str) -> str:
    return inline_text(
        title.replace("`", "").replace("**", "") if source.lower().endswith(_MARKED_UP) else title
    )


def _unlinked(markdown: str) -> str:
    return URL.sub(lambda url: re.sub(r"[:.]", r"\\\g<0>", url[0]), markdown)


def _prose(text: str, source: str) -> Iterator[str]:
    parts = _FENCE.split(text)
    begins_in_code = len(parts) == 2 and not parts[1]  # the end of a block too long for one passage
    for number, part in enumerate(parts, begins_in_code):
        if number % 2:
            yield _code(part)
        else:
            blocks = (
                block for block in _BLOCK_START.split(part) if block and not _TABLE_RULE.fullmatch(block)
            )
            yield from (_paragraph(block, source) for block in blocks)


def _code(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return "\n".join((fence, *dedent(text).strip("\n").splitlines(), fence))


def _paragraph(block: str, source: str) -> str:
    block = _WRAP_IN_CHINESE.sub("", block.strip())
    bullet = _BULLET.match(block)
    line = one_line(block[bullet.end() :] if bullet else block)
    if not source.lower().endswith(_MARKED_UP):
        return "- " * bool(bullet) + _unlinked(escaped(line))
    row = line.startswith("|")
    if row:
        line = " · ".join(filter(None, map(str.strip, re.split(r"(?<!\\)\|", line))))
    return "- " * bool(bullet or row) + "".join(_inline(_RST_ROLE.sub("", line.removeprefix("> "))))


def _inline(line: str) -> Iterator[str]:
    """Code stays code, a link or an image gives its words, and emphasis goes."""
    for token in _markdown().parseInline(line)[0].children or ():
        yield (
            as_markdown_code(token.content)
            if token.type == "code_inline"
            else _unlinked(escaped(token.content))
        )


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})
