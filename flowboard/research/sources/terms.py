"""Preparing text for the index, and splitting a query into terms.

Chinese has no spaces, so it is indexed as overlapping pairs of characters.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flowboard.research.language import HAN

MOST_TERMS = 48
_PAIR_WEIGHT, _PART_WEIGHT = 0.3, 0.5
_MOST_PARTS = 4
_NAME_PART = re.compile(r"(?<![^._])[^\W\d_][^\W_]+")
_PAIRED = f"{HAN}\u3040-\u30ff\uac00-\ud7af"
_RUN = re.compile(f"[{_PAIRED}]+(?:\\n *[{_PAIRED}]+)*")  # a wrapped line may break inside a word
_WORD = re.compile(f"[{_PAIRED}]+|[^\\W{_PAIRED}]+(?:\\.[^\\W{_PAIRED}]+)*")
_ENDINGS = re.compile(r"n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\bwork(?=\?|$)")  # as in "How does it work?"
_ENGLISH_STOP_WORDS = """
    a about actually after again all already also always am an and another any anyone anything are as at be
    because been before being between both but by can could did do does doing done each either else even ever
    exactly explain for from get gets had happen happens has have he her here him his how i if in into is it
    its just kind know long many may me mean means might much must my myself no not of often on one ones onto
    or our please quite rather really shall she should so some someone something sometimes still such tell
    than that the their them then there these they thing things this those to too us very want was way we were
    what when where whether which while who whom whose why will with would yet you your yourself
"""
_STOP_WORDS = frozenset(_ENGLISH_STOP_WORDS.split())
_CHINESE_STOP_WORDS = re.compile(
    "(?:怎么|怎样|如何)(?:工作|运作)|"
    "为什么|是什么|有什么|什么时候|什么|怎么样|怎么办|怎么|怎样|如何|有哪些|哪些|哪个|哪里|是多少|多少|多久|是否|是不是|有没有"
    "|能不能|能否|可不可以|可以|应该|请问|一个|一下|我们|这个|那个|是谁|(?<!目)的|[吗呢吧啊]|了(?!解)|(?<![自忘])我"
)
# Mostly grammar, but also part of real words, so they get a low weight instead of being left out.
_CHINESE_PARTICLES = frozenset("是在会被把将和与或及有能要对从到为就都也还该")


class Term(NamedTuple):
    """A passage has the term if it has any of `spellings`, each of which is a quoted FTS5 string."""

    word: str
    spellings: tuple[str, ...]
    share: float = 1.0  # its weight; a Chinese character is about half a word

    @property
    def expression(self) -> str:
        return f"({' OR '.join(self.spellings)})"


def indexed_form(text: str) -> str:
    if text.isascii():
        return text
    return _RUN.sub(lambda run: f" {' '.join(_pairs(''.join(run[0].split())))} ", _folded(text))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _pairs(run: str) -> list[str]:
    """The last character also stands alone, so that every character begins a token."""
    return [run[start : start + 2] for start in range(len(run))]


def terms_of(query: str) -> list[Term]:
    """Only letters and digits get through, inside quotes, so nothing in a query is FTS5 syntax."""
    text = _ENDINGS.sub("", _folded(query).lower())
    words = [word for word in _WORD.findall(_CHINESE_STOP_WORDS.sub(" ", text)) if word not in _STOP_WORDS]
    terms = (term for word in words or _WORD.findall(text) if word.strip("_.") for term in _terms(word))
    return list(dict.fromkeys(terms))[:MOST_TERMS]


def clues_of(terms: list[Term]) -> dict[str, float]:
    """FTS5 expressions that speak for a passage, each with its weight. They are looser than the terms.

    Everyday Chinese shares characters with the formal word (删掉, 删除), so each counts alone.
    A name such as `Pool.imap` is seldom written out where it is defined, so its parts count too.
    """
    clues: dict[str, float] = {}
    for term in terms:
        if _RUN.match(term.word):
            clues |= dict.fromkeys(term.spellings, _PAIR_WEIGHT)
            clues[f'"{term.word}"*'] = 2 * term.share
        else:
            for part in _NAME_PART.findall(term.word)[:_MOST_PARTS]:
                clues.setdefault(f'"{part}"', _PART_WEIGHT)
            clues[term.spellings[0]] = 1.0
    return clues


def spelled(terms: Iterable[Term]) -> list[str]:
    """The terms as a person would list them, with Chinese characters joined into their runs again."""
    words: list[str] = []
    for term in terms:
        if words and f'"{words[-1][-1]}{term.word}"' in term.spellings:
            words[-1] += term.word
        else:
            words.append(term.word)
    return words


def _terms(word: str) -> Iterator[Term]:
    if not _RUN.match(word):
        yield Term(word, (f'"{word}"',))
    elif len(word) == 1:
        yield Term(word, (f'"{word}"*',), _share(word))
    else:
        # Nothing says where the words end, so a character counts as found with either of its neighbours.
        pairs = [f'"{pair}"' for pair in _pairs(word)[:-1]]
        for place, character in enumerate(word):
            yield Term(character, tuple(pairs[max(0, place - 1) : place + 1]), _share(character))


def _share(character: str) -> float:
    return 0.1 if character in _CHINESE_PARTICLES else 0.5
