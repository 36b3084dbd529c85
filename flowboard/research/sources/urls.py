"""Normalising URLs and paths, so that different spellings of one source compare equal."""

import posixpath
import re
import unicodedata
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from flowboard.domain.addresses import normal_host

_DEFAULT_PORTS = {"http": 80, "https": 443}
_TRACKING = re.compile(r"utm_\w+|gclid|fbclid|msclkid|yclid|igshid|mc_[ce]id|_ga|_hs(enc|mi)|spm", re.I)
_LINE_SUFFIX = re.compile(r"(:\d+(-\d+)?|#L\d+(-L?\d+)?|#page=\d+)$")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")


def is_url(source: str) -> bool:
    return source.lstrip(" <").lower().startswith(("http://", "https://"))


def normalise(source: str) -> str:
    """A source's identity. It is for comparing: a page is still requested as it was written."""
    source = source.strip().removeprefix("<").removesuffix(">").strip()
    if not is_url(source):
        return _normal_path(source)
    try:
        return _normal_url(source)
    except ValueError:
        return source


def _normal_path(path: str) -> str:
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    # macOS returns decomposed file names, and models write composed ones.
    return path and posixpath.normpath(unicodedata.normalize("NFC", _LINE_SUFFIX.sub("", path)))


def _normal_url(url: str) -> str:
    parts = urlsplit(url)
    host = normal_host(parts.hostname or "")
    if ":" in host:
        host = f"[{host}]"
    if parts.port not in (None, _DEFAULT_PORTS[parts.scheme]):
        host += f":{parts.port}"
    path = posixpath.normpath("/" + _normal_escapes(parts.path).lstrip("/")).rstrip("/")
    pairs = [pair for pair in _normal_escapes(parts.query).split("&") if pair]
    kept = sorted((pair for pair in pairs if not _TRACKING.fullmatch(_key(pair))), key=_key)
    return urlunsplit((parts.scheme, host, path, "&".join(kept), ""))


def _key(pair: str) -> str:
    return pair.partition("=")[0]


def _normal_escapes(text: str) -> str:
    def normalise_escape(escape: re.Match[str]) -> str:
        character = unquote(escape[0])
        return character if _UNRESERVED.fullmatch(character) else escape[0].upper()

    return _ESCAPE.sub(normalise_escape, quote(text, safe="%/:@!$&'()*+,;=?"))
