"""How the Word document looks: its page, fonts, styles and list numbers."""

from typing import Any

from docx import Document
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor

TEXT_WIDTH = Cm(16)
INDENT, QUOTE_INDENT = Pt(21), Pt(12)
_FONTS = 'w:ascii="Calibri" w:hAnsi="Calibri" w:cs="Calibri" w:eastAsia="Microsoft YaHei"'
_INK, _BLUE, _RED = map(RGBColor.from_string, ("1B2F4E", "1D5FD1", "C22B2B"))
_HEADING_SIZES = (20, 15, 12.5, 11, 11, 11)


def element(xml: str) -> Any:
    """Parse one element, written without its namespaces."""
    end = min(position for position in map(xml.find, " />") if position > 0)
    return parse_xml(f"{xml[:end]} {nsdecls('w', 'r')}{xml[end:]}")


def blank_document(chinese: bool) -> WordFile:
    file = Document()
    _set_fonts(file, chinese)
    _set_styles(file)
    _add_character_styles(file)
    section = file.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2.5)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    number = footer.add_run().element
    number.addnext(element('<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    for setting in file.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    package = file.part.package
    for link in [each for each in package.rels.values() if each.reltype.endswith("/thumbnail")]:
        del package.rels[link.rId]  # a picture of the library's empty template
    return file


def _set_fonts(file: WordFile, chinese: bool) -> None:
    """One set of fonts for every style. The template's theme names none for Chinese."""
    styles = file.styles.element
    for fonts in styles.xpath("w:style//w:rFonts"):
        fonts.getparent().remove(fonts)
    (fonts,) = styles.xpath("w:docDefaults//w:rFonts")
    hint = 'w:hint="eastAsia"' if chinese else ""  # for quotation marks and dashes, which both scripts have
    fonts.getparent().replace(fonts, element(f"<w:rFonts {hint} {_FONTS}/>"))
    for language in styles.xpath("w:docDefaults//w:lang") + file.settings.element.xpath("w:themeFontLang"):
        language.set(qn("w:eastAsia"), "zh-CN")


def _set_styles(file: WordFile) -> None:
    styles = file.styles

    def added(name: str, size: float, after: int) -> Any:
        style: Any = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name.islower())
        style.base_style, style.font.size = styles["Normal"], Pt(size)
        style.paragraph_format.space_after, style.paragraph_format.line_spacing = Pt(after), 1
        return style

    styles["Normal"].paragraph_format.space_after = Pt(7)
    for level, size in enumerate(_HEADING_SIZES, 1):
        heading = styles[f"Heading {level}"]
        heading.font.size, heading.font.color.rgb, heading.font.italic = Pt(size), _INK, False
        heading.paragraph_format.space_before, heading.paragraph_format.space_after = Pt(14), Pt(5)
    quote = styles["Quote"]
    quote.font.italic = False  # Chinese has no italics
    quote.element.get_or_add_pPr().append(
        element('<w:pBdr><w:left w:val="single" w:sz="18" w:space="8" w:color="C5CCD6"/></w:pBdr>')
    )
    quote.paragraph_format.left_indent = QUOTE_INDENT
    for name in ("List Bullet", "List Number"):
        styles[name].paragraph_format.space_after = Pt(3)
        for spacing in styles[name].element.xpath(".//w:contextualSpacing | .//w:numPr"):
            spacing.getparent().remove(spacing)
    added("footnote text", 9, 2)
    added("Table Text", 10, 3).paragraph_format.space_before = Pt(3)
    added("Code Block", 9.5, 7).font.name = "Consolas"


def _add_character_styles(file: WordFile) -> None:
    styles = file.styles
    styles.add_style("Inline Code", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
    note = styles.add_style("footnote reference", WD_STYLE_TYPE.CHARACTER, builtin=True).font
    note.superscript, note.color.rgb = True, _BLUE  # in black, it would read as a power: 40 m²
    flag = styles.add_style("Unchecked", WD_STYLE_TYPE.CHARACTER).font
    flag.bold, flag.color.rgb = True, _RED
    link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font
    link.color.rgb, link.underline = _BLUE, True


def new_list(file: WordFile, start: int | None, level: int) -> int:
    """The id of a list that counts from `start`, or has bullets. Lists that share an id count on."""
    numbering = file.part.numbering_part.element
    number = 100 + len(numbering)
    levels = []
    for each in range(level + 1):
        form, label = ("bullet", "•–"[each % 2]) if start is None else ("decimal", f"%{each + 1}.")
        levels.append(
            f'<w:lvl w:ilvl="{each}"><w:start w:val="{1 if start is None else start}"/>'
            f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{label}"/><w:lvlJc w:val="left"/>'
            f'<w:pPr><w:ind w:left="{INDENT.twips * (each + 1)}" w:hanging="{INDENT.twips}"/></w:pPr></w:lvl>'
        )
    numbering.insert(
        0, element(f'<w:abstractNum w:abstractNumId="{number}">{"".join(levels)}</w:abstractNum>')
    )
    numbering.append(element(f'<w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'))
    return number
