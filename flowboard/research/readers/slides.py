"""A PowerPoint file as a document, cited by slide."""

from collections import defaultdict
from collections.abc import Iterator

from flowboard.office.archive import Archive, attribute, children, find, name_of, parts_of
from flowboard.research.readers.document import Builder, Document, as_body, as_heading, numbered
from flowboard.research.readers.drawings import Drawings, Item, placeholder, text_of

_LABELS = {"notes": "Speaker notes: ", "comment": "Comment: "}


def read_slides(archive: Archive) -> Document:
    main = archive.main_part("ppt/presentation.xml")
    root, links = archive.xml(main), archive.links(main)
    if name_of(root) != "presentation":
        raise ValueError("another kind of Office file")
    builder, layouts = Builder(), set[str]()
    unread = defaultdict(list)
    for number, entry in enumerate(root.iterfind("{*}sldIdLst/{*}sldId"), int(root.get("firstSlideNum", 1))):
        if attribute(entry, "id") not in links:
            unread["everything"].append(number)
            continue
        part = links[attribute(entry, "id")].part
        slide, drawings = archive.xml(part), Drawings(archive, part)
        items = [*drawings.items(slide), *_beside(archive, drawings), *_layout(archive, drawings, layouts)]
        hidden = " (hidden)" if slide.get("show") in ("0", "false") else ""
        _add_slide(builder, f"slide {number}{hidden}", [item for item in items if item.text.strip()])
        for item in items:
            if item.kind == "unread":
                unread[item.text].append(number)
    for what, numbers in unread.items():
        builder.not_read(f"{what} on {numbered('slide', numbers)}")
    return builder.document()


def _add_slide(builder: Builder, place: str, items: list[Item]) -> None:
    title = " ".join(item.text for item in items if item.kind == "title")
    body = [item for item in items if item.kind not in ("title", "unread")]
    if not (title or body):
        return
    builder.add(as_heading(1, title or place.capitalize()), place)
    if title and not any(item.kind == "text" for item in body):
        builder.add(as_body(title), place)  # a search finds passages, and a heading alone is none
    for kind, text in body:
        builder.add(as_body(_LABELS.get(kind, "") + text), place if kind == "text" else f"{place}, {kind}")


def _beside(archive: Archive, slide: Drawings) -> Iterator[Item]:
    for part in parts_of(slide.links, "notesSlide"):
        for item in Drawings(archive, part).items(archive.xml(part)):
            yield item if item.kind == "unread" else Item("notes", item.text)
    for part in parts_of(slide.links, "comments"):
        for text in archive.xml(part).iter("{*}text", "{*}txBody"):  # the older form, and the newer
            yield Item("comment", text.text or "" if name_of(text) == "text" else text_of(text))


def _layout(archive: Archive, above: Drawings, seen: set[str]) -> Iterator[Item]:
    """The fixed text of a layout or its master, with the first slide that shows it."""
    for part in parts_of(above.links, "slideLayout", "slideMaster"):
        if part in seen:
            continue
        seen.add(part)
        root, drawings = archive.xml(part), Drawings(archive, part)
        shapes = find(root, "cSld/spTree")
        for shape in () if shapes is None else children(shapes):
            if placeholder(shape) is None:
                texts = (item.text for item in drawings.items(shape) if item.kind in ("text", "table"))
                yield from (Item("layout", text) for text in texts)
        if name_of(root) == "sldLayout":
            yield from _layout(archive, drawings, seen)
