"""Splitting a text into passages that can be read alone, each with the headings above it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.research.sources.documents import FORMATS

LONGEST = 900  # characters
_SHORT = 160  # a shorter paragraph seldom makes sense alone, so it is joined with the next
_FENCED = r"^[ \t]*(?P<fence>```|~~~).*\n(?:(?![ \t]*(?P=fence)).*\n)*+[ \t]*(?P=fence)[`~]*[ \t]*$"
_HASHES = r"^(?P<hashes>#{1,6}) +(?P<title>\S.{0,400})$"
_UNDERLINED = r"^(?:[=*#-]{3,}\n)?(?P<underlined>\S.{0,200})\n(?P<rule>[=~^*#\"-])(?P=rule){2,}$"
_DIRECTIVE = (
    r"^ *\.\. (?:[a-z]+:)?(?:function|method|class|data|attribute|exception|decorator):: (?P<term>.+)$"
)
_PARAGRAPH = r"\S[^\n\f]*(?:\n(?![ \t]*(?:```|~~~)|#{1,6} )[ \t]*\S[^\n\f]*)*"
_PROSE = re.compile("|".join((_FENCED, _HASHES, _UNDERLINED, _DIRECTIVE, _PARAGRAPH)), re.MULTILINE)
_CODE = re.compile(r"\S[^\n]*(?:\n[ \t]*\S[^\n]*)*")
_MARKUP_ONLY = re.compile(r"\.\. (_[^\n]*:$|(index|toctree|highlight|currentmodule)::)|[-=*_]{3,}$")
_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".html", ".htm", ".xhtml", *FORMATS)
_VISIBLE = re.compile(r"\S")
_TABLE_HEADER = re.compile(r"\|(.{1,300})\n\| ?:?--")
_INDENT = re.compile(r"\n([ \t]+)\Z")
_ITEM = re.compile(r"\n(?= *([-*|]|\d+\.) (?!-))")
_LIST_ITEM = re.compile(r"- |\d+\. ")
_INTRODUCED_LIST = re.compile(rf":\n\n(?:{_LIST_ITEM.pattern})")
# Where a long paragraph is best split, in order: after a sentence, a line, a word.
_BREAKS = tuple(map(re.compile, (r"[.!?]\s|[。！？；]", r"\n", r"[\s，]")))
_RULE_LEVELS = {"#": 0, "*": 0, "=": 1, "-": 2}
_TERM_LEVEL = 6


class Passage(NamedTuple):
    text: str
    line: int
    page: int | None
    headings: tuple[str, ...]
    place: str = ""  # where a person finds its start, if that is not its line


class _Span(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]


def is_prose(source: str) -> bool:
    return source.lower().endswith(_PROSE_SUFFIXES)


def passages_of(text: str, source: str) -> Iterator[Passage]:
    paged = source.lower().endswith(".pdf")
    line, page = 1, 1
    counted = 0  # the offset up to which lines and pages have been counted
    for start, end, headings in _join_short(_paragraphs(text, is_prose(source)), text):
        line += text.count("\n", counted, start) + text.count("\f", counted, start)
        page += text.count("\f", counted, start)
        counted = start
        body = text[start:end].rstrip()
        indent = _INDENT.search(text, max(0, start - 40), start)
        if indent:  # code needs the indentation of its first line too
            body = indent[1] + body
        yield Passage(body, line, page if paged else None, headings)


def _paragraphs(text: str, prose: bool) -> Iterator[_Span]:
    open_headings: dict[int, str] = {}
    terms: list[str] = []  # several terms in a row, such as a function's signatures, share one text
    bare: tuple[int, _Span] | None = None  # the last heading and its level, until it has text under it
    for block in (_PROSE if prose else _CODE).finditer(text):
        heading = _heading(block) if prose else None
        if heading:
            level, title = heading
            terms = [*terms[-7:], title] if level == _TERM_LEVEL else []
            open_headings = {above: kept for above, kept in open_headings.items() if above < level}
            if bare and level <= bare[0]:
                yield bare[1]
            # Contracts style whole clauses as headings, and a search finds only passages.
            is_clause = block["hashes"] and level != _TERM_LEVEL
            bare = (level, _Span(*block.span("title"), tuple(open_headings.values()))) if is_clause else None
            open_headings[level] = "; ".join(terms) or title
            continue
        if _MARKUP_ONLY.match(block[0]):
            continue
        terms, bare = [], None
        yield from _pieces(text, *block.span(), tuple(open_headings.values()))
    if bare:
        yield bare[1]


def _pieces(text: str, start: int, end: int, headings: tuple[str, ...]) -> Iterator[_Span]:
    later = headings
    if header := _TABLE_HEADER.match(text, start, end):  # rows mean little without the names of the columns
        columns = " · ".join(filter(None, map(str.strip, header[1].split("|"))))
        later = (*headings[:-1], " ".join((*headings[-1:], f"({columns})")))
    while first := _VISIBLE.search(text, start, end):
        start = _piece_end(text, first.start(), end)
        yield _Span(first.start(), start, headings)
        headings = later


def _heading(block: re.Match[str]) -> tuple[int, str] | None:
    if block["hashes"]:
        return len(block["hashes"]), block["title"].strip()
    if block["underlined"]:
        return _RULE_LEVELS.get(block["rule"], 3), block["underlined"].strip()
    return (_TERM_LEVEL, block["term"]) if block["term"] else None


def _piece_end(text: str, start: int, end: int) -> int:
    """Where the piece that begins at `start` ends."""
    if end - start > 2 * _SHORT:
        # List items and table rows are about different things, so a piece holds only a few.
        item = _ITEM.search(text, start + _SHORT, min(end, start + LONGEST))
        if item:
            return item.end()
    if end - start <= LONGEST:
        return end
    for pattern in _BREAKS:
        if places := list(pattern.finditer(text, start + LONGEST // 3, start + LONGEST)):
            return places[-1].end()
    return start + LONGEST


def _join_short(spans: Iterator[_Span], text: str) -> Iterator[_Span]:
    current = next(spans, None)
    if current is None:
        return
    for span in spans:
        so_far = text[current.start : current.end]
        continues_list = _LIST_ITEM.match(text, span.start) and _INTRODUCED_LIST.search(so_far)
        incomplete = len(so_far) < _SHORT or so_far.endswith((":", "：")) or continues_list
        adjacent = span.headings == current.headings and not text[current.end : span.start].strip(" \t\n")
        if incomplete and adjacent and span.end - current.start <= LONGEST:
            current = current._replace(end=span.end)
        else:
            yield current
            current = span
    yield current
