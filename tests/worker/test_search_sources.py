import os

import pytest

from flowboard.domain.result import Evidence, Finding, Result
from flowboard.research.evidence import check_result
from flowboard.worker.tools.sources import LocalSources
from tests.support.documents import docx, paragraph, pdf
from tests.support.workbench import context_of, library, site_of, use, write_files

UNDER = 'heading "{}", paragraph 1'


@pytest.fixture
async def agent(project):
    """An agent of a new run over these sources."""
    sites = []

    def start(*sources):
        paths = tuple(map(str, sources or [project]))
        sites.append(site_of(project, f"run{len(sites)}", sources=paths))
        return context_of(sites[-1], readable=paths, tools=("read", "search_sources"))

    yield start
    for site in sites:
        await site.aclose()


async def found(context, query):
    output = await use(context, "search_sources", query=query, count=15)
    assert not output.error, output.text
    return [fact.subject for fact in output.facts if fact.kind == "found"]


async def indexed(context):
    return await context.resources.shared(LocalSources).indexed()


def cited(context, source, quote):
    finding = Finding(claim="A claim.", evidence=(Evidence(source=source, quote=quote),))
    checked = check_result(
        Result(summary="", findings=(finding,)), library(context.resources), None, "research"
    )
    assert checked.problems == []
    return checked.result.findings[0].evidence[0].locator


@pytest.mark.parametrize(
    ("name", "content", "locator"),
    [
        ("docs/设计.md", "# Pumps\r\n\r\nThe valve closes at nine.\r\n".encode("utf-8-sig"), "line 3"),
        ("src/pump.py", "import os\n" * 20 + "\n# The valve closes at nine.\n", "line 22"),
        (
            "page.html",
            "<h1>Pumps</h1><p>The <a href='v'>valve</a> closes&nbsp;at <i>nine</i>.</p>",
            UNDER.format("Pumps"),
        ),
        ("paper.PDF", pdf("Title of the paper.", "The valve closes at nine."), "page 2"),
        (
            "memo.docx",
            docx(paragraph("Memo", style="Heading1"), paragraph("The valve closes at nine.")),
            UNDER.format("Memo"),
        ),
    ],
    ids=["markdown", "code", "html", "pdf", "docx"],
)
async def test_a_hit_can_be_quoted_and_opened_under_its_name(project, agent, name, content, locator):
    write_files(project, {name: content})
    searcher, reader = agent(), agent()
    assert f"{name}, {locator}" in (await use(searcher, "search_sources", query="closing valves")).text
    assert "The valve closes at nine." in (await use(reader, "read", path=name)).text
    assert cited(searcher, name, "The valve closes at nine.") == locator
    assert cited(reader, str(project / name), "The valve closes at nine.") == locator


async def test_a_source_outside_the_project_goes_by_its_absolute_path(project, agent):
    outside = project.parent / "papers" / "a.txt"
    write_files(outside.parent, {"a.txt": "The valve closes at nine."})
    context = agent(outside)
    assert await found(context, "valve") == [str(outside)]
    assert (await use(context, "read", path=str(outside))).facts[0].subject == str(outside)


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("超时", ["a.md"]),
        ("缓存", ["b.md"]),
        ("锁", ["b.md"]),
        ("请求的超时时间是多少？", ["a.md"]),
        ("ＨＴＴＰ", ["a.md"]),
        ("天气", []),
    ],
)
async def test_chinese_words_are_found(project, agent, query, sources):
    write_files(project, {"a.md": "HTTP请求默认超时为三十秒。", "b.md": "写入之前先清空缓\n存，然后加锁"})
    assert await found(agent(), query) == sources


async def test_a_query_is_never_search_syntax(project, agent):
    write_files(project, {"a.md": "The valve closes at nine."})
    context = agent()
    for query in (
        'valve"',
        "NOT valve",
        "heading:valve",
        "-valve*",
        "NEAR(valve",
        "^valve {a}",
        "valve\0'; --",
    ):
        assert await found(context, query) == ["a.md"], query
    for query in ('"', "*", "___", "AND", "val*"):
        assert await found(context, query) == [], query


async def test_copies_are_shown_once_unless_they_disagree(project, agent):
    text = (
        "The main valve of the northern pump house closes at {} every evening, once the tank has been filled."
    )
    write_files(project, {"a.md": text.format(9), "copy.md": text.format(9), "b.md": text.format(8)})
    assert sorted(await found(agent(), "valve")) == ["a.md", "b.md"]


