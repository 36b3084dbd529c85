"""Shows code so that two lines that differ never look the same."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len

from flowboard.views.diff.patch import ChangedFile
from flowboard.views.spans import Line, Span
from flowboard.views.words import printable

# These take no room, or pass for a space.
_INVISIBLE = re.compile(
    "[\xa0\xad\u034f\u061c\u115f\u1160\u180e\u2000-\u200f\u202f\u205f-\u2065\u206a-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # bytes, as `surrogateescape` keeps them


def visible(text: str) -> str:
    """On one line, with control codes and invisible characters spelled out. Tabs stay."""
    if text.isascii() and text.isprintable():
        return text
    spelled = _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    spelled = _NOT_UTF8.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", spelled)
    return printable(spelled.replace("\n", "␊"))


class Whitespace(NamedTuple):
    """Line ends and tabs are marked only in a file that mixes them, as marks on every line are noise."""

    all_crlf: bool
    mixed_indents: bool

    @classmethod
    def of(cls, file: ChangedFile) -> "Whitespace":
        texts = [line.text for line in file.lines if line.is_code]
        all_crlf = bool(texts) and all(text.endswith("\r") for text in texts)
        has_tabs = any("\t" in text for text in texts)
        return cls(all_crlf, has_tabs and any("    " in text for text in texts))

    def body(self, text: str) -> str:
        return text.removesuffix("\r") if self.all_crlf else text

    def shown(self, text: str) -> str:
        """Each character is shown in the same way wherever it stands, so a line can be cut anywhere."""
        return visible(text).replace("\t", "→   " if self.mixed_indents else "    ")

    def spans(self, text: str, style: str) -> Line:
        """What is spelled out stands out, or it would pass for an escape that is written in the code."""
        if self.shown(text) == text:
            return [Span(text, style)]
        spans = []
        for character in text:
            shown = self.shown(character)
            special = "faint" if character == "\t" else "bad reverse"
            spans.append(Span(shown, style if shown == character else special))
        return spans

    def pieces(self, text: str, width: int) -> Iterator[tuple[int, int]]:
        """Where to cut a line so that each piece fits. No character is dropped, not even a space."""
        if text.isascii() and text.isprintable():
            for start in range(0, len(text) or 1, width):
                yield start, min(start + width, len(text))
            return
        if len(text) <= width and cell_len(self.shown(text)) <= width:
            yield 0, len(text)
            return
        sizes = {character: cell_len(self.shown(character)) for character in set(text)}
        start = used = 0
        for position, character in enumerate(text):
            if used and used + sizes[character] > width:
                yield start, position
                start, used = position, 0
            used += sizes[character]
        yield start, len(text)
