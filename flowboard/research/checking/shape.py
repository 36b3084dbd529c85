"""Whether a draft has the length and the headings that the person asked for."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowboard.domain.draft_check import Heading
from flowboard.research.language import UNSPACED

if TYPE_CHECKING:
    from flowboard.research.checking.blocks import Block

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]++(?:[.,'’-][^\W_{UNSPACED}]++)*+")
_NUMBERING = re.compile(
    r"^[\s#*]*+(?:\d++(?:\.\d++)*+[.)、\s]|[(（]?[一二三四五六七八九十]{1,3}[、.)）]|[IVX]++\.)"
)
_ADDED_FOR_THE_WRITER = ("sources", "references", "来源", "参考文献", "参考资料")


def length_of(blocks: "Sequence[Block]") -> int:
    """In words. A Chinese character counts as one, and citations do not count."""
    return sum(len(_WORD.findall(block.text)) for block in blocks)


def length_range(target: int) -> range:
    return range(target - target // 4, target + target // 4 + 1)


def missing_headings(blocks: "Sequence[Block]", outline: Sequence[Heading]) -> list[str]:
    """The outline's headings that the draft lacks or has out of order. Numbering and case may differ."""
    from difflib import SequenceMatcher

    titles = [each.title for each in outline if _key(each.title) not in _ADDED_FOR_THE_WRITER]
    written = [_key(block.raw) for block in blocks if block.kind == "heading"]
    matcher = SequenceMatcher(None, [_key(title) for title in titles], written, autojunk=False)
    found = {start + offset for start, _, size in matcher.get_matching_blocks() for offset in range(size)}
    return [title for index, title in enumerate(titles) if index not in found]


def _key(title: str) -> str:
    return "".join(filter(str.isalnum, _NUMBERING.sub("", title).casefold()))
