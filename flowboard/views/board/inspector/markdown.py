"""Markdown as styled lines. Rich draws it in the terminal's basic colours, which map to palette names."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Heading, Markdown
from rich.style import Style
from rich.theme import Theme

from flowboard.views.spans import Line, Span
from flowboard.views.words import printable

_COLOUR_NAMES = {0: "muted", 1: "bad", 2: "good", 3: "warn", 4: "accent", 5: "code", 6: "busy"}
_THEME = Theme(
    {f"markdown.h{level}": "bold blue" if level < 3 else "bold" for level in range(1, 7)}
    | {"markdown.code": "magenta", "markdown.code_block": "none", "markdown.block_quote": "italic"}
)
# With HTML on, `Vec<T>` would be taken for a tag and vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class _LeftHeading(Heading):
    LEVEL_ALIGN = dict.fromkeys(Heading.LEVEL_ALIGN, "left")


class _Markdown(Markdown):
    elements = Markdown.elements | {"heading_open": _LeftHeading}


def markdown_lines(text: str, width: int) -> list[Line]:
    document = _Markdown("", code_theme="ansi_dark", hyperlinks=False)
    document.parsed = _PARSER.parse(printable(text.expandtabs(4)))
    console = Console(width=max(width, 8), theme=_THEME, color_system="standard", legacy_windows=False)
    lines = console.render_lines(document, pad=False)
    while lines and not any(segment.text.strip() for segment in lines[0]):
        del lines[0]
    return [[Span(printable(segment.text), _span_style(segment.style)) for segment in line] for line in lines]


def _span_style(style: Style | None) -> str:
    if style is None:
        return ""
    words = [name for name in ("bold", "italic", "underline", "strike") if getattr(style, name)]
    if style.color and style.color.number is not None:
        words.append(_COLOUR_NAMES.get(style.color.number % 8, ""))
    return " ".join([*words, "muted"] if style.dim else words)
