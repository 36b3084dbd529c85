"""Finding the quotations of a draft, and looking for each in the saved sources."""

import re
from collections.abc import Iterable
from functools import lru_cache

from flowboard.research.checking.blocks import Block, Span
from flowboard.research.checking.dates import blanked
from flowboard.research.language import is_negation
from flowboard.research.lexer import tokens
from flowboard.research.reports.drafts import CLAIM_ID, CODE, URL

_LATIN = "A-Za-z0-9À-ɏ"
_QUOTATION = re.compile(
    "|".join(
        (
            r"“(?:[^“”]|“[^“”]*+”)*+”",
            r"「(?:[^「」]|「[^「」]*+」)*+」",
            # One that is never closed runs to the end of its block. After a digit, " means inches.
            rf'(?:[“„‟〝❝＂]|(?<![{_LATIN}])["”]|(?<=[A-Za-z])"(?=\S[^"]*+"))[^"“”〞〟❞＂]*+["“”〞〟❞＂]?',
            r"「[^」]*+」?|『[^』]*+』?|﹁[^﹂]*+﹂|﹃[^﹄]*+﹄|｢[^｣]*+｣|«[^»]*+»|»[^«»]*+«|‹[^›]*+›",
            r"&(?:quot|ldquo|#34|#8220);.{1,2000}?&(?:quot|rdquo|#34|#8221);",
            rf"(?<![{_LATIN}])[‘‚'＇](?!\s|\d\ds\b)(?:[^‘’'＇]|(?<=[{_LATIN}])['’](?=[{_LATIN}]))++[‘’'＇]",
        )
    ),
    re.DOTALL,
)
_ATTRIBUTION = re.compile(r"(?:\n\s*+(?:—|--)|——)[^\n。]{1,60}\s*+$")
_OMISSION = re.compile(r"\[?(?:\.{3,}|…++|(?:\. ){2}\.)\]?")
_MAX_OMITTED = 400  # characters
_MAX_TRIES = 200


def quotations_in(block: Block) -> list[Span]:
    """Words in quotation marks, outside code. A block quote with other words is a quotation as a whole."""
    if block.kind == "code":
        return []
    text = blanked(block.text, [found.span() for found in CODE.finditer(block.text)], "\0")
    spans = [Span(each.start(), each.start() + len(each[0].rstrip())) for each in _QUOTATION.finditer(text)]
    if block.kind == "quote":
        attribution = _ATTRIBUTION.search(text)
        body = text[: attribution.start()] if attribution else text
        if any(map(str.isalnum, blanked(body, list(spans)))):
            spans = [Span(len(body) - len(body.lstrip()), len(body.rstrip()))]
    return [span for span in spans if _words(block.text[span.start : span.end]).strip()]


def is_quoted_from(quotation: str, texts: Iterable[str]) -> bool:
    """Case and punctuation may differ. An ellipsis may stand for a few lines that hold no negation."""
    pieces = [words for words in map(_words, _OMISSION.split(quotation)) if words.strip()]
    return not pieces or any(_has_in_order(_source_words(text), pieces) for text in texts)


def _words(text: str) -> str:
    """Each word between spaces. Hyphens are gone from them, as line wrapping may have added some."""
    text = CLAIM_ID.sub(" ", URL.sub(" ", text))  # as in a block's text
    words = (token.text.casefold() for token in tokens(text) if any(map(str.isalnum, token.text)))
    return f" {' '.join(words)} "


_source_words = lru_cache(maxsize=64)(_words)


def _has_in_order(source: str, pieces: list[str]) -> bool:
    at = -1
    for _ in range(_MAX_TRIES):
        at = source.find(pieces[0], at + 1)
        if at < 0:
            return False
        if _follow(source, at + len(pieces[0]) - 1, pieces[1:]):
            return True
    return False


def _follow(source: str, at: int, pieces: list[str]) -> bool:
    for piece in pieces:
        found = source.find(piece, at, at + _MAX_OMITTED + len(piece))
        if found < 0 or any(map(is_negation, source[at:found].split())):
            return False
        at = found + len(piece) - 1
    return True
