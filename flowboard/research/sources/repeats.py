"""Leaving out the passages of a search that repeat others, as those of a manual's PDF and its EPUB do."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flowboard.research.language import is_negation
from flowboard.research.sources.terms import indexed_form

_SAME_WORDS = 0.8  # the share of their words that two copies have in common
_SHORTEST_PART = 50  # characters; "Not supported." may be said of two things
_SENTENCE_END = re.compile(r"[.!?:](?:\s+|$)|[。！？：]|\n\s*\n")


class _Wording(NamedTuple):
    words: set[str]
    fixed: list[str]  # numbers and negations, in their order
    sentences: str  # without spaces or bullets, each between line feeds


def without_repeats(texts: Iterable[str], most: int) -> list[int]:
    """The positions of at most `most` texts. One that holds all of an earlier one takes its place."""
    kept: list[tuple[int, _Wording]] = []
    for position, text in enumerate(texts):
        new = _wording(text)
        if any(_is_copy(new, each) or _is_part(new, each) for _, each in kept):
            continue
        held = [at for at, (_, each) in enumerate(kept) if _is_part(each, new)]
        if held:
            kept[held[0]] = position, new
            kept = [each for at, each in enumerate(kept) if at not in held[1:]]
        else:
            kept.append((position, new))
        if len(kept) == most:
            break
    return [position for position, _ in kept]


def _wording(text: str) -> _Wording:
    words = re.findall(r"[^\W_]+", indexed_form(text).lower())
    fixed = [word for word in words if word.isdecimal() or is_negation(word)]
    unmarked = re.sub(r"(?m)^\s*[-•*] ", "", text).casefold()
    sentences = ("".join(each.split()) for each in _SENTENCE_END.split(unmarked))
    return _Wording(set(words), fixed, "\n".join(["", *filter(None, sentences), ""]))


def _is_copy(one: _Wording, other: _Wording) -> bool:
    """Passages that differ in a number or a negation may disagree, and the reader needs both."""
    shared = len(one.words & other.words)
    return one.fixed == other.fixed and shared >= _SAME_WORDS * len(one.words | other.words)


def _is_part(part: _Wording, whole: _Wording) -> bool:
    return len(part.sentences) >= _SHORTEST_PART and part.sentences in whole.sentences
