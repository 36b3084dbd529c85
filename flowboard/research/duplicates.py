"""Telling when two claims say the same. In doubt they stay apart: a wrong merge would hide a conflict."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from flowboard.research.language import HAN_DIGITS, is_negation
from flowboard.research.lexer import tokens

_SHARED = 0.7  # of the longer claim's terms, the share that the shorter must have
_FILLER = frozenset(
    {"a", "an", "the", "is", "are", "be", "of", "in", "on", "at", "that", "which", "it", "its", "this"}
    | {"also", "do", "does", "has", "have", "for", "as", "will"}
    | set("的了是在地得会将也都其该这个为")
)
_NUMBER_WORD = re.compile(
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen|half|twice|double"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty[a-z]*|hundreds?|thousands?|(?:m|b|tr)illions?"
    f"|[{HAN_DIGITS}半]+"
)
# Words that turn or bound a statement as a negation does.
_LIMITING = frozenset(
    {"only", "except", "unless", "if", "fail", "fails", "failed", "unable", "false", "longer", "least"}
    | {"most", "more", "less", "fewer", "over", "under", "up", "almost", "may", "might", "formerly"}
    | {"stop", "stopped", "removed", "dropped", "ended", "lacks", "denied", "anti", "former"}
    | set("仅只除难少多超约曾负副反禁停拒")
)
_PUNCTUATION = frozenset('.,;:!?"()-…《》')


class _Gist(NamedTuple):
    fixed: tuple[str, ...]  # figures, signs and negations: these must be the same
    terms: tuple[str, ...]
    distinct: frozenset[str]  # the same terms, to rule out most pairs at once
    names: frozenset[str]  # lone letters, and the terms that have a capital in the middle of the claim


@lru_cache(maxsize=20_000)
def _gist(claim: str) -> _Gist:
    fixed, terms, names = [], [], set()
    for place, token in enumerate(tokens(claim)):
        word = token.text.casefold()
        named = place > 0 and word != token.text
        if is_negation(word):
            fixed.append("not")
            terms.append("not")
        elif named or (word not in _FILLER and word not in _PUNCTUATION):
            if not word.replace("'", "").isalpha() or word in _LIMITING or _NUMBER_WORD.fullmatch(word):
                fixed.append(word)
            terms.append(word.removesuffix("'s").removesuffix("s") if len(word) > 3 else word)
            if named or (len(word) == 1 and word.isascii()):
                names.add(terms[-1])
    return _Gist(tuple(sorted(fixed)), tuple(terms or [claim]), frozenset(terms), frozenset(names))


def _alike(one: _Gist, other: _Gist) -> bool:
    """One may add a few terms, but no name, or move its opening to its end. Nothing else may differ."""
    if not (one.distinct <= other.distinct or other.distinct <= one.distinct):
        return False
    shorter, longer = sorted((one.terms, other.terms), key=len)
    if len(shorter) < _SHARED * len(longer) or (one.names | other.names).difference(shorter):
        return False
    turned = (iter(longer[at:] + longer[:at]) for at, term in enumerate(longer) if term == shorter[0])
    return any(all(term in rest for term in shorter) for rest in turned)


class ClaimGrouper:
    """Sorts claims into groups as they come. A group is known by its first claim, and never changes it."""

    def __init__(self) -> None:
        self._firsts: list[_Gist] = []
        self._holding: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)

    def group_of(self, claim: str) -> int:
        """The group's number, from 0; a new group gets the next."""
        gist = _gist(claim)
        terms = gist.terms
        # A like claim lacks few of these terms, so it holds at least one of the rarest few.
        rarest = sorted((self._holding[gist.fixed, term] for term in terms), key=len)
        few = int(len(terms) * (1 - _SHARED)) + 1
        for number in sorted({number for holders in rarest[:few] for number in holders}):
            if _alike(gist, self._firsts[number]):
                return number
        for term in set(terms):
            self._holding[gist.fixed, term].append(len(self._firsts))
        self._firsts.append(gist)
        return len(self._firsts) - 1
