"""Keeping keys out of child processes and out of anything that is logged or shown."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from flowboard.config.paths import agent_folder
from flowboard.config.providers.builtin import ANTHROPIC_TOKEN, PROVIDERS
from flowboard.config.providers.pi_providers import logins_file, providers_file, read_logins, read_providers
from flowboard.config.providers.value_forms import is_command, variables_in
from flowboard.config.research import SEARCH_KEY_VARIABLES
from flowboard.config.trust import trust_file
from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import Snapshot

REDACTED = "[key hidden]"
_SHORTEST = 8  # a dummy key such as "ollama" is also an ordinary word
_SECRET_NAME = re.compile(r"key|token|secret|auth|password|cookie|credential", re.IGNORECASE)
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
_NEVER_KEYS = frozenset({"PATH", "HOME", "USER", "SHELL", "LANG", "PWD", "TMPDIR"})

_resolved: set[str] = set()


def remember(key: str, named: Mapping[str, str]) -> None:
    """Redact this key from now on, and also the headers or variables whose names suggest a secret."""
    _resolved.update([key, *_secret_values(named)])


def _secret_values(named: Mapping[str, str]) -> list[str]:
    return [value.removeprefix("Bearer ") for name, value in named.items() if _SECRET_NAME.search(name)]


def _key_variables(snapshot: Snapshot) -> set[str]:
    names = {provider.variable for provider in PROVIDERS.values()}
    names.update(model.auth.name for model in snapshot.models.values() if model.auth.type == "env")
    names.update([ANTHROPIC_TOKEN], _OTHER_PROVIDERS, SEARCH_KEY_VARIABLES, snapshot.key_variables)
    return names - _NEVER_KEYS


def child_environment(snapshot: Snapshot) -> dict[str, str]:
    """This process's environment without any variable that has a key's name or a key's value."""
    names = _key_variables(snapshot)
    keys = _long_enough({os.environ.get(name, "") for name in names})
    return {name: value for name, value in os.environ.items() if name not in names and value not in keys}


def redact(text: str, snapshot: Snapshot) -> str:
    keys = {os.environ.get(name, "") for name in _key_variables(snapshot)}
    keys |= _resolved | _written_keys(_stamp(logins_file()), _stamp(providers_file()))
    for key in sorted(_long_enough(keys), key=len, reverse=True):
        text = text.replace(key, REDACTED)
    return text


def _long_enough(keys: set[str]) -> set[str]:
    return {key.strip() for key in keys if len(key.strip()) >= _SHORTEST}


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=1)
def _written_keys(*_stamps: object) -> frozenset[str]:
    return frozenset(form for form in _forms() if not is_command(form) and not variables_in(form))


def _forms() -> Iterator[str]:
    # A broken file is reported when a key from it is needed.
    with suppress(InputError):
        for login in read_logins().values():
            yield from (login.key, login.access, login.refresh, *_secret_values(login.env))
    with suppress(InputError):
        for provider in read_providers().values():
            yield from (provider.api_key or "", *_secret_values(provider.headers))


def credential_paths() -> list[Path]:
    """The files that no tool may read or write: those that can hold keys, and the record of trust."""
    paths = [logins_file(), providers_file(), agent_folder() / "mcp.json", trust_file()]
    paths.append(Path.home() / ".config/mcp/mcp.json")
    return list(dict.fromkeys([*paths, *(Path(os.path.realpath(path)) for path in paths)]))
