"""Noticing a sentence that repeats its quote's words with a negation added or taken away.

A paraphrase or a translation shares too few words for this, and is left to the reviewer.
"""

import re
from collections.abc import Sequence

from flowboard.research.checking.permissions import is_permission_reversed
from flowboard.research.language import HAN

_WORD = re.compile(rf"[a-z0-9]+|[{HAN}]|[,.;:，。；：]")
_NEGATIONS = frozenset({"not", "never", "no", *"不没未无勿"})
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\bcan(?:no|['’])t\b", "can not"),
        (r"\bwon['’]t\b", "will not"),
        (r"n['’]t\b", " not"),
        (r"\bno longer\b", "not"),
        (r"\bnot (?:only|just|until)\b|\b(?:do|does|did|a|an|the|any)\b", " "),
        (r"(?<=[a-z]{3})(?:ed|es|e|s)\b", ""),
        ("不[仅但断同过少错久管论]|无[论线]|未来|[并也都将]", ""),
        ("无法|不可以?|不能够?", "不能"),
        ("可以|能够", "能"),
        ("无需|无须|不必", "不需要"),
        ("必须|不[得能]不", "需要"),
        ("不再", "不"),
    )
]
_OTHER_NEGATIVES = re.compile(
    r"\b(?:without|neither|nor|none|nothing|unless|except|fail\w*|lack\w*|un\w+ed|unable|refus\w+)\b"
    r"|\b(?:nobody|prohibit|forbid|disallow)|禁止|严禁|避免|除非"
)
_REACH = 3  # how many words before a phrase its negation may stand


def is_reversed(sentence: str, quotes: Sequence[str]) -> bool:
    if is_permission_reversed(sentence, quotes):
        return True
    ours = _words(sentence)
    theirs = [word for quote in quotes for word in (*_words(quote), ".")]
    return _drops(ours, theirs, " ".join(quotes)) or _drops(theirs, ours, sentence)


def _words(text: str) -> list[str]:
    text = text.casefold()
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return _WORD.findall(text)


def _drops(negative: list[str], other: list[str], other_text: str) -> bool:
    """Whether `other` has a phrase that `negative` only has negated, and never negates it."""
    if _OTHER_NEGATIVES.search(other_text.casefold()):
        return False
    ours, theirs = _phrases(negative), _phrases(other)
    has_no_negation = _NEGATIONS.isdisjoint(other)
    for phrase in ours.keys() & theirs.keys():
        if any(_is_negated(other, at) for at in theirs[phrase]):
            continue
        if not all(_is_negated(negative, at) for at in ours[phrase]):
            continue
        subjects = {other[at - 1] for at in theirs[phrase] if at}
        for at in ours[phrase]:
            negation = negative[at - 1]
            is_its_phrase = negation in _NEGATIONS and len(phrase) == (2 if negation.isascii() else 3)
            same_subject = at > 1 and negative[at - 2] in subjects
            if is_its_phrase and (same_subject or has_no_negation):
                return True
    return False


def _phrases(words: list[str]) -> dict[tuple[str, ...], list[int]]:
    """Where each run of two or three words begins. English is compared by two, and Chinese by three."""
    places: dict[tuple[str, ...], list[int]] = {}
    for size in (2, 3):
        for at in range(len(words) - size + 1):
            if words[at].isalnum():
                places.setdefault(tuple(words[at : at + size]), []).append(at)
    return places


def _is_negated(words: list[str], at: int) -> bool:
    for word in reversed(words[max(0, at - _REACH) : at]):
        if word in _NEGATIONS:
            return True
        if not word.isalnum():
            break
    return False
