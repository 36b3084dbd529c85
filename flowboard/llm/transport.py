"""The HTTP transport under the providers' SDKs.

The SDKs are given no real key, and the transport drops every header that they took from the environment.
An endpoint therefore receives its configured credential and nothing else.
"""

import json
from collections.abc import AsyncIterator, Callable
from functools import partial
from importlib.metadata import version

import httpx2
from socksio import SOCKSError

from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Api, ModelDef
from flowboard.domain.value import Json
from flowboard.llm.failures import ProviderError
from flowboard.llm.frames import normalised_stream
from flowboard.network import NOT_SOCKS, UNUSABLE_PROXY, proxy_for, ssl_context

BodyAdapter = Callable[[dict[str, Json]], None]  # changes a request's JSON body in place

IDLE_SECONDS = 300.0
CONNECT_SECONDS = 20.0
USER_AGENT = f"flowboard/{version('flowboard')}"
SESSION_HEADER = "x-session-id"
NO_KEY = "unused"  # the placeholder key that the SDKs are given

_PROTOCOL_HEADERS = (
    "host",
    "accept",
    "content-type",
    "content-length",
    "anthropic-version",
    "anthropic-beta",
    SESSION_HEADER,
)
_KEY_HEADERS: dict[Api, str] = {
    "anthropic-messages": "x-api-key",
    "google-generative-ai": "x-goog-api-key",
    "google-vertex": "x-goog-api-key",
    "azure-openai-responses": "api-key",
}


def http_client(
    model: ModelDef, credential: Credential, adapt_body: BodyAdapter | None = None
) -> httpx2.AsyncClient:
    transport = _Transport(model, credential, adapt_body)
    return httpx2.AsyncClient(transport=transport, trust_env=False, timeout=idle_seconds(model))


def idle_seconds(model: ModelDef) -> float:
    return model.idle_seconds or IDLE_SECONDS


def host_of(model: ModelDef) -> str:
    return httpx2.URL(model.base_url).host


def uses_google_login(model: ModelDef, credential: Credential) -> bool:
    return model.api == "google-vertex" and not credential.key and host_of(model).endswith(".googleapis.com")


def _configured_headers(api: Api, credential: Credential) -> httpx2.Headers:
    headers = httpx2.Headers({"user-agent": USER_AGENT})
    if credential.key and (credential.bearer or api not in _KEY_HEADERS):
        headers["authorization"] = f"Bearer {credential.key}"
    elif credential.key:
        headers[_KEY_HEADERS[api]] = credential.key
    headers.update(credential.headers)
    return headers


def checked_proxy(url: str) -> httpx2.Proxy | None:
    address = proxy_for(httpx2.URL(url))
    try:
        return httpx2.Proxy(address) if address else None
    except (ValueError, httpx2.InvalidURL):  # their text may quote the proxy's password
        raise InputError(UNUSABLE_PROXY) from None


def _adapted(request: httpx2.Request, adapt_body: BodyAdapter) -> httpx2.Request:
    """A new request with the adapted body, and only the headers that describe it or that its API reads."""
    body = json.loads(request.content)
    adapt_body(body)
    names = (SESSION_HEADER, "anthropic-version", "anthropic-beta")
    kept = {name: value for name, value in request.headers.items() if name in names}
    return httpx2.Request(request.method, request.url, json=body, headers=kept)


class _Transport(httpx2.AsyncBaseTransport):
    """A stack of one-connection pools, because httpcore's pool scans all its connections for each request."""

    def __init__(self, model: ModelDef, credential: Credential, adapt_body: BodyAdapter | None) -> None:
        self._api = model.api
        self._adapt_body = adapt_body
        self._idle_seconds = idle_seconds(model)
        self._headers = _configured_headers(model.api, credential)
        self._allowed_headers = set(_PROTOCOL_HEADERS)
        if uses_google_login(model, credential):
            self._allowed_headers |= {"authorization", "x-goog-user-project"}
        self._proxy = checked_proxy(model.base_url)
        self._ssl_context = ssl_context()
        self._connections: list[httpx2.AsyncHTTPTransport] = []
        self._idle: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._adapt_body:
            request = _adapted(request, self._adapt_body)
        allowed = {name: value for name, value in request.headers.items() if name in self._allowed_headers}
        request.headers = httpx2.Headers({**allowed, **self._headers})
        request.extensions["timeout"] = {
            "connect": CONNECT_SECONDS,
            "read": self._idle_seconds,
            "write": self._idle_seconds,
        }
        connection = self._take_connection()
        release = partial(self._idle.append, connection)
        try:
            response = await connection.handle_async_request(request)
        except BaseException as error:
            release()
            if isinstance(error, SOCKSError):  # httpx2 lets these through as they are
                raise httpx2.ProxyError(NOT_SOCKS) from None
            raise
        body = _ResponseBody(response, self._api, release)
        if 300 <= response.status_code < 400:
            await body.aclose()
            target = response.headers.get("location", "another address").partition("?")[0]
            reason = f"redirected to {target}. A key never follows a redirect: correct the base URL."
            raise ProviderError(response.status_code, reason)
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length"):  # the body is decoded and rewritten
            headers.pop(name, None)
        return httpx2.Response(response.status_code, headers=headers, stream=body)

    def _take_connection(self) -> httpx2.AsyncHTTPTransport:
        if self._idle:
            return self._idle.pop()
        limits = httpx2.Limits(keepalive_expiry=30)
        connection = httpx2.AsyncHTTPTransport(self._ssl_context, limits=limits, proxy=self._proxy)
        self._connections.append(connection)
        return connection

    async def aclose(self) -> None:
        for connection in self._connections:
            await connection.aclose()


class _ResponseBody(httpx2.AsyncByteStream):
    """Normalises a successful response's events, and releases the connection when it is closed."""

    def __init__(self, response: httpx2.Response, api: Api, release: Callable[[], None]) -> None:
        self._response, self._api, self._release = response, api, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._response.aiter_bytes()
        if self._response.is_success:
            return normalised_stream(chunks, self._api)
        return chunks

    async def aclose(self) -> None:
        await self._response.aclose()
        self._release()
