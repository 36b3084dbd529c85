"""Rendering a passage as a Markdown block quote, escaped so that none of its text acts as markup."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from textwrap import dedent
from typing import TYPE_CHECKING

from flowboard.domain.words import one_line
from flowboard.research.language import HAN
from flowboard.research.reports.drafts import CLAIM_ID, URL
from flowboard.research.reports.markdown import as_markdown_code, as_markdown_text, escaped
from flowboard.research.sources.documents import FORMATS
from flowboard.research.sources.passages import is_prose

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*\n?", re.MULTILINE)
_BLOCK_START = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:[-*+]|\d+\.) |[ \t]*\|)")
# Two spaces divide the cells of a table's row.
_PDF_BLOCK_START = re.compile(rf"{_BLOCK_START.pattern}|\n(?=•|.*\S  \S)")
_LINE_START = re.compile(r"\n\s*")
_BULLET = re.compile(r"\s*[-*+] ")
_TABLE_RULE = re.compile(r"[\s|:-]+")
_RST_ROLE = re.compile(r":[\w:]+:(?=`)")
_WRAP_IN_CHINESE = re.compile(f"(?<=[{HAN}，。；：、])\\n\\s*(?=[{HAN}])")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_MARKUP_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".rst.txt")


def block_quote(text: str, source: str, citation: str) -> str:
    blocks = list(_prose(text, source) if is_prose(source) else [_code(text)])
    # An id in the user's file, such as one in an earlier report, must not become a citation in this run.
    printable = _CONTROL.sub("\ufffd", "\n\n".join(blocks))
    quoted = CLAIM_ID.sub(lambda found: found[0].replace("-", "\u2011"), printable)
    gap = "\n\n" if quoted.endswith("```") else " "
    return "\n".join(f"> {line}".rstrip() for line in f"{quoted}{gap}[{citation}]".split("\n"))


def inline_text(text: str) -> str:
    """One line of Markdown for a name or a heading, in which nothing reads as a citation or a link."""
    line = as_markdown_text(_CONTROL.sub("\ufffd", text))
    return _escape_urls(CLAIM_ID.sub(lambda found: found[0].replace("-", "\\-"), line))


def heading_text(title: str, source: str) -> str:
    if source.lower().endswith(_MARKUP_SUFFIXES):
        title = title.replace("`", "").replace("**", "")
    return inline_text(title)


def _escape_urls(markdown: str) -> str:
    return URL.sub(lambda url: re.sub(r"[:.]", r"\\\g<0>", url[0]), markdown)


def _prose(text: str, source: str) -> Iterator[str]:
    parts = _FENCE.split(text)
    begins_in_code = len(parts) == 2 and not parts[1]  # the end of a block too long for one passage
    in_code = begins_in_code
    for part in parts:
        if in_code:
            yield _code(part)
        else:
            for block in _block_start(source).split(part):
                if block and not _TABLE_RULE.fullmatch(block):
                    yield _paragraph(block, source)
        in_code = not in_code


def _block_start(source: str) -> re.Pattern[str]:
    """Only some formats wrap their lines. In the others, two lines that are joined would read as one."""
    if source.lower().endswith(".pdf"):
        return _PDF_BLOCK_START
    return _LINE_START if PurePosixPath(source).suffix.lower() in FORMATS else _BLOCK_START


def _code(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return "\n".join((fence, *dedent(text).strip("\n").splitlines(), fence))


def _paragraph(block: str, source: str) -> str:
    block = block.strip()
    if not source.lower().endswith(".pdf"):  # its reader has joined the lines that were wrapped
        block = _WRAP_IN_CHINESE.sub("", block)
    bullet = _BULLET.match(block)
    line = one_line(block[bullet.end() :] if bullet else block)
    prefix = "- " if bullet else ""
    is_markup = source.lower().endswith(_MARKUP_SUFFIXES)
    if line.startswith("|") and (is_markup or source.lower().endswith((".xlsx", ".xlsm"))):
        prefix = "- "  # a table row becomes a list item
        cells = re.split(r"(?<!\\)\|", line[1:].rstrip("| "))
        line = " · ".join(cell.strip() or "–" for cell in cells)  # or the next value would take its column
    if not is_markup:
        return prefix + _escape_urls(escaped(line))
    return prefix + "".join(_inline(_RST_ROLE.sub("", line.removeprefix("> "))))


def _inline(line: str) -> Iterator[str]:
    """Keep inline code, reduce links and images to their text, and drop emphasis."""
    for token in _markdown().parseInline(line)[0].children or ():
        if token.type == "code_inline":
            yield as_markdown_code(token.content)
        else:
            yield _escape_urls(escaped(token.content))


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})
