"""An EPUB book as a document, cited by heading and paragraph."""

import re

from flowboard.domain.errors import InputError
from flowboard.office.archive import Archive, beside
from flowboard.research.readers.document import Builder, Document
from flowboard.research.readers.html_text import add_chapter
from flowboard.research.readers.outline import Outline

_ENCRYPTION = "META-INF/encryption.xml"
_SMALL_PICTURE = 20_000  # bytes; an icon or an ornament is smaller
_SELF_CLOSED = re.compile(rb"<(title|script|style|textarea|iframe|a)(\s[^<>]{0,500})?/>")


def read_epub(archive: Archive) -> Document:
    roots = [each.get("full-path", "") for each in archive.xml("META-INF/container.xml").iter("{*}rootfile")]
    package = archive.xml(roots[0])
    items = {each.get("id"): each for each in package.iterfind("{*}manifest/{*}item")}
    parts = {name: beside(roots[0], each.get("href", "")) for name, each in items.items()}
    chapters = [each.get("idref") for each in package.iterfind("{*}spine/{*}itemref")]
    if _encrypted(archive).intersection(map(parts.get, chapters)):
        raise InputError("this book is protected by DRM. Use a copy that is not.")
    builder = Builder()
    outline = Outline(builder)
    distinct = {parts.get(name, name): name for name in chapters}  # a spine can list places in one file
    for number, name in enumerate(distinct.values(), 1):
        if name in items and "html" in items[name].get("media-type", "") and archive.has(parts[name]):
            outline.start(f"section {number}")
            # To an HTML parser, `<title/>` opens a title that has the whole chapter in it.
            add_chapter(_SELF_CLOSED.sub(rb"<\1\2></\1>", archive.read(parts[name])), builder, outline)
        else:
            builder.not_read(f"section {number}")
    covers = {each.get("content") for each in package.iter("{*}meta") if each.get("name") == "cover"}
    for name, item in items.items():
        is_cover = name in covers or "cover-image" in item.get("properties", "")
        is_picture = item.get("media-type", "").startswith("image/") and not is_cover
        if is_picture and archive.size(parts[name]) > _SMALL_PICTURE:
            builder.not_read("pictures")
    return builder.document()


def _encrypted(archive: Archive) -> set[str]:
    if not archive.has(_ENCRYPTION):
        return set()
    return {beside("", each.get("URI", "")) for each in archive.xml(_ENCRYPTION).iter("{*}CipherReference")}
