"""The one way from a provider's SDK to the network.

The SDKs are given no real key, and here lose every header that they took from the environment. So an
endpoint gets the credential that was configured for it, and nothing else.
"""

import ipaddress
import ssl
from collections.abc import AsyncIterator, Callable
from functools import cache
from importlib.metadata import version
from urllib.request import getproxies, proxy_bypass

import httpx2

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Api, ModelDef
from flowboard.llm.failures import ProviderError
from flowboard.llm.frames import mended

IDLE_SECONDS = 300.0
CONNECT_SECONDS = 20.0
USER_AGENT = f"flowboard/{version('flowboard')}"
NO_KEY = "unused"  # what an SDK is told that its key is

_PROTOCOL_HEADERS = (
    "host",
    "accept",
    "content-type",
    "content-length",
    "anthropic-version",
    "anthropic-beta",
)
_KEY_HEADERS: dict[Api, str] = {
    "anthropic-messages": "x-api-key",
    "google-generative-ai": "x-goog-api-key",
    "google-vertex": "x-goog-api-key",
    "azure-openai-responses": "api-key",
}


def http_client(model: ModelDef, credential: Credential) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Transport(model, credential), trust_env=False, timeout=IDLE_SECONDS)


def host_of(model: ModelDef) -> str:
    return httpx2.URL(model.base_url).host


def uses_google_login(model: ModelDef, credential: Credential) -> bool:
    return model.api == "google-vertex" and not credential.key and host_of(model).endswith(".googleapis.com")


def proxy_for(url: httpx2.URL) -> str | None:
    try:
        local = ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        local = url.host == "localhost"
    proxies = getproxies()
    proxy = None if local or proxy_bypass(url.host) else proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _own_headers(api: Api, credential: Credential) -> httpx2.Headers:
    headers = httpx2.Headers({"user-agent": USER_AGENT})
    if credential.key and (credential.bearer or api not in _KEY_HEADERS):
        headers["authorization"] = f"Bearer {credential.key}"
    elif credential.key:
        headers[_KEY_HEADERS[api]] = credential.key
    headers.update(credential.headers)
    return headers


class _Transport(httpx2.AsyncBaseTransport):
    """A stack of one-connection pools: httpcore's own pool walks all its connections at each request."""

    def __init__(self, model: ModelDef, credential: Credential) -> None:
        self._api = model.api
        self._headers = _own_headers(model.api, credential)
        login = ("authorization", "x-goog-user-project") if uses_google_login(model, credential) else ()
        self._kept = (*_PROTOCOL_HEADERS, *login)
        self._proxy = proxy_for(httpx2.URL(model.base_url))
        self._certificates = _trusted_certificates()
        self._lanes: list[httpx2.AsyncHTTPTransport] = []
        self._free: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        kept = {name: value for name, value in request.headers.items() if name in self._kept}
        request.headers = httpx2.Headers({**kept, **self._headers})
        request.extensions["timeout"] = {
            "connect": CONNECT_SECONDS,
            "read": IDLE_SECONDS,
            "write": IDLE_SECONDS,
        }
        lane = self._free.pop() if self._free else self._new_lane()
        try:
            response = await lane.handle_async_request(request)
        except BaseException:
            self._free.append(lane)
            raise
        body = _Body(response, self._api, lambda: self._free.append(lane))
        if 300 <= response.status_code < 400:
            await body.aclose()
            target = response.headers.get("location", "another address").partition("?")[0]
            reason = f"redirected to {target}. A key never follows a redirect: correct the base URL."
            raise ProviderError(response.status_code, reason)
        for name in ("content-encoding", "content-length"):
            body.headers.pop(name, None)
        return httpx2.Response(response.status_code, headers=body.headers, stream=body)

    def _new_lane(self) -> httpx2.AsyncHTTPTransport:
        limits = httpx2.Limits(keepalive_expiry=30)
        self._lanes.append(httpx2.AsyncHTTPTransport(self._certificates, limits=limits, proxy=self._proxy))
        return self._lanes[-1]

    async def aclose(self) -> None:
        for lane in self._lanes:
            await lane.aclose()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, api: Api, release: Callable[[], None]) -> None:
        self._response, self._api, self._release = response, api, release
        self.headers = response.headers.copy()

    def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._response.aiter_bytes()
        return mended(chunks, self._api) if self._response.is_success else chunks

    async def aclose(self) -> None:
        await self._response.aclose()
        self._release()
