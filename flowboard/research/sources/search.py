"""Search the web through the configured service. An empty list means that it answered and found nothing."""

import asyncio
import html
import json
import os
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import httpx

from flowboard.domain.search_settings import SearchSettings
from flowboard.domain.value import Json
from flowboard.research.sources.documents import LARGEST_TEXT
from flowboard.research.sources.http import (
    RateLimit,
    WebError,
    open_client,
    proxy_for,
    read_body,
    status_error,
)
from flowboard.research.sources.urls import is_url, normalise

Recency = Literal["day", "week", "month", "year"]

SECONDS = 30.0
MOST_RESULTS = 20
# The minimum time between two searches. Brave's smallest plan allows one a second, and ddgs gets blocked.
GAP_SECONDS = {"brave": 1.1, "ddgs": 1.1}
_BRAVE_CHARACTERS, _BRAVE_WORDS = 400, 50  # the longest query that it takes
_REFUSED_KEY = "check the key in {variable}"
_HINTS = {
    ("searxng", 403): "add json to search.formats in the instance's settings.yml",
    ("searxng", 429): "turn the instance's limiter off for this machine",
    ("brave", 401): _REFUSED_KEY,
    ("brave", 422): _REFUSED_KEY,
    ("brave", 429): "the plan's rate or its monthly quota is used up",
    ("tavily", 400): "the query was refused; shorten it",
    ("tavily", 403): _REFUSED_KEY,
    ("tavily", 429): "the plan's rate is used up",
    ("tavily", 401): _REFUSED_KEY,
    ("tavily", 432): "the plan's limit is used up",
    ("tavily", 433): "the spending limit is used up",
}


@dataclass(frozen=True)
class WebHit:
    url: str
    title: str
    snippet: str


