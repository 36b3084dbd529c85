"""Parsing Markdown that a model wrote, so that nothing in it runs, loads or is lost."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from flowboard.research.language import HAN

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_MUST_SHOW = "⚠⟦"  # a warning in the text, and the start of a citation's marker
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_BOLD = re.compile(r"\*\*(?=[^\s*])([^*\n]{1,500}+)(?<!\s)\*\*")
_CHINESE = re.compile(f"[{HAN}]")


@cache
def reader() -> "MarkdownIt":
    """Raw HTML is shown as text, and an image as a link, so that opening the result contacts nobody."""
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
    markdown.validateLink = lambda url: url.lower().startswith(("http://", "https://"))  # type: ignore[method-assign]
    markdown.core.ruler.after("block", "extra_cells", _keep_extra_cells)
    markdown.inline.ruler.before("emphasis", "chinese_bold", _chinese_bold)
    return markdown


def parsed(text: str) -> list["Token"]:
    """If markup would hide a warning or a citation, as a link's title does, it is shown as it was written."""
    from markdown_it import MarkdownIt

    tokens = reader().parse(text)
    shown = _shown(tokens)
    if all(shown.count(mark) >= text.count(mark) for mark in _MUST_SHOW):
        return tokens
    return MarkdownIt("zero", {"breaks": True}).enable(["heading", "newline", "escape"]).parse(text)


def _shown(tokens: Sequence["Token"]) -> str:
    return "".join(_shown(token.children) if token.children else token.content for token in tokens)


def _keep_extra_cells(state: "StateCore") -> None:
    """Markdown drops the cells that a row has beyond its header's. They are added to its last."""
    lines = state.src.split("\n")
    line, columns = "", 0
    for position, token in enumerate(state.tokens):
        if token.type == "tr_open" and token.map:
            line, columns = lines[token.map[0]].lstrip(" \t>").removeprefix("|"), 0
        elif token.type == "td_close":
            columns += 1
        elif token.type == "tr_close" and columns:
            last = state.tokens[position - 2]
            last.content = " ".join([last.content, *_CELL_BORDER.split(line)[columns:]]).strip()


def _chinese_bold(state: "StateInline", silent: bool) -> bool:
    """CommonMark needs a space after `**结论：**`, and Chinese is written without one."""
    found = _BOLD.match(state.src, state.pos, state.posMax)
    if not found or not _CHINESE.search(found[1]) or state.src.count("**", 0, state.pos) % 2:
        return False
    if not silent:
        end = state.posMax
        state.pos, state.posMax = found.span(1)
        state.push("strong_open", "strong", 1)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = end
    state.pos = found.end()
    return True
