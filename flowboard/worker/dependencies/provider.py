"""Finds the project's virtual environments and node_modules, and provides each of them in a copy."""

import asyncio
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from flowboard.worker.context import RunResources
from flowboard.worker.dependencies.marks import is_provided, mark_provided
from flowboard.worker.dependencies.node_modules import provide_node_modules
from flowboard.worker.dependencies.relocation import Relocation
from flowboard.worker.dependencies.virtualenv import is_virtualenv, provide_virtualenv
from flowboard.worker.git.client import find_repository
from flowboard.worker.git.copy_folder import CopyFolder, remove_tree
from flowboard.worker.protected import SETTINGS_FOLDERS, why_unreadable
from flowboard.worker.shell.processes import environment

_NODE_MODULES = "node_modules"


class Dependencies:
    """Get it with `resources.shared`."""

    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._folder = resources.shared(CopyFolder)
        self._lock = asyncio.Lock()  # the copies share one store of packages
        self._provided: dict[Path, list[Path]] = {}  # for each copy, the folders outside it that it needs

    async def provide(self, workspace: Path) -> dict[str, str]:
        """Done once for a copy. Returns the variables that make a command use the copy's own tools."""
        relocation = self._relocation(workspace)
        if relocation is None:
            return {}
        if relocation.copy not in self._provided:
            async with self._lock:
                if relocation.copy not in self._provided:
                    self._provided[relocation.copy] = await self._provide_in_thread(relocation)
        return await asyncio.to_thread(self._variables, relocation)

    def needed_by(self, workspace: Path) -> list[Path]:
        """What the sandbox must show for the copy's dependencies to work."""
        relocation = self._relocation(workspace)
        return self._provided.get(relocation.copy, []) if relocation else []

    def forget(self, copy: Path) -> None:
        self._provided.pop(copy, None)

    def _relocation(self, workspace: Path) -> Relocation | None:
        repository = self._resources.shared(find_repository)
        if repository is None or workspace.resolve() == self._resources.project.resolve():
            return None
        return Relocation(repository.root, repository.git(workspace.resolve()).root)

    async def _provide_in_thread(self, relocation: Relocation) -> list[Path]:
        stop = threading.Event()
        work = asyncio.create_task(asyncio.to_thread(self._provide_all, relocation, stop))
        try:
            return await asyncio.shield(work)
        finally:
            stop.set()
            await asyncio.wait([work])  # or it would write into a copy that is being removed

    def _provide_all(self, relocation: Relocation, stop: threading.Event) -> list[Path]:
        needed = []
        found = list(_installed(relocation))
        if active := self._active_environment(relocation):
            found.append(active)
            needed.append(active[1])
        for source, target in found:
            fill: Callable[[Path], None]
            if source.name == _NODE_MODULES:
                store = self._folder.path / "@packages" / source.relative_to(relocation.checkout)
                fill = partial(
                    provide_node_modules, source, store=store, relocation=relocation, stopped=stop.is_set
                )
            else:
                fill = partial(provide_virtualenv, source, target=target, relocation=relocation)
            if not os.path.lexists(target):
                self._create(target, fill, stop)
            if source.name != _NODE_MODULES and is_provided(target):
                needed.append(source.resolve())
        return needed

    def _create(self, target: Path, fill: Callable[[Path], None], stop: threading.Event) -> None:
        """The folder appears whole or not at all."""
        draft = Path(tempfile.mkdtemp(prefix="@draft-", dir=self._folder.create()))
        try:
            fill(draft)
            mark_provided(draft)
            if not stop.is_set():
                shutil.move(draft, target)
        finally:
            remove_tree(draft)

    def _active_environment(self, relocation: Relocation) -> tuple[Path, Path] | None:
        """The active virtual environment, and where its stand-in goes, if the copy has no place for it."""
        active = Path(self._resources.shared(environment).get("VIRTUAL_ENV", ""))
        if not active.is_absolute() or not is_virtualenv(active):
            return None
        in_copy = relocation.path(active)
        if in_copy != active and in_copy.parent.is_dir():
            return None
        return active, self._folder.path / f"{relocation.copy.name}@venv"

    def _variables(self, relocation: Relocation) -> dict[str, str]:
        inherited = self._resources.shared(environment)
        active = self._active_environment(relocation)

        def own(name: str) -> str:
            path = Path(name)
            if active and path.is_relative_to(active[0]):
                return str(active[1] / path.relative_to(active[0]))
            if path.is_absolute() and relocation.path(path) != path and relocation.path(path).is_dir():
                return str(relocation.path(path))
            return name

        names = [name for name in ("PATH", "NODE_PATH", "VIRTUAL_ENV") if name in inherited]
        return {name: os.pathsep.join(map(own, inherited[name].split(os.pathsep))) for name in names}


def _installed(relocation: Relocation) -> Iterator[tuple[Path, Path]]:
    """Each folder of dependencies in the checkout, with its place in the copy. No link is followed."""
    for name, folders, _ in os.walk(relocation.copy):
        folder = Path(name)
        skipped = (*SETTINGS_FOLDERS, _NODE_MODULES)
        folders[:] = [each for each in folders if each not in skipped and not is_provided(folder / each)]
        original = relocation.checkout / folder.relative_to(relocation.copy)
        try:
            with os.scandir(original) as entries:
                children = [entry.name for entry in entries if entry.is_dir()]
        except OSError:
            continue
        for child in children:
            if _holds_dependencies(original / child):
                yield original / child, folder / child


def _holds_dependencies(folder: Path) -> bool:
    if folder.name == _NODE_MODULES:
        return folder.resolve().name == _NODE_MODULES  # a link to any other folder could expose its files
    return is_virtualenv(folder) and not why_unreadable([folder.name], folder=True)
