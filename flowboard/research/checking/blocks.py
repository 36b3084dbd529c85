"""A draft's blocks and sentences with their places in it, so that a mark can be put where it belongs."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from flowboard.research.checking.dates import blanked
from flowboard.research.checking.units import UNIT
from flowboard.research.reports.drafts import CITATION, CLAIM_ID, PSEUDO_CITATION, SENTENCE_END, URL

Kind = Literal["prose", "quote", "heading", "header", "row", "code"]

_MARGIN = re.compile(r"^(?:[ \t]*+(?:>|[-*+](?=\s)|\d{1,3}[.)](?=\s)|#{1,6}(?=\s)))++", re.MULTILINE)
# The number of a heading or of an item: "2.", "2.1", "三、", "(4)".
_NUMBERING = re.compile(
    r"^[\s*]*+(?:\d\d?(?:\.\d\d?)*+(?:[.)）](?!\d)|、)|[一二三四五六七八九十]{1,3}[、.]"
    r"|[(（](?:\d\d?|[一二三四五六七八九十])[)）])",
    re.MULTILINE,
)
_BRACKETED = re.compile(r"(?<![A-Za-z0-9])[(（](\d)[)）]")
_SECTION_NUMBER = re.compile(r"\s*+(\d\d?)(?:\.\d\d?)*+(?=\s)")
_UNIT_NEXT = re.compile(rf"\s?(?:[万亿]|{UNIT})")
_NOT_TEXT = re.compile(
    rf"{CITATION.pattern}|(?i:{URL.pattern}|{PSEUDO_CITATION.pattern})|\[\d\d?\]|\]\(#[^)\s]*+\)"
)
_ABBREVIATION = re.compile(r"\b(?:approx|ca|Inc|Ltd|Co|Corp|St|Mt|Mrs|Ms|Jr|Fig|Vol|Sec|pp)\.")
_LINE_BREAK = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


class Block(NamedTuple):
    kind: Kind
    start: int  # in the draft
    raw: str
    text: str  # as long as `raw`, with spaces in place of margins, numbering, citations and URLs
    header: str = ""  # of a row: its table's first row

    @property
    def cites(self) -> tuple[str, ...]:
        return tuple(CLAIM_ID.findall(self.raw))


class Span(NamedTuple):
    start: int
    end: int


def blocks_of(draft: str) -> list[Block]:
    blocks: list[Block] = []
    header, rows, section = "", 0, 0
    for kind, start, end in _spans(draft):
        raw = draft[start:end]
        text = _without_enumeration(raw)
        for pattern in (_NOT_TEXT,) if kind == "code" else (_NOT_TEXT, _MARGIN, _NUMBERING):
            text = blanked(text, [found.span() for found in pattern.finditer(text)], " ")
        if kind == "heading":
            text, section = _without_section_number(raw, text, section)
        elif kind == "header":
            header, rows = text, 0
        elif kind == "row":
            rows += 1
            index = re.match(rf"[\s|]*+({rows})\s*+\|", text)  # a first column that numbers the rows
            text = blanked(text, [index.span(1)] if index else [], " ")
        if blocks and CLAIM_ID.search(raw) and not any(map(str.isalnum, text)):
            last = blocks[-1]  # a citation on a line of its own belongs to the block before it
            blocks[-1] = last._replace(raw=draft[last.start : end], text=last.text.ljust(end - last.start))
        else:
            blocks.append(Block(kind, start, raw, text, header if kind == "row" else ""))
    return blocks


def _without_enumeration(text: str) -> str:
    """Inside a sentence, "(2)" numbers an item only in a series: a port may be written so too."""
    series: list[tuple[int, int]] = []
    for found in _BRACKETED.finditer(text):
        if int(found[1]) == len(series) + 1:
            series.append(found.span())
    return blanked(text, series, " ") if len(series) > 1 else text


def _without_section_number(raw: str, text: str, section: int) -> tuple[str, int]:
    """The "2.1" of "2.1 Costs" is a section's number only if it follows from that of the last heading."""
    written = re.match(r"[#\s*]*+(\d\d?)[.)）、\s]", raw)
    if written is None or int(written[1]) not in (section, section + 1):
        return text, section
    number = _SECTION_NUMBER.match(text)
    if number and not _UNIT_NEXT.match(text, number.end()):
        text = blanked(text, [number.span()], " ")
    return text, int(written[1])


def _spans(draft: str) -> Iterator[tuple[Kind, int, int]]:
    from markdown_it import MarkdownIt

    starts = [0, *accumulate(map(len, _LINE_BREAK.split(draft)))]
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
    kinds: dict[str, Kind] = {"paragraph_open": "prose", "heading_open": "heading", "tr_open": "row"}
    kinds |= {"blockquote_open": "quote", "thead_open": "header", "fence": "code", "code_block": "code"}
    done = 0
    for token in parser.parse(draft):
        if token.type in kinds and token.map and token.map[0] >= done:
            first, done = token.map
            yield kinds[token.type], starts[first], starts[done]


def sentences_of(block: Block, whole: list[Span]) -> list[Span]:
    """No sentence ends inside one of the spans in `whole`, such as a quotation or "Mar. 5"."""
    if block.kind != "prose":
        return [Span(0, len(block.raw))]
    whole = [*whole, *(Span(each.start(), each.end() + 1) for each in _ABBREVIATION.finditer(block.raw))]
    inside = {at for start, end in whole for at in range(start, end - 1)}
    ends = [
        found.end()
        for found in SENTENCE_END.finditer(block.raw)
        if not inside.issuperset(range(*found.span()))
    ]
    spans: list[Span] = []
    for start, end in zip([0, *ends], [*ends, len(block.raw)], strict=True):
        if spans and not any(map(str.isalnum, block.text[start:end])):
            spans[-1] = Span(spans[-1].start, end)
        else:
            spans.append(Span(start, end))
    return spans
