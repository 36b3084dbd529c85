"""Finding the words that say how often, or for each of what: "nightly", "per user", 每周, 每台."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from flowboard.research.checking.dates import blanked
from flowboard.research.checking.numerals import IN_HAN, IN_WORDS, folded, value_of
from flowboard.research.language import HAN


class Rate(NamedTuple):
    start: int
    end: int
    sort: Literal["period", "basis"]
    meaning: str  # a period's seconds, or the first name of a basis
    is_known: bool = True  # a basis that is not in the table cannot be compared across languages

    def moved(self, by: int) -> "Rate":
        return self._replace(start=self.start + by, end=self.end + by)


_DAY, _MONTH = 86_400, 2_629_800
_PERIODS = {
    1: "second sec s 秒钟 秒",
    60: "minute min 分钟",
    3_600: "hour hr h hourly 小时",
    _DAY: "day night morning evening weekday daily nightly 工作日 天 日 晚 夜",
    7 * _DAY: "week wk weekend weekly monday tuesday wednesday thursday friday saturday sunday 星期 周",
    14 * _DAY: "fortnight fortnightly biweekly",
    _MONTH: "month mo monthly 月",
    3 * _MONTH: "quarter quarterly 季度 季",
    12 * _MONTH: "year yr annum yearly annual annually 年",
}
_BASES = (
    "user person people seat head capita member employee customer account licence license "
    "用户 员工 成员 客户 账号 账户 帐号 席位 人",
    "site location office branch 站点 网点 门店 场所",
    "device machine server node host instance computer 服务器 设备 节点 主机 机器 实例 终端",
    "team workspace organisation organization company tenant 团队 企业 公司 组织 租户",
    "request call visit time use transaction 请求 调用 次 笔",
    "project 项目",
    "core cpu 核",
    "vehicle car 车",
)
_SECONDS = {name: seconds for seconds, names in _PERIODS.items() for name in names.split()}
_BASIS = {name: names.split()[0] for names in _BASES for name in names.split()}
_ADVERBS = [name for name in _SECONDS if name.endswith("ly") or name == "annual"]


def _any_of(names: Sequence[str], *, chinese: bool) -> str:
    return "|".join(sorted((name for name in names if name.isascii() != chinese), key=len, reverse=True))


_UNIT = _any_of([name for name in _SECONDS if name not in _ADVERBS], chinese=False)
_HAN_UNIT = _any_of(list(_SECONDS), chinese=True)
_THING, _HAN_THING = _any_of(list(_BASIS), chinese=False), _any_of(list(_BASIS), chinese=True)
THINGS = f"{_THING}|{_HAN_THING}"
_COUNT = rf"\d{{1,4}}|{IN_WORDS}|{IN_HAN}|other|半"
_PERIOD_FORMS = [
    re.compile(form, re.IGNORECASE | re.ASCII)
    for form in (
        rf"\b(?:per|each|every)\s(?:(?P<count>{_COUNT})\s|business |working |calendar )?"
        rf"(?P<name>{_UNIT})s?\b",
        rf"(?<!semi-)(?<!bi-)\b(?P<name>{'|'.join(_ADVERBS)})\b(?! (?:report|leave|meeting))",
        rf"(?<=\w) ?/ ?(?P<name>(?:{_UNIT})\b(?![/.]\w)|{_HAN_UNIT})",
        rf"(?:每隔?|按) ?(?P<count>{_COUNT})? ?个?(?P<name>{_HAN_UNIT})(?![志期份])",
        r"(?<![\d〇零一二三四五六七八九十本当上下去今明全])(?<!\d )(?P<name>[日周月年])(?=[费租薪均付])",
        rf"一个?(?P<name>{_HAN_UNIT})(?= ?(?:{_COUNT}) ?次)",
    )
]
# "A month" is a rate after an amount, and a length of time after "for" or "within".
_AFTER_AMOUNT = re.compile(
    r"(?:\d[\w%]{0,9}|\bonce|\btwice|\btimes)"
    r"(?: (?!(?:for|in|within|after|of|than|over|to|and|or) )[a-z]+){0,2}?"
    rf" (?P<rate>an? (?P<name>{_UNIT}))\b(?! ago| later| earlier| after| before| of)",
    re.ASCII,
)
_CLASSIFIER = "[个位名台辆家]"
_BASIS_FORMS = [
    re.compile(form, re.IGNORECASE | re.ASCII)
    for form in (
        rf"(?:\b(?:per[ -]|each |every )(?:[a-z]+ (?=(?:{_THING})\b(?<!use)(?<!call)))?|(?<=[\w\0])/)"
        rf"(?P<name>{_THING})\b(?![.]\w)",
        r"(?<!\bas )\bper[ -](?!cent\b|se\b|the\b|an?\b)(?P<name>[a-z]{2,20})\b",
        rf"(?:每一?|单|(?<=[\d\0{HAN}])/){_CLASSIFIER}?(?P<name>{_HAN_THING})",
        r"(?P<name>人)均",
        rf"每一?{_CLASSIFIER}(?P<name>[{HAN}]{{2}})",
    )
]


def rates_in(text: str) -> list[Rate]:
    text = folded(text)
    rates = [_period(found, found.span("rate")) for found in _AFTER_AMOUNT.finditer(text)]
    for form in _PERIOD_FORMS:
        matches = list(form.finditer(text))
        rates += [_period(found, found.span()) for found in matches]
        text = blanked(text, [found.span() for found in matches])
    return sorted([*rates, *_bases(text)])


def _period(found: re.Match[str], span: tuple[int, int]) -> Rate:
    written = (found.groupdict().get("count") or "1").lower()
    count = {"other": Fraction(2), "半": Fraction(1, 2)}.get(written) or value_of(written) or 1
    return Rate(*span, "period", period_named(count * Fraction(_SECONDS[found["name"].lower()])))


def period_named(seconds: Fraction) -> str:
    """Thirty days are a month, and 365 a year."""
    for usual in (_MONTH, 3 * _MONTH, 6 * _MONTH, 12 * _MONTH):
        if abs(seconds - usual) < usual / 50:
            return str(usual)
    return str(seconds)


def basis_of(name: str) -> str:
    return _BASIS.get(name, name)


def _bases(text: str) -> Iterator[Rate]:
    for form in _BASIS_FORMS:
        matches = list(form.finditer(text))
        for found in matches:
            name = found["name"].lower()
            yield Rate(*found.span(), "basis", basis_of(name), name in _BASIS)
        text = blanked(text, [found.span() for found in matches])
