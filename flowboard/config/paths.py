"""Where the configuration is. The folders and file names are Pi's, so that both programs read the same."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from flowboard.locations import STATE_FOLDER

Scope = Literal["project", "global"]
SCOPES: tuple[Scope, ...] = ("project", "global")


def agent_folder() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def is_plain_file(path: Path) -> bool:
    """Unlike `Path.is_file`, this is False if the folder may not be entered."""
    return os.path.isfile(path)  # noqa: PTH113


def entries_of(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _holds_configuration(folder: Path) -> bool:
    # A run makes `.pi/agents-flow` wherever it starts, which must not hide the configuration further up.
    own = any(entry.name != STATE_FOLDER.name for entry in entries_of(folder / ".pi"))
    return own or bool(entries_of(folder / ".agents"))


@dataclass(frozen=True)
class ConfigPaths:
    project: Path

    @property
    def upwards(self) -> tuple[Path, ...]:
        return (self.project, *self.project.parents)

    @cached_property
    def root(self) -> Path:
        """The nearest folder with configuration of its own. Settings and roles are read from there."""
        return next(filter(_holds_configuration, self.upwards), self.project)

    @cached_property
    def repository(self) -> Path:
        """The root of the git repository: everything under it may have been cloned from someone else."""
        folders = (folder for folder in self.upwards if folder != Path.home())
        return next((folder for folder in folders if os.path.lexists(folder / ".git")), self.project)

    def models_file(self, scope: Scope) -> Path:
        return (self.project / ".pi" if scope == "project" else agent_folder()) / "graph-models.json"

    def settings_file(self, scope: Scope) -> Path:
        return (self.root / ".pi" if scope == "project" else agent_folder()) / "settings.json"

    def roles_folder(self, scope: Scope) -> Path:
        """Where a new role is saved."""
        root = self.project if self.root == Path.home() else self.root
        return (root / ".pi" if scope == "project" else agent_folder()) / "agents"

    def leaves_repository(self, path: Path) -> bool:
        """Whether a path that the project supplies leads, by a link or by `..`, to somewhere outside it."""
        return not Path(os.path.realpath(path)).is_relative_to(self.repository.resolve())

    @staticmethod
    def named(name: str, base: Path) -> Path:
        """Resolve a path from a setting, which may begin with `~`, against `base`."""
        return base / os.path.expanduser(name.replace("\0", ""))  # noqa: PTH111

    def shown(self, path: Path) -> str:
        if path.is_relative_to(self.project):
            return str(path.relative_to(self.project))
        return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
