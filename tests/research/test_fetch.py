import asyncio
import gzip
import socket
import ssl
import subprocess
import threading

import pytest

from flowboard.research.sources import documents, fetch, http
from flowboard.research.sources.fetch import Fetcher
from flowboard.research.sources.http import WebError
from flowboard.research.sources.library import SourceLibrary
from tests.support.documents import pdf
from tests.support.web_site import Reply, WebSite, redirect


@pytest.fixture
def site():
    with WebSite({"/a": "<p>The pump runs at night.</p>"}) as served:
        yield served


@pytest.fixture
def fetcher(tmp_path, site):
    return lambda *hosts: Fetcher(SourceLibrary(tmp_path), hosts or [site.host])


@pytest.fixture
def lookups(monkeypatch):
    """Every name resolves to loopback, without a word to any name server."""
    names, real = [], socket.getaddrinfo

    def look_up(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            names.append(host)
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


async def test_a_url_is_fetched_once_for_all_callers_and_across_a_restart(site, fetcher):
    site.pages["/old"] = redirect("/a")
    shared, urls = (
        fetcher(),
        [site.url + path for path in ("/old", "/a", "/a#part", "/old", "/a/?utm_source=x")],
    )
    pages = await asyncio.gather(*map(shared.fetch, urls[:4]))
    pages += [await fetcher().fetch(url) for url in urls]
    assert {(page.url, page.text) for page in pages} == {(f"{site.url}/a", "The pump runs at night.")}
    assert sorted(site.paths) == ["/a", "/old"]


async def test_a_redirect_that_only_adds_a_slash_is_followed(site, fetcher):
    site.pages |= {"/docs": redirect("/docs/"), "/docs/": "<p>Manual</p>"}
    assert (await fetcher().fetch(f"{site.url}/docs")).text == "Manual"


async def test_a_dead_link_is_not_asked_for_again(site, fetcher):
    for _ in range(2):
        with pytest.raises(WebError, match="HTTP 404 Not Found"):
            await fetcher().fetch(f"{site.url}/gone")
    assert site.paths == ["/gone"]


async def test_a_busy_server_gets_three_tries(site, fetcher):
    site.pages["/busy"], shared = Reply(status=503), fetcher()
    failures = await asyncio.gather(
        *(shared.fetch(f"{site.url}/busy") for _ in range(5)), return_exceptions=True
    )
    assert [failure.passing for failure in failures] == [True, True, False, False, False]
    assert len(site.visits) == 3


async def test_an_unlisted_private_host_is_never_reached_even_by_a_redirect(site, fetcher):
    with WebSite({"/a": "<p>Internal</p>"}) as unlisted:
        site.pages["/leave"] = redirect(f"{unlisted.url}/a")
        for url in (f"{site.url}/leave", f"{unlisted.url}/b"):
            with pytest.raises(WebError, match=r"private address 127\.0\.0\.1.*FLOWBOARD_ALLOWED_HOSTS"):
                await fetcher().fetch(url)
    assert (site.paths, unlisted.paths) == (["/leave"], [])


async def test_a_name_is_judged_by_its_address(site, fetcher, lookups):
    with pytest.raises(WebError, match="private address"):
        await fetcher("other.test").fetch(f"http://wiki.test:{site.port}/a")
    assert site.visits == []


async def test_the_checked_address_is_connected_to_with_no_second_lookup(site, fetcher, lookups):
    await fetcher("wiki.test").fetch(f"http://wiki.test:{site.port}/a")
    assert lookups == ["wiki.test"]
    assert site.visits[0].headers["Host"] == f"wiki.test:{site.port}"


async def test_a_certificate_is_checked_against_the_name(tmp_path, fetcher, lookups, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=wiki.test -addext subjectAltName=DNS:wiki.test"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(http, "ssl_context", lambda: ssl.create_default_context(cafile=certificate))
    with WebSite({"/": "<p>Sealed</p>"}, tls) as site:
        assert (await fetcher("wiki.test").fetch(f"https://wiki.test:{site.port}/")).text == "Sealed"
        with pytest.raises(WebError, match="mismatch"):
            await fetcher("other.test").fetch(f"https://other.test:{site.port}/")


async def test_the_users_proxy_is_used_and_the_address_rule_still_holds(site, fetcher, lookups, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    await fetcher("wiki.test").fetch(f"http://wiki.test:{site.port}/a")
    with pytest.raises(WebError, match="private address"):
        await fetcher("wiki.test").fetch(f"http://other.test:{site.port}/a")
    assert [visit.target for visit in site.visits] == [f"http://wiki.test:{site.port}/a"]


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply("<p>超时设置</p>".encode("gbk"), "text/html; charset=GBK"), "超时设置"),
        (Reply(gzip.compress(b"one\r\ntwo"), "text/plain", headers={"Content-Encoding": "gzip"}), "one\ntwo"),
        (Reply(pdf("One.", "Two."), "application/octet-stream"), "One.\fTwo."),
        (Reply('{"a": 1}', "application/json; charset=nonsense"), '{"a": 1}'),
    ],
)
async def test_what_arrives_is_saved_as_text(site, fetcher, tmp_path, reply, text):
    site.pages["/file"] = reply
    page = await fetcher().fetch(f"{site.url}/file")
    assert SourceLibrary(tmp_path).text(page.sha256) == page.text == text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b"a" * 50_001), "larger than"),
        (Reply(iter([b"a" * 30_000] * 2)), "larger than"),
        (Reply(gzip.compress(b"a" * 5_000_000), headers={"Content-Encoding": "gzip"}), "larger than"),
        (Reply(gzip.compress(b"ab" * 9_000)[:-20], headers={"Content-Encoding": "gzip"}), "cut off"),
        (Reply(b"\x89PNG", "image/png"), "image/png"),
        (Reply("<script>start()</script>"), "JavaScript"),
        (redirect("/file"), "redirects more than"),
        (redirect("file:///notes.txt"), "not an http or https URL"),
    ],
)
async def test_what_cannot_be_a_source_fails_with_its_cause(
    site, fetcher, tmp_path, monkeypatch, reply, cause
):
    monkeypatch.setattr(documents, "LARGEST_TEXT", 50_000)
    site.pages["/file"] = reply
    with pytest.raises(WebError, match=cause):
        await fetcher().fetch(f"{site.url}/file")
    assert SourceLibrary(tmp_path).versions(f"{site.url}/file") == []


async def test_the_time_limit_is_on_the_whole_fetch(site, fetcher, monkeypatch):
    monkeypatch.setattr(fetch, "SECONDS", 0.3)
    over = threading.Event()
    site.pages["/drip"] = Reply(iter(lambda: b"" if over.wait(0.02) else b"a", b""))
    with pytest.raises(WebError, match="did not arrive within"):
        await fetcher().fetch(f"{site.url}/drip")
    over.set()
