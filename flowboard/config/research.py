"""Research settings: the `flowboard` object of settings.json, and the environment, which overrides it."""

import codecs
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from flowboard.config.known_keys import SEARCH_KEYS
from flowboard.config.links import require_trusted_link
from flowboard.config.parsing.json_file import ConfigObject, StrictConfigObject, read_json
from flowboard.config.paths import ConfigPaths, Scope
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.addresses import AllowedHosts
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.search_settings import PROVIDERS, SearchSettings
from flowboard.domain.value import Json
from flowboard.i18n import mark

_URLS = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}
SEARCH_KEY_VARIABLES = tuple(SEARCH_KEYS.values())


def _provider(name: str) -> str:
    if name.strip().lower() not in PROVIDERS:
        raise ValueError(f"there is no search service '{name}'.{suggest(name, PROVIDERS)}")
    return name.strip().lower()


def _service_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be a URL such as http://localhost:8888")
    if parts.username or parts.query:
        raise ValueError("should have no password or query, since the run's log records it")
    return url.strip()


def _host(entry: str) -> str:
    AllowedHosts([entry.strip()])
    return entry.strip()


def _encoding(name: str) -> str:
    try:
        "a".encode(name)  # some codecs are not for text
    except (LookupError, ValueError):
        raise ValueError(f"there is no encoding '{name}'. Use a name such as gb18030 or utf-16") from None
    codec = codecs.lookup(name).name
    return "gb18030" if codec in ("gb2312", "gbk") else codec  # files so labelled often go beyond them


class _Search(StrictConfigObject):
    provider: Annotated[str, AfterValidator(_provider)] | None = None
    url: Annotated[str, AfterValidator(_service_url)] | None = None
    per_minute: Annotated[int, Field(gt=0, le=100_000)] | None = None


class _Research(StrictConfigObject):
    search: _Search = Field(default_factory=_Search)
    allowed_hosts: list[Annotated[str, AfterValidator(_host)]] = Field(default_factory=list)
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    setup: str | None = None  # read with the other settings, in pi_settings
    agents: Json = None  # likewise
    role_agents: Json = None
    daily_cap: Json = None  # read in daily_cap
    quality: dict[str, Json] = Field(default_factory=dict)


class _File(ConfigObject):
    flowboard: _Research = Field(default_factory=_Research)


def _read(project: Path, scope: Scope) -> _Research:
    paths = ConfigPaths(project)
    require_trusted_link(paths, paths.settings_file(scope))
    return read_json(paths.settings_file(scope)).parse(_File).flowboard


def trust_entries(project: Path) -> list[str]:
    """What the project's own file asks for. Each completes "this project may…"."""
    own = _read(project, "project")
    entries = [
        mark("let agents fetch from {host}, which may be private", host=host) for host in own.allowed_hosts
    ]
    if own.search.url:
        provider = own.search.provider or "searxng"
        key = mark(" and {key}", key=SEARCH_KEYS[provider]) if provider in SEARCH_KEYS else ""
        entries.append(mark("send web searches{key} to {url}", key=key, url=own.search.url))
    return entries


def research_settings(project: Path) -> dict[str, Json]:
    """For `Snapshot.research`. Project settings that need trust and lack it are left out."""
    user, local, trust = _read(project, "global"), _read(project, "project"), Trust(project)
    if not all(trust.allows(TrustRequest(entry)) for entry in trust_entries(project)):
        local = local.model_copy(update={"search": _Search(), "allowed_hosts": []})
    listed = re.findall(r"[^\s,;，]+", os.environ.get("FLOWBOARD_ALLOWED_HOSTS", ""))
    hosts = [_from_environment("FLOWBOARD_ALLOWED_HOSTS", _host, entry) for entry in listed]
    layers: dict[Scope, Json] = {"global": user.quality, "project": local.quality}
    return {
        "search": _search(local.search, user.search).model_dump(),
        "allowed_hosts": list(dict.fromkeys((*hosts, *local.allowed_hosts, *user.allowed_hosts))),
        "encoding": local.encoding or user.encoding,
        "quality": [
            [str(ConfigPaths(project).settings_file(scope)), each] for scope, each in layers.items() if each
        ],
    }


def _search(*searches: _Search) -> SearchSettings:
    """`searches` are in order of precedence. A URL counts only for the service that it was written for."""
    services = [(each.provider or "searxng", each.url) for each in searches if each.provider or each.url]
    if url := os.environ.get("SEARXNG_URL", "").strip():
        services.insert(0, ("searxng", _from_environment("SEARXNG_URL", _service_url, url)))
    if chosen := os.environ.get("FLOWBOARD_SEARCH", "").strip():
        services.insert(0, (_from_environment("FLOWBOARD_SEARCH", _provider, chosen), None))
    services += [(name, None) for name, variable in SEARCH_KEYS.items() if os.environ.get(variable)]
    provider = services[0][0] if services else "ddgs"
    url = next((url for name, url in services if name == provider and url), _URLS.get(provider, ""))
    if provider == "searxng" and not url:
        raise InputError(
            "SearXNG needs an address. Set SEARXNG_URL, or flowboard.search.url in settings.json."
        )
    fields: dict[str, Json] = {
        "provider": provider,
        "url": url,
        "key_variable": SEARCH_KEYS.get(provider, ""),
    }
    if rates := [each.per_minute for each in searches if each.per_minute]:
        fields["per_minute"] = rates[0]
    return SearchSettings(**fields)


def _from_environment(variable: str, check: Callable[[str], str], value: str) -> str:
    try:
        return check(value)
    except ValueError as error:
        raise InputError(f"{variable}: {error}") from None
