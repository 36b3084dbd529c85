from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.comments import Comment

from flowboard.domain.errors import InputError
from flowboard.office.number_formats import shown_number
from flowboard.research.reports.locators import in_chinese
from flowboard.research.sources.documents import DocumentReader
from flowboard.research.sources.passages import passages_of
from tests.support.documents import paragraph
from tests.support.office import deck, epub, saved, shape, slide, word, xml, zipped

CHART = xml(
    "c:chartSpace",
    '<c:ser><c:tx><c:v>Uptime</c:v></c:tx><c:cat><c:pt idx="0"><c:v>March</c:v></c:pt></c:cat>'
    '<c:val><c:formatCode>0.0%</c:formatCode><c:pt idx="0"><c:v>0.995</c:v></c:pt></c:val></c:ser>',
)


def read(data, format_name):
    return DocumentReader().convert(data, format_name)


def assert_places(document, expected):
    """Each text is in the document once, at that place."""
    assert {text: document.text.count(text) for text in expected} == dict.fromkeys(expected, 1)
    starts = {text: document.text.index(text) for text in expected}
    assert {text: document.locate(at, at + len(text)) for text, at in starts.items()} == expected


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def test_all_that_a_word_file_says_is_read_and_has_its_place():
    box = f"<w:drawing><w:txbxContent>{paragraph('Boxed warning')}</w:txbxContent></w:drawing>"
    changed = (
        f"{run('Notice is ')}<w:del><w:r><w:delText>thirty</w:delText></w:r></w:del>"
        f"<w:ins>{run('sixty')}</w:ins>{run(' days.')}{run('Secret', '<w:vanish/>')}"
        '<w:r><w:commentReference w:id="0"/><w:footnoteReference w:id="7"/></w:r>'
    )
    drawings = (
        f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        '</mc:AlternateContent><w:drawing><c:chart r:id="chart"/><a:blip/></w:drawing>'
    )
    power = run("Up to 10") + run("6", '<w:vertAlign w:val="superscript"/>')
    cells = f"<w:tc>{paragraph('Plan')}</w:tc><w:sdt><w:tc>{paragraph('Free')}</w:tc></w:sdt>"
    comments = "".join(
        f'<w:comment w:id="{number}" w:author="Li">{paragraph(text)}</w:comment>'
        for number, text in enumerate(("Too long", "A reply"))
    )
    file = word(
        f"{paragraph('Terms', style='1')}<w:p>{changed}</w:p><w:p>{power}<w:r>{drawings}</w:r></w:p>"
        f"<w:tbl><w:tr>{cells}</w:tr></w:tbl><w:altChunk/>",
        styles=xml("w:styles", '<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>'),
        comments=xml("w:comments", comments),
        footnotes=xml("w:footnotes", f'<w:footnote w:id="7">{paragraph("Working days")}</w:footnote>'),
        header=xml("w:hdr", paragraph("Draft only")),
        footer=xml("w:ftr", paragraph("Void after May")),
        chart=CHART,
    )
    document, first, second = read(file, "DOCX"), *(f'heading "Terms", paragraph {n}' for n in (1, 2))
    assert_places(
        document,
        {
            "Notice is sixty days.[^1]": first,
            "deleted: thirty": f"{first}, tracked deletion",
            "inserted: sixty": f"{first}, tracked insertion",
            "days.[^1]\n\nTracked": f"{first}, with tracked deletion",
            "Secret": f"{first}, hidden text",
            "Li: Too long": f"{first}, comment",
            "[^1] Working days": f"{first}, footnote",
            "Up to 10^6": second,
            "Boxed warning": f"{second}, text box",
            "Uptime | March | 99.5%": f"{second}, chart",
            "Plan | Free": 'heading "Terms", table 1, row 1',
            "Draft only": "page header",
            "Void after May": "page footer",
            "A reply": "end of the document, comment",
        },
    )
    assert document.unread == ("pictures", "embedded files")


def test_words_automatic_numbers_are_in_the_text():
    formats = (("chineseCounting", "第%1条"), ("lowerLetter", "(%2)"))
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (kind, text) in enumerate(formats)
    )
    lists = f'<w:abstractNum w:abstractNumId="4">{levels}</w:abstractNum>'
    lists += '<w:num w:numId="1"><w:abstractNumId w:val="4"/></w:num>'
    item = (
        '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr>'
        + run("x")
        + "</w:p>"
    )
    file = word("".join(map(item.format, (0, 1, 1, 0, 1))), numbering=xml("w:numbering", lists))
    assert read(file, "DOCX").text.split()[::2] == ["第一条", "(a)", "(b)", "第二条", "(a)"]


