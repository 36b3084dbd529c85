"""Lists the files that a worker gets, and reads them when it asks."""

import asyncio
import os
import stat
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.remote import protocol
from flowboard.remote.listing import Listed, blob_id, to_pages
from flowboard.remote.protocol import Tree, Trees
from flowboard.remote.wire import BATCH_BYTES
from flowboard.worker.context import RunResources
from flowboard.worker.git.branch_checkouts import BranchCheckouts
from flowboard.worker.git.client import Git, find_repository
from flowboard.worker.git.trees import GENERATED, MAX_FILE_BYTES, untracked
from flowboard.worker.protected import credentials, why_unreadable

_SETTLED_SECONDS = 2  # a file that is younger could change again within one tick of its clock


class _Known(NamedTuple):
    stamp: tuple[int, ...]
    blob: str | None  # None if it holds a key


class Listing(NamedTuple):
    trees: Trees
    withheld: list[str]  # files that the node would see here, each with the reason


class ProjectFiles:
    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._known: dict[str, _Known] = {}  # by path
        self._paths: dict[str, str] = {}  # by blob
        self._pages: dict[str, bytes] = {}
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def root(self) -> AsyncIterator[Path]:
        """The run's branch, or else the user's files as they are now."""
        if self._resources.settings.branch:
            async with self._resources.shared(BranchCheckouts).for_reading() as checkout:
                yield checkout
        else:
            yield self._resources.project.resolve()

    async def listing(self, skills: tuple[str, ...] = ()) -> Listing:
        """Raises InputError past a limit."""
        withheld: list[str] = []
        async with self._lock:
            async with self.root() as root:
                project = await self._of_project(root, withheld)
            folders = {}
            for skill in skills:
                root = Path(skill).resolve()
                names = await asyncio.to_thread(list, _walk(root))
                folders[skill] = await asyncio.to_thread(self._tree, root, names, withheld)
        return Listing(Trees(project=project, skills=folders), withheld)

    def read(self, ids: list[str]) -> list[bytes | None]:
        """Blocking. Only what has been listed can be asked for, and only as it was then."""
        found: list[bytes | None] = []
        size = 0
        for blob in ids:
            data = self._pages.get(blob) or self._file(blob)
            size += len(data or b"")
            if found and size > BATCH_BYTES:
                break
            found.append(data)
        return found

    def _file(self, blob: str) -> bytes | None:
        try:
            data = _content(self._paths[blob])
        except (KeyError, OSError):
            return None
        return data if blob_id(data) == blob else None

    async def _of_project(self, root: Path, withheld: list[str]) -> Tree:
        repository = self._resources.shared(find_repository)
        if repository:
            names = await _in_git(Git(root, repository.variables), withheld)
        else:
            names = await asyncio.to_thread(list, _walk(root))
        return await asyncio.to_thread(self._tree, root, names, withheld)

    def _tree(self, root: Path, names: list[str], withheld: list[str]) -> Tree:
        found = dict(_plain_files(root, names))
        for name in [name for name, status in found.items() if status.st_size > MAX_FILE_BYTES]:
            withheld.append(f"{name} (over {MAX_FILE_BYTES >> 20} MB)")
            del found[name]
        _require_within_limits(len(found), sum(status.st_size for status in found.values()))
        files = []
        for name, status in found.items():
            try:
                blob = self._blob(f"{root}/{name}", status)
            except OSError as error:
                withheld.append(f"{name} ({error.strerror})")
                continue
            if blob:
                files.append(Listed(_mode(status), blob, name))
            else:
                withheld.append(f"{name} (holds a key)")
        pages = {blob_id(page): page for page in to_pages(files)}
        self._pages |= pages
        return tuple(pages)

    def _blob(self, path: str, status: os.stat_result) -> str | None:
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = self._known.get(path)
        if known is None or known.stamp != stamp:
            data = _content(path)
            known = _Known(stamp, blob_id(data) if last_known_keys().data(data) == data else None)
            if time.time() - status.st_ctime > _SETTLED_SECONDS:
                self._known[path] = known
        if known.blob:
            self._paths[known.blob] = path
        return known.blob


async def _in_git(git: Git, withheld: list[str], prefix: str = "") -> list[str]:
    """Tracked files, those that git does not ignore, and those of checked-out submodules."""
    staged, others, encrypted = await asyncio.gather(
        git.names("ls-files", "-z", "--stage"),
        untracked(git),
        git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", ":(attr:filter=git-crypt)"),
    )
    withheld += [f"{prefix}{name} (git-crypt)" for name in encrypted]
    withheld += [f"{prefix}{name} (a git repository of its own)" for name in others if name.endswith("/")]
    names = {entry.partition("\t")[2] for entry in staged}.union(others).difference(encrypted)
    found = [prefix + name for name in names]
    for module in submodules(staged):
        if (git.root / module / ".git").exists():
            found += await _in_git(Git(git.root / module, git.variables), withheld, f"{prefix}{module}/")
    return found


def submodules(staged: list[str]) -> list[str]:
    """Of the entries of `git ls-files --stage`."""
    return [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]


def _walk(root: Path) -> Iterator[str]:
    """For a folder that git does not track."""
    count = 0
    for folder, folders, files in os.walk(root):
        parts = Path(folder).relative_to(root).parts
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = [
            name
            for name in folders
            if name not in GENERATED
            and not why_unreadable((*parts, name), folder=True)
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        count += len(files)
        _require_within_limits(count, 0)
        yield from ("/".join((*parts, name)) for name in (*files, *links))


def _plain_files(root: Path, names: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Files and links, without secrets, and without what lies behind a link."""
    hidden = tuple(f"{path}/" for path in credentials() if not root.is_relative_to(path))
    is_real: dict[str, bool] = {}
    for name in names:
        path = f"{root}/{name}"
        folder = path.rpartition("/")[0]
        if folder not in is_real:
            is_real[folder] = os.path.realpath(folder) == folder
        if not is_real[folder] or why_unreadable(name.split("/")) or f"{path}/".startswith(hidden):
            continue
        try:
            status = os.lstat(path)
        except OSError:
            continue  # deleted, and not yet committed
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield name, status


def _require_within_limits(files: int, size: int) -> None:
    remedy = "List what the work does not need in .gitignore, or start the run in a sub-folder."
    if files > protocol.MAX_PROJECT_FILES:
        raise InputError(f"it has over {protocol.MAX_PROJECT_FILES:,} files, which is the limit. {remedy}")
    if size > protocol.MAX_PROJECT_BYTES:
        limit = protocol.MAX_PROJECT_BYTES >> 20
        raise InputError(f"its files hold {size >> 20:,} MB, and the limit is {limit:,} MB. {remedy}")


def _content(path: str) -> bytes:
    file = Path(path)
    return os.fsencode(os.readlink(path)) if file.is_symlink() else file.read_bytes()  # noqa: PTH115


def _mode(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return "120000"
    return "100755" if status.st_mode & stat.S_IXUSR else "100644"
