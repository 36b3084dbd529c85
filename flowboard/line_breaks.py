"""Where a line may break: at spaces, and in Chinese, Japanese and Korean where Unicode's rules allow it."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

# Compiled on first use: its ranges would delay the first paint.
_CJK = "[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff]"
_WORD = re.compile(r"\s*\S+\s*")
_SURROGATE = "[\ud800-\udfff]"


def has_cjk(text: str) -> bool:
    return not text.isascii() and re.search(_CJK, text) is not None


def unbreakable(text: str) -> Iterator[str]:
    """The pieces between the places where a line may break, each with the spaces that follow it."""
    if not has_cjk(text):
        yield from _WORD.findall(text) if text.strip() else ()
        return
    from icu4py.breakers import LineBreaker

    start = end = 0
    for piece in LineBreaker(re.sub(_SURROGATE, "?", text), "zh"):
        end += len(piece)
        # ICU also breaks after `/` and `-`, which would cut paths and flags.
        allowed = piece[-1].isspace() or has_cjk(text[end - 1 : end + 1])
        if end == len(text) or (allowed and not text[start:end].isspace()):
            yield text[start:end]
            start = end


def wrap(line: str, width: int, *, fold: bool = True) -> list[str]:
    """One line as several of at most `width` cells. Without `fold`, a longer word is left whole."""
    lines, current, used = [], "", 0
    for piece in unbreakable(line):
        word = piece.rstrip()
        size = cell_len(word)
        if current and used + size > width:
            lines.append(current.rstrip())
            current, used = "", 0
        if fold and size > width:
            *whole, last = _folded(word, width)
            lines += whole
            piece = last + piece[len(word) :]
        current += piece
        used += cell_len(piece)
    return [*lines, current.rstrip()]


def _folded(word: str, width: int) -> list[str]:
    """The punctuation that closes a long word, such as an address, keeps a character before it."""
    parts = chop_cells(word, width)
    if len(parts) > 1 and has_cjk(parts[-1][0]) and not parts[-1][0].isalnum():
        moved = parts[-2][-1] + parts[-1]
        if len(parts[-2]) > 1 and cell_len(moved) <= width:
            parts[-2:] = parts[-2][:-1], moved
    return parts
