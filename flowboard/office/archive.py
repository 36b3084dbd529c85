"""A zipped document, opened within the limits of size and nesting. Nothing is unpacked to the disk."""

import io
import posixpath
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from lxml import etree

from flowboard.domain.errors import InputError
from flowboard.office import limits

Element: TypeAlias = Any  # lxml ships no types

_SAFE_PARSING = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
_DAMAGE = (etree.XMLSyntaxError, LookupError, ValueError, OverflowError)


class Link(NamedTuple):
    kind: str  # the last word of its type, such as "slide"
    part: str


class Archive:
    def __init__(self, data: bytes, format_name: str, max_unpacked: int, max_tags: int) -> None:
        self._zip = limits.checked_archive(data, format_name, max_unpacked)
        self._max_unpacked, self._max_tags = max_unpacked, max_tags
        self._parts = {each.filename.replace("\\", "/").lower(): each for each in self._zip.infolist()}
        self._unpacked = self._tags = 0
        self._deadline = time.thread_time() + limits.SECONDS

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise InputError(f"it takes more than {limits.SECONDS} seconds to read. Split it.")

    def has(self, part: str) -> bool:
        return part.lower() in self._parts

    def size(self, part: str) -> int:
        return self._parts[part.lower()].file_size if self.has(part) else 0

    def read(self, part: str) -> bytes:
        """Every reading counts towards the limits, since one part can be named any number of times."""
        self.check_time()
        entry = self._parts[part.lower()]
        self._unpacked += max(entry.file_size, 1024)
        limits.check_unpacked(self._unpacked, self._max_unpacked)
        with self._zip.open(entry) as file:
            data = file.read(entry.file_size)  # with no size, zipfile would unpack all that there is
        self._tags += data.count(b"<")
        if self._tags > self._max_tags:
            raise InputError(f"it holds more than {self._max_tags:,} XML tags. Split it.")
        return data

    def xml(self, part: str) -> Element:
        return etree.fromstring(self.markup(part), etree.XMLParser(**_SAFE_PARSING))

    def stream(self, markup: bytes, *tags: str) -> Iterator[Element]:
        """The elements with these names, each emptied after use."""
        data, wanted = io.BytesIO(markup), [f"{{*}}{each}" for each in tags]
        for _, element in etree.iterparse(data, tag=wanted, **_SAFE_PARSING):
            self.check_time()
            yield element
            element.clear()

    def links(self, part: str) -> dict[str, Link]:
        """The other parts that a part of an Office file refers to, by id."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if not self.has(listing):
            return {}
        links = {}
        for each in self.xml(listing):
            target = beside(part, each.get("Target", ""))
            if self.has(target):  # some programs leave links to parts that they never wrote
                links[each.get("Id")] = Link(each.get("Type", "").rpartition("/")[2], target)
        return links

    def main_part(self, usual: str) -> str:
        return next(iter(parts_of(self.links(""), "officeDocument")), usual)

    def markup(self, part: str) -> bytes:
        data = self.read(part)
        if b"<!ENTITY" in data:
            raise InputError("it defines XML entities, which are not expanded. Save it again.")
        return data


@contextmanager
def reading(format_name: str) -> Iterator[None]:
    """Damage that is met while an archive is read becomes an InputError."""
    try:
        yield
    except RecursionError as error:
        raise InputError("its content is nested too deeply to be read whole. Save it as a PDF.") from error
    except _DAMAGE as error:
        raise limits.unreadable(format_name) from error


def beside(part: str, target: str) -> str:
    """The part that an address in `part` leads to."""
    return posixpath.normpath(
        posixpath.join("/", posixpath.dirname(part), unquote(target.partition("#")[0]))
    ).lstrip("/")


def parts_of(links: dict[str, Link], *kinds: str) -> list[str]:
    return [link.part for link in links.values() if link.kind in kinds]


# Names are compared without their namespace, which differs between the two dialects of Office XML.
def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """One that has a namespace, such as `w:val` or `r:id`."""
    if element is None:
        return default
    return next((value for key, value in element.items() if key.endswith("}" + name)), default)


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find("/".join(f"{{*}}{step}" for step in path.split("/")))


def children(element: Element) -> Iterator[Element]:
    """Content that is stored twice, for newer and for older programs, comes once."""
    for child in element:
        if name_of(child) != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])
