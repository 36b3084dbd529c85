"""Model families, which a person can forbid to every node whatever the provider or the spelling."""

import re
import unicodedata
from collections.abc import Iterable

_KIMI = re.compile(r"(kimi|k\d+)($|[-_.:])")
_GPT = re.compile(r"(chat)?gpt($|[\d\-_.:])")
# Proxies and cloud providers add prefixes: `vendor/NAME`, `ft:NAME`, `us.vendor.NAME`, `~NAME`.
_PREFIX = re.compile(r"[/:~@\s]|(?<=[a-z])\.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _family(name: str) -> str:
    if _KIMI.match(name):
        return "kimi"
    return "gpt" if _GPT.match(name) else re.split(r"[-_.:]", name, maxsplit=1)[0]


def family_of(model_key: str) -> str:
    return _family(_folded(model_key).rstrip("/").rpartition("/")[2])


def is_denied(model_key: str, families: Iterable[str]) -> bool:
    """Whether any name in the id is of these families. `qwen` also covers `qwen3`."""
    provider, slash, model_id = _folded(model_key).partition("/")
    names = _PREFIX.split(model_id if slash else provider)
    return any(
        _family(name) == family or re.match(rf"{re.escape(family)}(?![a-z])", name)
        for family in map(_folded, families)
        for name in names
    )
