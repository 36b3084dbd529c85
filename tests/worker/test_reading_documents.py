import json
import re

import pytest

from flowboard.config.research import research_settings
from flowboard.domain.errors import InputError
from flowboard.domain.result import Evidence, Finding, Result
from flowboard.domain.snapshot import Snapshot
from flowboard.research.evidence import check_against_store
from flowboard.research.quality.assessment import assess, check
from flowboard.research.reports.unread import unread_sources
from flowboard.research.sources import documents
from flowboard.research.sources.fetch import Fetcher
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.runs import find_run, read_state
from flowboard.worker.tools.sources import LocalSources
from tests.support.documents import paragraph
from tests.support.model_server import ModelServer, call, say
from tests.support.office import deck, drawn, rows, shape, slide, word
from tests.support.runs import cli, finished
from tests.support.web_site import Reply, WebSite
from tests.support.workbench import context_of, site_of, use, write_files

VALVE = "The valve closes at nine."
CHINESE = "陶喆来到桥边。这座桥全长三百米。"
DECK = deck(slide(shape("Welcome") + "<a:blip/>"), slide(shape(VALVE)))


@pytest.fixture
async def agent(project):
    """An agent of a new run, with the project's settings and `notes` as its sources."""
    sites = []

    def start():
        paths = (str(project / "notes"),)
        sites.append(site_of(project, f"run{len(sites)}", sources=paths))
        sites[-1].snapshot = Snapshot(research=research_settings(project))
        return context_of(sites[-1], readable=paths, tools=("read", "grep", "search_sources"))

    yield start
    for site in sites:
        await site.aclose()


async def locator(store, source, quote):
    finding = Finding(claim="A claim.", evidence=(Evidence(source=source, quote=quote),))
    checked = await check_against_store(Result(summary="", findings=(finding,)), store, None, "research")
    assert checked.problems == []
    return checked.result.findings[0].evidence[0].locator


def set_encoding(project, name):
    write_files(project, {".pi/settings.json": json.dumps({"flowboard": {"encoding": name}})})


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.pdf", drawn(rows("One", "Two"), "", rows(VALVE)), "page 3"),
        ("a.PPTX", DECK, "slide 2"),
        ("a.docx", word(paragraph("Long " * 40) + paragraph(VALVE)), "paragraph 2"),
        (
            "a.html",
            f"<h2>Pumps</h2>\n\n\n<p>{VALVE.replace('nine', '<b>nine</b>')}",
            'heading "Pumps", paragraph 1',
        ),
    ],
    ids=["pdf", "pptx", "docx", "html"],
)
async def test_every_tool_sees_the_same_text_on_the_same_line(project, agent, name, content, place):
    source, grepper, reader, searcher = f"notes/{name}", agent(), agent(), agent()
    write_files(project, {source: content})
    found = (await use(grepper, "grep", pattern="closes at nine")).text.partition("\n")[0]
    line = int(re.fullmatch(rf"{source}:(\d+): {VALVE}", found)[1])
    assert VALVE in (await use(reader, "read", path=source, offset=line, limit=1)).text
    assert f"{source}, {place} (line " in (await use(searcher, "search_sources", query="valve")).text
    for context in (grepper, reader, searcher):
        assert await locator(context.host, source, VALVE) == place
    assert await locator(grepper.host, source, found) == place


async def test_the_tools_say_what_they_could_not_read(project, agent):
    write_files(project / "notes", {"deck.pptx": DECK, "cut.xlsx": b"PK"})
    context = agent()
    missed = (await use(context, "grep", pattern="nowhere")).text
    assert "cut.xlsx: this is not a readable XLSX" in missed and "deck.pptx: pictures on slide 1" in missed
    part, none = [await use(context, "read", path=f"notes/{name}") for name in ("deck.pptx", "cut.xlsx")]
    assert "[Slide 2]\n" in part.text and part.text.endswith("[Not read: pictures on slide 1.]")
    assert [(fact.kind, fact.in_part) for fact in (*part.facts, *none.facts)] == [
        ("opened", None),
        ("open_failed", True),
        ("open_failed", None),
    ]


async def test_text_in_another_encoding_is_refused_until_the_setting_names_it(project, agent):
    encodings = ("gb18030", "utf-16", "utf-8")
    write_files(project / "notes", {f"{name}.txt": f"\r\n{CHINESE}".encode(name) for name in encodings})
    for tool, arguments in (("read", {"path": "notes/gb18030.txt"}), ("grep", {"pattern": "桥"})):
        assert "flowboard.encoding" in (await use(agent(), tool, **arguments)).text
    assert "flowboard.encoding" in (await use(agent(), "search_sources", query="桥边")).text
    set_encoding(project, "GB2312")
    context = agent()
    assert (await use(context, "grep", pattern="陶喆")).text.count(f".txt:2: {CHINESE}") == 3
    assert await locator(context.host, "notes/utf-16.txt", CHINESE) == "line 2"
    assert (await context.resources.shared(LocalSources).indexed()).files == 3
    set_encoding(project, "utf-16")
    assert (await use(agent(), "read", path="notes/gb18030.txt")).error
    set_encoding(project, "base64")
    with pytest.raises(InputError, match="no encoding 'base64'"):
        agent()


