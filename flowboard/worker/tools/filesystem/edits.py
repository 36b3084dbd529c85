"""Replace passages of a text, and leave every other byte as it was."""

import re
from collections import Counter
from itertools import pairwise

from flowboard.config.secrets import REDACTED
from flowboard.worker.context import ToolError
from flowboard.worker.tools.filesystem.losses import has_other_encoding

_LINE_END = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)")
_LOOKALIKES = (
    "'‘’‚‛",
    '"“”„‟',
    "-‐‑‒–—―−",
    " \u00a0\u202f\u205f\u3000" + "".join(map(chr, range(0x2002, 0x200B))),
)
_LOOSE = {letter: f"[{re.escape(group)}]" for group in _LOOKALIKES for letter in group}
# In GBK, GB18030, Big5 and Shift JIS, these can be a later byte of a character.
_TRAIL_BYTE = re.compile("[0-9@-~]")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)
_SPACES = " \t\u00a0\u3000"


def edited(text: str, edits: list[tuple[str, str]]) -> str:
    """Each old text must occur once in the original, and no two may overlap."""
    spans = sorted(
        (*_find_span(text, old, f"edits[{number}].oldText"), number, with_line_ends_of(text, new))
        for number, (old, new) in enumerate(edits)
    )
    for (_, end, first, _), (start, _, second, _) in pairwise(spans):
        if start < end:
            raise ToolError(f"edits[{first}] and edits[{second}] overlap. Combine them into one edit.")
    parts, position = [], 0
    for start, end, _, new in spans:
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]


def with_line_ends_of(original: str, text: str) -> str:
    ends = Counter(_LINE_END.findall(original, endpos=1 << 16))
    return _LINE_END.sub(max(ends, key=ends.__getitem__, default="\n"), text)


def _find_span(text: str, old: str, label: str) -> tuple[int, int]:
    for pattern in (_exact_pattern, _loose_pattern):
        search = re.compile(pattern(old)).search
        if found := search(text):
            again = search(text, found.start() + 1)
            if not again:
                _require_whole_characters(text, found, label)
                return found.span()
            first, second = (text.count("\n", 0, each.start()) + 1 for each in (found, again))
            raise ToolError(f"{label} occurs at line {first} and at line {second}. Include more context.")
    raise ToolError(f"{label} is not in the file. {_remedy(text, old)}")


def _remedy(text: str, old: str) -> str:
    if _LINE_NUMBER.search(old):
        return "Leave out the line numbers, and the tab after each, that read shows."
    if REDACTED in old:
        return f"{REDACTED} may stand for a key, which cannot be matched. Edit the text before or after it."
    if not old.isascii() and has_other_encoding(text):
        return "The file is not UTF-8, so only its ASCII text can be matched."
    return "Read the file, and copy the text exactly."


def _require_whole_characters(text: str, found: re.Match[str], label: str) -> None:
    """In an unknown encoding, only ASCII that cannot be the end of a multi-byte character is safe."""
    previous = text[max(0, found.start() - 1) : found.start()]
    may_split = not previous.isascii() and _TRAIL_BYTE.match(found[0])
    if (may_split or not found[0].isascii()) and has_other_encoding(text):
        raise ToolError(
            f"The file is not UTF-8, and {label} may match part of a multi-byte character. "
            "Match only ASCII text, and do not start right after a character that is not ASCII."
        )


def _exact_pattern(old: str) -> str:
    return _LINE_END.pattern.join(map(re.escape, _LINE_END.split(old)))


def _loose_pattern(old: str) -> str:
    """Models drop spaces at the ends of lines, and type plain quotes and dashes for curly ones."""
    *lines, last = _LINE_END.split(old)
    lines = [*(line.rstrip(_SPACES) for line in lines), last]
    patterns = ("".join(_LOOSE.get(letter) or re.escape(letter) for letter in line) for line in lines)
    return f"[{_SPACES}]*+{_LINE_END.pattern}".join(patterns) if lines[0] else _exact_pattern(old)
