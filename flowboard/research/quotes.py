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
from flowboard.research.sources.shown import Lines, is_excerpt, runs_of
from flowboard.research.sources.urls import is_url

MAX_QUOTE = 4_000  # characters
_MIN_LETTERS = 12  # a Chinese character counts for two
_MAX_OCCURRENCES = 200  # how many are tried when each is rejected, such as for omitting a negation
_SEPARATOR = "\x1f"  # white space, so no token holds it
_EDGE_MARKS = frozenset('".,;:…')
_NEGATIVE_PRONOUNS = ("none", "nothing", "nobody")  # these do not negate the next word
_SIGNS = frozenset("<>≤≥±")
_SCALE = re.compile(r"hundred|thousand|(?:m|b|tr)illion|percent")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_BOUNDARY = re.compile(r"\||\n[ \t\r]*+(?:\n|[-*•] )")  # of a table cell, a paragraph or a list item
_LINE_END_HYPHEN = re.compile(r"[-‐]\s|\u00ad")
# What read ("12<tab>") and grep ("a.py:12: ", "a.py-12- ") put before a line.
_LINE_LABEL = re.compile(r" *(\d{1,9})(?:\t|$)|\S+?[:-](\d{1,9})[:-](?: |$)")

Miss = Literal["short", "long", "cut", "absent"]


class QuoteMatch(NamedTuple):
    start: int  # offsets into the source's text
    end: int


class _TokenizedSource:
    """A source's tokens as one string, so that the search is `str.find` and matches only whole tokens."""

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

    def occurrences(self, words: Sequence[str]) -> Iterator[int]:
        """The index of the first token of each occurrence."""
        needle = _joined(words)
        at = self.joined.find(needle)
        while at >= 0:
            yield bisect_left(self.offsets, at)
            at = self.joined.find(needle, at + len(needle) - 1)

    def raw(self, number: int) -> str:
        return self.text[self.starts[number] : self.ends[number]]


_tokenized = lru_cache(maxsize=8)(_TokenizedSource)


def _joined(words: Sequence[str]) -> str:
    return _SEPARATOR + _SEPARATOR.join(words) + _SEPARATOR


def find_quote(text: str, quote: str) -> QuoteMatch | Miss:
    """The first occurrence of the quote in the text, or why it does not count as found."""
    if len(quote) > MAX_QUOTE:
        return "long"
    miss: Miss = "absent"
    for offset, run in runs_of(text):
        found = _find_in_lines(run, quote)
        if isinstance(found, QuoteMatch):
            return QuoteMatch(offset + found.start, offset + found.end)
        if miss == "absent":
            miss = found
    return miss


def _find_in_lines(run: Lines, quote: str) -> QuoteMatch | Miss:
    """A quote that has line numbers is looked for without them, and only in the lines that they name."""
    found = _find_however_wrapped(run.text, quote)
    numbered = _without_line_numbers(quote)
    if isinstance(found, QuoteMatch) or numbered is None or numbered.first < run.first:
        return found
    lines, skipped = run.text.replace("\f", "\n").split("\n"), numbered.first - run.first
    end = skipped + numbered.text.count("\n") + 1
    before = max(0, skipped - 1)  # the line before may end in a negation
    named = _find_however_wrapped("\n".join(lines[skipped:end]), numbered.text)
    if not isinstance(named, QuoteMatch):
        return named
    if _find_however_wrapped("\n".join(lines[before : end + 1]), numbered.text) == "cut":
        return "cut"
    offset = sum(len(line) + 1 for line in lines[:skipped])
    return QuoteMatch(offset + named.start, offset + named.end)


def _without_line_numbers(quote: str) -> Lines | None:
    """None unless the lines are numbered in sequence. The first may have been copied from its middle."""
    lines, firsts = quote.strip("\n").split("\n"), set()
    for position, line in enumerate(lines):
        label = _LINE_LABEL.match(line)
        if label:
            firsts.add(int(label[1] or label[2]) - position)
            lines[position] = line[label.end() :]
        elif position > 0 and line.strip():
            return None
    return Lines(firsts.pop(), "\n".join(lines)) if len(firsts) == 1 else None


def _find_however_wrapped(text: str, quote: str) -> QuoteMatch | Miss:
    found = _find(text, quote)
    if found == "absent":
        rewrapped = _rewrapped(text, quote)
        if rewrapped:
            return _find(text, rewrapped)
    return found


def _rewrapped(text: str, quote: str) -> str | None:
    """The quote with its source's line breaks: a bullet or a `#` is markup only at the start of a line."""
    words, flat = quote.strip().rstrip(".").split(), " ".join(text.split())
    at = flat.find(" ".join(words))
    if at < 0:
        return None
    gaps = islice(re.finditer(r"\s+", text.lstrip() + " "), flat.count(" ", 0, at), None)
    return "".join(word + gap[0] for word, gap in zip(words, gaps, strict=False))


