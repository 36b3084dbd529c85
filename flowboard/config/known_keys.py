"""The keys that this process knows of. `status` masks with them too, so this imports nothing heavy."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowboard.config.parsing.comments import without_comments
from flowboard.config.paths import agent_folder, is_plain_file
from flowboard.config.providers.builtin import ANTHROPIC_TOKEN, PROVIDERS
from flowboard.domain.masking import Mask

if TYPE_CHECKING:
    from flowboard.domain.snapshot import Snapshot

SEARCH_KEYS = {"brave": "BRAVE_API_KEY", "tavily": "TAVILY_API_KEY"}
_OTHER_PROVIDERS = (
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "DASHSCOPE_API_KEY",
    "FIREWORKS_API_KEY",
    "GOOGLE_API_KEY",
    "MINIMAX_API_KEY",
    "MISTRAL_API_KEY",
)
_BUILT_IN = frozenset(
    {ANTHROPIC_TOKEN, *_OTHER_PROVIDERS, *SEARCH_KEYS.values(), *(row.variable for row in PROVIDERS.values())}
    | {"TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA"}
)
_NEVER_KEYS = frozenset({"PATH", "HOME", "USER", "SHELL", "LANG", "PWD", "TMPDIR"})
_SECRET_NAME = re.compile(r"key|token|secret|auth|password|cookie|credential", re.IGNORECASE)
_KEY_FIELDS = ("key", "apiKey", "access", "refresh")  # of auth.json and models.json
_SHORTEST = 8  # a dummy key such as "ollama" is also an ordinary word
# What the guides of local servers say to enter in place of a key.
_DUMMY = re.compile(
    r"(sk-)?(lm-?studio|llama[.-]?cpp|localhost|anything|placeholder|(not|no-key)-(needed|required))",
    re.IGNORECASE,
)

_resolved: set[str] = set()
_variables: set[str] = set(_BUILT_IN)
_last: Mask | None = None


def key_variables(snapshot: "Snapshot") -> set[str]:
    names = {model.auth.name for model in snapshot.models.values() if model.auth.type == "env"}
    return names.union(_BUILT_IN, snapshot.key_variables) - _NEVER_KEYS


def watch_keys_of(snapshot: "Snapshot") -> Mask:
    """From now on, also hide what the variables of this configuration hold."""
    return watch_variables(key_variables(snapshot))


def watch_variables(names: Iterable[str]) -> Mask:
    _variables.update(set(map(str, names)) - _NEVER_KEYS)
    return known_keys()


def watched_variables() -> list[str]:
    """Those that are watched beyond the built-in ones."""
    return sorted(_variables - _BUILT_IN)


def remember(key: str, named: Mapping[str, str]) -> None:
    """Hide this key from now on, and also the headers or variables whose names suggest a secret."""
    _resolved.update([key, *_secret_values(named)])
    known_keys()


def known_keys() -> Mask:
    """Looks at the environment and at Pi's files again."""
    global _last
    values = {os.environ.get(name, "") for name in tuple(_variables)} | _resolved
    folder = agent_folder()
    for path in (folder / "auth.json", folder / "models.json"):
        values |= _written_keys(path, _stamp(path))
    mask = _last = _mask_of(frozenset(values))
    return mask


def last_known_keys() -> Mask:
    """For each event or streamed chunk, where looking again would cost too much."""
    return _last or known_keys()


def real_keys(values: Iterable[str]) -> set[str]:
    stripped = (value.strip() for value in values)
    return {key for key in stripped if len(key) >= _SHORTEST and not _DUMMY.fullmatch(key)}


@lru_cache(maxsize=1)
def _mask_of(values: frozenset[str]) -> Mask:
    return Mask(real_keys(values))


def _secret_values(named: Mapping[str, Any]) -> list[str]:
    return [str(value).removeprefix("Bearer ") for name, value in named.items() if _SECRET_NAME.search(name)]


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=2)
def _written_keys(path: Path, _stamp: object) -> frozenset[str]:
    """Those that stand in the file itself, and not as `!command` or `$VARIABLE`."""
    if not is_plain_file(path):
        return frozenset()
    try:
        forms = list(_key_forms(json.loads(without_comments(path.read_text("utf-8-sig")))))
    except (OSError, ValueError, RecursionError):
        return frozenset()  # a broken file is reported when a key from it is needed
    return frozenset(form for form in forms if not form.startswith(("!", "$")))


def _key_forms(data: object) -> Iterator[str]:
    if isinstance(data, list):
        for each in data:
            yield from _key_forms(each)
    elif isinstance(data, dict):
        for name, value in data.items():
            if name in _KEY_FIELDS and isinstance(value, str):
                yield value
            elif name in ("headers", "env") and isinstance(value, dict):
                yield from _secret_values(value)
            else:
                yield from _key_forms(value)
