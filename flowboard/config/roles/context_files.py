"""AGENTS.md and similar files: standing instructions that roles may inherit."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.links import link_request
from flowboard.config.parsing.yaml_text import read_text, unix_lines
from flowboard.config.paths import ConfigPaths, Scope, agent_folder, is_plain_file
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import ContextFile
from flowboard.i18n import mark

MAX_BYTES = 256 << 10
_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


@dataclass
class Contexts:
    files: list[ContextFile] = field(default_factory=list)
    problems: list[tuple[Scope, str]] = field(default_factory=list)  # of the roles that inherit that scope


def context_paths(paths: ConfigPaths) -> dict[Path, Scope]:
    """The user's file first, then one from each folder from the file system's root down to the project."""
    folders: dict[Path, Scope] = {agent_folder(): "global"}
    for folder in reversed(paths.upwards):
        folders.setdefault(folder, "project")
    firsts = {
        folder: next(filter(is_plain_file, (folder / name for name in _NAMES)), None) for folder in folders
    }
    return {path: folders[folder] for folder, path in firsts.items() if path}


def outside_request(paths: ConfigPaths, path: Path) -> TrustRequest | None:
    """A project could link its AGENTS.md to a file of keys, and so have that sent to a model."""
    target = Path(os.path.realpath(path))
    if target.suffix.lower() == ".md" and not paths.leaves_repository(path):
        return None
    return TrustRequest(
        mark("give agents {target}, which its {path} leads to", target=target, path=paths.shown(path))
    )


def read_contexts(paths: ConfigPaths, trust: Trust) -> Contexts:
    found = Contexts()
    for path, scope in context_paths(paths).items():
        from_project = scope == "project" and path.is_relative_to(paths.repository)
        request = outside_request(paths, path) if from_project else link_request(paths, path)
        try:
            if request and not trust.allows(request):
                raise InputError(request.refusal)
            if text := unix_lines(read_text(path, MAX_BYTES)).strip():
                found.files.append(ContextFile(path=paths.shown(path), text=text, scope=scope))
        except InputError as error:
            found.problems.append((scope, str(error)))
    return found
