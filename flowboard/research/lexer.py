"""Splitting text into words, numbers and punctuation for comparison. White space and markup are skipped."""

import html
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.research.language import HAN_DIGITS, UNSPACED


class Token(NamedTuple):
    text: str  # with typography normalised
    start: int
    end: int


# Maps one character to one, so that offsets stay valid. NFKC is not used, because it turns 10² into 102.
_FOLD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | {
    ord(variant): ord(plain)
    for plain, variants in {"-": "‐‑‒–−﹣", "'": "‘’‚‛ʼ", '"': "“”„‟«»「」『』", "[": "【", "]": "】"}.items()
    for variant in variants
}
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"
_IN_WORD = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"} | dict.fromkeys(_INVISIBLE, "")
)
_MARKS = {"'": '"', "，": ",", "、": ",", "。": ".", "—": "-", "―": "-"}

_LETTER = rf"[^\W_{UNSPACED}]"
_ALPHA = rf"[^\W\d_{UNSPACED}]"
_TAGS = "a|b|i|u|p|br|em|strong|code|tt|kbd|span|div|li|ul|ol|td|th|tr|sub|sup|mark|small|h[1-6]"
_MARKUP = rf"""
    ^[ \t]*+(?:(?:[>*•-]|\#{{1,6}}+|//++)[ \t]++)++     # bullets, headings, quote and comment margins
  | ^[ \t|:]*+[-=]{{3}}[-=|: \t]*+\r?$                    # rules, and the line under a table's header
  | \]\((?:[^\s()\[\]]|\([^\s()\[\]]*+\))*+\)             # a link's target
  | \[\^\w++\] | (?<=[.,;。，])(?:\[\d{{1,3}}\])++          # footnote marks
  | </?(?:{_TAGS})(?:\s[\w-]++=[^<>]*+)?\s?/?>
  | \\(?=[^\w\s]|_) | [`\[\]{_INVISIBLE}] | _++ | (?<!\|)\|(?!\|)
"""
_TOKEN = re.compile(
    rf"""
    (?P<operator> (?<=[A-Za-z0-9)])\*++(?=[A-Za-z0-9(]) | (?<=\S[ ])\*{{1,2}}(?=[ ]) )
  | (?P<markup> {_MARKUP} | \*++ )
  | (?P<entity> &\#?\w{{2,8}}; )
  | (?P<word>
        (?: (?<!{_LETTER})(?<![%)-]) [-+]?[$€£¥]?\.?(?=\d) )?
        {_LETTER}
        (?: {_LETTER} | [\u0300-\u036f] | [{_INVISIBLE}]++(?={_LETTER}) | (?:_++|')(?={_LETTER})
          | (?<=\d)[.,:/](?=\d) | (?<={_ALPHA})[-\u00ad][ \t\r]*+[\n\f]?[ \t]*+(?={_ALPHA}) )*+
        (?: (?<=\d) (?:[ \u00a0\u202f]?[%‰] | [ ]?[十百千万亿萬億]++) )?
      | [{HAN_DIGITS}]++ )
  | (?P<mark> \.{{3}} | [-—―]++ | \S )
    """,
    re.VERBOSE | re.MULTILINE,
)
_HYPHENS_AND_SPACES = re.compile(r"(?<=.)-|\s")


def tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text.translate(_FOLD)):
        kind, raw = found.lastgroup, found[0]
        if kind == "word":
            yield Token(raw if raw.isascii() and raw.isalnum() else _word(raw), *found.span())
        elif kind == "entity":
            yield from (Token(each.text, *found.span()) for each in _entity(raw))
        elif kind != "markup":
            yield Token(_mark(raw), *found.span())


def markup(text: str) -> Iterator[str]:
    """What `tokens` skips, apart from white space."""
    found = _TOKEN.finditer(text.translate(_FOLD))
    return (text[each.start() : each.end()].strip() for each in found if each.lastgroup == "markup")


def _word(raw: str) -> str:
    """Normalise a word. Hyphens are removed, because line wrapping may have added them."""
    return _HYPHENS_AND_SPACES.sub("", unicodedata.normalize("NFC", raw.translate(_IN_WORD)))


def _mark(raw: str) -> str:
    if raw == "...":
        return "…"
    if raw[0] in "-—―":
        return "-"
    return _MARKS.get(raw, raw)


def _entity(raw: str) -> Iterator[Token]:
    decoded = html.unescape(raw)
    return iter([Token(raw, 0, 0)]) if decoded == raw else tokens(decoded)
