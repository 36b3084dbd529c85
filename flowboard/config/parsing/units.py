"""Telling a row of units under a table's header from its first item."""

import re
from collections.abc import Sequence
from typing import Literal

_SYMBOLS = (
    r"[kMGTmµμunc]?(?:g|m|s|l|L|V|W|Wh|Hz|Pa|J|N|Ah|Ω|mol|bps)|[kKMGTP]i?[Bb]|m?A|K|t|h|d|°[CF]?|℃|℉"
    r"|[%％‰$€£¥￥₹₩#]|[kM][$€£]|[$€£][kMm]|US\$|㎡"
)
_WORDS = (
    r"kgs?|lbs?|oz|in|ft|yd|mi|gal|ha|ml|kwh?|psi|bar|rpm|mph|ppm|db|px|k?cal|deg|pcs?|ea|each|qty|pct"
    r"|(?:sec|second|min|minute|hr|hour|day|week|month|year|yr|unit|piece|byte|ton|tonne|gram|kilogram"
    r"|meter|metre|liter|litre|dollar|euro|thousand|million|point|token)s?|percent|count|people"
    r"|usd|eur|gbp|jpy|cny|rmb|chf|cad|aud|inr|hkd|yyyy-mm-dd|dd/mm/yyyy|mm/dd/yyyy|hh:mm(?::ss)?"
    r"|[千万亿]?(?:[美欧日港]?元|吨|人|件|台|个|次)|[千毫]?(?:克|米|升|瓦|秒)|公[斤里顷]|厘米|[平立]方米"
    r"|小时|分钟|千瓦时|摄氏度|[斤天周月年岁度箱只套份张户亩]"
)
_ONE = rf"(?:{_SYMBOLS}|(?i:{_WORDS}))[23²³]?\.?"
_UNIT = re.compile(rf"{_ONE}(?: ?(?:[/·]|per) ?{_ONE}){{0,3}}")
_BRACKETED = re.compile(r"[(\[（【]([^\d]{1,20}[23]?)[)\]）】]")
_NOTHING = re.compile(r"[-–—/]*|[(\[]-[)\]]")
_LABEL = re.compile(r"[(\[（]?(?:units?|单位|單位)[:：]?[)\]）]?", re.IGNORECASE)
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*(?:[eET][\d\W]+)?")


def units_in(row: Sequence[str], below: Sequence[Sequence[str]]) -> Literal["surely", "perhaps", "no"]:
    """Units stand above columns of figures, in a row that holds nothing else and names no item."""
    cells = {place: cell for place, cell in enumerate(row) if not _NOTHING.fullmatch(cell)}
    labels = [place for place, cell in cells.items() if _LABEL.fullmatch(cell)]
    figures = [place for place in range(len(row)) if _holds_figures(place, below)]
    units = [place for place in figures if _is_unit(cells.get(place, ""))]
    if len(row) < 2 or not figures or any(map(_FIGURE.fullmatch, cells.values())):
        return "no"
    others = [
        place for place, cell in cells.items() if place not in labels and not _BRACKETED.fullmatch(cell)
    ]
    if not units:
        nameless = 0 not in cells or 0 in labels
        return "perhaps" if nameless and set(others) <= set(figures) else "no"
    # Under `size,note`, a lone `L` is a value, though it could be a unit.
    names_an_item = 0 in cells and 0 not in labels and not (0 in units and len(units) > 1)
    if names_an_item and _BRACKETED.fullmatch(cells[0]) is None:
        return "perhaps"
    return "surely" if set(others) <= set(figures) else "perhaps"


def _is_unit(cell: str) -> bool:
    return len(cell) < 30 and bool(_UNIT.fullmatch(cell) or _BRACKETED.fullmatch(cell))


def _holds_figures(place: int, rows: Sequence[Sequence[str]]) -> bool:
    column = [row[place] for row in rows if place < len(row) and row[place]]
    return 2 * sum(bool(_FIGURE.fullmatch(cell[:100])) for cell in column) > len(column)
