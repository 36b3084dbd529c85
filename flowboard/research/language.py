"""Character classes and word lists for English and Chinese text."""

import re

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
# Scripts that put no space between words: Han, kana, Thai, Lao, Burmese and Khmer.
UNSPACED = HAN + "\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
HAN_DIGITS = "零〇一二两三四五六七八九十百千万亿兩萬億"
NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nor", "neither", "without", "cannot", "nobody", "nothing"}
    | {"hardly", "rarely", "seldom", "scarcely", "barely"}
    | set("不没沒无無非未否勿莫")
)

_HAN = re.compile(f"[{HAN}]")
_LATIN_WORD = re.compile("[A-Za-z]+")


def is_negation(word: str) -> bool:
    return word.casefold() in NEGATIONS or word.casefold().endswith(("n't", "n’t"))


def is_chinese(text: str) -> bool:
    """Chinese questions are full of English names, so a character counts for more than a word."""
    return 1.5 * len(_HAN.findall(text)) > len(_LATIN_WORD.findall(text))
