"""What fetching and searching share: a client, a bounded read, and a rate limit."""

import asyncio
import ssl
import time
import zlib
from collections import deque
from functools import cache
from math import ceil
from urllib.request import getproxies, proxy_bypass

import httpx

from flowboard.research.sources.documents import MEGABYTE

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; flowboard)", "Accept-Encoding": "gzip"}
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class WebError(Exception):
    """A page or a search could not be had. If it is `passing`, asking again later may work."""

    def __init__(self, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


def proxy_for(url: httpx.URL) -> str | None:
    """The proxy that the user's environment names for this URL."""
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def open_client(proxy: str | None, seconds: float) -> httpx.AsyncClient:
    """A client for one request. It follows no redirect, so that each step can be checked."""
    timeout = httpx.Timeout(seconds, connect=min(seconds, 10))

    def make() -> httpx.AsyncClient:
        return httpx.AsyncClient(
            headers=_HEADERS, verify=_certificates(), proxy=proxy, timeout=timeout, trust_env=False
        )

    try:
        return await asyncio.to_thread(make)
    except (ImportError, ValueError) as error:
        raise WebError("the proxy in the environment cannot be used: set HTTPS_PROXY to http://…") from error


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """httpx would unpack a whole chunk at once, however large it turns out, so this unpacks it itself."""
    too_large = WebError(f"it is larger than {limit / MEGABYTE:g} MB")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit:
        raise too_large
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding in ("br", "zstd", "compress"):
        raise WebError(f"it came compressed as {encoding}, which was not asked for")
    unpacker = zlib.decompressobj(_ZLIB_OR_GZIP) if encoding in ("gzip", "x-gzip", "deflate") else None
    body = bytearray()
    async for chunk in response.aiter_raw():
        try:
            body += unpacker.decompress(chunk, limit + 1 - len(body)) if unpacker else chunk
        except zlib.error as error:
            raise WebError("its compression is damaged") from error
        if max(len(body), response.num_bytes_downloaded) > limit:
            raise too_large
    if unpacker and body and not unpacker.eof:
        raise WebError("it was cut off", passing=True)
    return bytes(body)


def status_error(response: httpx.Response, hint: str = "") -> WebError:
    status = response.status_code
    message = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip() + (hint and f": {hint}")
    return WebError(message, passing=status >= 500 or status in (408, 429))


class RateLimit:
    def __init__(self, per_minute: int, what: str) -> None:
        self._times: deque[float] = deque(maxlen=per_minute)
        self._what = what

    def take(self) -> None:
        now = time.monotonic()
        if len(self._times) == self._times.maxlen and (wait := self._times[0] + 60 - now) > 0:
            message = f"this run has made its {len(self._times)} {self._what} a minute"
            raise WebError(f"{message}; the next is possible in {ceil(wait)} s", passing=True)
        self._times.append(now)
