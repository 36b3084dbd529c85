"""The proxy rule that model requests and web requests share."""

import httpx
import httpx2
import pytest

from flowboard.llm import transport
from flowboard.research.sources import fetch

each_caller = pytest.mark.parametrize(
    ("proxy_for", "url"), [(transport.proxy_for, httpx2.URL), (fetch.proxy_for, httpx.URL)]
)


@each_caller
@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST.", "127.0.0.1", "127.0.0.2", "[::1]", "[0::1]", "[::ffff:127.0.0.1]"]
)
def test_a_loopback_host_never_uses_the_proxy(proxy_for, url, host, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.test:3128")
    assert proxy_for(url(f"http://{host}:8080/")) is None


@each_caller
@pytest.mark.parametrize("host", ["wiki.test", "localhost.wiki.test", "127.0.0.1.wiki.test", "192.0.2.1"])
def test_any_other_host_uses_the_proxy_unless_it_is_excepted(proxy_for, url, host, monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("all_proxy", "http://other.test")
    assert proxy_for(url(f"http://{host}/")) == "http://proxy.test:3128"
    assert proxy_for(url(f"https://{host}/")) == "http://other.test"
    monkeypatch.setenv("no_proxy", host)
    assert proxy_for(url(f"http://{host}/")) is None
