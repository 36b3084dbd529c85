"""Small Office files and books, written part by part, and PDFs with text at given places."""

import io
import posixpath
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

_OOXML = "http://schemas.openxmlformats.org"
_NAMESPACES = {
    "w": "wordprocessingml/2006/main",
    "p": "presentationml/2006/main",
    "a": "drawingml/2006/main",
    "c": "drawingml/2006/chart",
    "d": "drawingml/2006/diagram",
    "r": "officeDocument/2006/relationships",
    "mc": "markup-compatibility/2006",
}
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q "
PICTURE = SCAN.replace("600 0 0 800", "300 0 0 300")


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xml(tag, content="", attributes=""):
    declared = " ".join(f'xmlns:{prefix}="{_OOXML}/{path}"' for prefix, path in _NAMESPACES.items())
    return f"<{tag} {declared} {attributes}>{content}</{tag}>"


def part(name, content, **linked):
    """A part, and beside it those that it links to. A keyword is the link's id and, less digits, its kind."""
    folder, own = posixpath.split(name)
    parts, links = {name: content}, ""
    for key, other in linked.items():
        links += f'<Relationship Id="{key}" Type="x/{key.rstrip("0123456789")}" Target="{key}.xml"/>'
        parts |= other if isinstance(other, dict) else {f"{folder}/{key}.xml": other}
    return parts | {f"{folder}/_rels/{own}.rels": f"<Relationships>{links}</Relationships>"}


def word(body, **linked):
    return zipped(part("word/document.xml", xml("w:document", f"<w:body>{body}</w:body>"), **linked))


def shape(text, role=None):
    placeholder = f'<p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>' if role else ""
    return f"<p:sp>{placeholder}<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"


def slide(shapes, attributes="", tag="p:sld"):
    return xml(tag, f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>", attributes)


def deck(*slides):
    """Each slide is its XML, or that and the parts that it links to. They are stored last to first."""
    linked = {}
    for number, each in zip(range(len(slides), 0, -1), slides, strict=True):
        content, links = (each, {}) if isinstance(each, str) else each
        linked[f"slide{number}"] = part(f"ppt/slide{number}.xml", content, **links)
    order = "".join(f'<p:sldId id="9" r:id="{key}"/>' for key in linked)
    main = xml("p:presentation", f"<p:sldIdLst>{order}</p:sldIdLst>")
    return zipped(part("ppt/presentation.xml", main, **linked))


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def epub(chapters, extra=None):
    """`chapters` is in reading order. A chapter of None is missing from the file."""
    items = "".join(f'<item id="{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in chapters)
    spine = "".join(f'<itemref idref="{name}"/>' for name in chapters)
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="o/book.opf"/></container>',
        "o/book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for name, body in sorted(chapters.items()):
        if body:
            parts[f"o/{name}.xhtml"] = f"<html><head><title/></head><body>{body}</body></html>"
    return zipped(parts | (extra or {}))


def text_at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET "


def rows(*lines, top=700):
    """Drawn row by row. Each line is a text, or the texts of its columns."""
    cells = ((line,) if isinstance(line, str) else line for line in lines)
    return "".join(
        text_at(40 + 180 * column, top - 12 * row, text)
        for row, texts in enumerate(cells)
        for column, text in enumerate(texts)
    )


def drawn(*pages, change=None):
    """A PDF from the drawing commands of each page. `change` is given the writer before it is saved."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    resource = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for name in ("/F1", "/Font"):
        resource = DictionaryObject({NameObject(name): resource})
    for commands in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        page[NameObject("/Resources")] = resource
        content.set_data(commands.encode())
        page.replace_contents(content)
    if change:
        change(writer)
    writer.write(file := io.BytesIO())
    return file.getvalue()
