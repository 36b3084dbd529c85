"""HTTP helpers for fetching and searching: a client, a size-limited read and a rate limit."""

import asyncio
import time
import zlib
from collections import deque
from math import ceil

import httpx
from socksio import SOCKSError

from flowboard.network import NOT_SOCKS, UNUSABLE_PROXY, ssl_context
from flowboard.network import proxy_for as proxy_for
from flowboard.research.sources.documents import MEGABYTE

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; flowboard)", "Accept-Encoding": "gzip"}
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class WebError(Exception):
    """A fetch or a search failed. `passing` means that the error is transient, so a retry may work."""

    def __init__(self, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


class _Transport(httpx.AsyncHTTPTransport):
    """httpx lets the errors of a SOCKS handshake through as they are."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return await super().handle_async_request(request)
        except SOCKSError as error:
            raise httpx.ProxyError(NOT_SOCKS) from error


async def open_client(proxy: str | None, seconds: float) -> httpx.AsyncClient:
    """A client for one request. It follows no redirect, so that the caller can check each target."""
    timeout = httpx.Timeout(seconds, connect=min(seconds, 10))

    def make() -> httpx.AsyncClient:
        transport = _Transport(verify=ssl_context(), proxy=proxy, trust_env=False)
        return httpx.AsyncClient(headers=_HEADERS, transport=transport, timeout=timeout, trust_env=False)

    try:
        return await asyncio.to_thread(make)
    except (ValueError, httpx.InvalidURL) as error:
        raise WebError(UNUSABLE_PROXY) from error


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Read at most `limit` bytes. It decompresses them itself, because httpx would do so without a limit."""
    too_large = WebError(f"it is larger than {limit / MEGABYTE:g} MB")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit:
        raise too_large
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding in ("br", "zstd", "compress"):
        raise WebError(f"it came compressed as {encoding}, which was not asked for")
    decompressor = None
    if encoding in ("gzip", "x-gzip", "deflate"):
        decompressor = zlib.decompressobj(_ZLIB_OR_GZIP)
    body = bytearray()
    async for chunk in response.aiter_raw():
        try:
            if decompressor:
                chunk = decompressor.decompress(chunk, limit + 1 - len(body))
        except zlib.error as error:
            raise WebError("its compression is damaged") from error
        body += chunk
        if max(len(body), response.num_bytes_downloaded) > limit:
            raise too_large
    if decompressor and body and not decompressor.eof:
        raise WebError("it was cut off", passing=True)
    return bytes(body)


def status_error(response: httpx.Response, hint: str = "") -> WebError:
    status = response.status_code
    message = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if hint:
        message += f": {hint}"
    return WebError(message, passing=status >= 500 or status in (408, 429))


class RateLimit:
    """At most `per_minute` calls of `take` in any minute. `what` names them in the error."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._times: deque[float] = deque(maxlen=per_minute)
        self._what = what

    def take(self) -> None:
        now = time.monotonic()
        if len(self._times) == self._times.maxlen and now < self._times[0] + 60:
            wait = self._times[0] + 60 - now
            message = f"this run has made its {len(self._times)} {self._what} a minute"
            raise WebError(f"{message}; the next is possible in {ceil(wait)} s", passing=True)
        self._times.append(now)