async def test_what_is_left_out_is_listed_with_its_reason(project, agent, isolated):
    names = [
        "kept.md",
        "a.log",
        "sub/keep.log",
        "sub/draft.md",
        "build/a.md",
        ".env",
        ".git/config",
        "node_modules/a",
    ]
    write_files(project, {name: f"valve {number}" for number, name in enumerate(names)})
    write_files(project, {".gitignore": "*.log\nbuild/\n", "sub/.gitignore": "!keep.log\n/draft.md\n"})
    write_files(project, {"scan.pdf": pdf(""), "a.png": "valve", "a.bin": b"valve\0", "a.js": "valve;" * 900})
    write_files(isolated, {"notes.md": "valve outside", ".pi/agent/auth.json": "{}", ".kube/config": "valve"})
    (project / "link.md").symlink_to(isolated / "notes.md")
    (project / "loop").symlink_to(project)
    os.mkfifo(project / "pipe")
    context = agent(project, isolated / ".kube", project / "missing")
    output = await use(context, "search_sources", query="valve")
    assert sorted(fact.subject for fact in output.facts if fact.kind == "opened") == [
        "kept.md",
        "sub/keep.log",
    ]
    listing = (context.resources.folder.path / output.artifacts[0].path).read_text()
    reasons = dict(line.split(": ", 1) for line in listing.splitlines())
    expected = dict.fromkeys(["a.log", "sub/draft.md", "build"], "gitignore")
    expected |= {".env": "secrets", ".git": "own files", ".pi": "own files", "node_modules": "installed"}
    expected |= {"scan.pdf": "OCR", "a.png": "image", "a.bin": "not UTF-8", "a.js": "minified"}
    expected |= {"link.md": "leaves", "loop": "within", "pipe": "regular", "missing": "does not exist"}
    expected[str(isolated / ".kube")] = "credentials"
    assert reasons.keys() == expected.keys()
    assert [name for name, word in expected.items() if word not in reasons[name]] == []


async def test_the_repositorys_rules_reach_a_subfolder_unless_it_is_ignored_itself(project, agent):
    write_files(project, {".git/HEAD": "", ".gitignore": "*.log\ndata/\n"})
    write_files(project, {"docs/a.log": "valve 1", "docs/b.md": "valve 2", "data/deep/c.md": "valve 3"})
    assert sorted(await found(agent(project / "docs", project / "data/deep"), "valve")) == [
        "data/deep/c.md",
        "docs/b.md",
    ]


async def test_a_later_run_reads_only_what_changed(project, agent):
    write_files(project, {"same.md": "valve 1", "edited.md": "valve 2", "gone.md": "valve 3"})
    assert (await indexed(agent())).read == 3
    write_files(project, {"edited.md": "gasket"})
    (project / "gone.md").unlink()
    later = agent()
    assert (await indexed(later)).read == 1
    assert (await found(later, "valve"), await found(later, "gasket")) == (["same.md"], ["edited.md"])
    assert not list(later.resources.folder.path.rglob("*.sqlite"))


async def test_a_damaged_or_unwritable_cache_costs_only_time(project, agent, isolated, monkeypatch):
    write_files(project, {"a.md": "valve"})
    first = agent()
    await indexed(first)
    await first.resources.aclose()
    (cache,) = isolated.glob(".cache/flowboard/index/*.sqlite")
    cache.write_text("not a database" * 100)
    assert await found(agent(), "valve") == ["a.md"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "a.md"))
    assert await found(agent(), "valve") == ["a.md"]


@pytest.mark.parametrize(
    ("query", "best"),
    [("怎么删掉旧的记录", "删除"), ("Pool.imap", "imap"), ("valve pressure limit", "Open the valve")],
    ids=["a shared character", "a part of a name", "surroundings on the subject"],
)
async def test_looser_clues_find_a_passage(project, agent, query, best):
    filler = " and so on" * 20
    files = {
        "a.md": "删除之后无法恢复。",
        "b.md": "# imap\n\nA lazier map.",
        "c.md": f"Shut the valve{filler} 1",
    }
    files["d.md"] = f"Open the valve{filler} 2\n\nThe pressure has a limit{filler}"
    write_files(project, files)
    text = (await use(agent(), "search_sources", query=query)).text
    assert best in text.split("Shut the valve")[0]


async def test_an_agent_is_told_of_a_weak_match_each_time_and_of_skipped_files_once(project, agent):
    write_files(project, {"a.md": "The valve closes at nine.", "a.png": "valve"})
    context = agent()
    queries = ("valve", "swimming pool valve", "swimming pool valve")
    texts = [(await use(context, "search_sources", query=query)).text for query in queries]
    assert [text.startswith("Weak match") for text in texts] == [False, True, True]
    assert ["a.png" in text for text in texts] == [True, False, False]
