"""Proxy and certificate settings, shared by model requests and web requests."""

import ssl
from functools import cache
from ipaddress import IPv6Address, ip_address
from typing import Protocol
from urllib.request import getproxies, proxy_bypass

import httpx2

UNUSABLE_PROXY = (
    "the proxy in the environment cannot be used: it should be like http://HOST:PORT or socks5://…"
)
NOT_SOCKS = "the proxy did not answer as a SOCKS5 proxy does"


class Url(Protocol):
    """A URL of httpx or of httpx2."""

    @property
    def scheme(self) -> str: ...

    @property
    def host(self) -> str: ...


def proxy_for(url: Url) -> str | None:
    """The proxy that the environment names for this URL.

    A loopback host never uses one: the proxy would connect to its own machine, and would see the request.
    This grants no access. A fetch checks the address either way, and pins it when there is no proxy.
    """
    if _is_loopback(url.host) or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy:
        return None
    scheme, separator, address = proxy.partition("://")
    if not separator:
        return f"http://{proxy}"
    if scheme.lower() == "socks":  # as GNOME and many VPN clients write it
        return f"socks5://{address}"
    return f"{scheme.lower()}://{address}"


def _is_loopback(host: str) -> bool:
    """Decided without a DNS lookup, so that no DNS answer can take a request around the proxy."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.removesuffix(".") == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


@cache
def ssl_context() -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE or SSL_CERT_DIR if set, or else the system's certificates. Slow the first time."""
    return httpx2.create_ssl_context()
