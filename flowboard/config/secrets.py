"""Keeping keys out of child processes and out of anything that is logged or shown."""

import os
from pathlib import Path

from flowboard.config.known_keys import key_variables, real_keys, watch_keys_of
from flowboard.config.known_keys import remember as remember
from flowboard.config.paths import agent_folder
from flowboard.config.providers.pi_providers import logins_file, providers_file
from flowboard.config.trust import trust_file
from flowboard.domain.masking import REDACTED as REDACTED
from flowboard.domain.snapshot import Snapshot
from flowboard.locations import secret_file


def child_environment(snapshot: Snapshot) -> dict[str, str]:
    """This process's environment without any variable that has a key's name or a key's value."""
    names = key_variables(snapshot)
    keys = real_keys(os.environ.get(name, "") for name in names)
    return {name: value for name, value in os.environ.items() if name not in names and value not in keys}


def redact(text: str, snapshot: Snapshot) -> str:
    """For text that is about to be cut or sent to a model. What is stored or shown is masked there."""
    return watch_keys_of(snapshot).text(text)


def credential_paths() -> list[Path]:
    """The files that no tool may read or write: those that can hold keys, and the records of trust."""
    paths = [logins_file(), providers_file(), agent_folder() / "mcp.json", trust_file(), secret_file()]
    paths.append(Path.home() / ".config/mcp/mcp.json")
    return list(dict.fromkeys([*paths, *(Path(os.path.realpath(path)) for path in paths)]))