class WebSearch:
    def __init__(self, settings: SearchSettings) -> None:
        self._settings = settings
        self._rate = RateLimit(settings.per_minute, "searches")
        self._next_start = 0.0
        self._answers: dict[tuple[str, Recency | None], list[WebHit]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def search(self, query: str, recency: Recency | None = None) -> list[WebHit]:
        """Raises WebError when the search failed. Searches cost money, so each is made once."""
        async with self._locks[query]:
            if (query, recency) not in self._answers:
                self._rate.take()
                await self._wait_for_gap()
                self._answers[query, recency] = await self._request(query, recency)
            return self._answers[query, recency]

    async def _wait_for_gap(self) -> None:
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + GAP_SECONDS.get(self._settings.provider, 0.0)
        await asyncio.sleep(start - now)

    async def _request(self, query: str, recency: Recency | None) -> list[WebHit]:
        provider = self._settings.provider
        backends = {"searxng": self._searxng, "brave": self._brave, "tavily": self._tavily, "ddgs": _ddgs}
        backend = backends[provider]
        try:
            async with asyncio.timeout(SECONDS):
                return await backend(query, recency)
        except WebError as error:
            raise WebError(f"{provider}: {error}", passing=error.passing) from error
        except (TimeoutError, httpx.TimeoutException) as error:
            raise WebError(f"{provider} did not answer within {SECONDS:g} seconds", passing=True) from error
        except httpx.HTTPError as error:
            # The error's own message may include a header, and with it the key.
            raise WebError(
                f"{provider} could not be reached ({type(error).__name__})", passing=True
            ) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise WebError(f"the answer was not that of a {provider} service; check its URL") from error

    async def _searxng(self, query: str, recency: Recency | None) -> list[WebHit]:
        # To SearXNG, a word that starts with one of these picks an engine, a language or a timeout.
        parameters = {"q": re.sub(r"(?<!\S)[!:<]+", "", query), "format": "json"}
        if recency:
            parameters["time_range"] = recency
        answer = await self._call("/search", {}, parameters=parameters)
        if not answer["results"] and answer.get("unresponsive_engines"):
            unresponsive = answer["unresponsive_engines"][:5]
            names = ", ".join(f"{engine} ({reason})" for engine, reason, *_ in unresponsive)
            raise WebError(f"no results, and these engines did not answer: {names}", passing=True)
        return _hits(answer["results"], "url", "content")

    async def _brave(self, query: str, recency: Recency | None) -> list[WebHit]:
        if len(query) > _BRAVE_CHARACTERS or len(query.split()) > _BRAVE_WORDS:
            raise WebError(f"shorten the query to {_BRAVE_WORDS} words and {_BRAVE_CHARACTERS} characters")
        parameters = {"q": query, "count": str(MOST_RESULTS), "text_decorations": "false"}
        if recency:
            parameters["freshness"] = f"p{recency[0]}"
        headers = {"X-Subscription-Token": self._key()}
        answer = await self._call("/res/v1/web/search", headers, parameters=parameters)
        if not answer.get("web") and answer["type"] == "search":
            return []
        return _hits(answer["web"]["results"], "url", "description")

    async def _tavily(self, query: str, recency: Recency | None) -> list[WebHit]:
        body = {"query": query, "max_results": MOST_RESULTS}
        if recency:
            body["time_range"] = recency
        answer = await self._call("/search", {"Authorization": f"Bearer {self._key()}"}, body=body)
        return _hits(answer["results"], "url", "content")

    def _key(self) -> str:
        key = os.environ.get(self._settings.key_variable, "").strip()
        if not key or not key.isascii():
            raise WebError(f"set {self._settings.key_variable} to its key, and resume the run")
        return key

    async def _call(
        self, path: str, headers: dict[str, str], parameters: dict[str, str] | None = None, body: Json = None
    ) -> Json:
        url = httpx.URL(self._settings.url.rstrip("/").removesuffix(path) + path)
        method = "POST" if body else "GET"
        headers = headers | {"Accept": "application/json"}
        async with (
            await open_client(proxy_for(url), SECONDS) as client,
            client.stream(method, url, params=parameters, json=body, headers=headers) as response,
        ):
            if not response.is_success:
                hint = _HINTS.get((self._settings.provider, response.status_code), "")
                raise status_error(response, hint.format(variable=self._settings.key_variable))
            return json.loads(await read_body(response, LARGEST_TEXT))


async def _ddgs(query: str, recency: Recency | None) -> list[WebHit]:
    rows = await asyncio.to_thread(_ddgs_rows, query, recency)
    # ddgs also says "no results" when every engine blocks it. A query that always has results tells which.
    if not rows and not await asyncio.to_thread(_ddgs_rows, "weather forecast this week", None):
        raise WebError("its engines are refusing this machine; the user can set SEARXNG_URL", passing=True)
    return _hits(rows, "href", "body")


def _ddgs_rows(query: str, recency: Recency | None) -> list[Json]:
    import ddgs
    from ddgs.exceptions import DDGSException

    proxy = _ddgs_proxy()
    try:
        client = ddgs.DDGS(proxy=proxy) if proxy else ddgs.DDGS()
        return client.text(query, timelimit=recency and recency[0], max_results=MOST_RESULTS)
    except DDGSException as error:
        if str(error).startswith("No results found"):
            return []
        raise WebError(str(error)[:300] or type(error).__name__, passing=True) from error


def _ddgs_proxy() -> str | None:
    proxy = os.environ.get("DDGS_PROXY") or proxy_for(httpx.URL("https://duckduckgo.com"))
    # With socks5:// its client, unlike httpx, would look the engines' names up on this machine.
    return proxy and proxy.replace("socks5://", "socks5h://", 1)


def _hits(rows: list[Json], url_key: str, snippet_key: str) -> list[WebHit]:
    hits: dict[str, WebHit] = {}
    for row in rows:
        url = row.get(url_key) or ""
        if is_url(url):
            hits.setdefault(normalise(url), WebHit(url, _line(row.get("title")), _line(row.get(snippet_key))))
    return list(hits.values())


def _line(text: str | None) -> str:
    return " ".join(html.unescape(text or "").split())[:400]
