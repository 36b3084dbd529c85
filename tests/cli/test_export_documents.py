import io
import os
import shutil
import zipfile

import docx
import pytest
from lxml import etree, html
from openpyxl import load_workbook

import flowboard
from flowboard.domain import events as ev
from flowboard.domain.result import Evidence
from flowboard.research.sources.library import SourceLibrary
from flowboard.research.sources.shown import EXCERPTS, Excerpt, Lines, excerpt_text, pack
from flowboard.views.export.markup import parsed, reader
from flowboard.views.export.quote_context import in_context
from tests.cli.test_export import MARKUP, run
from tests.store.test_stored_run import STORED
from tests.support.legacy import write_legacy_run
from tests.support.research_log import FLOW, PUMP, SEALS, ResearchLog, cite, finding
from tests.support.runs import cli
from tests.support.workbooks import workbook

WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
DRAFT = f"""# P2 水泵

It moves 40 litres a minute {cite(FLOW)}{cite(SEALS)}. **结论：**可用。

## Care

3. Change the seals every 24 months {cite(SEALS)}.
   - Keep a spare.

| Part | Life |
|---|--:|
| Seal | 18 months | {cite(SEALS)} |
"""


def report(project, text=DRAFT, source=PUMP):
    log = ResearchLog(project)
    log.library.save("docs/pump.md", source)
    log.research("lane", finding(FLOW), finding(SEALS))
    log.write(text)
    log.review()
    log.log(ev.RunStatusChanged(to="completed", deliver="writer"))
    return log


def exported(project, name, *run_id):
    done = cli("export", *run_id, "-o", name)
    assert (done.exit_code, done.stdout) == (0, ""), done.stderr
    return (project / name).read_bytes()


def part(data, name):
    return etree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read(f"word/{name}.xml"))


def words(element):
    return "".join(element.itertext())


def test_a_word_document_has_real_headings_lists_tables_and_footnotes(project):
    report(project)
    data = exported(project, "r.docx")
    file = docx.Document(io.BytesIO(data))
    assert [(each.style.name, each.text) for each in file.paragraphs if "P2 水泵" in each.text] == [
        ("Heading 1", "P2 水泵")
    ]
    assert [each.style.name for each in file.paragraphs[3:6]] == ["Heading 2", "List Number", "List Bullet"]
    assert [each.text for each in file.paragraphs[2].runs if each.bold] == ["结论："]
    assert [[cell.text for cell in row.cells] for row in file.tables[0].rows] == [
        ["Part", "Life"],
        ["Seal", "18 months2"],
    ]
    body = part(data, "document")
    assert body.xpath("//w:footnoteReference/@w:id", namespaces=WORD) == ["1", "2"]
    (_, seals) = body.xpath("//w:bookmarkStart/@w:name", namespaces=WORD)
    assert words(body).count(f"NOTEREF {seals}") == 2
    *_, flow_note, seals_note = map(words, part(data, "footnotes"))
    assert FLOW in flow_note and "docs/pump.md, line 3" in flow_note and SEALS in seals_note
    assert set(part(data, "styles").xpath("//@w:eastAsia", namespaces=WORD)) == {"Microsoft YaHei", "zh-CN"}
    assert flowboard.open_run("r1").export("docx")[:2] == b"PK"


def test_the_page_opens_with_the_report_and_each_citation_opens_its_quote(project):
    log = report(project, source=PUMP + MARKUP)
    page = html.fromstring(exported(project, "r.html"))
    assert words(page.body).strip().startswith("P2 水泵") and page.body[-1].get("id") == "run"
    links = page.xpath("//article//a[@class='cite']")
    opened = [page.get_element_by_id(link.get("href")[1:]) for link in links]
    assert [words(each.find(".//mark")) + "." for each in opened] == [FLOW, SEALS, SEALS, SEALS]
    assert "# Pump P2" in words(opened[0]) and "<script>alert(1)" in words(opened[0])
    assert not page.xpath("//script | //img")
    for saved in log.folder.sources.glob("*.txt"):
        saved.unlink()
    assert "is missing or has been changed" in exported(project, "r.html").decode()


def test_every_mark_and_closing_line_survives(project):
    report(project)
    markdown = cli("export", "--format", "md").stdout
    closing = words(html.fromstring(reader().render(markdown.partition("## What was checked")[2])))
    assert "24 (⚠" in markdown.replace(" months", "") and closing.count("\n") > 3
    page = html.fromstring(exported(project, "r.html")).find(".//article")
    for text in (words(page), words(part(exported(project, "r.docx"), "document"))):
        assert text.count("⚠") == markdown.count("⚠")
        assert all(line in text for line in closing.split("\n"))


@pytest.mark.parametrize(
    "text",
    ['[a](https://a.example "9 ⚠")', "[a]: https://a.example '⚠'", "```9 ⚠\nx\n```", "|a|\n|-|\n|b|⚠|"],
)
def test_markup_cannot_hide_a_mark(text):
    assert "⚠" in words(html.fromstring(reader().renderer.render(parsed(text), reader().options, {})))


