"""Symbolic links among a project's files. One that came with a clone could lead to any file of the user's."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flowboard.config.paths import ConfigPaths, agent_folder
from flowboard.config.secret_files import why_unreadable
from flowboard.domain.errors import InputError
from flowboard.i18n import mark
from flowboard.locations import LEGACY_RUNS_FOLDERS, RUNS_FOLDER

if TYPE_CHECKING:  # `status` checks links too, and loads no pydantic
    from flowboard.config.trust import Trust, TrustRequest


class Link(NamedTuple):
    path: Path
    target: Path


def unsafe_link(paths: ConfigPaths, path: Path) -> Link | None:
    """The link on the way to this path that leaves the project, or that leads to a secret file in it."""
    path = paths.project / path
    target = _real(path)
    if target == path or _is_users_own(path):
        return None
    tree = cloned_tree(paths)
    if tree is None:
        return None
    steps = (*reversed(path.parents), path)
    links = [step for step in steps if os.path.islink(step) and _real(step.parent).is_relative_to(tree)]  # noqa: PTH114
    for link in links:
        if not _real(link).is_relative_to(tree):
            return Link(link, _real(link))
    if not links or not target.is_relative_to(tree):
        return None
    leads_to = target.relative_to(tree).parts
    # `.pi/mcp.json` may well lead to `.mcp.json`, and neither is shown to a model.
    if ".git" in leads_to or (why_unreadable(leads_to) and not why_unreadable(path.parts[-3:])):
        return Link(path, target)
    return None


def cloned_tree(paths: ConfigPaths) -> Path | None:
    """The real path of all that may have come from someone else. None if the project is the home folder."""
    home, tree = Path.home(), paths.repository
    # An archive has no .git to show where it begins, and a submodule came with its parent.
    above = tree.is_relative_to(paths.root) and not home.is_relative_to(paths.root)
    if above and (_is_repository(paths.root) or not _is_repository(tree)):
        tree = paths.root
    return None if _real(tree) == _real(home) else _real(tree)


def _is_users_own(path: Path) -> bool:
    """These are inside the project only if the home folder is."""
    folders = (agent_folder(), *(Path.home() / name for name in (".pi", ".agents", ".claude", ".config")))
    return ".." not in path.parts and any(map(path.is_relative_to, folders))


def link_request(paths: ConfigPaths, path: Path) -> "TrustRequest | None":
    link = unsafe_link(paths, path)
    if link is None:
        return None
    from flowboard.config.trust import TrustRequest

    return TrustRequest(
        mark("follow its link {path} to {target}", path=paths.shown(link.path), target=link.target)
    )


def require_trusted_link(paths: ConfigPaths, path: Path, trust: "Trust | None" = None) -> None:
    """For a file that flowboard looks for by itself."""
    request = link_request(paths, path)
    if request is None:
        return
    from flowboard.config.trust import Trust

    if not (trust or Trust(paths.project)).allows(request):
        raise InputError(request.refusal)


def refuse_unsafe_link(project: Path, path: Path) -> None:
    """For a file that a person or a graph names, and could name by its real path instead."""
    paths = ConfigPaths(project.absolute())
    if unsafe_link(paths, path):
        target = _real(paths.project / path)
        message = f"by a link in the project, this is {target}. If you mean that, give that path."
        raise InputError(message, file=path)


def fixed_places(paths: ConfigPaths) -> list[Path]:
    """A link at one of these hides the rest of the configuration, or is not met while that is read."""
    runs = [paths.project / folder for folder in (RUNS_FOLDER, *LEGACY_RUNS_FOLDERS)]
    files = [paths.models_file("project"), paths.settings_file("project")]
    return [*files, paths.roles_folder("project"), *runs]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")
