"""Detecting duplicate claims. Doubtful pairs stay separate, because a wrong merge would hide a conflict."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from flowboard.research.language import HAN_DIGITS, is_negation
from flowboard.research.lexer import tokens

_MIN_SHARED = 0.7  # the share of the longer claim's terms that the shorter must have
_STOP_WORDS = frozenset(
    {"a", "an", "the", "is", "are", "be", "of", "in", "on", "at", "that", "which", "it", "its", "this"}
    | {"also", "do", "does", "has", "have", "for", "as", "will"}
    | set("的了是在地得会将也都其该这个为")
)
_NUMBER_WORD = re.compile(
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen|half|twice|double"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty[a-z]*|hundreds?|thousands?|(?:m|b|tr)illions?"
    f"|[{HAN_DIGITS}半]+"
)
# Words that reverse or limit a statement, as a negation does.
_LIMITING = frozenset(
    {"only", "except", "unless", "if", "fail", "fails", "failed", "unable", "false", "longer", "least"}
    | {"most", "more", "less", "fewer", "over", "under", "up", "almost", "may", "might", "formerly"}
    | {"stop", "stopped", "removed", "dropped", "ended", "lacks", "denied", "anti", "former"}
    | set("仅只除难少多超约曾负副反禁停拒")
)
_PUNCTUATION = frozenset('.,;:!?"()-…《》')


class _Signature(NamedTuple):
    fixed: tuple[str, ...]  # numbers, signs and negations, which must be equal
    terms: tuple[str, ...]
    distinct: frozenset[str]  # the same terms, to rule out most pairs at once
    names: frozenset[str]  # single letters, and the terms that have a capital in the middle of the claim


@lru_cache(maxsize=20_000)
def _signature(claim: str) -> _Signature:
    fixed, terms, names = [], [], set()
    for place, token in enumerate(tokens(claim)):
        word = token.text.casefold()
        named = place > 0 and word != token.text
        if is_negation(word):
            fixed.append("not")
            terms.append("not")
        elif named or (word not in _STOP_WORDS and word not in _PUNCTUATION):
            if not word.replace("'", "").isalpha() or word in _LIMITING or _NUMBER_WORD.fullmatch(word):
                fixed.append(word)
            terms.append(word.removesuffix("'s").removesuffix("s") if len(word) > 3 else word)
            if named or (len(word) == 1 and word.isascii()):
                names.add(terms[-1])
    return _Signature(tuple(sorted(fixed)), tuple(terms or [claim]), frozenset(terms), frozenset(names))


def _are_duplicates(one: _Signature, other: _Signature) -> bool:
    """One may add a few terms, but no name, or move its opening to its end. Nothing else may differ."""
    if not (one.distinct <= other.distinct or other.distinct <= one.distinct):
        return False
    shorter, longer = sorted((one.terms, other.terms), key=len)
    if len(shorter) < _MIN_SHARED * len(longer) or (one.names | other.names).difference(shorter):
        return False
    rotations = (iter(longer[at:] + longer[:at]) for at, term in enumerate(longer) if term == shorter[0])
    return any(all(term in rest for term in shorter) for rest in rotations)


class ClaimGrouper:
    """Groups claims one at a time. Each is compared with each group's first claim, which never changes."""

    def __init__(self) -> None:
        self._first_claims: list[_Signature] = []
        self._groups_by_term: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)

    def group_of(self, claim: str) -> int:
        """The group's number, from 0; a new group gets the next."""
        signature = _signature(claim)
        terms = signature.terms
        # A duplicate lacks few of these terms, so it has at least one of the rarest few.
        rarest = sorted((self._groups_by_term[signature.fixed, term] for term in terms), key=len)
        few = int(len(terms) * (1 - _MIN_SHARED)) + 1
        for number in sorted({number for groups in rarest[:few] for number in groups}):
            if _are_duplicates(signature, self._first_claims[number]):
                return number
        for term in set(terms):
            self._groups_by_term[signature.fixed, term].append(len(self._first_claims))
        self._first_claims.append(signature)
        return len(self._first_claims) - 1
