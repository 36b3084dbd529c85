"""A project's own files for an outside agent. The agent acts on them as it starts, and asks nobody."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from flowboard.config.paths import ConfigPaths, is_plain_file
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.i18n import mark


def untrusted_files(agent: OutsideAgent, folder: Path, trust: Trust) -> dict[str, TrustRequest]:
    """By path from `folder`, which is the project or a node's copy of it."""
    requests = {name: _request(name, path) for name, path in _loaded_files(agent, folder.resolve())}
    return {name: request for name, request in requests.items() if not trust.allows(request)}


def _loaded_files(agent: OutsideAgent, folder: Path) -> Iterator[tuple[str, Path]]:
    """Agents also look upwards, as far as the repository's root."""
    repository, home = ConfigPaths(folder).repository, Path.home().resolve()
    for place in (folder, *folder.parents):
        if place == home or not place.is_relative_to(repository):
            return  # what is there is the person's own
        for pattern in agent.project_files:
            for path in filter(is_plain_file, sorted(place.glob(pattern))):
                yield os.path.relpath(path, folder), path


def _request(name: str, path: Path) -> TrustRequest:
    text = mark("give outside agents its file {name}, which can make them run commands unasked", name=name)
    return TrustRequest(text, _digest(path))


def _digest(path: Path) -> str | None:
    try:
        if not path.stat().st_size:  # also a link into /proc, which may have no end
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
