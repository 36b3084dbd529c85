"""Fetch a page once for a whole run, from a permitted address, and save its text."""

import asyncio
import socket
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import PurePosixPath

import httpx

from flowboard.domain.addresses import AllowedHosts
from flowboard.domain.errors import InputError
from flowboard.domain.runner import SourceStore
from flowboard.research.readers.decoding import as_a_browser_decodes, is_utf8
from flowboard.research.readers.document import Document
from flowboard.research.readers.html_text import web_page
from flowboard.research.sources import documents
from flowboard.research.sources.http import (
    RateLimit,
    WebError,
    open_client,
    proxy_for,
    read_body,
    status_error,
)
from flowboard.research.sources.saved_documents import load_document, save_document
from flowboard.research.sources.urls import normalise

SECONDS = 45.0  # for all of one fetch, redirects included
MAX_REDIRECTS = 10
MAX_TRIES = 3  # for a URL whose failures may be temporary
PER_MINUTE = 240
_OFFICE = "application/vnd.openxmlformats-officedocument"
_FORMATS = {
    f"{_OFFICE}.wordprocessingml.document": "DOCX",
    f"{_OFFICE}.presentationml.presentation": "PPTX",
    f"{_OFFICE}.spreadsheetml.sheet": "XLSX",
    "application/epub+zip": "EPUB",
}


@dataclass(frozen=True)
class Page:
    url: str  # after any redirects
    sha256: str
    text: str
    unread: tuple[str, ...] = ()  # what the text lacks


@dataclass(frozen=True)
class _Download:
    data: bytes
    media_type: str
    charset: str | None


class FetchHistory:
    """What the fetchers of one run share, so that each page is requested once and at a bounded rate."""

    def __init__(self) -> None:
        self.locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.failures: Counter[str] = Counter()
        self.redirects: dict[httpx.URL, httpx.URL] = {}
        self.reader = documents.DocumentReader()
        self.rate = RateLimit(PER_MINUTE, "fetches")

    async def aclose(self) -> None:
        self.reader.stop()


class Fetcher:
    def __init__(
        self, library: SourceStore, allowed_hosts: Iterable[str] = (), history: FetchHistory | None = None
    ) -> None:
        self._library = library
        self._allowed = AllowedHosts(allowed_hosts)
        self._history = history or FetchHistory()

    async def fetch(self, url: str) -> Page:
        """Raises WebError with the reason."""
        visited = [_parse_url(url)]
        deadline = asyncio.get_running_loop().time() + SECONDS
        try:
            while isinstance(step := await self._step(visited[-1], deadline), httpx.URL):
                visited.append(step)
                if len(visited) > MAX_REDIRECTS:
                    raise WebError(f"it redirects more than {MAX_REDIRECTS} times")
        except WebError as error:
            if not error.passing:
                await self._library.save_source_failure(url, str(error))
            raise
        await self._library.save_source(step.url, step.text, [url, *map(str, visited)])
        return step

    async def _step(self, url: httpx.URL, deadline: float) -> Page | httpx.URL:
        """The page at this URL, or where it redirects to. A lock lets only the first caller request it."""
        identity = normalise(str(url))
        async with self._history.locks[identity]:
            if known := await self._saved(str(url)) or self._history.redirects.get(url):
                return known
            self._history.rate.take()
            try:
                return await self._download(url, deadline)
            except WebError as error:
                self._history.failures[identity] += 1
                if self._history.failures[identity] >= MAX_TRIES:
                    error.passing = False
                if not error.passing:
                    await self._library.save_source_failure(str(url), str(error))
                raise

    async def _saved(self, url: str) -> Page | None:
        saved = await self._library.find_source(url)
        if saved.versions:
            document = await load_document(self._library, saved.name, saved.versions[0])
            return Page(saved.name, saved.versions[0], document.text, document.unread)
        if saved.failure:
            raise WebError(saved.failure)
        return None

    async def _download(self, url: httpx.URL, deadline: float) -> Page | httpx.URL:
        try:
            async with asyncio.timeout_at(deadline):
                reply = await self._request(url)
        except (TimeoutError, httpx.TimeoutException) as error:
            raise WebError(f"it did not arrive within {SECONDS:g} seconds", passing=True) from error
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise WebError(f"the connection failed ({cause})", passing=True) from error
        if isinstance(reply, httpx.URL):
            return self._history.redirects.setdefault(url, reply)
        document = await asyncio.to_thread(_document_of, reply, url, self._history.reader)
        sha256 = await save_document(self._library, str(url), document, [])
        return Page(str(url), sha256, document.text, document.unread)

    async def _request(self, url: httpx.URL) -> _Download | httpx.URL:
        proxy = proxy_for(url)
        addresses = await self._addresses(url, proxied=bool(proxy))
        # Connecting to the address that was checked avoids a second DNS lookup, which could differ.
        targets = [url] if proxy else [url.copy_with(host=address) for address in addresses]
        async with await open_client(proxy, SECONDS) as client, AsyncExitStack() as stack:
            response = await _send_to_first_reachable(client, url, targets)
            stack.push_async_callback(response.aclose)
            if response.has_redirect_location:
                return _parse_url(response.headers["location"], base=url)
            if not response.is_success:
                raise status_error(response)
            media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
            if media_type.startswith(("image/", "audio/", "video/", "font/")):
                raise _no_text(media_type)
            limit = documents.LARGEST_TEXT if _is_text(media_type) else documents.LARGEST_DOCUMENT
            return _Download(await read_body(response, limit), media_type, response.charset_encoding)

    async def _addresses(self, url: httpx.URL, *, proxied: bool) -> list[str]:
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        try:
            addresses = await resolve(host, port)
        except (OSError, UnicodeError) as error:
            if proxied and ("." in host or self._allowed.names(host, port)):
                return []  # on such a network only the proxy can look names up
            raise WebError(f"the host {url.host} was not found", passing=True) from error
        for address in addresses:
            if not self._allowed.permits(host, port, address):
                raise WebError(
                    f"{url.host} has the private address {address}. "
                    "The user can permit it for a new run with FLOWBOARD_ALLOWED_HOSTS"
                )
        return addresses


