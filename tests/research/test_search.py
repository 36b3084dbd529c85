import asyncio

import ddgs
import pytest
from ddgs.exceptions import DDGSException, RatelimitException

from flowboard.domain.search_settings import SearchSettings
from flowboard.research.sources.http import WebError
from flowboard.research.sources.search import WebHit, WebSearch, _ddgs_rows
from tests.support.web_site import Reply, WebSite, as_json

KEY = "key-of-the-test"
ROW = {"url": "https://example.org/a", "title": "Pumps &amp; valves"}
HIT = WebHit("https://example.org/a", "Pumps & valves", "They run.")


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("SEARCH_KEY", KEY)
    with WebSite() as site:

        def answering(provider, reply, **settings):
            site.pages = {"/res/v1/web/search" if provider == "brave" else "/search": reply}
            return WebSearch(
                SearchSettings(provider=provider, url=site.url, key_variable="SEARCH_KEY", **settings)
            )

        answering.visits = site.visits
        yield answering


async def test_searxng(service):
    rows = [ROW | {"content": "They\n run."}, ROW | {"url": ROW["url"] + "#again"}, {"url": "magnet:?x"}]
    assert await service("searxng", as_json({"results": rows})).search("!important 泵", "year") == [HIT]
    assert service.visits[0].query == {"q": "important 泵", "format": "json", "time_range": "year"}


async def test_searxng_is_asked_for_a_week_as_such(service):
    await service("searxng", as_json({"results": []})).search("pumps", "week")
    assert service.visits[0].query["time_range"] == "week"


async def test_a_query_that_brave_would_refuse_is_not_sent(service):
    with pytest.raises(WebError, match="shorten the query to 50 words"):
        await service("brave", as_json({"type": "search"})).search("a " * 51)
    assert service.visits == []


async def test_brave(service):
    answer = {"type": "search", "web": {"results": [ROW | {"description": "They run."}]}}
    assert await service("brave", as_json(answer)).search("pumps", "week") == [HIT]
    (visit,) = service.visits
    assert (visit.query["q"], visit.query["freshness"], visit.headers["X-Subscription-Token"]) == (
        "pumps",
        "pw",
        KEY,
    )


async def test_tavily(service):
    answer = {"results": [ROW | {"content": "They run."}]}
    assert await service("tavily", as_json(answer)).search("pumps", "day") == [HIT]
    assert service.visits[0].body == {"query": "pumps", "max_results": 20, "time_range": "day"}
    assert service.visits[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("searxng", {"results": [], "unresponsive_engines": []}),
        ("brave", {"type": "search"}),
        ("tavily", {"results": []}),
    ],
)
async def test_nothing_found_is_no_failure(service, provider, answer):
    assert await service(provider, as_json(answer)).search("pumps") == []


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("searxng", Reply(status=403), "search.formats"),
        (
            "searxng",
            as_json({"results": [], "unresponsive_engines": [["one", "timeout"]]}),
            r"one \(timeout\)",
        ),
        ("searxng", Reply("<p>Sign in</p>"), "check its URL"),
        ("brave", as_json({"echo": KEY}, 422), "check the key in SEARCH_KEY"),
        ("brave", as_json({"error": "no"}), "check its URL"),
        ("brave", as_json({}, 429), "monthly quota"),
        ("tavily", as_json({}, 403), "check the key in SEARCH_KEY"),
        ("tavily", as_json({}, 432), "used up"),
        ("tavily", Reply(status=307, headers={"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
async def test_a_failure_names_its_cause_and_never_the_key(service, provider, reply, cause):
    with pytest.raises(WebError, match=cause) as failure:
        await service(provider, reply).search("pumps")
    assert KEY not in str(failure.value) and len(service.visits) == 1


async def test_without_its_key_nothing_is_sent(service, monkeypatch):
    monkeypatch.delenv("SEARCH_KEY")
    with pytest.raises(WebError, match="set SEARCH_KEY"):
        await service("tavily", as_json({"results": []})).search("pumps")
    assert service.visits == []


async def test_a_repeated_query_is_free_and_the_rate_is_limited(service):
    web = service("searxng", as_json({"results": []}), per_minute=2)
    await asyncio.gather(*map(web.search, ["one", "one", "two", "one"]))
    with pytest.raises(WebError, match="2 searches a minute"):
        await web.search("three")
    assert sorted(visit.query["q"] for visit in service.visits) == ["one", "two"]


@pytest.fixture
def keyless(monkeypatch):
    """ddgs takes no address, so its class is replaced. It gives each of these answers in turn."""

    def answering(*answers):
        left = list(answers)

        class Substitute:
            def text(self, query, *, timelimit, max_results):
                if isinstance(left[0], Exception):
                    raise left.pop(0)
                return left.pop(0)

        monkeypatch.setattr(ddgs, "DDGS", Substitute)
        monkeypatch.setattr(
            "flowboard.research.sources.search._ddgs_rows", _ddgs_rows
        )  # which `isolated` takes away
        return WebSearch(SearchSettings())

    return answering


ROWS = [{"href": HIT.url, "title": HIT.title, "body": HIT.snippet}]
NO_RESULTS = DDGSException("No results found.")


async def test_ddgs(keyless):
    assert await keyless(ROWS).search("pumps") == [HIT]
    assert await keyless(NO_RESULTS, ROWS).search("pumps") == []


@pytest.mark.parametrize("answers", [(NO_RESULTS, NO_RESULTS), (RatelimitException("slow down"),)])
async def test_ddgs_being_blocked_is_a_failure(keyless, answers):
    with pytest.raises(WebError, match=r"ddgs: (its engines are refusing|slow down)"):
        await keyless(*answers).search("pumps")
