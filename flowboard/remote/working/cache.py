"""A worker's cache of one project: a git repository that gets only the blobs which it lacks."""

import asyncio
import io
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.remote import protocol
from flowboard.remote.listing import blob_id, from_pages
from flowboard.remote.protocol import Tree
from flowboard.worker.git.client import Git

Fetch = Callable[[list[str]], Awaitable[list[bytes | None]]]

_IDS_IN_A_CALL = 4000
# The files are as the engine's checkout has them, so nothing here may convert them.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


class Outdated(Exception):
    """A file has changed on the engine's machine since it was listed."""


class ProjectCache:
    def __init__(self, path: Path, variables: dict[str, str]) -> None:
        self.path = path
        self._git = Git(path, variables)
        self._commits: dict[Tree, str] = {}
        self._lock = asyncio.Lock()  # attempts that start together fetch once
        self._is_open = False

    async def commit_of(self, tree: Tree, fetch: Fetch) -> str:
        """A commit of these files, with no history."""
        if tree not in self._commits:
            async with self._lock:
                await self._open()
                if tree not in self._commits:
                    self._commits[tree] = await self._import(tree, fetch)
        return self._commits[tree]

    async def _open(self) -> None:
        if self._is_open:
            return
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.touch()  # its age is that of its last use
        await self._git("init", "--quiet", "--template=", "--object-format=sha1")
        await self._git("worktree", "prune")
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/attributes").write_text(_ATTRIBUTES)
        self._is_open = True

    async def _import(self, tree: Tree, fetch: Fetch) -> str:
        if not all(len(page) == 40 and page.isalnum() for page in tree):
            raise InputError("the list of the project's files is damaged.")
        await self._fetch_missing(list(tree), fetch)
        files = await asyncio.to_thread(from_pages, await self._read(tree))
        if len(files) > protocol.MAX_PROJECT_FILES:
            raise InputError(f"the project has over {protocol.MAX_PROJECT_FILES:,} files.")
        await self._fetch_missing(list({file.blob for file in files}), fetch)
        with tempfile.TemporaryDirectory() as scratch:
            git = self._git.with_index(Path(scratch, "index"))
            await git("update-index", "-z", "--index-info", stdin=b"".join(file.record for file in files))
            written = await git("write-tree")
        subject = "The files that this worker was sent. It has none of the project's history."
        return await self._git("commit-tree", "--no-gpg-sign", "-m", subject, written)

    async def _fetch_missing(self, ids: list[str], fetch: Fetch) -> None:
        report = await self._git("cat-file", "--batch-check", stdin="".join(f"{id}\n" for id in ids).encode())
        missing = [line[:40] for line in report.splitlines() if line.endswith(" missing")]
        is_outdated = False
        while missing:
            blobs = await fetch(missing[:_IDS_IN_A_CALL])
            if not blobs or any(
                data is not None and blob_id(data) != id for id, data in zip(missing, blobs, strict=False)
            ):
                raise InputError("a file of the project arrived damaged.")
            stream = (b"blob\ndata %d\n%s\n" % (len(data), data) for data in blobs if data is not None)
            await self._git("fast-import", "--quiet", "--depth=0", stdin=b"".join(stream))
            is_outdated |= None in blobs
            del missing[: len(blobs)]
        if is_outdated:
            raise Outdated

    async def _read(self, ids: Tree) -> list[bytes]:
        wanted = "".join(f"{id}\n" for id in ids).encode()
        stream = io.BytesIO(await self._git.data("cat-file", "--batch", stdin=wanted))
        blobs = []
        for _ in ids:
            blobs.append(stream.read(int(stream.readline().split()[2])))
            stream.readline()
        return blobs
