"""Noticing a sentence that allows what its quote forbids, or the reverse, in any of the usual words.

The action must be repeated: "must stay at home" is a fair reading of "must not stay abroad".
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flowboard.research.language import HAN, is_negation

_ALLOWED = r"(?:allow(?:s|ed)?|permit(?:s|ted)?|permissible|authori[sz]ed)(?: to)?"
_FORBIDDEN = r"(?:forbid(?:s|den)?|prohibit(?:s|ed)?|disallow(?:s|ed)?|ban(?:s|ned)?|barred)(?: to| from)?"
_MODAL = "(?:can|may|must|shall|should)"
_NOT = "(?:not|never|no longer)"
_ALLOWED_ZH = "可以|能够|允许|准许|容许|准予|应当|应该"
_RULE = re.compile(
    rf"(?P<not_forbidden>\b{_NOT} {_FORBIDDEN}\b|(?:不再?|未|没有?)被?禁止|不得不|不能不)"
    rf"|(?P<forbidden>\b(?:(?:{_MODAL} )?{_NOT} (?:be )?{_ALLOWED}|{_MODAL} {_NOT}(?! only)|{_FORBIDDEN})\b"
    rf"|不再?被?(?:{_ALLOWED_ZH}|[得准许可能应])|禁止|严禁|[切请]勿|无法|无权)"
    rf"|\b(?:{_MODAL} be )?{_ALLOWED}\b|\b{_MODAL}\b|{_ALLOWED_ZH}|必须|有权|[可能应须]"
)
_CLAUSE_END = re.compile(r"[,;:!?，。；：！？|]|\.(?!\d)|\b(?:but|while|whereas)\b|但是?")
_WORD = re.compile(rf"[a-z0-9]+|[{HAN}]")
_FILLERS = frozenset(
    {"a", "an", "the", "any", "is", "are", "be", "being", "do", "does", "strictly", *"被将把也都均"}
)
_ENDING = re.compile(r"(?<=[a-z]{2})(?:ing|ed|es|e|s)$")
_NO_SUBJECT = re.compile(r"\s*no (?!more|less|fewer|later|earlier|matter)")
_REACH = 40  # words of a subject, and of an action


class _Rule(NamedTuple):
    subject: tuple[str, ...]
    allowed: bool  # what is required is also allowed
    action: tuple[str, ...]


def is_permission_reversed(sentence: str, quotes: Sequence[str]) -> bool:
    theirs = {rule for quote in quotes for rule in _rules(quote)}
    for ours in set(_rules(sentence)):
        alike = [each for each in theirs if _are_alike(ours, each)]
        # A quote may allow to one what it forbids to another.
        shared = [_shared_ending(ours.subject, each.subject) for each in alike]
        most = max(shared, default=0)
        nearest = [each for each, size in zip(alike, shared, strict=True) if size == most]
        if nearest and all(each.allowed != ours.allowed for each in nearest):
            return True
    return False


def _rules(text: str) -> Iterator[_Rule]:
    text = " ".join(text.casefold().replace("*", "").split())
    text = re.sub(r"n['’]t\b", " not", re.sub(r"\bcan(?:no|['’])t\b", "can not", text))
    for clause in _CLAUSE_END.split(text):
        written = [each for each in _WORD.finditer(clause) if each[0] not in _FILLERS]
        starts, words = [each.start() for each in written], tuple(_stem(each[0]) for each in written)
        for found in _RULE.finditer(clause):
            before, after = (bisect_left(starts, at) for at in found.span())
            subject, allowed = words[max(0, before - _REACH) : before], not found["forbidden"]
            if subject and _NO_SUBJECT.match(clause):  # "No visitor may enter"
                subject, allowed = subject[1:], not allowed
            yield _Rule(subject, allowed, words[after : after + _REACH])


def _stem(word: str) -> str:
    return word if is_negation(word) else _ENDING.sub("", word)


def _are_alike(one: _Rule, other: _Rule) -> bool:
    same_subject = bool(one.subject) and one.subject == other.subject
    if not same_subject and any(
        each.allowed and any(map(is_negation, each.subject)) for each in (one, other)
    ):
        return False  # "nobody may" allows nothing
    shorter, longer = sorted((one.action, other.action), key=len)
    if not shorter:  # "Smoking is forbidden"
        return same_subject and not longer
    return len("".join(shorter)) > 1 and longer[: len(shorter)] == shorter


def _shared_ending(one: Sequence[str], other: Sequence[str]) -> int:
    size = min(len(one), len(other))
    return next((at for at in range(size) if one[-1 - at] != other[-1 - at]), size)