def _find(text: str, quote: str) -> QuoteMatch | Miss:
    every = list(tokens(quote))
    wanted = _trimmed(every)
    if not wanted or len(every) < 2:
        return "short"
    source, short = _tokenized(text), _is_short(wanted)
    miss: Miss = "short" if short else "absent"
    for first in _occurrences(source, [token.text for token in wanted]):
        start, end = source.starts[first], source.ends[first + len(wanted) - 1]
        if not _same_hyphens(source, first, quote, wanted) or (
            short and not _is_whole_line(text, start, end)
        ):
            continue
        if not _omits_negation_or_sign(source, first) and not _splits_a_number(source, first + len(wanted)):
            return QuoteMatch(start, end)
        miss = "cut"
    return miss


def as_kept(text: str, quote: str, span: QuoteMatch) -> str:
    """The quote to store: the source's own text if the agent added markup, and otherwise the agent's.

    Markup is not compared, so added markup could carry words or a URL that the source does not have.
    Line numbers that the agent copied are not kept either.
    """
    numbered = _without_line_numbers(quote)
    if numbered and not isinstance(_find_however_wrapped(text[span.start : span.end], quote), QuoteMatch):
        return text[span.start : span.end]
    around = text[max(0, span.start - 200) : span.end + 200]
    return quote if all(piece in around for piece in markup(quote)) else text[span.start : span.end]


def locate(source: str, text: str, span: QuoteMatch) -> str:
    """By page in a PDF, whose pages are divided by form feeds; otherwise by line.

    A line that is not in the current file is followed by its version, as in "line 3 at 1a2b3c4".
    """
    if is_excerpt(text):
        offset, run = [each for each in runs_of(text) if each[0] <= span.start][-1]
        first = run.first + text.count("\n", offset, span.start)
        place = _place("line", first, first + text.count("\n", span.start, span.end))
        return f"{place} {run.version}".rstrip()
    paged = source.lower().endswith(".pdf") or (is_url(source) and "\f" in text)
    unit, divider = ("page", "\f") if paged else ("line", "\n")
    first = text.count(divider, 0, span.start) + 1
    return _place(unit, first, first + text.count(divider, span.start, span.end))


def _place(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def _trimmed(every: list[Token]) -> list[Token]:
    """Drop quotation marks and punctuation at both ends, which the agent may have added."""
    kept = [number for number, token in enumerate(every) if token.text not in _EDGE_MARKS]
    return every[kept[0] : kept[-1] + 1] if kept else []


def _occurrences(source: _TokenizedSource, words: list[str]) -> Iterator[int]:
    """A quote may begin with a capital where its source has none, or the other way round."""
    yield from islice(source.occurrences(words), _MAX_OCCURRENCES)
    first = words[0]
    if first.isalpha() and (first.istitle() or first.islower()):
        yield from islice(source.occurrences([first[0].swapcase() + first[1:], *words[1:]]), _MAX_OCCURRENCES)


def _is_short(wanted: list[Token]) -> bool:
    words = [token.text for token in wanted if any(map(str.isalnum, token.text))]
    letters = "".join(words)
    return len(words) < 2 or len(letters) + len(_UNSPACED.findall(letters)) < _MIN_LETTERS


def _is_whole_line(text: str, start: int, end: int) -> bool:
    """A whole line, such as `x = 1`, is a valid quote however short it is."""
    before = text[max(0, start - 200) : start].rpartition("\n")[2]
    after = text[end : end + 200].partition("\n")[0]
    return not any(map(str.isalnum, before + after))


def _same_hyphens(source: _TokenizedSource, first: int, quote: str, wanted: list[Token]) -> bool:
    """`re-sign` is not `resign`, unless the hyphen ends a line."""
    for number, token in enumerate(wanted, first):
        theirs, ours = source.raw(number), quote[token.start : token.end]
        if theirs == ours or not token.text.isalpha() or _LINE_END_HYPHEN.search(theirs + ours):
            continue
        if len(re.findall("[-‐‑–]", theirs)) != len(re.findall("[-‐‑–]", ours)):
            return False
    return True


def _splits_a_number(source: _TokenizedSource, after: int) -> bool:
    """Whether the quote ends at the `5` of `5 million`."""
    last, following = source.words[after - 1], "".join(source.words[after : after + 1])
    return last[-1].isdigit() and bool(_SCALE.fullmatch(following))


def _omits_negation_or_sign(source: _TokenizedSource, first: int) -> bool:
    """Whether the quote leaves out a negation or a sign that comes just before it."""
    if first == 0:
        return False
    before, word = source.words[first - 1], source.words[first]
    between = source.text[source.ends[first - 1] : source.starts[first]]
    if _BOUNDARY.search(between) or before.casefold() in _NEGATIVE_PRONOUNS:
        return False
    if before in "有会能可是再要得" and first > 1:  # 没有, 不会, 不能 and so on
        before = source.words[first - 2]
    return is_negation(before) or (before in _SIGNS and word[0].isdigit())
