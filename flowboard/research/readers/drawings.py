"""The text of what Word, PowerPoint and Excel draw alike: shapes, tables, charts, SmartArt and equations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.domain.words import one_line
from flowboard.office.archive import Archive, Element, attribute, children, find, name_of, parts_of
from flowboard.office.number_formats import shown_number

_EMU_PER_CM = 360_000
_SMALL_PICTURE = 20 * _EMU_PER_CM**2  # an area; a logo or an icon is smaller
_UNREAD = {"oleObj": "embedded files", "OLEObject": "embedded files", "contentPart": "handwriting"}
_UNREAD |= dict.fromkeys(("videoFile", "audioFile"), "sound or video")
# What goes before and after a part of an equation. Without it, one half would read as 12.
EQUATION_MARKS = {"num": ("(", ")"), "den": ("/(", ")"), "sup": ("^(", ")"), "sub": ("_(", ")")}
EQUATION_MARKS |= {"rad": ("√(", ")"), "d": ("(", ")"), "e": (" ", "")}


class Item(NamedTuple):
    kind: str  # "title", "text", "table", "chart", "diagram", "picture description" or "unread"
    text: str


def with_run(pieces: list[str], run: str, *, raised: bool) -> str:
    """Without a mark, ten squared would read as 102, and a note's number after "80." as a decimal."""
    if raised and re.search(r"\d[.,]?\Z", "".join(pieces[-2:])[-2:]) and re.match(r"[-−]?\d", run):
        return "^" + run
    return run


def text_of(body: Element) -> str:
    """A line for each paragraph."""
    return "\n".join(filter(None, (_inline(each).strip() for each in body.iter("{*}p"))))


def _inline(element: Element) -> str:
    pieces = [""]
    for child in children(element):
        name = name_of(child)
        if name == "t":
            pieces.append(child.text or "")
        elif name == "br":
            pieces.append("\n")
        else:
            style = find(child, "rPr")
            raised = style is not None and style.get("baseline", "0")[:1] not in "0-"
            before, after = EQUATION_MARKS.get(name, ("", ""))
            if text := _inline(child):
                pieces.append(before + with_run(pieces, text, raised=raised) + after)
    return "".join(pieces)


def placeholder(shape: Element) -> str | None:
    """Its role in the slide's layout, such as "title". None for a shape that has none."""
    found = find(shape, "nvSpPr/nvPr/ph")
    return None if found is None else str(found.get("type", "body"))


class Drawings:
    """Reads the drawings of one part."""

    def __init__(self, archive: Archive, part: str) -> None:
        self._archive = archive
        self.links = archive.links(part)

    def items(self, element: Element) -> Iterator[Item]:
        return (item for item in self._items(element) if item.text.strip())

    def _items(self, element: Element) -> Iterator[Item]:
        self._archive.check_time()
        name = name_of(element)
        if name == "txBody":
            role = placeholder(element.getparent())
            if role != "sldNum":
                yield Item("title" if role in ("title", "ctrTitle") else "text", text_of(element))
        elif name == "tbl":
            rows = (row.iterfind("{*}tc") for row in element.iterfind("{*}tr"))
            yield Item("table", "\n".join(" | ".join(one_line(text_of(c)) for c in row) for row in rows))
        elif name == "chart":
            yield from self._linked(attribute(element, "id"), "chart")
        elif name == "relIds":
            yield from self._linked(attribute(element, "dm"), "diagram")
        elif name in _UNREAD:
            yield Item("unread", _UNREAD[name])
        elif name == "textpath":  # WordArt, and Word's watermarks
            yield Item("text", element.get("string", ""))
        elif name in ("blip", "imagedata"):
            yield Item("unread", "" if _is_small(element) else "pictures")
        elif name in ("cNvPr", "docPr"):
            description = element.get("descr", "")
            if " " in description or not description.isascii():  # or it is the picture's file name
                yield Item("picture description", description)
        elif name != "txbxContent":  # Word's own paragraphs
            for child in children(element):
                yield from self._items(child)

    def _linked(self, link_id: str, kind: str) -> Iterator[Item]:
        link = self.links.get(link_id)
        if not link:
            yield Item("unread", f"a missing {kind}")
            return
        root = self._archive.xml(link.part)
        yield Item(kind, text_of(root))
        if kind == "chart":
            yield from _series(root)
            for part in parts_of(self._archive.links(link.part), "chartUserShapes"):
                yield Item(kind, text_of(self._archive.xml(part)))


def _is_small(picture: Element) -> bool:
    for frame in picture.iterancestors("{*}pic", "{*}sp", "{*}wsp", "{*}oneCellAnchor"):
        for size in (find(frame, "spPr/xfrm/ext"), find(frame, "ext")):
            area = 0 if size is None else int(size.get("cx", 0)) * int(size.get("cy", 0))
            if area:
                return area < _SMALL_PICTURE
    return False


def _series(chart: Element) -> Iterator[Item]:
    """A line for each point, with the values that were stored when the chart was last drawn."""
    for title in chart.iter("{*}title"):
        yield Item("chart", " ".join(each.text or "" for each in title.iter("{*}v")))
    for series in chart.iter("{*}ser"):
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v"))
        labels = _points(series, "cat", "xVal")
        values = _points(series, "val", "yVal")
        sizes = _points(series, "bubbleSize")
        rows = ((name, labels.get(index), value, sizes.get(index)) for index, value in values.items())
        yield Item("chart", "\n".join(" | ".join(filter(None, row)) for row in rows))
        if not values:
            yield Item("unread", "the values of a chart")
    if find(chart, "chartData") is not None:  # waterfalls, tree maps and other newer kinds
        yield Item("unread", "the values of a chart")


def _points(series: Element, *names: str) -> dict[str, str]:
    points: dict[str, str] = {}
    for values in series.iterchildren(*(f"{{*}}{name}" for name in names)):
        code = values.findtext(".//{*}formatCode")
        for point in values.iter("{*}pt"):
            text, index = point.findtext("{*}v", ""), point.get("idx")
            if code:
                text = shown_number(text, point.get("formatCode", code))
            points[index] = f"{text} {points.get(index, '')}".strip()  # an outer category comes later
    return points
