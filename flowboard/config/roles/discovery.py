"""Finding the roles. The project's override the user's, and those override the built-in ones."""

import os
from pathlib import Path

from flowboard.bundled import ROLES
from flowboard.config.paths import ConfigPaths, agent_folder, entries_of, is_plain_file
from flowboard.config.pi_settings import PiSettings
from flowboard.config.roles.role_file import RoleFile, RoleScope, read_role
from flowboard.domain.errors import InputError

BASE_PROMPT = ROLES / "_base.md"  # what a role with `systemPromptMode: append` is appended to
MAX_ROLES = 2000
_EXTRA = ("PI_GRAPH_EXTRA_AGENT_DIRS", "PI_GRAPH_AGENT_DIRS", "PI_SUBAGENT_EXTRA_AGENT_DIRS")


def role_folders(paths: ConfigPaths, settings: PiSettings | None) -> dict[Path, RoleScope]:
    """Lowest precedence first."""
    extra = next(filter(None, map(os.environ.get, _EXTRA)), "")
    folders: dict[Path, RoleScope] = {ROLES: "built-in"}
    folders |= {paths.named(name, paths.project): "global" for name in extra.split(os.pathsep) if name}
    if settings:
        for scope, names in settings.found("agent_scan_dirs"):
            base = paths.root if scope == "project" else agent_folder()
            folders |= {paths.named(name, base): scope for name in names}
    folders |= {agent_folder() / "agents": "global", Path.home() / ".agents": "global"}
    for folder in (paths.root / ".agents", paths.root / ".pi/agents"):
        folders.setdefault(folder, "project")
    return folders


def role_paths(folder: Path) -> list[Path]:
    paths = [path for path in entries_of(folder) if _is_role(path)]
    if len(paths) > MAX_ROLES:
        raise InputError(f"it holds more than {MAX_ROLES} roles.", file=folder)
    return paths


def is_role_name(file_name: str) -> bool:
    name = file_name.lower()
    other = name.startswith(".") or name.endswith(".chain.md") or name in ("readme.md", "agents.md")
    return name.endswith(".md") and not other


def _is_role(path: Path) -> bool:
    # A dangling link counts as a broken role, so that another role of that name does not take its place.
    present = is_plain_file(path) or not os.path.exists(path)  # noqa: PTH110
    shared_text = path.parent == ROLES and path.name.startswith("_")
    return is_role_name(path.name) and present and not shared_text


def read_roles(paths: ConfigPaths, settings: PiSettings | None) -> list[RoleFile]:
    """Every definition, lowest precedence first, including those that a later one hides."""
    folders = role_folders(paths, settings)
    return [read_role(path, scope) for folder, scope in folders.items() for path in role_paths(folder)]
