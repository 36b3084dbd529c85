"""The value of a number that is written in digits, in English words or in Chinese numerals."""

import re
from fractions import Fraction

_SMALL_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_WORDS = {word: value for value, word in enumerate(_SMALL_WORDS.split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS_WORDS.split(), 2)}
ORDINALS = {word: value for value, word in enumerate(_ORDINAL_WORDS.split(), 1)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES |= {"trillion": 10**12, "mn": 10**6, "bn": 10**9, "lakh": 10**5, "crore": 10**7}
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

# One character to one, so that offsets stay valid. The Chinese comma stays, as it also divides a list.
_FOLD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_FOLD |= str.maketrans("壹贰叁肆伍陆柒捌玖拾佰仟兩萬億", "一二三四五六七八九十百千两万亿")
_FOLD |= str.maketrans("−–‐‑‒〜￥μ\u00a0\u202f\u2009\u3000", "-----~¥µ    ")

_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SCALE = "|".join(SCALES)
_HAN_SCALE = "(?:[十千万亿]|百(?!分))"
DIGITS = (
    r"(?:[1-9]\d{0,2}(?:[,，]\d{3}){1,8}(?!\d)|[1-9]\d{0,2}(?: \d{3}){1,8}(?![\d,])|\d{1,30}+)"
    r"(?:\.\d{1,30}+)?|(?<![\w.)])\.\d{1,30}+"
)
_POWER = r"[eE][-+]?\d{1,2}(?!\w)|(?: ?[×x*] ?10)?(?:\^-?\d{1,2}(?!\d)|⁻?[⁰¹²³⁴-⁹]{1,2})"
IN_DIGITS = (
    rf"(?:{DIGITS})(?:{_POWER})?"
    rf"(?:[多余]?[ *]{{0,3}}{_HAN_SCALE}{{1,3}}(?:\d{{1,4}}{_HAN_SCALE}{{1,2}}){{0,3}}"
    r"(?:\d{3,4}(?![\d年]))?"
    rf"|(?:[\s*-]{{0,3}}(?i:{_SCALE})(?![A-Za-z])){{1,2}})?"
)
IN_WORDS = (
    rf"(?i:(?<![a-z])(?:{_WORD}|a(?= (?:{_SCALE})))"
    rf"(?:[\s-](?:{_SCALE})(?: and(?= (?:{_WORD})))?|(?:(?<=ty)|(?<=[dn]))[\s-](?:{_WORD})(?![a-z])){{0,12}}"
    r"(?![a-z])(?: and a half)?)"
)
_HAN_DIGIT = f"[{''.join(_HAN_DIGITS)}]"
IN_HAN = (
    rf"(?:{_HAN_DIGIT}|十)(?:{_HAN_DIGIT}|{_HAN_SCALE}){{0,30}}+(?:点{_HAN_DIGIT}{{1,9}}+[千万亿]{{0,3}})?"
)


def folded(text: str) -> str:
    """With full-width forms, dashes, spaces and formal Chinese numerals in their plain forms."""
    return text.translate(_FOLD)


def value_of(number: str) -> Fraction | None:
    """Of a match of IN_DIGITS, IN_WORDS or IN_HAN. None for what names no one number, such as 两三."""
    if re.search(f"{_HAN_DIGIT}|{_HAN_SCALE}", number):
        return _han_value(re.sub(r"[,， *多余]", "", number))
    digits = re.match(rf"({DIGITS})({_POWER})?", number)
    if digits is None:
        return _english_value(number.lower())
    value = _powered(Fraction(re.sub("[,， ]", "", digits[1])), digits[2] or "")
    for word in re.findall(_SCALE, number.lower()):
        value *= SCALES[word]
    return value


def step_of(number: str, value: Fraction) -> Fraction:
    """What its last written digit is worth: 100,000 in "2.4 million"."""
    digits = re.match(DIGITS, number)
    if digits is None:
        return Fraction(1)
    plain = re.sub("[,， ]", "", digits[0])
    if not Fraction(plain):
        return Fraction(1, 10 ** len(plain.partition(".")[2]))
    return abs(value) / int(plain.replace(".", ""))


def _powered(value: Fraction, power: str) -> Fraction:
    if not power:
        return value
    exponent = int(re.findall(r"-?\d+", re.sub("^ ?[×x*] ?10", "", power).translate(_SUPERSCRIPTS))[0])
    if power.strip()[0] in "eE×x*":
        return value * Fraction(10) ** exponent
    return value**exponent if value else value


def _english_value(number: str) -> Fraction:
    total, group = Fraction(0), Fraction(0)
    for word in re.findall("[a-z]+", number.replace(" and a half", " half")):
        if word == "half":
            group += Fraction(1, 2)
        elif word in ("dozen", "hundred"):
            group = (group or Fraction(1)) * SCALES[word]
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], Fraction(0)
        else:
            group += _WORDS.get(word, 0)
    return total + group


def _han_value(number: str) -> Fraction | None:
    if "点" in number:
        whole, rest = number.split("点")
        decimals = rest.rstrip("千万亿")
        value = _han_value(whole)
        return None if value is None else _han_value(f"{value}.{_as_digits(decimals)}{rest[len(decimals) :]}")
    if re.fullmatch(f"{_HAN_DIGIT}{{3,}}", number):  # digit by digit, as in a year
        return Fraction(_as_digits(number))
    if re.search("[一二两三四五六七八九]{2}", number):
        return None
    # A 千 that cannot be the thousands' place begins a unit, as in 3万千瓦 and 十五千克.
    if re.search("(?:[万亿]|[十百千][^万亿]?)千$", number):
        units = _han_value(number[:-1])
        return None if units is None else units * 1000
    total, group, digit = Fraction(0), Fraction(0), Fraction(0)
    for part in re.findall(r"\d*\.?\d+|.", number):
        scale = _HAN_SCALES.get(part)
        if scale is None:
            digit = Fraction(_HAN_DIGITS[part]) if part in _HAN_DIGITS else _plain(part)
        elif scale < 10**4:
            group, digit = group + (digit or 1) * scale, Fraction(0)
        else:
            total = (total + group + digit) * scale if total < scale else total + (group + digit) * scale
            group = digit = Fraction(0)
    if len(number) > 2 and number[-2] in _HAN_SCALES and number[-1] in _HAN_DIGITS:  # 三万五 is 35,000
        digit *= Fraction(_HAN_SCALES[number[-2]], 10)
    return total + group + digit


def _plain(part: str) -> Fraction:
    return Fraction(part) if part[-1].isdecimal() else Fraction(0)


def _as_digits(number: str) -> str:
    return "".join(str(_HAN_DIGITS[digit]) for digit in number)
