"""Which files one attempt may read and write. Everything here touches the disk: call it in a thread."""

import os
from pathlib import Path

from flowboard.config.parsing.patterns import Ignores
from flowboard.locations import copies_folder
from flowboard.worker.context import Context, RunResources, ToolError
from flowboard.worker.dependencies.marks import is_provided
from flowboard.worker.protected import READ_ONLY_FOLDERS, credentials, folded, why_unreadable, why_unwritable


def _resolved_roots(resources: RunResources) -> tuple[Path, Path, tuple[str, ...], str]:
    """Resolved once per run, because resolving takes longer than most tool calls."""
    hidden = tuple(folded(f"{path}/") for path in credentials())
    return resources.project.resolve(), resources.folder.artifacts.resolve(), hidden, str(copies_folder())


class Access:
    def __init__(self, context: Context) -> None:
        roots = context.resources.shared(_resolved_roots)
        self._project, self._artifacts, self._credentials, self._copies = roots
        in_project = context.workspace == context.resources.project
        self.workspace = self._project if in_project else context.workspace.resolve()
        self._inside = f"{self.workspace}/"
        self._sources = [Path(path).resolve() for path in context.job.contract.readable]

    def readable(self, given: str) -> Path:
        path = self._locate(given)
        path = self._ignored_original(path) or path
        self._enforce(given, path, why_unreadable(self._below_root(given, path), folder=path.is_dir()))
        return path

    def writable(self, given: str) -> Path:
        path = self._locate(given)
        if not path.is_relative_to(self.workspace):
            raise ToolError(f"{given} is outside your working folder. {self._advice(given)}")
        self._enforce(given, path, why_unwritable(path.relative_to(self.workspace).parts))
        # Each may be a link to another folder of the project, which must not be writable either.
        for name in READ_ONLY_FOLDERS:
            if path.is_relative_to((self.workspace / name).resolve()):
                self._enforce(given, path, why_unwritable([name]))
        if any(is_provided(folder) for folder in path.parents if folder.is_relative_to(self.workspace)):
            self._enforce(given, path, "is an installed dependency, which cannot be part of your change")
        return path

    def allows(self, given: str) -> bool:
        try:
            self.readable(given)
        except (ToolError, OSError):
            return False
        return True

    def shows(self, entry: os.DirEntry[str]) -> bool:
        """A faster `allows` for an entry of a folder that is readable and resolved."""
        if entry.is_symlink() or self._is_credential(entry.path) or entry.path == self._copies:
            return self.allows(entry.path)
        below = entry.path.removeprefix(self._inside).split("/")
        if not entry.path.startswith(self._inside):
            below = below[-2:]
        return not why_unreadable(below, folder=entry.is_dir())

    def name(self, path: Path) -> str:
        """A path as the model should write it."""
        return str(path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path)

    def root_of(self, path: Path) -> Path | None:
        roots = (self.workspace, self._project, self._artifacts, *self._sources)
        return max(filter(path.is_relative_to, roots), key=lambda root: len(root.parts), default=None)

    def _locate(self, given: str) -> Path:
        if "\0" in given:
            raise ToolError("A path cannot hold a NUL character.")
        path = _resolved(self.workspace / os.path.expanduser(given))  # noqa: PTH111 (Path's raises on ~typo)
        is_own = path.is_relative_to(self.workspace) or path.is_relative_to(self._artifacts)
        if not is_own and path.is_relative_to(self._project):
            copy = _resolved(self.workspace / path.relative_to(self._project))
            # A source that git ignores has no copy in a worktree.
            if copy.exists() or not any(map(path.is_relative_to, self._sources)):
                return copy
        return path

    def _ignored_original(self, path: Path) -> Path | None:
        """What git ignores has no copy in a worktree, so it is read in the project."""
        if self.workspace == self._project or not path.is_relative_to(self.workspace) or path.exists():
            return None
        original = self._project / path.relative_to(self.workspace)
        ignored = original.exists() and Ignores.above(original, self._project) is None
        return _resolved(original) if ignored else None

    def _below_root(self, given: str, path: Path) -> tuple[str, ...]:
        root = self.root_of(path)
        if root is None:
            raise ToolError(f"{given} is outside the project and its sources. {self._advice(given)}")
        parts = path.relative_to(root).parts
        if not parts and not path.is_dir():  # the root is a single file
            return (path.name,)
        return parts

    def _is_credential(self, path: object) -> bool:
        text = f"{path}/"
        return (text.lower() if text.isascii() else folded(text)).startswith(self._credentials)

    def _enforce(self, given: str, path: Path, reason: str | None) -> None:
        # A skill may be stored beside the keys, in a folder that is otherwise protected.
        root = self.root_of(path)
        if self._is_credential(path) and not (root and self._is_credential(root.parent)):
            reason = "holds credentials"
        is_own = self.workspace.is_relative_to(self._copies) and path.is_relative_to(self.workspace)
        if path.is_relative_to(self._copies) and not is_own:
            reason = "is in another node's copy of the project"
        if reason:
            raise ToolError(f"Refused: {given} {reason}.")

    def _advice(self, given: str) -> str:
        if not given.startswith(("/", "~")) and ".." not in Path(given).parts:
            return "A symbolic link leads there."
        name = Path(given).name
        return f"Give a path relative to the project, such as '{name if name.strip('.') else '.'}'."


def _resolved(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    # At a loop of links, realpath gives up and leaves the rest of the path unresolved.
    if any(part.is_symlink() for part in (real, *real.parents)):
        raise ToolError(f"{path.name} is behind a loop of symbolic links.")
    return real