async def resolve(host: str, port: int) -> list[str]:
    """IPv4 first: many networks give out IPv6 addresses that they cannot reach."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda address: ":" in address)


async def _send_to_first_reachable(
    client: httpx.AsyncClient, url: httpx.URL, targets: list[httpx.URL]
) -> httpx.Response:
    headers, extensions = {"Host": url.netloc.decode()}, {"sni_hostname": url.raw_host.decode()}
    request = client.build_request("GET", targets[0], headers=headers, extensions=extensions)
    try:
        return await client.send(request, stream=True)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(targets) == 1:
            raise
    return await _send_to_first_reachable(client, url, targets[1:])


def _parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65_535
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise WebError(f"'{text[:200]}' is not an http or https URL")
    return url.copy_with(fragment=None, userinfo=b"")


def _is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml", "javascript"))


def _no_text(media_type: str) -> WebError:
    formats = "HTML, text, PDF, DOCX, PPTX, XLSX and EPUB"
    return WebError(f"it is {media_type or 'of no stated type'}, and only {formats} can be read")


def _document_of(download: _Download, url: httpx.URL, reader: documents.DocumentReader) -> Document:
    try:
        document = _converted(download, url, reader)
    except InputError as error:
        raise WebError(error.message.rstrip(".")) from error
    if not document.text.strip():
        raise WebError("it holds no text; it may need JavaScript, which is not run")
    return document


def _converted(download: _Download, url: httpx.URL, reader: documents.DocumentReader) -> Document:
    data, media_type, charset = download.data, download.media_type, download.charset
    if data.startswith(b"%PDF-"):
        return reader.convert(data, "PDF")
    if media_type in _FORMATS:
        return reader.convert(data, _FORMATS[media_type])
    suffix = PurePosixPath(url.path).suffix.lower()
    if data.startswith(b"PK") and suffix in documents.FORMATS:
        return reader.convert(data, documents.FORMATS[suffix])
    if media_type in ("text/html", "application/xhtml+xml") or (
        not media_type and b"<html" in data[:1024].lower()
    ):
        return web_page(data, charset, str(url))
    if not _is_text(media_type) and b"\0" in data:
        raise _no_text(media_type)
    if not charset and is_utf8(data):  # a <meta> tag that plain text quotes is not its own
        charset = "utf-8"
    return Document(documents.with_plain_line_ends(as_a_browser_decodes(data, charset)))
