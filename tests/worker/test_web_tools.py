import re

import pytest

from flowboard.domain.snapshot import Snapshot
from tests.support.documents import pdf
from tests.support.web_site import Reply, WebSite, as_json, redirect
from tests.support.workbench import context_of, library, site_of, use


@pytest.fixture
def web():
    with WebSite() as served:
        yield served


def agent(project, web_site, **settings):
    site = site_of(project, **settings)
    search = {"provider": "searxng", "url": web_site.url}
    site.snapshot = Snapshot(research={"search": search, "allowed_hosts": [web_site.host]})
    return context_of(site)


def facts(output):
    return [(fact.kind, fact.subject) for fact in output.facts]


async def test_a_search_records_its_hits_and_saves_no_snippet(project, web):
    web.pages["/search"] = as_json(
        {"results": [{"url": f"{web.url}/a#top", "title": "A", "content": "It runs."}]}
    )
    context = agent(project, web)
    output = await use(context, "web_search", query="pump")
    assert "It runs." in output.text
    assert facts(output) == [("searched", "pump"), ("found", f"{web.url}/a")]
    assert library(context.resources).versions(f"{web.url}/a") == []


async def test_a_failed_search_differs_from_an_empty_one(project, web):
    context = agent(project, web)
    web.pages["/search"] = Reply(status=502)
    failed = await use(context, "web_search", query="pump")
    web.pages["/search"] = as_json({"results": []})
    empty = await use(context, "web_search", query="pump")
    assert (failed.error, facts(failed)) == (True, [("search_failed", "pump")])
    assert (empty.error, facts(empty)) == (False, [("searched", "pump")])
    assert "HTTP 502" in failed.text and "found nothing" in empty.text


async def test_a_long_page_comes_in_parts_from_one_fetch(project, web):
    lines = [f"Line {number} 行" for number in range(3000)]
    web.pages["/long"] = Reply("\n".join(lines), "text/plain")
    context, shown, offset = agent(project, web), [], 0
    while offset is not None:
        output = await use(context, "fetch_content", url=f"{web.url}/long", offset=offset)
        shown += re.findall(r"Line \d+ 行", output.text)
        offset = (more := re.search(r"offset=(\d+)", output.text)) and int(more[1])
    jumped = await use(context, "fetch_content", url=f"{web.url}/long", find="line  2990")
    assert shown == lines == library(context.resources).text(output.facts[0].detail).split("\n")
    assert "Line 2990 " in jumped.text and "Line 100 " not in jumped.text
    assert web.paths == ["/long"]


async def test_fetches_record_what_was_opened_and_what_was_not(project, web):
    web.pages |= {"/old": redirect("/paper"), "/paper": Reply(pdf("One.", "Two."), "application/pdf")}
    context = agent(project, web)
    opened = await use(context, "fetch_content", url=f"{web.url}/old")
    dead = await use(context, "fetch_content", url=f"{web.url}/dead")
    assert "[page 2]\nTwo." in opened.text
    assert facts(opened) == [("opened", f"{web.url}/paper"), ("opened", f"{web.url}/old")]
    assert (dead.error, facts(dead)) == (True, [("open_failed", f"{web.url}/dead")])


async def test_with_no_web_nothing_is_sent(project, web):
    context = agent(project, web, web=False)
    outputs = [
        await use(context, "web_search", query="pump"),
        await use(context, "fetch_content", url=web.url),
    ]
    assert all("--no-web" in output.text for output in outputs) and web.visits == []
