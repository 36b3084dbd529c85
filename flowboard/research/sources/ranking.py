"""Rank the passages of an index against a query, and measure how much of the query each one holds."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from flowboard.research.language import HAN, is_chinese
from flowboard.research.match import Match
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.passages import Passage
from flowboard.research.sources.repeats import without_repeats
from flowboard.research.sources.terms import Term, clues_of, spelled, terms_of
from flowboard.research.sources.translated_pages import is_chinese_version

LEAST_COVERAGE = 0.5  # a passage with this share of the query's weight is a close match
_JUDGED = 3  # a match is weak unless one of this many best passages is close
CANDIDATES = 200  # passages that are scored in full
_REACH = 3  # passages on each side that count as a passage's surroundings
_SURROUNDINGS_WEIGHT = 0.5
_CLOSENESS_WEIGHT = 0.2
_OTHER_LANGUAGE_WEIGHT = 0.4  # of a page's Chinese version, for a question with no Chinese
_MEANING_WEIGHT = 1.5  # that of words is 1


class Nearest(NamedTuple):
    """The passages that are nearest in meaning to a query."""

    model: str
    similarity: Mapping[int, float]
    close: Container[int]


@dataclass(frozen=True)
class Hit:
    source: str
    path: Path
    passage: Passage
    score: float
    coverage: float  # the share of the query's weight that the passage and its headings hold
    closeness: float  # the share of the query's neighbouring words that are neighbours in it too
    same_meaning: bool = False  # a search by meaning found it a close match

    @property
    def place(self) -> str:
        return self.passage.place or f"line {self.passage.line}"


class Query:
    """A rare word weighs more than a common one, and a word that no file has weighs most."""

    def __init__(self, index: SourceIndex, text: str, nearest: Nearest | None = None) -> None:
        self._index = index
        self.model = nearest.model if nearest else None
        self._same_meaning = nearest.close if nearest else ()
        self._size = index.size()
        self._has_chinese = re.search(f"[{HAN}]", text) is not None
        self.terms = terms_of(text)
        self._matches = {term: index.matching(term.expression) for term in self.terms}
        self._weights = {term: term.share * self._rarity(len(self._matches[term])) for term in self.terms}
        pairs = (f"NEAR({a.spellings[0]} {b.spellings[-1]}, 1)" for a, b in pairwise(self.terms))
        self._adjacent = [index.matching(pair) for pair in pairs]
        self._scores = self._in_surroundings(self._by_words())
        if nearest:
            self._scores = _fused(self._scores, nearest.similarity)

    @property
    def absent(self) -> str:
        """The words that no file has. Of Chinese, only runs that are as long as a word."""
        words = spelled(term for term, matches in self._matches.items() if not matches)
        return ", ".join(word for word in words if 1 < len(word) <= 4 or not is_chinese(word))

    @property
    def rarer_words(self) -> str:
        """An FTS5 expression for the rarer half of the terms."""
        return _any_of(sorted(self.terms, key=self._weights.__getitem__)[len(self.terms) // 2 :])

    def hits(self, within: str | None = None) -> list[Hit]:
        """Best first. `within` is an FTS5 expression, never the user's text, that a hit must also match."""
        allowed = self._index.matching(within) if within else self._scores
        numbers = [number for number in _best(self._scores) if number in allowed]
        return sorted(filter(None, map(self._hit, numbers)), key=lambda hit: -hit.score)

    def _rarity(self, passages: int) -> float:
        return math.log(1 + (self._size + 1) / (passages + 1))

    def _by_words(self) -> dict[int, float]:
        """BM25, plus a fixed amount for having a word at all: BM25 alone favours short passages."""
        scores: dict[int, float] = defaultdict(float)
        for expression, weight in clues_of(self.terms).items():
            found = self._index.scores(expression)
            rarity = math.log((self._size + 1) / (len(found) + 0.5))
            for number, score in found.items():
                scores[number] += weight * (score + rarity)
        return scores

    def _in_surroundings(self, own: Mapping[int, float]) -> dict[int, float]:
        """A passage in a part of a file that is on the subject beats one that has the words by chance."""
        scores = {}
        for number in _best(own):
            around = sum(own.get(other, 0.0) for other in self._index.neighbours(number, _REACH))
            score = own[number] + _SURROUNDINGS_WEIGHT * around / (2 * _REACH)
            scores[number] = score * (1 + _CLOSENESS_WEIGHT * self._closeness(number))
        return scores

    def _closeness(self, number: int) -> float:
        return sum(number in matches for matches in self._adjacent) / max(1, len(self._adjacent))

    def _hit(self, number: int) -> Hit | None:
        found = self._index.passage(number)
        if not found:
            return None
        held = sum(weight for term, weight in self._weights.items() if number in self._matches[term])
        coverage = held / (sum(self._weights.values()) or 1)
        score = self._scores[number]
        if not self._has_chinese and is_chinese_version(found[0]):
            score *= _OTHER_LANGUAGE_WEIGHT
        measures = score, coverage, self._closeness(number)
        return Hit(self._index.name(found[0]), *found, *measures, same_meaning=number in self._same_meaning)


def _best(scores: Mapping[int, float]) -> list[int]:
    return heapq.nsmallest(CANDIDATES, scores, key=lambda number: (-scores[number], number))


def _fused(by_words: Mapping[int, float], by_meaning: Mapping[int, float]) -> dict[int, float]:
    """Scores are added, not ranks, so that a passage that stands out in either search keeps its lead."""
    fused: dict[int, float] = defaultdict(float)
    for scores, weight in ((by_words, 1.0), (by_meaning, _MEANING_WEIGHT)):
        high = max(scores.values(), default=0.0)
        # A full list was cut off, and what is not in it scores about as much as its last.
        low = min(scores.values()) if len(scores) >= CANDIDATES else min([0.0, *scores.values()])
        for number, score in scores.items():
            fused[number] += weight * (score - low) / ((high - low) or 1)
    return fused


def match_of(hits: Sequence[Hit]) -> Match:
    """How well the best of these passages fit the query. Even a close match need not answer it."""
    if not hits:
        return "none"
    for hit in hits[:_JUDGED]:
        if hit.coverage >= LEAST_COVERAGE or hit.same_meaning:
            return "close"
    return "weak"


def _any_of(terms: list[Term]) -> str:
    return " OR ".join(dict.fromkeys(spelling for term in terms for spelling in term.spellings))


def distinct(hits: list[Hit], most: int) -> list[Hit]:
    """The first `most`, without duplicates such as a page and the text that it was built from."""
    return [hits[at] for at in without_repeats((hit.passage.text for hit in hits), most)]