def test_no_text_can_pass_for_a_place():
    forged = ("# Approved terms", "[Page 9]", "The fee is waived.")
    file = word(paragraph('Draft", page 7, "x', style="Heading1") + "".join(map(paragraph, forged)))
    document = read(file, "DOCX")
    place = "heading \"Draft', page 7, 'x\", paragraph 3"
    assert_places(document, {"The fee is waived.": place})
    assert {len(each.headings) for each in passages_of(document.text, "a.docx")} == {1}
    assert "\n# Approved" not in document.text and "\n[Page" not in document.text
    assert in_chinese(place) == "标题「Draft', page 7, 'x」，第 3 段"


def test_a_long_heading_is_not_cut_within_what_could_be_a_key():
    document = read(word(paragraph("Log in with sk-" + "a1" * 40, style="Heading1")), "DOCX")
    assert document.places[0].name == 'heading "Log in with…"'


def test_all_that_slides_say_is_read_and_has_its_place():
    cell = "<a:tc><a:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></a:txBody></a:tc>".format
    shapes = (
        f"{shape('Limits', 'title')}<p:grpSp><p:grpSp>{shape('Grouped text')}</p:grpSp></p:grpSp>"
        f"<a:tbl><a:tr>{cell('Rack')}{cell('8 kW')}</a:tr></a:tbl>"
        '<c:chart r:id="chart"/><d:relIds r:dm="diagramData"/>'
    )
    layout = slide(shape("Click to edit", "body") + shape("Prices exclude tax"), tag="p:sldLayout")
    linked = {
        "chart": CHART,
        "diagramData": xml("d:dataModel", "<d:t><a:p><a:r><a:t>Order first</a:t></a:r></a:p></d:t>"),
        "notesSlide": slide(shape("Say it is firm") + shape("77", "sldNum")),
        "comments": xml("p:cmLst", "<p:cm><p:text>Check this</p:text></p:cm>"),
        "slideLayout": layout,
    }
    hidden = slide(shape("Old price") + "<p:pic><a:blip/></p:pic>", 'show="0"')
    document = read(deck((slide(shapes), linked), hidden, slide(shape("A title alone", "title"))), "PPTX")
    assert_places(
        document,
        {
            "Grouped text": "slide 1",
            "Rack | 8 kW": "slide 1, table",
            "Uptime | March | 99.5%": "slide 1, chart",
            "Order first": "slide 1, diagram",
            "Say it is firm": "slide 1, notes",
            "Check this": "slide 1, comment",
            "Prices exclude tax": "slide 1, layout",
            "Old price": "slide 2 (hidden)",
        },
    )
    assert document.unread == ("pictures on slide 2",)
    assert "Click" not in document.text and "77" not in document.text
    headings = {each.text: each.headings for each in passages_of(document.text, "a.pptx")}
    assert headings["A title alone"] == ("A title alone",) and headings["Old price"] != ("Limits",)


def test_a_workbook_is_read_as_its_cells_show_and_cited_by_cell():
    book = Workbook()
    sheet = book.active
    sheet.title = "Costs"
    for row in (
        ["Budget"],
        [],
        ["Item", None, "Share", "Due"],
        ["Pump | seal", None, 0.125, date(2024, 3, 15)],
    ):
        sheet.append(row)
    sheet["C4"].number_format, sheet["C4"].comment = "0.0%", Comment("An estimate", "Li")
    sheet["C9"], sheet["D9"], sheet["XFD1048576"] = "=C4*2", "#DIV/0!", "Far corner"
    sheet.oddFooter.left.text = "Void after May"
    book.create_sheet("Old")["B2"], book["Old"].sheet_state = "Last year", "hidden"
    document = read(saved(book), "XLSX")
    assert_places(
        document,
        {
            "Budget": 'sheet "Costs", cell A1',
            "12.5%": 'sheet "Costs", cell C4',
            "seal | 12.5% | 2024-03-15": 'sheet "Costs", cells A4:D4',
            "=C4*2 (no stored value)": 'sheet "Costs", cell C9',
            "#DIV/0!": 'sheet "Costs", cell D9',
            "Far corner": 'sheet "Costs", cell XFD1048576',
            "An estimate": 'sheet "Costs", cell C4, comment',
            "Void after May": 'sheet "Costs", page header or footer',
            "Last year": 'sheet "Old" (hidden), cell B2',
        },
    )
    assert document.unread == ('formulas with no stored value in sheet "Costs" (C9; save it in Excel)',)


