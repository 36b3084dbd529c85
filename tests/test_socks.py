"""Models, searches and fetches through a SOCKS proxy. Only that proxy knows the host `service.test`."""

import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.search_settings import SearchSettings
from flowboard.llm.probe import served_models
from flowboard.research.sources import fetch
from flowboard.research.sources.http import WebError
from flowboard.research.sources.library import SourceLibrary
from flowboard.research.sources.search import WebSearch, _ddgs_rows
from tests.support.asking import ask, model_at
from tests.support.model_server import APIS, ModelServer, say
from tests.support.socks_proxy import SocksProxy
from tests.support.web_site import WebSite, as_json

HOST = "service.test"


@pytest.fixture
def proxy(monkeypatch):
    with SocksProxy() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
        yield proxy


@pytest.fixture
def server():
    with ModelServer(lambda _: say("ok")) as server:
        server.url = f"http://{HOST}:{server.server_port}"
        yield server


@pytest.mark.parametrize(
    ("api", "start"),
    [*((api, "socks://") for api in APIS), (APIS[0], "socks5://"), (APIS[0], "SOCKS5H://me:p%40ss@")],
)
async def test_a_model_is_asked(proxy, server, monkeypatch, api, start):
    monkeypatch.setenv("ALL_PROXY", start + proxy.address)
    proxy.login = "me:p@ss" if "@" in start else ""
    assert (await ask(model_at(server, api))).outcome.text == "ok"
    assert proxy.hosts == [HOST]


async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, server, monkeypatch):
    assert await served_models(server.url) == ["m"]
    proxy.broken = True
    failure = (await ask(model_at(server))).outcome
    assert failure.kind == "connection" and "SOCKS5" in failure.message
    with pytest.raises(InputError, match="SOCKS5"):
        await served_models(server.url)
    monkeypatch.setenv("ALL_PROXY", f"socks4://me:secret@{proxy.address}")
    failure = (await ask(model_at(server))).outcome
    assert failure.pauses_run and "socks5://" in failure.message and "secret" not in failure.message
    assert not server.requests


async def test_bedrock_does_not_go_around_the_proxy(proxy, server, monkeypatch):
    pytest.importorskip("boto3")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    model = model_at(server, "bedrock-converse-stream", base_url=server.url.replace("http", "https"))
    assert "cannot use a SOCKS proxy" in (await ask(model)).outcome.message


async def test_a_page_is_fetched_and_a_search_is_made(proxy, tmp_path, monkeypatch):
    async def unknown(host, port):
        raise OSError

    monkeypatch.setattr(fetch, "resolve", unknown)
    found = as_json({"results": [{"url": "https://example.org/a"}]})
    with WebSite({"/a": "<p>The pump runs at night.</p>", "/search": found}) as site:
        url, fetcher = f"http://{HOST}:{site.port}", fetch.Fetcher(SourceLibrary(tmp_path))
        search = WebSearch(SearchSettings(provider="searxng", url=url))
        assert "The pump" in (await fetcher.fetch(f"{url}/a")).text
        assert len(await search.search("pumps")) == 1
        assert proxy.hosts == [HOST, HOST]
        proxy.broken = True
        with pytest.raises(WebError, match="SOCKS5"):
            await fetcher.fetch(f"{url}/b")
        with pytest.raises(WebError, match="ProxyError"):
            await search.search("valves")


def test_the_keyless_search_goes_through_the_proxy(proxy, monkeypatch):
    """Its engines are public hosts, so its own HTTP client is pointed at a stand-in."""
    from ddgs.http_client import HttpClient

    class OneEngine:
        def __init__(self, proxy):
            assert proxy.startswith("socks5h://")
            self._client = HttpClient(proxy=proxy)

        def text(self, *_, **__):
            return [self._client.get(f"http://{HOST}:{site.port}/a").text]

    monkeypatch.setattr("ddgs.DDGS", OneEngine)
    with WebSite({"/a": "found"}) as site:
        assert _ddgs_rows("pumps", None) == ["found"]
    assert proxy.hosts == [HOST]
