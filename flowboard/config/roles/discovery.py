"""Finding the roles. From the lowest rank: Claude Code's, built-in, packages', the user's, the project's."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.bundled import ROLES
from flowboard.config.links import cloned_tree, link_request
from flowboard.config.paths import ConfigPaths, agent_folder, entries_of, is_plain_file
from flowboard.config.pi_settings import PiSettings
from flowboard.config.roles import imported
from flowboard.config.roles.role_file import RoleFile, RoleScope, read_role, unread_role
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.i18n import mark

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


def imported_listings(
    paths: ConfigPaths, settings: PiSettings | None
) -> dict[imported.ImportedFolder, imported.Listing]:
    """A folder that is also one of the ordinary ones, by a link or a setting, is read only as that."""
    own = {os.path.realpath(folder) for folder in role_folders(paths, settings)}
    return {
        folder: imported.list_folder(folder.path, _is_role)
        for folder in imported.imported_folders(paths, settings)
        if os.path.realpath(folder.path) not in own
    }


@dataclass
class Discovered:
    files: list[RoleFile] = field(default_factory=list)  # lowest precedence first
    notes: list[str] = field(default_factory=list)


def discover(paths: ConfigPaths, settings: PiSettings | None, trust: Trust | None = None) -> Discovered:
    found, allows = Discovered(), (trust or Trust(paths.project)).allows

    def read(path: Path, scope: RoleScope, source: imported.Source | None = None) -> RoleFile:
        request = role_request(paths, path) if scope == "project" else None
        if request and not allows(request):
            return unread_role(path, scope, source, request.refusal)
        return read_role(path, scope, source)

    for folder, listing in imported_listings(paths, settings).items():
        found.files += [read(path, folder.scope, folder.source) for path in listing.files]
        if not listing.complete:
            found.notes.append(
                f"only {len(listing.files)} roles were read from {paths.shown(folder.path)}. The limit is "
                f"{imported.MAX_FILES} files, {imported.MAX_BYTES >> 20} MB "
                f"and {imported.MAX_FOLDERS} folders."
            )
    for path, scope in role_folders(paths, settings).items():
        found.files += [read(each, scope) for each in role_paths(path)]
    found.files.sort(key=_rank)
    return found


def role_request(paths: ConfigPaths, path: Path) -> TrustRequest | None:
    """A project's role may lie outside it by a link, or in a folder that its settings name."""
    if request := link_request(paths, path):
        return request
    tree, real = cloned_tree(paths), Path(os.path.realpath(path))
    if tree is None or real.is_relative_to(tree) or not paths.root.resolve().is_relative_to(tree):
        return None
    return TrustRequest(mark("read roles from {folder}, which is outside it", folder=real.parent))


def _rank(file: RoleFile) -> int:
    # Pi has no role that supervises a run, so a package's `supervisor` was written for another job.
    if file.source == "claude" or (file.source and file.name == SUPERVISOR):
        return 0
    if file.scope == "built-in":
        return 1
    return 2 if file.source else 3


def read_roles(paths: ConfigPaths, settings: PiSettings | None) -> list[RoleFile]:
    """Every definition, lowest precedence first, including those that a later one hides."""
    return discover(paths, settings).files