def test_text_cannot_forge_a_citation(project):
    forged = cite(FLOW)[1:-1].replace("-", "&#45;")
    report(project, rf"It moves 40 litres a minute {cite(FLOW)}. It is free [\[1\]](claim:{forged}).")
    assert len(html.fromstring(exported(project, "r.html")).find_class("cite")) == 1


def test_a_quote_is_shown_where_it_was_cited(tmp_path):
    library = SourceLibrary(tmp_path)
    sha256 = library.save("a.txt", f"Once:\n{FLOW}\n{'x ' * 500}\nToday:\n{FLOW}\n")
    found = in_context(library, Evidence(source="a.txt", quote=FLOW, locator="line 5", sha256=sha256))
    assert found.before.startswith("…") and found.before.endswith("Today:\n")
    excerpt = Excerpt("b.txt", [], excerpt_text([Lines(1, "far away"), Lines(90, f"near\n{FLOW}")]), None)
    library.save(EXCERPTS, pack([excerpt]))
    found = in_context(library, Evidence(source="b.txt", quote=FLOW, locator="line 91", sha256=excerpt.id))
    assert found.before == "near\n"


def test_keys_are_hidden_however_they_are_spelled(project, monkeypatch):
    key = "sk-ant-_a&b-0123456789abcdef"
    text = f"It moves 40 litres a minute {cite(FLOW)}. {key} or {key.replace('-', '&#45;')} {MARKUP} \uffff"
    report(project, text, PUMP + key)
    run(project, [{"id": "n", "for_each": [{"id": "a", key: key}], "run": "true"}])
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    for name, run_id in (("r.docx", "r1"), ("r.xlsx", "r")):
        archive = zipfile.ZipFile(io.BytesIO(exported(project, name, run_id)))
        everything = b"".join(map(archive.read, archive.namelist()))
        assert b"0123456789abcdef" not in everything and b"[key hidden]" in everything
    assert b"0123456789abcdef" not in exported(project, "r.html", "r1")


def test_runs_of_earlier_releases_export(project):
    shutil.copytree(STORED, project / ".pi/agents-flow/runs/format-1")
    write_legacy_run(project)
    assert "DRAFT" in words(part(exported(project, "a.docx", "format-1"), "document"))
    assert "Use steel." in words(part(exported(project, "b.docx", "old"), "document"))
    assert load_workbook(io.BytesIO(exported(project, "a.xlsx", "format-1"))).active["A2"].value == "a"


def test_exported_cells_stay_text(project):
    values = ["=1+1", "#N/A", "007", "1e5", "a\x1b\uffffb", "_x0041_", 10**17, 2.5, "😀" * 20_000]
    run(project, [{"id": "n", "for_each": [{"=h": each} for each in values], "run": "echo =A1"}])
    sheet = load_workbook(io.BytesIO(exported(project, "r.xlsx"))).active
    *cells, long = (row[0].value for row in sheet.rows)
    assert cells[:6] == ["=h", "=1+1", "#N/A", "007", "1e5", "a\ufffd\ufffdb"]
    assert cells[6:] == ["_x005F_x0041_", str(10**17), 2.5]
    assert len(long.encode("utf-16-le")) // 2 < 32_767 and long.endswith("has all of it]")
    assert {cell.data_type for row in sheet.rows for cell in row} == {"s", "n"}


def test_an_export_replaces_only_an_untouched_export(project):
    (project / "in.xlsx").write_bytes(workbook([["name"], ["bolt"]]))
    run(project, [{"id": "b", "for_each": "in.xlsx", "run": "echo {{ item.name }}"}])
    (project / "in.xlsx").write_bytes(workbook([["name"], ["edited since"]]))
    exported(project, "out.xlsx")
    exported(project, "out.xlsx")
    exported(project, "out.docx")
    docx.Document(project / "out.docx").save(project / "out.docx")
    (project / "graph.json").write_text('{"nodes": [{"id": "c", "for_each": "out.xlsx", "run": "true"}]}')
    cli("run", "graph.json", "--id", "second")
    for flags in (["r", "-o", "in.xlsx"], ["r", "-o", "out.docx"], ["second", "-o", "out.xlsx"]):
        before = (project / flags[-1]).read_bytes()
        assert cli("export", *flags).exit_code == 2
        assert (project / flags[-1]).read_bytes() == before


def test_bytes_never_reach_a_terminal(project):
    run(project, [{"id": "a", "run": "true"}])
    ours, terminal = os.openpty()
    done = cli("export", "--format", "xlsx", "-o", os.ttyname(terminal))
    os.close(ours), os.close(terminal)
    assert (done.exit_code, "this is a terminal" in done.stderr) == (2, True)
