import pytest

from flowboard.domain.errors import InputError
from flowboard.research.readers.html_text import web_page_text
from flowboard.research.sources import documents
from tests.support.documents import docx, paragraph, pdf


@pytest.fixture
def text_of(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return documents.document_text(tmp_path / name)

    return read


def test_a_page_keeps_its_structure_and_loses_its_navigation_and_scripts(text_of):
    page = """<title>T</title><nav>Home</nav><main><h2>Limits<a href="#l">¶</a></h2><script>x()</script>
        <p>At most <b>10</b><sup>2</sup>\n rows &amp; 设计.</p><ul><li><p>one</p></li></ul>
        <pre>if a:\n    b</pre><table><tr><th>Plan</th><td><p>Free</p></td></tr></table></main><p>Legal</p>"""
    expected = ["## Limits", "At most 10^2 rows & 设计.", "- one", "```\nif a:\n    b\n```", "Plan | Free"]
    assert text_of("a.HTML", page) == "\n\n".join(expected)


@pytest.mark.parametrize(
    "content",
    [
        '<meta charset="gbk"><p>超时设置</p>'.encode("gbk"),
        '<?xml version="1.0" encoding="utf-8"?><p>超时设置</p>'.encode(),
        "<p>超时设置</p>".encode("utf-8-sig"),
        "<p>超时设置</p>".encode("utf-16"),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_declares(text_of, content):
    assert text_of("a.html", content) == "超时设置"


def test_a_long_web_page_that_marks_no_main_part_loses_its_menus_and_lists_its_links():
    menu = "".join(f'<li><a href="/m{n}">Menu entry {n}</a></li>' for n in range(9))
    story = "".join(
        f"<p>Sentence {n} of the story tells of a pump that ran all night.</p>" for n in range(120)
    )
    page = f'<body><ul class="menu">{menu}</ul><article>{story}</article></body>'
    text, _, links = web_page_text(page.encode(), None, "https://example.org/a").partition("## Links")
    assert "Sentence 119 of the story" in text and "Menu entry" not in text
    assert "- Menu entry 3: https://example.org/m3" in links


def test_text_reads_the_same_with_a_bom_and_windows_line_ends(text_of):
    assert text_of("a.md", "# 标题\r\n\r\ntext\r\n".encode("utf-8-sig")) == "# 标题\n\ntext\n"


def test_pdf_pages_are_separated_by_form_feeds(text_of):
    assert text_of("a.pdf", pdf("First page.", "", "Third page.")) == "First page.\f\fThird page."


def test_docx_runs_are_joined_and_table_rows_stay_together(text_of):
    row = f"<w:tbl><w:tr><w:tc>{paragraph('Plan')}</w:tc><w:tc>{paragraph('Free')}</w:tc></w:tr></w:tbl>"
    file = docx(paragraph("Leave", style="Heading2"), paragraph("Twen", "ty days."), paragraph(), row)
    assert text_of("a.docx", file) == "## Leave\n\nTwenty days.\n\nPlan | Free"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(""), "OCR"),
        ("a.pdf", pdf("Secret.", password="word"), "password"),
        ("a.pdf", b"%PDF-1.4 cut off", "not a readable PDF"),
        ("a.docx", b"not a zip", "not a readable DOCX"),
        ("a.txt", "超时".encode("gbk"), "save it as UTF-8"),
        ("a.html", "<div>" * 3000 + "deep", "nested too deeply"),
    ],
    ids=["scan", "password", "cut", "docx", "encoding", "nesting"],
)
def test_an_unreadable_file_is_refused_with_its_cause(text_of, name, content, cause):
    with pytest.raises(InputError, match=cause):
        text_of(name, content)


def test_a_docx_is_measured_unpacked(text_of, monkeypatch):
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        text_of("a.docx", docx(paragraph("a" * 20_000)))
