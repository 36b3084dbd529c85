"""Which addresses a page may be fetched from: public ones, and those that the user has listed."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

_NAT64 = ip_network("64:ff9b::/96")


def normal_host(host: str) -> str:
    host = host.rstrip(".").lower()
    return host if host.isascii() else host.encode("idna").decode()


def is_public(address: str) -> bool:
    parsed = _unwrapped(address)
    if isinstance(parsed, IPv6Address) and (parsed.is_site_local or parsed.is_reserved):
        return False
    return parsed.is_global and not parsed.is_multicast


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that wraps an IPv4 address is treated as that IPv4 address."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv4Address):
        return parsed
    if parsed in _NAT64:
        return IPv4Address(int(parsed) & 0xFFFF_FFFF)
    return parsed.ipv4_mapped or parsed.sixtofour or parsed


class AllowedHosts:
    """Entries are `HOST`, `HOST:PORT`, `*.DOMAIN` or a network. A bad one raises ValueError."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._networks = []
        self._hosts: set[tuple[str, int | None]] = set()
        for entry in entries:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._hosts.add(_host_and_port(entry))

    def names(self, host: str, port: int) -> bool:
        host = normal_host(host)
        return any(
            listed_port in (None, port)
            and (listed == host or (listed.startswith("*.") and host.endswith(listed[1:])))
            for listed, listed_port in self._hosts
        )

    def permits(self, host: str, port: int, address: str) -> bool:
        """Whether `host` may be reached at `address`, which is what it resolved to."""
        if is_public(address) or self.names(host, port):
            return True
        return any(_unwrapped(address) in network for network in self._networks)


def _host_and_port(entry: str) -> tuple[str, int | None]:
    parts = urlsplit(entry if "://" in entry else f"//{entry}")
    host = parts.hostname or ""
    if not host or parts.path.strip("/") or "*" in host.removeprefix("*.") or " " in host:
        raise ValueError(f"'{entry}' is not a host, HOST:PORT, *.DOMAIN or a network such as 10.0.0.0/8")
    return normal_host(host), parts.port
