"""The text of a Word paragraph: emphasis, links, and a footnote for each cited claim."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from docx.document import Document as WordFile
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import XmlPart
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph
from markdown_it.token import Token

from flowboard.domain.words import one_line
from flowboard.research.claims import Claim
from flowboard.research.reports.report import reference_to
from flowboard.views.export.document import FLAG, Citation, Document
from flowboard.views.export.markup import reader
from flowboard.views.export.office import xml_text
from flowboard.views.export.word_styles import element

_RAISED = '<w:rPr><w:rStyle w:val="footnotereference"/></w:rPr>'
_SEPARATORS = ("separator", "continuationSeparator")


class TextWriter:
    """python-docx has no footnotes and no links, so their XML is written here."""

    def __init__(self, file: WordFile, document: Document, quote_length: int) -> None:
        self._file, self._document, self._quote_length = file, document, quote_length
        self._numbers: dict[str, int] = {}  # of each claim's footnote
        self._notes = element("<w:footnotes/>")
        for number, kind in enumerate(_SEPARATORS, -1):
            content = f'<w:p><w:pPr><w:spacing w:after="0"/></w:pPr><w:r><w:{kind}/></w:r></w:p>'
            self._notes.append(element(f'<w:footnote w:type="{kind}" w:id="{number}">{content}</w:footnote>'))
        name = PackURI("/word/footnotes.xml")
        self._part = XmlPart(name, CONTENT_TYPE.WML_FOOTNOTES, self._notes, file.part.package)
        file.part.relate_to(self._part, RELATIONSHIP_TYPE.FOOTNOTES)
        file.settings.element.find(qn("w:compat")).addprevious(
            element('<w:footnotePr><w:footnote w:id="-1"/><w:footnote w:id="0"/></w:footnotePr>')
        )

    def write(self, paragraph: Paragraph, tokens: Sequence[Token], *, bold: bool = False) -> None:
        self._write(paragraph, tokens, self._file.part, Counter(strong=int(bold)))

    def _write(self, paragraph: Paragraph, tokens: Sequence[Token], part: Any, within: Counter[str]) -> None:
        address = None
        previous: str | Citation = ""
        for token in tokens:
            within[token.tag] += token.nesting
            if token.tag == "a":
                address = token.attrGet("href")
            text = "\n" if token.type.endswith("break") else token.content
            for piece in self._document.pieces(text):
                if isinstance(piece, str):
                    for run in _runs(paragraph, piece, within, token.type == "code_inline"):
                        if address:
                            _link(run, part, str(address))
                else:
                    self._cite(paragraph, piece.claim, _gap_after(previous))
                previous = piece

    def _cite(self, paragraph: Paragraph, claim: Claim, gap: str) -> None:
        """A claim that is cited again refers to its first footnote, so numbers match the list of sources."""
        is_new = claim.id not in self._numbers
        number = self._numbers.setdefault(claim.id, len(self._numbers) + 1)
        parts = [f"<w:r>{_RAISED}<w:t>{gap}</w:t></w:r>"] if gap else []
        bookmark = f"_Ref{900_000_000 + number}"
        if is_new:
            parts += [
                f'<w:bookmarkStart w:id="{number}" w:name="{bookmark}"/>',
                f'<w:r>{_RAISED}<w:footnoteReference w:id="{number}"/></w:r>',
                f'<w:bookmarkEnd w:id="{number}"/>',
            ]
            self._add_note(number, claim)
        else:
            field = [
                '<w:fldChar w:fldCharType="begin"/>',
                f"<w:instrText>NOTEREF {bookmark} \\f \\h</w:instrText>",
                '<w:fldChar w:fldCharType="separate"/>',
                f"<w:t>{number}</w:t>",
                '<w:fldChar w:fldCharType="end"/>',
            ]
            parts += [f"<w:r>{_RAISED}{each}</w:r>" for each in field]
        paragraph.paragraph_format.element.extend(map(element, parts))

    def _add_note(self, number: int, claim: Claim) -> None:
        start = f'<w:pPr><w:pStyle w:val="footnotetext"/></w:pPr><w:r>{_RAISED}<w:footnoteRef/></w:r>'
        note = element(f'<w:footnote w:id="{number}"><w:p>{start}</w:p></w:footnote>')
        self._notes.append(note)
        paragraph = Paragraph(note[0], self._file)
        chinese = self._document.chinese
        for position, evidence in enumerate(claim.evidence):
            quote = one_line(xml_text(evidence.quote), self._quote_length)
            paragraph.add_run("\n" if position else " ")
            paragraph.add_run(f"「{quote}」" if chinese else f"“{quote}” ")
            (place,) = reader().parseInline(xml_text(reference_to(evidence, chinese)))
            self._write(paragraph, place.children or (), self._part, Counter())


def _gap_after(previous: str | Citation) -> str:
    """A raised number must not run into another, nor into a figure."""
    if isinstance(previous, Citation):
        return ","
    return "\u00a0" if previous[-1:].isdigit() else ""


def _runs(paragraph: Paragraph, text: str, within: Counter[str], is_code: bool) -> Iterator[Any]:
    for piece in filter(None, FLAG.split(xml_text(text))):
        run = paragraph.add_run(piece)
        for tag, name in (("strong", "bold"), ("em", "italic"), ("s", "strike")):
            if within[tag]:
                setattr(run.font, name, True)
        if FLAG.fullmatch(piece):
            run.element.style = "Unchecked"
        elif is_code:
            run.element.style = "InlineCode"
        yield run.element


def _link(run: Any, part: Any, address: str) -> None:
    relationship = part.relate_to(xml_text(address), RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    run.style = run.style or "Hyperlink"
    link = element(f'<w:hyperlink r:id="{relationship}"/>')
    run.addprevious(link)
    link.append(run)
