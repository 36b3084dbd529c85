"""Cut a text into passages that can be read alone, each with the headings that it stands under."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 900  # characters
_SHORT = 160  # a paragraph below this seldom stands alone, so it takes the next one with it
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
_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".html", ".htm", ".xhtml", ".docx", ".pdf")
_VISIBLE = re.compile(r"\S")
_TABLE_HEADER = re.compile(r"\|(.{1,300})\n\| ?:?--")
_INDENT = re.compile(r"\n([ \t]+)\Z")
_ITEM = re.compile(r"\n(?= *([-*|]|\d+\.) (?!-))")
# Where a long paragraph is best cut, in order: after a sentence, a line, a word.
_BREAKS = tuple(map(re.compile, (r"[.!?]\s|[。！？；]", r"\n", r"[\s，]")))
_RULE_LEVELS = {"#": 0, "*": 0, "=": 1, "-": 2}
_TERM_LEVEL = 6


class Passage(NamedTuple):
    text: str
    line: int
    page: int | None
    headings: tuple[str, ...]


class _Span(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]


def is_prose(source: str) -> bool:
    return source.lower().endswith(_PROSE_SUFFIXES)


def passages_of(text: str, source: str) -> Iterator[Passage]:
    line, page, counted, paged = 1, 1, 0, source.lower().endswith(".pdf")
    for start, end, headings in _joined(_paragraphs(text, is_prose(source)), text):
        line += text.count("\n", counted, start)
        page += text.count("\f", counted, start)
        counted = start
        indent = _INDENT.search(text, max(0, start - 40), start)  # which code needs on its first line too
        yield Passage(
            (indent[1] if indent else "") + text[start:end].rstrip(), line, page if paged else None, headings
        )


def _paragraphs(text: str, prose: bool) -> Iterator[_Span]:
    trail: dict[int, str] = {}
    terms: list[str] = []  # several terms in a row, such as a function's signatures, share one text
    for block in (_PROSE if prose else _CODE).finditer(text):
        if prose and (heading := _heading(block)):
            level, title = heading
            terms = [*terms[-7:], title] if level == _TERM_LEVEL else []
            trail = {above: kept for above, kept in trail.items() if above < level}
            trail[level] = "; ".join(terms) or title
            continue
        if _MARKUP_ONLY.match(block[0]):
            continue
        terms = []
        yield from _pieces(text, *block.span(), tuple(trail.values()))


def _pieces(text: str, start: int, end: int, headings: tuple[str, ...]) -> Iterator[_Span]:
    later = headings
    if header := _TABLE_HEADER.match(text, start, end):  # rows mean little without the names of the columns
        columns = " · ".join(filter(None, map(str.strip, header[1].split("|"))))
        later = (*headings[:-1], " ".join((*headings[-1:], f"({columns})")))
    while first := _VISIBLE.search(text, start, end):
        start = _cut(text, first.start(), end)
        yield _Span(first.start(), start, headings)
        headings = later


def _heading(block: re.Match[str]) -> tuple[int, str] | None:
    if block["hashes"]:
        return len(block["hashes"]), block["title"].strip()
    if block["underlined"]:
        return _RULE_LEVELS.get(block["rule"], 3), block["underlined"].strip()
    return (_TERM_LEVEL, block["term"]) if block["term"] else None


def _cut(text: str, start: int, end: int) -> int:
    """The items of a list and the rows of a table are about different things, so few go together."""
    if end - start > 2 * _SHORT and (item := _ITEM.search(text, start + _SHORT, min(end, start + LONGEST))):
        return item.end()
    if end - start <= LONGEST:
        return end
    for pattern in _BREAKS:
        if places := list(pattern.finditer(text, start + LONGEST // 3, start + LONGEST)):
            return places[-1].end()
    return start + LONGEST


def _joined(spans: Iterator[_Span], text: str) -> Iterator[_Span]:
    held = next(spans, None)
    if held is None:
        return
    for span in spans:
        so_far = text[held.start : held.end]
        lists_on = text.startswith("- ", span.start) and ":\n\n- " in so_far
        leads_on = len(so_far) < _SHORT or so_far.endswith((":", "：")) or lists_on
        adjoins = span.headings == held.headings and not text[held.end : span.start].strip(" \t\n")
        if leads_on and adjoins and span.end - held.start <= LONGEST:
            held = held._replace(end=span.end)
        else:
            yield held
            held = span
    yield held
