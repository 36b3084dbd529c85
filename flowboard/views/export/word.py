"""A run's report as a Word document, with Word's own headings, lists, tables and footnotes."""

import io
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph
from markdown_it.token import Token
from rich.cells import cell_len

from flowboard.domain.state import RunState
from flowboard.domain.words import one_line
from flowboard.research.mode import mode_rules
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.views.export.document import Citation, Document, cautions
from flowboard.views.export.markup import parsed
from flowboard.views.export.office import stamped, xml_text
from flowboard.views.export.word_styles import (
    INDENT,
    QUOTE_INDENT,
    TEXT_WIDTH,
    blank_document,
    element,
    new_list,
)
from flowboard.views.export.word_text import TextWriter

_MAX_LEVEL, _MAX_COLUMNS = 8, 63  # Word's limits
_QUOTE_LENGTH = 1_000
_PASSAGE_LENGTH = 100  # an extractive report has the whole passage in its text
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}
_RULE = '<w:pBdr><w:bottom w:val="single" w:sz="6" w:space="1" w:color="C5CCD6"/></w:pBdr>'


def as_docx(state: RunState, document: Document) -> bytes:
    writer = _BlockWriter(document, _PASSAGE_LENGTH if mode_rules(state).extractive else _QUOTE_LENGTH)
    notices = "".join(f"> {as_markdown_text(xml_text(each))}\n\n" for each in cautions(state))
    writer.write(iter([*parsed(notices), *document.tokens]))
    properties = writer.file.core_properties
    properties.title, properties.comments = one_line(xml_text(state.goal), 250), xml_text(f"Run {state.id}")
    properties.author = properties.last_modified_by = "flowboard"
    properties.created = properties.modified = datetime.fromtimestamp(state.at, UTC)
    writer.file.save(file := io.BytesIO())
    return stamped(file.getvalue())


class _BlockWriter:
    def __init__(self, document: Document, quote_length: int) -> None:
        self.file = blank_document(document.chinese)
        self._document = document
        self._text = TextWriter(self.file, document, quote_length)
        self._end = self.file.add_paragraph()  # adding before a paragraph costs less than adding at the end
        self._lists: list[tuple[str, int]] = []  # the style and the id of each open list
        self._quotes = 0
        self._starts_item = False

    def write(self, tokens: Iterator[Token]) -> None:
        for token in tokens:
            match token.type:
                case "heading_open":
                    self._text.write(self._paragraph(f"Heading{token.tag[1]}"), next(tokens).children or ())
                case "inline":
                    self._text.write(self._paragraph(), token.children or ())
                case "fence" | "code_block":
                    text = Token("text", "", 0, content=token.content.rstrip("\n"))
                    self._text.write(self._paragraph("CodeBlock"), [text])
                case "table_open":
                    self._table(_rows(takewhile(lambda each: each.type != "table_close", tokens)))
                case "hr":
                    self._end.insert_paragraph_before().paragraph_format.element.get_or_add_pPr().append(
                        element(_RULE)
                    )
                case _:
                    self._nest(token)
        self.file.element.body.remove(self._end.paragraph_format.element)

    def _nest(self, token: Token) -> None:
        level = min(len(self._lists), _MAX_LEVEL)
        if token.tag == "blockquote":
            self._quotes += token.nesting
        elif token.type == "bullet_list_open":
            self._lists.append(("ListBullet", new_list(self.file, None, level)))
        elif token.type == "ordered_list_open":
            self._lists.append(("ListNumber", new_list(self.file, int(token.attrs.get("start", 1)), level)))
        elif token.type.endswith("_list_close"):
            self._lists.pop()
        elif token.tag == "li":
            if self._starts_item:  # an item with no text of its own still has its number
                self._paragraph()
            self._starts_item = token.nesting > 0

    def _paragraph(self, style: str | None = None) -> Paragraph:
        paragraph = self._end.insert_paragraph_before()
        xml = paragraph.paragraph_format.element
        if style is None and self._quotes:
            style = "Quote"
        level = min(len(self._lists) - 1, _MAX_LEVEL)
        if self._starts_item and self._lists:
            list_style, number = self._lists[-1]
            style = style or list_style
            numbering = xml.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = level, number
            if self._quotes:  # so that the bar beside the quote stays straight
                paragraph.paragraph_format.left_indent = Emu(QUOTE_INDENT + INDENT * (level + 1))
                paragraph.paragraph_format.first_line_indent = Emu(-INDENT)
        elif self._lists:
            paragraph.paragraph_format.left_indent = Emu(INDENT * (level + 1))
        self._starts_item = False
        xml.style = style  # by id: python-docx searches every style for a name
        return paragraph

    def _table(self, rows: list[list[Token]]) -> None:
        for first in range(0, len(rows[0]), _MAX_COLUMNS):
            part = [row[first : first + _MAX_COLUMNS] for row in rows]
            table = self.file.add_table(0, len(part[0]), "Table Grid")
            table.autofit = False
            for column, width in zip(table.columns, self._widths(part), strict=True):
                column.width = Emu(width)
            for row in part:
                self._fill(table.add_row().cells, row, is_header=row is part[0])
            self._end.paragraph_format.element.addprevious(self.file.element.body[-2])
            gap = self._end.insert_paragraph_before().paragraph_format  # Word joins tables that touch
            gap.space_after, gap.line_spacing = Pt(0), Pt(8)

    def _fill(self, cells: Any, row: list[Token], is_header: bool) -> None:
        for cell, token in zip(cells, row, strict=True):
            paragraph = cell.paragraphs[0]
            xml = paragraph.paragraph_format.element
            xml.style, paragraph.alignment = "TableText", _ALIGNMENTS.get(token.meta["align"])
            self._text.write(paragraph, token.children or (), bold=is_header)
            if is_header:
                paragraph.paragraph_format.keep_with_next = True
                xml.getparent().get_or_add_tcPr().append(element('<w:shd w:val="clear" w:fill="EEF1F5"/>'))
        pieces = (piece for token in row for piece in self._document.pieces(token.content))
        # Word shows no footnote of a row that is repeated on each page.
        if is_header and not any(isinstance(piece, Citation) for piece in pieces):
            xml.getparent().getparent().get_or_add_trPr().append(element("<w:tblHeader/>"))

    def _widths(self, rows: list[list[Token]]) -> list[int]:
        def length(cell: Token) -> int:
            return sum(
                cell_len(each) if isinstance(each, str) else 2 for each in self._document.pieces(cell.content)
            )

        shares = [min(max(map(length, column)), 36) + 6 for column in zip(*rows, strict=True)]
        return [TEXT_WIDTH * share // sum(shares) for share in shares]


def _rows(tokens: Iterator[Token]) -> list[list[Token]]:
    """The content of each cell, with its alignment."""
    rows: list[list[Token]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(next(tokens).copy(meta={"align": token.attrGet("style")}))
    return rows
