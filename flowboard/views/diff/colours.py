"""Syntax colours for the lines of a diff, as names from the screen's palette."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

from flowboard.views.diff.patch import DiffLine

Colours = list[tuple[int, str]]  # of one line: where each style ends, and its name

_LONGEST_LINE = 500  # some lexers take quadratic time over a minified line, which then stays plain
_STYLES = (
    (Comment, "muted italic"),
    (String, "warn"),
    (Number, "busy"),
    (Keyword, "code"),
    (Operator.Word, "code"),
    (Name.Builtin, "busy"),
    (Name.Decorator, "busy"),
    (Name.Attribute, "busy"),
    (Name.Function, "accent"),
    (Name.Class, "accent"),
    (Name.Tag, "accent"),
    (Generic.Heading, "strong accent"),
    (Generic.Subheading, "strong accent"),
)


def colours_of(path: str, lines: Sequence[DiffLine]) -> list[Colours]:
    """For each line. It may be slow, so call it in a thread."""
    colours: list[Colours] = [[] for _ in lines]
    lexer = _lexer(PurePosixPath(path).name)
    if lexer is None:
        return colours
    # Each side of each hunk is read by itself, so that a string that is open in one does not run on.
    for is_heading, group in groupby(range(len(lines)), lambda index: lines[index].sign == "@"):
        hunk = [index for index in group if not is_heading and len(lines[index].text) <= _LONGEST_LINE]
        for signs in ("- ", "+ "):
            side = [index for index in hunk if lines[index].sign in signs]
            texts = [lines[index].text.removesuffix("\r") for index in side]
            for index, found in zip(side, _lexed(lexer, texts), strict=False):
                colours[index] = found
    return colours


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


def _lexed(lexer: Lexer, texts: list[str]) -> list[Colours]:
    """Only places are taken from the lexer and never text, so it cannot change what a line says."""
    lines: list[Colours] = [[]]
    column = 0
    for _, token, value in lexer.get_tokens_unprocessed("\n".join(texts) + "\n"):
        style = _style_of(token)
        for position, piece in enumerate(value.split("\n")):
            if position:
                lines.append([])
                column = 0
            column += len(piece)
            if piece:
                lines[-1].append((column, style))
    return lines


@lru_cache(maxsize=256)
def _style_of(token: tuple[str, ...]) -> str:
    """A token's type is the path to it, such as ("Name", "Function")."""
    return next((style for kind, style in _STYLES if token[: len(kind)] == kind), "")
