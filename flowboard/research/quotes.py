"""Finding a quote in a saved source. Only white space, typography and markup may differ."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from flowboard.research.language import UNSPACED, is_negation
from flowboard.research.lexer import Token, markup, tokens
from flowboard.research.sources.urls import is_url

MAX_QUOTE = 4_000  # characters
_MIN_LETTERS = 12  # a Chinese character counts for two
_MAX_PLACES = 200  # occurrences that are looked at, when each turns out to be cut from a negation
_JOINT = "\x1f"  # white space, so no token holds it
_EDGE_MARKS = frozenset('".,;:…')
_NOUNS = ("none", "nothing", "nobody")  # which negate no neighbour
_SIGNS = frozenset("<>≤≥±")
_SCALE = re.compile(r"hundred|thousand|(?:m|b|tr)illion|percent")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_APART = re.compile(r"\||\n[ \t\r]*+(?:\n|[-*•] )")  # by a table's cell, a paragraph or a list's item
_LINE_END_HYPHEN = re.compile(r"[-‐]\s|\u00ad")

Miss = Literal["short", "long", "cut", "absent"]


class QuoteMatch(NamedTuple):
    start: int  # offsets into the source's text
    end: int


class _Indexed:
    """A source's tokens as one string, so that the search is `str.find` and stops only between tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[str] = []
        self.starts, self.ends = array("q"), array("q")
        for word, start, end in tokens(text):
            self.words.append(word)
            self.starts.append(start)
            self.ends.append(end)
        self.joined = _joined(self.words)
        self.offsets = array("q", accumulate((len(word) + 1 for word in self.words), initial=0))

    def places(self, words: Sequence[str]) -> Iterator[int]:
        """The number of the first token of each occurrence."""
        needle = _joined(words)
        at = self.joined.find(needle)
        while at >= 0:
            yield bisect_left(self.offsets, at)
            at = self.joined.find(needle, at + len(needle) - 1)

    def raw(self, number: int) -> str:
        return self.text[self.starts[number] : self.ends[number]]


_indexed = lru_cache(maxsize=8)(_Indexed)


def _joined(words: Sequence[str]) -> str:
    return _JOINT + _JOINT.join(words) + _JOINT


def find_quote(text: str, quote: str) -> QuoteMatch | Miss:
    """The first place where the quote stands in the text, or why it does not count as found."""
    if len(quote) > MAX_QUOTE:
        return "long"
    found = _find(text, quote)
    if found == "absent" and (rewrapped := _rewrapped(text, quote)):
        return _find(text, rewrapped)
    return found


def _rewrapped(text: str, quote: str) -> str | None:
    """The quote with its source's line breaks: a bullet or a `#` is markup only at the start of a line."""
    words, flat = quote.strip().rstrip(".").split(), " ".join(text.split())
    if (at := flat.find(" ".join(words))) < 0:
        return None
    gaps = islice(re.finditer(r"\s+", text.lstrip() + " "), flat.count(" ", 0, at), None)
    return "".join(word + gap[0] for word, gap in zip(words, gaps, strict=False))


def _find(text: str, quote: str) -> QuoteMatch | Miss:
    every = list(tokens(quote))
    wanted = _trimmed(every)
    if not wanted or len(every) < 2:
        return "short"
    source, short = _indexed(text), _is_short(wanted)
    miss: Miss = "short" if short else "absent"
    for first in _places(source, [token.text for token in wanted]):
        start, end = source.starts[first], source.ends[first + len(wanted) - 1]
        if not _same_hyphens(source, first, quote, wanted) or (short and not _is_line(text, start, end)):
            continue
        if not _is_cut(source, first) and not _is_half_a_figure(source, first + len(wanted)):
            return QuoteMatch(start, end)
        miss = "cut"
    return miss


def as_kept(text: str, quote: str, span: QuoteMatch) -> str:
    """Markup is not compared, and can carry words or a URL. Where the quoter added any, the source speaks."""
    around = text[max(0, span.start - 200) : span.end + 200]
    return quote if all(piece in around for piece in markup(quote)) else text[span.start : span.end]


def locate(source: str, text: str, span: QuoteMatch) -> str:
    """By page in a PDF, whose pages are divided by form feeds; otherwise by line."""
    paged = source.lower().endswith(".pdf") or (is_url(source) and "\f" in text)
    unit, divider = ("page", "\f") if paged else ("line", "\n")
    first = text.count(divider, 0, span.start) + 1
    last = first + text.count(divider, span.start, span.end)
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def _trimmed(every: list[Token]) -> list[Token]:
    """Quotation marks and a closing stop are the quoter's own."""
    kept = [number for number, token in enumerate(every) if token.text not in _EDGE_MARKS]
    return every[kept[0] : kept[-1] + 1] if kept else []


def _places(source: _Indexed, words: list[str]) -> Iterator[int]:
    """A quote may begin with a capital where its source has none, or the other way round."""
    yield from islice(source.places(words), _MAX_PLACES)
    first = words[0]
    if first.isalpha() and (first.istitle() or first.islower()):
        yield from islice(source.places([first[0].swapcase() + first[1:], *words[1:]]), _MAX_PLACES)


def _is_short(wanted: list[Token]) -> bool:
    words = [token.text for token in wanted if any(map(str.isalnum, token.text))]
    letters = "".join(words)
    return len(words) < 2 or len(letters) + len(_UNSPACED.findall(letters)) < _MIN_LETTERS


def _is_line(text: str, start: int, end: int) -> bool:
    """A whole line, such as `x = 1`, is a fair quote however short it is."""
    before = text[max(0, start - 200) : start].rpartition("\n")[2]
    after = text[end : end + 200].partition("\n")[0]
    return not any(map(str.isalnum, before + after))


def _same_hyphens(source: _Indexed, first: int, quote: str, wanted: list[Token]) -> bool:
    """`re-sign` is not `resign`, unless the hyphen ends a line."""
    for number, token in enumerate(wanted, first):
        theirs, ours = source.raw(number), quote[token.start : token.end]
        if theirs == ours or not token.text.isalpha() or _LINE_END_HYPHEN.search(theirs + ours):
            continue
        if len(re.findall("[-‐‑–]", theirs)) != len(re.findall("[-‐‑–]", ours)):
            return False
    return True


def _is_half_a_figure(source: _Indexed, after: int) -> bool:
    """Whether the quote ends at the `5` of `5 million`."""
    last, following = source.words[after - 1], "".join(source.words[after : after + 1])
    return last[-1].isdigit() and bool(_SCALE.fullmatch(following))


def _is_cut(source: _Indexed, first: int) -> bool:
    """Whether the quote leaves behind the negation or the sign that stands just before it."""
    if first == 0:
        return False
    before, word = source.words[first - 1], source.words[first]
    between = source.text[source.ends[first - 1] : source.starts[first]]
    if _APART.search(between) or before.casefold() in _NOUNS:
        return False
    if before in "有会能可是再要得" and first > 1:  # 没有, 不会, 不能 and their like
        before = source.words[first - 2]
    return is_negation(before) or (before in _SIGNS and word[0].isdigit())
