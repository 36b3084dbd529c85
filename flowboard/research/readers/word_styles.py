"""What a Word paragraph's style adds to its text: a heading's level, and automatic numbers such as 3.2(a)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from flowboard.office.archive import Element, attribute, find

_LEVELS = 9
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10}
_ROMAN |= {"ix": 9, "v": 5, "iv": 4, "i": 1}
_SEQUENCES = {"decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩", "ideographTraditional": "甲乙丙丁戊己庚辛壬癸"}


def _value(element: Element | None, path: str, default: str = "") -> str:
    return attribute(find(element, path), "val", default)


def _by_id(root: Element | None, tag: str, key: str) -> dict[str, Element]:
    return {} if root is None else {attribute(each, key): each for each in root.iterfind(f"{{*}}{tag}")}


class Styles:
    def __init__(self, styles: Element | None, numbering: Element | None) -> None:
        self._styles = _by_id(styles, "style", "styleId")
        self._lists = _by_id(numbering, "num", "numId")
        self._definitions = _by_id(numbering, "abstractNum", "abstractNumId")
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._level = cache(self._find_level)
        self._restarted: set[tuple[str, int]] = set()

    def heading_level(self, paragraph: Element) -> int:
        """0 for body text. A style's id is in the writer's language, and its name is always English."""
        for each in self._with_styles(paragraph):
            name = _value(each, "name") or _value(each, "pPr/pStyle")
            if level := _value(each, "pPr/outlineLvl"):
                return (int(level) + 1) % (_LEVELS + 1)
            if found := re.fullmatch(r"heading ?([1-9])|title", name.lower()):
                return int(found[1] or 1)
        return 0

    def label(self, paragraph: Element) -> str:
        """Its number or bullet. Call it once for each paragraph, in order."""
        list_id, level = self._inherited(paragraph, "numId"), int(self._inherited(paragraph, "ilvl") or 0)
        definition = self._level(list_id, level)
        if definition is None:
            return ""
        if _value(definition, "numFmt") == "bullet":
            return "-"
        counts = self._count(list_id, level)

        def number(found: re.Match[str]) -> str:
            shown = self._level(list_id, int(found[1]) - 1)
            style = "decimal" if find(definition, "isLgl") is not None else _value(shown, "numFmt")
            return _spelled(counts.get(int(found[1]) - 1, int(_value(shown, "start", "1"))), style)

        return re.sub(r"%([1-9])", number, _value(definition, "lvlText")[:100])

    def _count(self, list_id: str, level: int) -> dict[int, int]:
        """Lists with one definition go on counting, unless one says where it starts."""
        counts = self._counts[_value(self._lists[list_id], "abstractNumId")]
        restart = _value(self._override(list_id, level), "startOverride")
        if restart and (list_id, level) not in self._restarted:
            self._restarted.add((list_id, level))
            counts[level] = int(restart)
        elif level in counts:
            counts[level] += 1
        else:
            counts[level] = int(_value(self._level(list_id, level), "start", "0"))
        for other in range(_LEVELS):
            if other < level and other not in counts:
                counts[other] = int(_value(self._level(list_id, other), "start", "1"))
            elif (
                other in counts and other > level and _value(self._level(list_id, other), "lvlRestart") != "0"
            ):
                del counts[other]
        return counts

    def _override(self, list_id: str, level: int) -> Element | None:
        return _by_id(self._lists.get(list_id), "lvlOverride", "ilvl").get(str(level))

    def _find_level(self, list_id: str, level: int) -> Element | None:
        own = find(self._override(list_id, level), "lvl")
        if own is not None:
            return own
        definition = self._definitions.get(_value(self._lists.get(list_id), "abstractNumId"))
        if style := _value(definition, "numStyleLink"):
            linked = self._lists.get(_value(self._styles.get(style), "pPr/numPr/numId"))
            definition = self._definitions.get(_value(linked, "abstractNumId"))
        return _by_id(definition, "lvl", "ilvl").get(str(level))

    def _inherited(self, paragraph: Element, name: str) -> str:
        values = (_value(each, f"pPr/numPr/{name}") for each in self._with_styles(paragraph))
        return next(filter(None, values), "")

    def _with_styles(self, paragraph: Element) -> Iterator[Element]:
        yield paragraph
        style = self._styles.get(_value(paragraph, "pPr/pStyle"))
        for _ in range(10):  # styles can be based on each other
            if style is None:
                return
            yield style
            style = self._styles.get(_value(style, "basedOn"))


def _spelled(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 4000:
        return str(number)
    if style.endswith(("Letter", "Roman")):
        text = _roman(number) if "Roman" in style else chr(97 + (number - 1) % 26) * ((number + 25) // 26)
        return text.upper() if style.startswith("upper") else text
    if "Counting" in style and number < 100:
        digits = ["", *"一二三四五六七八九"]
        tens, ones = divmod(number, 10)
        return (digits[tens] if tens > 1 else "") + ("十" if tens else "") + digits[ones]
    sequence = _SEQUENCES.get(style.removesuffix("Chinese"), "")
    return sequence[number - 1 : number] or str(number).zfill(2 if style == "decimalZero" else 1)


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        text += letters * times
    return text
