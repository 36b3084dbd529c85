"""Reading the `quality` object of a settings file, apart from its thresholds (see `policy`)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.value import Json

QUALITY_KEYS = ("checks", "primaryHosts", "contextTokens")


@contextmanager
def errors_located_in(file: str) -> Iterator[None]:
    """Add the file's name and the enclosing key to an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"flowboard.{error.message}", file=file) from None


def read_object(value: Json, where: str, keys: tuple[str, ...]) -> Mapping[str, Json]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be an object.{suggest('', keys)}")
    for key in value:
        if key not in keys:
            raise InputError(f"{where} has no '{key}'.{suggest(str(key), keys)}")
    return value


def read_hosts(hosts: Json) -> tuple[str, ...]:
    if not isinstance(hosts, list | tuple) or not all(_is_host(host) for host in hosts):
        raise InputError('quality.primaryHosts must be a list of host names, such as ["example.org"].')
    return tuple(host.strip().lower() for host in hosts)


def _is_host(host: Json) -> bool:
    return isinstance(host, str) and bool(host.strip()) and not set(host.strip()) & set("/* ")


def primary_hosts_of(snapshot: Snapshot) -> tuple[str, ...]:
    """The `primaryHosts` of the last settings file that sets them."""
    hosts: tuple[str, ...] = ()
    for file, quality in snapshot.research.get("quality", ()):
        with errors_located_in(file):
            given = read_object(quality, "quality", QUALITY_KEYS)
            hosts = read_hosts(given.get("primaryHosts", hosts))
    return hosts
