"""Converting HTML to text: one line for each paragraph, with Markdown for headings, lists and code."""

import re
import warnings
from typing import Any, TypeAlias
from urllib.parse import urldefrag, urljoin

from flowboard.domain.errors import InputError

_Element: TypeAlias = Any  # lxml ships no types

MOST_LINKS = 60
_SHORT_PAGE = 6_000  # characters; below this, menus cost too little to risk losing content with them
_SKIPPED_TAGS = {"head", "script", "style", "template", "svg", "nav", "button", "select", "iframe"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
# A term that is being defined, such as a function's signature, is the heading of the text under it.
_PREFIXES = _HEADINGS | {"li": "- ", "dt": "###### "}
_BLOCKS = {*_PREFIXES, "p", "div", "section", "article", "header", "footer", "aside", "main", "blockquote"}
_BLOCKS |= {"ul", "ol", "dl", "dd", "table", "tr", "caption", "figure", "figcaption", "details", "summary"}
_BLOCKS |= {"hr", "form", "address"}
_DECLARES_CHARSET = re.compile(rb"<meta[^>]{0,200}charset", re.I)


def html_text(data: bytes) -> str:
    """All the text of a local page, or of its main part if it marks one."""
    root = _parse(data, None)
    return _Flattener().text_of(_main_part(root))


def web_page_text(data: bytes, charset: str | None, url: str) -> str:
    """A fetched page without its menus, followed by a list of its links."""
    root = _parse(data, charset)
    main = _main_part(root)
    text = _Flattener().text_of(main)
    links = _links(main, url)
    if main is root and len(text) > _SHORT_PAGE:
        warnings.filterwarnings("ignore", "SOCKS support")  # warned on import, about an unused client
        import trafilatura

        text = trafilatura.extract(root, output_format="markdown", favor_recall=True) or text
    if text and links:
        text += "\n\n## Links\n\n" + "\n".join(links)
    return text


def _parse(data: bytes, charset: str | None) -> _Element:
    from lxml import etree, html

    # By default, libxml2 reads a page that declares no encoding as Latin-1.
    declared = data.startswith((b"\xff\xfe", b"\xfe\xff")) or _DECLARES_CHARSET.search(data[:4096])
    if charset or not declared:
        data, charset = data.decode(charset or "utf-8-sig", "replace").encode(), "utf-8"
    parser = html.HTMLParser(encoding=charset, remove_comments=True, remove_pis=True)
    root = etree.fromstring(data, parser) if data.strip() else None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise InputError("its HTML is nested too deeply to be read whole. Save it as text or PDF.")
    return etree.Element("html") if root is None else root


def _main_part(root: _Element) -> _Element:
    marked = root.xpath("(//main | //div[@role='main'])[not(@hidden)]")
    return marked[0] if marked else root


def _links(part: _Element, url: str) -> list[str]:
    labels: dict[str, str] = {}
    for anchor in part.xpath(".//a[@href][not(ancestor::nav)]"):
        try:
            target = urldefrag(urljoin(url, anchor.get("href").strip())).url
        except ValueError:
            continue
        if target.startswith(("http://", "https://")) and target != url and len(target) < 300:
            labels.setdefault(target, " ".join("".join(anchor.itertext()).split())[:80])
        if len(labels) == MOST_LINKS:
            break
    return [f"- {label}: {target}" for target, label in labels.items() if label]


class _Flattener:
    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._pieces: list[str] = []
        self._prefix = ""
        self._cells = 0  # how many table cells enclose this point; a row stays on one line

    def text_of(self, element: _Element) -> str:
        self._visit(element)
        self._end_block()
        return "\n\n".join(self._blocks)

    def _visit(self, element: _Element) -> None:
        tag = element.tag
        if tag in _SKIPPED_TAGS or (tag == "a" and element.text == "¶"):
            return
        if tag == "pre":
            self._end_block()
            self._blocks.append("```\n" + "".join(element.itertext()).strip("\n") + "\n```")
        elif tag in ("td", "th"):
            self._cell(element)
        elif tag in _BLOCKS and not self._cells:
            self._end_block()
            self._prefix = _PREFIXES.get(tag, self._prefix)
            self._children(element)
            self._end_block()
            self._prefix = ""
        else:
            if tag in _BLOCKS or tag == "br":
                self._pieces.append(" ")
            elif tag == "sup":
                self._pieces.append("^")  # without it, ten squared would read as 102
            self._children(element)

    def _cell(self, cell: _Element) -> None:
        is_layout = len(cell.findall("p")) > 2 or next(cell.iter("table", *_HEADINGS), None) is not None
        if is_layout:  # the table arranges the page, so the cell's blocks stay separate
            self._pieces.append(" ")
            self._children(cell)
            return
        self._pieces.append(" " if cell.getprevious() is None else " | ")
        self._cells += 1
        self._children(cell)
        self._cells -= 1

    def _children(self, element: _Element) -> None:
        self._pieces.append(element.text or "")
        for child in element:
            self._visit(child)
            self._pieces.append(child.tail or "")

    def _end_block(self) -> None:
        text = " ".join("".join(self._pieces).split())
        if text:
            self._blocks.append(self._prefix + text)
            self._prefix = ""
        self._pieces.clear()