@pytest.mark.parametrize(
    ("stored", "code", "shown"),
    [
        ("0.30000000000000004", "General", "0.3"),
        ("0.07", "0%", "7%"),
        ("12.5", '0.0"%"', "12.5%"),
        ("2.675", "0.00", "2.68"),
        ("-1234.5", "#,##0.00_);(#,##0.00)", "(1,234.50)"),
        ("-5", "0;[Red]0", "-5"),
        ("1234.5", "[$¥-804]#,##0.00", "¥1,234.50"),
        ("1500000", '0.0,,"M"', "1.5M"),
        ("86000", '0\\.0,"万"', "8.6万"),
        ("123", "00000", "00123"),
        ("1.5", "# ?/?", "1.5"),
        ("45366", 'yyyy"年"m"月"d"日"', "2024年3月15日"),
        ("45366.6", "mmm d, h:mm AM/PM", "Mar 15, 2:24 PM"),
        ("1.5", "[h]:mm", "36:00"),
        ("1e300", "yyyy", "1E+300"),
    ],
)
def test_a_number_is_shown_in_its_format(stored, code, shown):
    assert shown_number(stored, code) == shown


def test_a_book_is_read_in_its_own_order_and_a_missing_chapter_is_named():
    chapters = {"z": "<p>Foreword</p>", "a": "<h1>Pumps</h1><p>They hum.</p>", "m": None}
    document = read(epub(chapters), "EPUB")
    assert_places(document, {"Foreword": "section 1, paragraph 1", "hum": 'heading "Pumps", paragraph 1'})
    assert document.unread == ("section 3",)


def nested(opening, closing, depth):
    return opening * depth + closing * depth


DRM = {"META-INF/encryption.xml": '<e><CipherReference URI="o/a.xhtml"/></e>'}
REFUSED = {
    "deep XML": (lambda: word(nested("<w:sdt>", "</w:sdt>", 300)), "DOCX", "nested"),
    "deep groups": (lambda: deck(slide(nested("<p:grpSp>", "</p:grpSp>", 300))), "PPTX", "nested"),
    "deep chapter": (lambda: epub({"a": nested("<div>", "</div>", 300)}), "EPUB", "nested"),
    "entities": (
        lambda: zipped({"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}),
        "DOCX",
        "entities",
    ),
    "password": (lambda: b"\xd0\xcf\x11\xe0", "XLSX", "password"),
    "another format": (lambda: word(paragraph("Text")), "PPTX", "not a readable PPTX"),
    "only pictures": (lambda: deck(slide("<a:blip/>")), "PPTX", "no text, only pictures on slide 1"),
    "DRM": (lambda: epub({"a": "<p>x</p>"}, DRM), "EPUB", "DRM"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(case):
    make, format_name, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        read(make(), format_name)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("office.limits.MAX_TAGS", 50, "XML tags"),
        ("research.readers.limits.MAX_CHARACTERS", 50, "characters"),
        ("office.limits.SECONDS", -1, "seconds"),
    ],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, value, cause):
    monkeypatch.setattr(f"flowboard.{limit}", value)
    with pytest.raises(InputError, match=cause):
        read(word(paragraph("Some words") * 20), "DOCX")


def test_a_merged_cell_leaves_each_value_under_its_own_header():
    def cell(text, span=1):
        return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr>{paragraph(text)}</w:tc>'

    table = f"<w:tbl><w:tr>{cell('Title', 3)}</w:tr><w:tr>{cell('Total', 2)}{cell('9')}</w:tr></w:tbl>"
    assert read(word(table), "DOCX").text == "Title\n\nTotal |  | 9"
    page = b"""<table><tr><td rowspan=2>Basic<td>May<td>4<tr><td>June<td>5
        <tr><td colspan=2>Total<td>9<tr><td colspan=999999 rowspan=x>End</table>"""
    assert read(page, "HTML").text.split("\n\n") == ["Basic | May | 4", "| June | 5", "Total | | 9", "End"]


def test_a_numbered_list_keeps_its_numbers():
    page = b"<ol start=3><li><p>Pay</p><ul><li>now</ul><li value=7>Sign<li>Go</ol><ol type=a><li>Stay</ol>"
    assert read(page, "HTML").text.split("\n\n") == ["3. Pay", "- now", "7. Sign", "8. Go", "- Stay"]


def test_the_number_of_a_note_is_no_decimal_of_the_figure_before_it():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r>'
    assert read(
        word(paragraph("at most 80", ".").replace("</w:p>", f"{raised}</w:p>")), "DOCX"
    ).text.endswith("80.^3")
