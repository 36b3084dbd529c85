"""Rank the passages of an index against a query, and measure how much of the query each one holds."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from flowboard.research.language import is_negation
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.passages import Passage
from flowboard.research.sources.terms import Term, indexed_form, spelled, terms_of

_BM25_LIMIT = 3_000  # passages that BM25 puts first
_CANDIDATES = 200  # of those, the ones that are scored in full
_SAME_TEXT = 0.8  # passages with this share of their words in common are duplicates


@dataclass(frozen=True)
class Hit:
    source: str
    path: Path
    passage: Passage
    score: float
    coverage: float  # the share of the query's weight that the passage and its headings hold
    closeness: float  # the share of the query's neighbouring words that are neighbours in it too

    @property
    def place(self) -> str:
        return f"page {self.passage.page}" if self.passage.page else f"line {self.passage.line}"


class Query:
    """A rare word weighs more than a common one, and a word that no file has weighs most."""

    def __init__(self, index: SourceIndex, text: str) -> None:
        self._index = index
        self.terms = terms_of(text)
        self._matches = {term: index.matching(term.expression) for term in self.terms}
        size = index.size()
        self._weights = {
            term: term.share * math.log(1 + (size + 1) / (len(matches) + 1))
            for term, matches in self._matches.items()
        }
        pairs = (f"NEAR({a.spellings[0]} {b.spellings[-1]}, 1)" for a, b in pairwise(self.terms))
        self._adjacent = [index.matching(pair) for pair in pairs]
        self._bm25 = index.ranked(_any_of(self.terms), _BM25_LIMIT) if self.terms else {}
        self._best_bm25 = max(self._bm25.values(), default=0.0)

    @property
    def absent(self) -> str:
        """The words that no file has. A single Chinese character is left out: it may be in other pairs."""
        words = spelled(term for term, matches in self._matches.items() if not matches)
        return ", ".join(word for word in words if len(word) > 1 or word.isascii())

    @property
    def rarer_words(self) -> str:
        """An FTS5 expression for the rarer half of the terms."""
        return _any_of(sorted(self.terms, key=self._weights.__getitem__)[len(self.terms) // 2 :])

    def hits(self, within: str | None = None) -> list[Hit]:
        """Best first. `within` is an FTS5 expression, never the user's text, that a hit must also match."""
        allowed = self._index.matching(within) if within else self._bm25
        numbers = [number for number in self._bm25 if number in allowed][:_CANDIDATES]
        return sorted(filter(None, map(self._hit, numbers)), key=lambda hit: -hit.score)

    def _hit(self, number: int) -> Hit | None:
        found = self._index.passage(number)
        if not found:
            return None
        held = sum(weight for term, weight in self._weights.items() if number in self._matches[term])
        coverage = held / sum(self._weights.values())
        closeness = sum(number in matches for matches in self._adjacent) / max(1, len(self._adjacent))
        score = coverage + 0.6 * self._bm25[number] / self._best_bm25 + 0.4 * closeness
        return Hit(self._index.name(found[0]), *found, score, coverage, closeness)


def _any_of(terms: list[Term]) -> str:
    return " OR ".join(dict.fromkeys(spelling for term in terms for spelling in term.spellings))


def distinct(hits: list[Hit], most: int) -> list[Hit]:
    """The first `most`, without duplicates such as a page and the text that it was built from."""
    kept: list[tuple[Hit, set[str], set[str]]] = []
    for hit in hits:
        words = set(re.findall(r"[^\W_]+", indexed_form(hit.passage.text).lower()))
        numbers_and_negations = {word for word in words if word.isdecimal() or is_negation(word)}
        # Passages that differ in a number or a negation may disagree, and the reader needs both.
        if not any(numbers_and_negations == theirs and _same_text(words, other) for _, other, theirs in kept):
            kept.append((hit, words, numbers_and_negations))
        if len(kept) == most:
            break
    return [hit for hit, _, _ in kept]


def _same_text(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= _SAME_TEXT * len(one | other)
