"""The words of a text that may say what a figure is of, in a form in which two wordings can be compared."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flowboard.research.language import HAN

_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an the this that these those it its they their them we our you your he she his her of in on at by "
        "for from to with without as into over under up out about per each every and or but if so than then "
        "is are was were be been being has have had do does did can could may might must shall should will "
        "would not no only just also still both all any some such there which who what when while where "
        "more most less least very within after before since between respectively get gets got s t",
    )
)
_COMMON_HAN = re.compile(
    "必须|需要|可以|应当|应该|达到|分别|对于|方面|其中|最多|最高|至少|超过|不得|不能|大约|左右|以上|以下|以内|进行|一次"
    "|[的为是和与及了或而也但该将把于仅只]|在(?![线职岗建])|(?<![成首])都|有(?![效线限])|被(?!动)|其(?![他它余])|(?<![规原细])则"
)
_WORD = re.compile(rf"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ0-9]*+|[{HAN}]++")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ment|ed|es|e|(?<!s)s)$")
_ALIKE = {"pric": "cost", "fee": "cost", "charg": "cost", "kept": "keep", "held": "hold"}
_LETTERS = "甲乙丙丁"  # as A and B do, they name a thing by themselves
# The ways to state a limit are one term. "Maximum" and 最高 are not: they also pick the largest of several.
_CEILING = r"上限|不[得能可应]?(?:超过|[高大多]于)|\b(?:upper limit|ceiling|at most|not exceed|no more than)"
_FLOOR = r"下限|至少|不[得能可应]?[低小少]于|\b(?:lower limit|at least|no (?:less|fewer) than)"
_LIMIT = re.compile(  # only just before a figure, which is NUL here
    rf"(?<![出过于])(?:(?P<ceiling>{_CEILING})|(?P<floor>{_FLOOR}))(?=(?: is| of)?[为是: *]{{0,4}}\0)",
    re.IGNORECASE,
)
_HAN_TERM = re.compile(f"[{HAN}]+")


class Term(NamedTuple):
    at: int
    text: str


def terms_in(text: str) -> Iterator[Term]:
    """English words without their endings, and each two neighbouring Chinese characters."""
    yield from (Term(found.start(), f"<{found.lastgroup}>") for found in _LIMIT.finditer(text))
    text = _LIMIT.sub(lambda limit: " " * len(limit[0]), text)
    for found in _WORD.finditer(_COMMON_HAN.sub(lambda common: " " * len(common[0]), text)):
        word, at = found[0], found.start()
        if _HAN_TERM.match(word):
            yield from (Term(at + n, word[n : n + 2]) for n in range(len(word) - 1))
            yield from (Term(at + n, letter) for n, letter in enumerate(word) if letter in _LETTERS)
        elif word.lower() not in _COMMON or _is_name(text, found):
            stem = _ENDING.sub("", _ENDING.sub("", word.lower()))
            yield Term(at, _ALIKE.get(stem, stem))


def _is_name(text: str, found: re.Match[str]) -> bool:
    """The A of "plan A"."""
    before = text[max(0, found.start() - 2) : found.start()].strip()
    return found[0] == "A" and (before[-1:].isalpha() or not re.match(" [a-z]", text[found.end() :][:2]))


def share_found(terms: Iterable[str], others: Iterable[str]) -> float:
    """By words and by single characters, since many pairs of characters lie across two words."""
    wanted = _pieces(terms)
    return len(wanted & _pieces(others)) / len(wanted) if wanted else 1.0


def _pieces(terms: Iterable[str]) -> set[str]:
    return {piece for term in terms for piece in (term if _HAN_TERM.match(term) else [term])}
