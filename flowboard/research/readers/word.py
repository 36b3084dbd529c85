"""A Word file as a document, cited by heading and paragraph.

A paragraph reads as it would with its tracked changes accepted. What belongs to it but is not its text
follows it, each under a place of its own: notes, comments, text boxes, and what was deleted or is hidden.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from flowboard.domain.words import one_line
from flowboard.office.archive import Archive, Element, attribute, children, find, name_of, parts_of
from flowboard.research.readers.document import Builder, Document, as_body
from flowboard.research.readers.drawings import EQUATION_MARKS, Drawings, with_run
from flowboard.research.readers.outline import Outline
from flowboard.research.readers.word_styles import Styles

_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SYMBOLS = {"F0A3": "≤", "F0B3": "≥", "F0B1": "±", "F0B4": "×", "F06D": "µ", "F0B0": "°", "F02D": "−"}
_NOT_TEXT = {"pPr", "rPr", "sdtPr", "instrText", "delInstrText", "rt"}
_MAX_COLUMNS = 63  # Word's own limit
_NOTES = ("footnote", "endnote", "comment")
_DELETED, _INSERTED = ("del", "moveFrom"), ("ins", "moveTo")


class _Aside(NamedTuple):
    kind: str  # ends its place
    text: str


def read_word(archive: Archive) -> Document:
    return _Reader(archive).document()


class _Reader:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._main = archive, archive.main_part("word/document.xml")
        self._builder = Builder()
        self._outline = Outline(self._builder)
        self._drawings = Drawings(archive, self._main)
        self._links = self._drawings.links
        self._styles = Styles(self._root("styles"), self._root("numbering"))
        self._asides: list[_Aside] = []
        self._note_numbers: Counter[str] = Counter()
        self._notes = {key: note for kind in _NOTES for key, note in self._notes_of(kind)}

    def document(self) -> Document:
        root = self._archive.xml(self._main)
        if name_of(root) != "document":
            raise ValueError("another kind of Office file")
        for kind in ("header", "footer"):
            seen = {""}
            for part in parts_of(self._links, kind):
                text = self._text_in(Drawings(self._archive, part), self._archive.xml(part))
                self._add("" if text in seen else text, f"page {kind}")
                seen.add(text)
        self._add_blocks(root)
        for kind, note_id in list(self._notes):  # those that nothing refers to, such as replies to comments
            self._note(kind, note_id)
            self._add("", "end of the document")
        return self._builder.document()

    def _part(self, kind: str) -> str:
        return next(iter(parts_of(self._links, kind)), f"word/{kind}.xml")

    def _root(self, kind: str) -> Element | None:
        return self._archive.xml(self._part(kind)) if self._archive.has(self._part(kind)) else None

    def _notes_of(self, kind: str) -> Iterator[tuple[tuple[str, str], tuple[Drawings, Element]]]:
        root = self._root(f"{kind}s")
        if root is not None:
            drawings = Drawings(self._archive, self._part(f"{kind}s"))
            for note in root:
                if attribute(note, "type", "normal") == "normal":  # not the line above the notes
                    yield (kind, attribute(note, "id")), (drawings, note)

    def _add(self, text: str, place: str) -> None:
        if text.strip("| "):
            self._builder.add(as_body(text), place)
        for kind, aside in dict.fromkeys(self._asides):
            self._builder.add(as_body(aside), f"{place}, {kind}")
        self._asides.clear()

    def _add_blocks(self, parent: Element) -> None:
        for block in self._blocks(parent):
            if name_of(block) == "tbl":
                table = self._outline.next_table()
                for number, row in enumerate(self._blocks(block, "tr"), 1):
                    self._add(self._row(row), f"{table}, row {number}")
                continue
            text = self._paragraph(block)
            level = self._styles.heading_level(block) if text else 0
            if level:
                self._add("", self._outline.heading(level, text))
            elif text or self._asides:
                self._add(text, self._outline.next_paragraph())

    def _blocks(self, parent: Element, *names: str) -> Iterator[Element]:
        """The paragraphs and tables in it, or else the named elements, however they are wrapped."""
        for child in children(parent):
            if name_of(child) in (names or ("p", "tbl")):
                yield child
            elif name_of(child) in ("altChunk", "subDoc"):
                self._builder.not_read("embedded files")
            else:
                yield from self._blocks(child, *names)

    def _text(self, parent: Element) -> str:
        lines = []
        for block in self._blocks(parent):
            if name_of(block) == "p":
                lines.append(self._paragraph(block))
            else:
                lines += map(self._row, self._blocks(block, "tr"))
        return "\n".join(filter(None, lines))

    def _text_in(self, drawings: Drawings, parent: Element) -> str:
        """The text of something in another part, which has links of its own."""
        outer, self._drawings = self._drawings, drawings
        text = self._text(parent)
        self._drawings = outer
        return text

    def _row(self, row: Element) -> str:
        """Columns that a merged cell covers stay, empty, so that each value is under its own header."""
        cells, skipped = [], _columns(row, "trPr/gridBefore", 0)
        for cell in self._blocks(row, "tc"):
            cells += [*[""] * skipped, one_line(self._text(cell))]
            skipped = _columns(cell, "tcPr/gridSpan", 1) - 1
        return " | ".join(cells)

    def _paragraph(self, paragraph: Element) -> str:
        self._archive.check_time()
        text = self._inline(paragraph).strip()
        if not text and find(paragraph, "pPr/rPr/del") is not None:
            return ""
        label = self._styles.label(paragraph)
        return f"{label} {text}".strip() if text else ""

    def _inline(self, parent: Element) -> str:
        pieces = [""]
        for child in children(parent):
            if text := self._piece(child):
                raised = text[0] in "-−0123456789" and _is_raised(child)
                pieces.append(with_run(pieces, text, raised=raised))
        return "".join(pieces)

    def _piece(self, element: Element) -> str:
        name = name_of(element)
        if name in ("t", "delText"):
            return element.text or ""
        if name in _CHARACTERS or name in _NOT_TEXT:
            return _CHARACTERS.get(name, "")
        if name in ("sym", "checkBox"):
            return _symbol(element)
        if name.removesuffix("Reference") in _NOTES:
            return self._note(name.removesuffix("Reference"), attribute(element, "id"))
        if name in ("drawing", "pict", "object", "contentPart"):
            self._drawing(element)
            return ""
        text = self._inline(element)
        if name in _DELETED:
            self._aside("tracked deletion", text, "Tracked change, deleted: ")
            return ""
        if name == "r" and _setting(element, "vanish") in ("1", "true", "on"):
            self._aside("hidden text", text, "Hidden text: ")
            return ""
        if name in _INSERTED:
            self._aside("tracked insertion", text, "Tracked change, inserted: ")
        before, after = EQUATION_MARKS.get(name, ("", ""))
        return text and before + text + after

    def _aside(self, kind: str, text: str, label: str = "") -> None:
        if text.strip():
            self._asides.append(_Aside(kind, label + text.strip()))

    def _note(self, kind: str, note_id: str) -> str:
        """Gives the mark that stands for it in the text."""
        if (kind, note_id) not in self._notes:
            return ""
        drawings, note = self._notes.pop((kind, note_id))
        text = self._text_in(drawings, note)
        if kind == "comment":
            author = one_line(attribute(note, "author"))
            self._aside(kind, text, f"Comment by {author}: " if author else "Comment: ")
            return ""
        self._note_numbers[kind] += 1
        mark = f"[^{'' if kind == 'footnote' else 'e'}{self._note_numbers[kind]}]"
        self._aside(kind, text, f"{mark} ")
        return mark

    def _drawing(self, drawing: Element) -> None:
        for kind, text in self._drawings.items(drawing):
            if kind == "unread":
                self._builder.not_read(text)
            else:
                self._aside("text box" if kind == "text" else kind, text)
        for box in self._blocks(drawing, "txbxContent"):
            self._aside("text box", self._text(box))


def _columns(element: Element, path: str, default: int) -> int:
    value = attribute(find(element, path), "val")
    return min(int(value), _MAX_COLUMNS) if value.isdecimal() else default


def _setting(run: Element, name: str) -> str:
    found = find(run, f"rPr/{name}")
    return "" if found is None else attribute(found, "val", "1")


def _is_raised(run: Element) -> bool:
    return _setting(run, "vertAlign") == "superscript" or _setting(run, "position")[:1] not in "-0"


def _symbol(element: Element) -> str:
    if name_of(element) == "checkBox":
        state = find(element, "checked")
        if state is None:
            state = find(element, "default")
        return "☒" if state is not None and attribute(state, "val", "1") in ("1", "true") else "☐"
    code = attribute(element, "char").upper()
    return _SYMBOLS.get(code, "\ufffd") if attribute(element, "font") == "Symbol" else "\ufffd"
