"""Converting HTML to text: one line for each paragraph, with Markdown for headings, lists and code."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urldefrag, urljoin

from flowboard.domain.errors import InputError
from flowboard.research.readers.decoding import as_a_browser_decodes, page_markup
from flowboard.research.readers.document import Builder, Document, as_body, cleaned
from flowboard.research.readers.html_layout import gaps_before_cells, item_numbers
from flowboard.research.readers.outline import Outline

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


class _Block(NamedTuple):
    text: str
    level: int = 0  # of a heading


def html_document(markup: str) -> Document:
    """All the text of a local page, or of its main part if it marks one."""
    return _document(_Flattener().blocks_of(_main_part(_parse(markup))))


def web_page(data: bytes, charset: str | None, url: str) -> Document:
    """A fetched page without its menus, followed by a list of its links."""
    root = _parse(as_a_browser_decodes(data, charset))
    main = _main_part(root)
    blocks = _Flattener().blocks_of(main)
    links = _links(main, url)
    if main is root and sum(len(block.text) + 2 for block in blocks) > _SHORT_PAGE:
        blocks = list(_article(root, blocks)) or blocks
    return _document(blocks, links if blocks else ())


def html_text(data: bytes) -> str:
    return html_document(page_markup(data, None)).text


def web_page_text(data: bytes, charset: str | None, url: str) -> str:
    return web_page(data, charset, url).text


def add_chapter(data: bytes, builder: Builder, outline: Outline) -> None:
    _add(_Flattener().blocks_of(_parse(as_a_browser_decodes(data, None))), builder, outline)


def _document(blocks: Iterable[_Block], links: Iterable[str] = ()) -> Document:
    builder = Builder()
    _add(blocks, builder, Outline(builder))
    if links:
        builder.add("## Links\n\n" + as_body("\n".join(links)), "links")
    return builder.document()


def _add(blocks: Iterable[_Block], builder: Builder, outline: Outline) -> None:
    for text, level in blocks:
        if level:
            outline.heading(level, text)
        else:
            builder.add(text, outline.next_paragraph())


def _article(root: _Element, whole: list[_Block]) -> Iterator[_Block]:
    """The page's article. A line of it is a heading only if the page has that heading."""
    warnings.filterwarnings("ignore", "SOCKS support")  # warned on import, about an unused client
    import trafilatura

    levels = {_letters(block.text): block.level for block in whole if block.level}
    for text in (trafilatura.extract(root, output_format="markdown", favor_recall=True) or "").split("\n\n"):
        first, _, rest = text.strip("\n").partition("\n")
        if first.startswith("#") and _letters(first) in levels:
            yield _Block(first.lstrip("# "), levels[_letters(first)])
            text = rest
        if text.strip():
            yield _Block(as_body(text))


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, title))


def _parse(markup: str) -> _Element:
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(markup.encode("utf-8", "replace"), parser) if markup.strip() else None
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
        self._blocks: list[_Block] = []
        self._pieces: list[str] = []
        self._prefix = ""
        self._cells = 0  # how many table cells enclose this point; a row stays on one line
        self._numbers: dict[_Element, int] = {}  # of the items of ordered lists
        self._gaps: dict[_Element, int] = {}

    def blocks_of(self, element: _Element) -> list[_Block]:
        self._visit(element)
        self._end_block()
        return self._blocks

    def _visit(self, element: _Element) -> None:
        tag = element.tag
        if tag in _SKIPPED_TAGS or (tag == "a" and element.text == "¶"):
            return
        if tag == "ol":
            self._numbers.update(item_numbers(element))
        elif tag == "table":
            self._gaps.update(gaps_before_cells(element))
        if tag == "pre":
            self._end_block()
            code = cleaned("".join(element.itertext())).strip("\n")
            self._blocks.append(_Block(f"```\n{code}\n```"))
        elif tag in ("td", "th"):
            self._cell(element)
        elif tag in _BLOCKS and not self._cells:
            self._end_block()
            self._prefix = _PREFIXES.get(tag, self._prefix)
            if element in self._numbers:
                self._prefix = f"{self._numbers.pop(element)}. "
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
        self._pieces.append(" | " * self._gaps.pop(cell, 0))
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
            level = self._prefix.count("#")
            self._blocks.append(_Block(text if level else as_body(self._prefix + text), level))
            self._prefix = ""
        self._pieces.clear()