async def test_the_caches_last_only_as_long_as_the_readers(project, agent, monkeypatch):
    write_files(project, {"notes/deck.pptx": DECK})
    conversions, convert = [], documents.DocumentReader.convert
    monkeypatch.setattr(
        documents.DocumentReader, "convert", lambda *all: conversions.append(1) or convert(*all)
    )
    for version, count in (("one", 1), ("one", 1), ("two", 2)):
        monkeypatch.setattr(documents, "readers_version", lambda version=version: version)
        await agent().resources.shared(LocalSources).indexed()
        assert len(conversions) == count
        await use(agent(), "read", path="notes/deck.pptx")
        assert len(conversions) == count


async def test_a_fetched_page_is_decoded_as_a_browser_does_and_keeps_its_places(tmp_path):
    late = f"<head><script>{'var a;' * 1000}</script><meta charset=gbk></head>"
    pages = {
        "/meta": Reply(f"<meta charset=gb2312><p>{CHINESE}".encode("gbk")),
        "/late": Reply(f"{late}<p>{CHINESE}".encode("gbk")),
        "/header": Reply(f"<p>{CHINESE}".encode("gbk"), "text/html; charset=gb2312"),
        "/text": Reply(CHINESE.encode("gbk"), "text/plain; charset=gb2312"),
    }
    with WebSite(pages | {"/a.pptx": Reply(DECK, "application/octet-stream")}) as site:
        library = SourceLibrary(tmp_path)
        for path in pages:
            assert (await Fetcher(library, [site.host]).fetch(site.url + path)).text == CHINESE
        for _ in ("from the site", "from the run's folder"):
            page = await Fetcher(library, [site.host]).fetch(f"{site.url}/a.pptx?v=2")
            assert page.unread == ("pictures on slide 1",)
    assert await locator(library, page.url, VALVE) == "slide 2"


FILES = {
    "deck.pptx": DECK,
    "cut.xlsx": b"PK",
    "old.doc": b"x",
    "a.md": VALVE,
    "~$deck.pptx": b"x",
    "b.md": "",
}


def test_an_extractive_run_counts_and_names_what_it_could_not_read(project):
    heading = paragraph("[x](https://example.org) *y*", style="Heading1")
    write_files(project / "notes", FILES | {"c.docx": word(heading + paragraph("The valve closes in May."))})
    assert cli("research", "When does the valve close?", "--sources", "notes", "--headless").exit_code == 0
    folder = find_run(project, None)
    report, coverage = folder.final.read_text(), check(assess(read_state(folder)).research, "fetch-coverage")
    assert (coverage.value, coverage.standing) == (2 / 5, "warning")
    assert "deck.pptx: read without pictures on slide 1" in report
    assert "cut.xlsx: this is not a readable" in report and "old.doc: a format that is not read" in report
    assert r'heading "\[x\]\(https\://example\.org) \*y\*", paragraph 1' in report


async def test_an_agents_run_does_so_even_if_no_agent_searched(project):
    write_files(project / "notes", FILES)
    graph = "{goal: 阀门几点关闭, nodes: [{id: find, role: scout, kind: research, task: Find}]}"
    finding = {"claim": VALVE, "evidence": [{"source": "notes/a.md", "quote": VALVE}]}
    replies = [call("read", path="notes/a.md"), call("submit_result", summary="Found.", findings=[finding])]
    with ModelServer(lambda request: say(calls=[replies[request.turn]])) as server:
        server.configure(project)
        run = await finished(project, graph, sources=(str(project / "notes"),))
    assert check(assess(run.state).research, "fetch-coverage").value == 1 / 4
    unread = run.folder.final.read_text().partition("## 未能完整读取的来源")[2]
    assert all(f"notes/{name}" in unread for name in ("deck.pptx", "cut.xlsx", "old.doc"))


def test_a_result_of_an_earlier_release_adds_nothing_to_its_report():
    stored = {
        "summary": "",
        "facts": [{"kind": "open_failed", "subject": "https://example.org/", "detail": "404"}],
    }
    assert unread_sources([Result.model_validate(stored)]) == []
    assert len(unread_sources([Result.model_validate(stored | {"coverage": {}})])) == 1
