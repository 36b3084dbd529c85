"""A page as blocks, some of which fold, and the lines that it becomes at a width."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from flowboard.config.known_keys import last_known_keys
from flowboard.i18n import tr, translated
from flowboard.store.folder import RunFolder
from flowboard.views.spans import Line, Span, fitted, said, spread, text_of, wrapped

MOST_CHARACTERS = 400_000  # of one block on screen; copying and saving take all of it
MOST_MARKDOWN = 60_000  # a longer text is shown as it was written
_LABEL_WIDTH = 12
_LEAST_COLUMN = 26
Form = Literal["plain", "markdown", "diff"]


class Block(NamedTuple):
    head: tuple[Span, ...] = ()  # one line
    body: str | Path = ""  # a file is read only once its block is open
    style: str = ""
    form: Form = "plain"
    key: str = ""  # a block with a key folds
    open: bool = True
    aside: tuple[Span, ...] = ()  # at the right of the head
    goes_to: tuple[str, int | None] | None = None  # the node, and attempt, that choosing it shows
    indent: int = 0
    label: str = ""  # in a column left of the body
    columns: "tuple[tuple[Block, ...], ...]" = ()  # side by side, as many at a time as fit


class Placed(NamedTuple):
    line: Line
    block: Block


GAP = Block(head=(Span(""),))


def section(title: str, *blocks: Block) -> list[Block]:
    return [GAP, Block((Span(title, "strong accent"),)), *blocks] if blocks else []


def separated(above: Sequence[Block], below: Sequence[Block]) -> list[Block]:
    """Both parts, with a gap between them unless one is empty."""
    if above and below:
        return [*above, GAP, *below]
    return [*above, *below]


def stored(folder: RunFolder, relative: str) -> str | Path:
    """A run folder may come from anyone, so its log cannot make the board show a file outside it."""
    path = (folder.path / relative).resolve()
    return (
        path
        if path.is_relative_to(folder.path.resolve())
        else tr("{path} is outside the run's folder.", path=relative)
    )


def body_of(block: Block) -> str:
    if isinstance(block.body, str):
        return last_known_keys().text(translated(block.body))
    try:
        data = last_known_keys().data(block.body.read_bytes())
    except OSError as error:
        return tr("{path} cannot be read: {error}.", path=block.body, error=error.strerror)
    return (
        tr("Not text. It is at {path}", path=block.body)
        if b"\0" in data[:8000]
        else data.decode("utf-8", "replace")
    )


def as_plain_text(blocks: Iterable[Block]) -> str:
    """All of a page, folded or not, for copying and saving."""
    parts = []
    for block in blocks:
        if block.head:
            parts.append(text_of(block.head))
        if block.body:
            label = f"{block.label}: " if block.label else ""
            parts.append(label + body_of(block).removesuffix("\n"))
        parts += map(as_plain_text, block.columns)
    return "\n".join(parts).strip("\n") + "\n"


def lay_out(blocks: Sequence[Block], width: int, folds: Mapping[str, bool], needle: str = "") -> list[Placed]:
    """`folds` holds the person's choices. A block that contains `needle` is always open."""
    placed = []
    for block in blocks:
        found = bool(needle) and needle.casefold() in body_of(block).casefold()
        is_open = found or not folds.get(block.key, not block.open)
        if block.head:
            placed.append(Placed(_head(block, is_open, width), block._replace(open=is_open)))
        if is_open and block.body:
            placed += _indented(block._replace(open=True), width)
        if block.columns:
            placed += [Placed(line, block) for line in _side_by_side(block.columns, width)]
    return placed


def _side_by_side(columns: Sequence[Sequence[Block]], width: int) -> list[Line]:
    gap = Span(" │ ", "faint")
    across = max(1, min(len(columns), (width + len(gap.text)) // (_LEAST_COLUMN + len(gap.text))))
    each = (width + len(gap.text)) // across - len(gap.text)
    lines: list[Line] = []
    for first in range(0, len(columns), across):
        laid = [
            [placed.line for placed in lay_out(column, each, {})]
            for column in columns[first : first + across]
        ]
        for cells in zip_longest(*laid, fillvalue=[Span("")]):
            lines.append([span for cell in cells for span in (gap, *fitted(cell, each))][1:])
        lines.append([])
    return lines


def _indented(block: Block, width: int) -> list[Placed]:
    margin = block.indent
    if block.label:
        margin = _LABEL_WIDTH
    elif block.head:
        margin += 2
    first, *rest = _clipped(body_of(block), block.form, block.style, width - margin) or [[]]
    label, blank = fitted([said(block.label, "muted")], margin), Span(" " * margin)
    return [Placed([*label, *first], block), *(Placed([blank, *line], block) for line in rest)]


def _head(block: Block, is_open: bool, width: int) -> Line:
    arrow = "▾ " if is_open else "▸ "
    fold = [Span(arrow, "muted")] if block.key else []
    head = [Span(" " * block.indent), *fold, *block.head]
    return spread(head, [Span(" "), *block.aside], width) if block.aside else fitted(head, width)


def _clipped(text: str, form: Form, style: str, width: int) -> list[Line]:
    if len(text) <= MOST_CHARACTERS:
        return _body(text, form, style, width)
    cut = tr("… {count:,} more characters. Press w to save all of it.", count=len(text) - MOST_CHARACTERS)
    return [*_body(text[:MOST_CHARACTERS], form, style, width), *_body(cut, "plain", "warn", width)]


@lru_cache(maxsize=512)
def _body(text: str, form: Form, style: str, width: int) -> list[Line]:
    if form == "markdown" and len(text) <= MOST_MARKDOWN:
        from flowboard.views.board.inspector.markdown import markdown_lines

        return markdown_lines(text, width)
    if form == "diff":
        lines = text.rstrip("\n").split("\n")
        return [
            [Span(piece, _diff_style(line))] for line in lines for piece in wrapped(line.rstrip("\r"), width)
        ]
    return [[Span(line, style)] for line in wrapped(text.rstrip(), width)]


def _diff_style(line: str) -> str:
    if line.startswith(("diff ", "index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return "faint"
    return {"+": "good", "-": "bad", "@": "busy"}.get(line[:1], "")
