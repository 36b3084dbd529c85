"""What is changed as a figure is, though it is not one: AES-256, Tuesday, "twice", "early March", 八折."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.research.checking.attribution.rates import THINGS, basis_of
from flowboard.research.checking.dates import blanked, dates_in
from flowboard.research.checking.numerals import folded, value_of


class Variant(NamedTuple):
    start: int
    end: int
    family: str
    meaning: str


# By family: each meaning's words, in order.
_FAMILIES = {
    "weekday": [
        rf"\b{english}days?\b|(?:周|星期|礼拜){chinese}(?![次个般直起])"
        for english, chinese in zip(
            ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun"),
            (*"一二三四五六", "[日天](?!志)"),
            strict=True,
        )
    ],
    "quarter": [
        rf"\bQ{n}\b|\b{english} quarter\b|第?[{chinese}{n}]季度"
        for n, (english, chinese) in enumerate(
            zip(("first", "second", "third", "fourth"), "一二三四", strict=True), 1
        )
    ],
    "half": [r"\bH1\b|\bfirst half\b|上半年", r"\bH2\b|\bsecond half\b|下半年"],
    "multiple": [r"\bhalved\b|减半", r"\bdoubled\b|翻一?[倍番]", r"\btripled\b", r"\bquadrupled\b|翻两番"],
    "frequency": [
        r"\bonce(?= an? | per | every )|(?<![十第每这那上下])一次(?!性)",
        r"\btwice\b|两次",
        r"\bthree times\b|(?<![十第])三次",
    ],
    "magnitude": [
        r"\bdozens of|[数几]十(?![万亿])",
        r"(?<!of )\bhundreds of(?! thou| mill)|[数几]百(?![万亿])",
        r"(?<!of )\bthousands of|[数几]千(?![万亿])",
        r"\btens of thousands|[数几]万",
        r"\bhundreds of thousands|[数几]十万",
        r"(?<!of )\bmillions of|[数几]百万",
    ],
}
_WORDED = [
    (re.compile(words, re.IGNORECASE | re.ASCII), family, str(meaning))
    for family, meanings in _FAMILIES.items()
    for meaning, words in enumerate(meanings)
]
_HAN = "[一二两三四五六七八九十]{1,3}"
_NUMBERED = {
    "discount": re.compile(rf"({_HAN}|\d\d?) ?折"),
    "rank": re.compile(rf"(?:位居|位列|名列|排名|排在)[^，。\d]{{0,4}}第 ?({_HAN}|\d{{1,3}})"),
}
_NAME = re.compile(r"(?<![\w-])([A-Z][A-Za-z]{0,11})-?(\d{1,5})(?![\w]|\.\d)", re.ASCII)
_COUNTED = re.compile(rf"(?<![\d.,])(\d[\d,.]{{0,15}}) ?[个位名台辆家]?({THINGS})s?(?![a-z])")
# Neighbouring parts overlap, since people draw the lines differently.
_PARTS = {  # the words before and after a month or a year, its days, and its months
    "early": (r"early|(?:start|beginning) of", r"初(?![步期始级中])|上旬", range(1, 13), range(1, 6)),
    "mid": (r"mid|middle of", r"中旬", range(10, 22), range(4, 10)),
    "late": (r"late|end of", r"底|末|下旬", range(19, 32), range(8, 13)),
    "first half": (r"first half of", r"上半[年月]", range(1, 16), range(1, 7)),
    "second half": (r"second half of", r"下半[年月]", range(15, 32), range(7, 13)),
}
_YEAR = re.compile(r"(?<![\d.])([12]\d{3})(?!\d)(?: ?年)?")


def _parts_of_dates(text: str) -> Iterator[Variant]:
    """Such as "early March" and 2025年底."""
    dates = list(dates_in(text))
    rest = blanked(text, sorted(each[:2] for each in dates))
    wholes = [(*each.span(), f"year {each[1]}") for each in _YEAR.finditer(rest)]
    wholes += [(start, end, f"month {date.month}") for start, end, (date, *_) in dates if not date.day]
    for start, end, family in wholes:
        for part, (leading, trailing, _, _) in _PARTS.items():
            before = re.search(rf"(?i:\b(?:{leading}))[ -]$", text[max(0, start - 20) : start])
            after = re.match(trailing, text[end : end + 4])
            if before:
                yield Variant(start - len(before[0]), end, family, part)
            elif after:
                yield Variant(start, end + after.end(), family, part)


def _implied_parts(text: str) -> set[tuple[str, str]]:
    """30 September 2025 is in late September, and in the second half of 2025."""
    implied = set()
    for date in (each for found in dates_in(folded(text)) for each in found.readings):
        for part, (_, _, days, months) in _PARTS.items():
            if date.day in days:
                implied.add((f"month {date.month}", part))
            if date.year and date.month in months:
                implied.add((f"year {date.year}", part))
    return implied


def variants_in(text: str) -> Iterator[Variant]:
    text = folded(text)
    worded = [
        Variant(*each.span(), family, meaning)
        for form, family, meaning in _WORDED
        for each in form.finditer(text)
    ]
    yield from _parts_of_dates(text)
    yield from worded
    for family, form in _NUMBERED.items():
        for found in form.finditer(text):
            digits = "".join(str(value_of(each)) for each in found[1]) if family == "discount" else found[1]
            yield Variant(*found.span(), family, str(value_of(digits)))
    for found in _NAME.finditer(blanked(text, sorted((each.start, each.end) for each in worded))):
        yield Variant(*found.span(), f"name {found[1].lower()}", found[2])
    for found in _COUNTED.finditer(text):  # 86,000 users are not 86,000 servers
        yield Variant(*found.span(), f"count {found[1].replace(',', '')}", basis_of(found[2]))


def changed_variants(sentence: str, quotes: str) -> list[Variant]:
    """Those that the quotes lack, while they have another of the family that the sentence leaves unused."""
    ours = list(variants_in(sentence))
    if not ours:
        return []
    quoted = {each[2:] for each in variants_in(quotes)} | _implied_parts(quotes)
    unused = {family for family, _ in quoted - {each[2:] for each in ours}}
    return [each for each in ours if each.family in unused and each[2:] not in quoted]
