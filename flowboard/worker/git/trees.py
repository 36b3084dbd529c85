"""Records a working tree as a commit on no branch, and describes how two such commits differ."""

import asyncio
import io
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from flowboard.domain.errors import InputError, listed
from flowboard.domain.result import Change
from flowboard.locations import STATE_FOLDER
from flowboard.store.patches import Version, Versions, make_patch
from flowboard.worker.artifacts import ArtifactFolder
from flowboard.worker.git.client import Git, GitError, nul_separated
from flowboard.worker.git.file_snapshots import FileChange, FileChanges, FileSnapshots
from flowboard.worker.protected import why_unreadable, why_unwritable

MAX_FILE_BYTES = 50 << 20
MAX_CHANGED_FILES = 5000
GENERATED = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".DS_Store"}
)
_SUBMODULE, _ABSENT = "160000", "000000"


async def snapshot(git: Git, parent: str | None, message: str, *, of_agent: bool = False) -> str:
    """Tracked and untracked files as they are now. It works on a copy of the index."""
    index = git.root / await git("rev-parse", "--git-path", "index")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "index")
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, index, copy)  # git uses its mtime to detect changes
        git = git.with_index(copy)
        new = await asyncio.to_thread(_files_to_add, git.root, await untracked(git), of_agent)
        await git("add", "--update")
        await git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(new))
        tree = await git("write-tree")
    parents = ["-p", parent] if parent else []
    return await git("commit-tree", "--no-gpg-sign", "-m", message, *parents, tree)


async def mark_secrets_unchanged(git: Git) -> None:
    """The sandbox hides a tracked file such as .npmrc, and `git diff` in there would fail on it."""
    secrets = [name for name in await git.names("ls-files", "-z") if why_unreadable(name.split("/"))]
    if secrets:
        await git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=nul_separated(secrets))


async def untracked(git: Git) -> list[str]:
    skipped = (f"--exclude={name}" for name in (*sorted(GENERATED), f"**/{STATE_FOLDER}/"))
    return await git.names("ls-files", "-z", "--others", "--exclude-standard", *skipped)


def _files_to_add(root: Path, names: list[str], of_agent: bool) -> list[str]:
    """Secrets, other repositories and huge files are not copied into the user's .git."""
    files = [name for name in names if not name.endswith("/") and not why_unreadable(name.split("/"))]
    huge = {name for name in files if _size(root / name) > MAX_FILE_BYTES}
    if huge and of_agent:
        raise InputError(f"a change cannot hold a new file over {MAX_FILE_BYTES >> 20} MB: {listed(huge)}.")
    return [name for name in files if name not in huge]


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except FileNotFoundError:
        return 0


async def describe_change(
    git: Git, prefix: Path, base: str, head: str, folder: ArtifactFolder
) -> Change | None:
    """Saves the patch, and both versions of each file, so that git may forget the two commits."""
    scope = [f"--relative={prefix}/"] if prefix.parts else []
    fields = await git.names("diff-tree", "-r", "-z", "--no-renames", *scope, base, head)
    # For each file: its old and its new mode, then its old and its new blob.
    entries = {name: line[1:].split()[:4] for line, name in zip(fields[::2], fields[1::2], strict=True)}
    refused = [name for name in entries if _SUBMODULE in entries[name] or why_unwritable(name.split("/"))]
    names = sorted(entries.keys() - refused)
    if not names:
        return None
    if len(names) > MAX_CHANGED_FILES:
        raise InputError(
            f"{len(names):,} files were changed, and a change can hold {MAX_CHANGED_FILES:,}. "
            "List generated folders in .gitignore."
        )
    hashes = {
        entries[name][2 + side] for name in names for side in range(2) if entries[name][side] != _ABSENT
    }
    blobs = await _read_blobs(git, sorted(hashes))
    stored = {name: [blobs.get(each) for each in entries[name][2:]] for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        for side, commit in enumerate((base, head)):
            present = [str(prefix / name) for name in names if entries[name][side] != _ABSENT]
            await check_out(git, commit, present, Path(scratch, str(side)))
        before, after = (Path(scratch, str(side), prefix) for side in range(2))
        saved = await asyncio.to_thread(_save, folder, stored, before, after, len(head))
    lines = await _count_lines(git, [*scope, base, head], set(names))
    return Change(base=base, head=head, patch=saved, files=tuple(names), lines=lines)


async def _count_lines(git: Git, commits: list[str], names: set[str]) -> tuple[int, int]:
    """Those added to these files, and those removed. A binary file has none."""
    added = removed = 0
    for record in await git.names("diff-tree", "-r", "-z", "--no-renames", "--numstat", *commits):
        plus, minus, name = record.split("\t", 2)
        if name in names and plus != "-":
            added, removed = added + int(plus), removed + int(minus)
    return added, removed


async def check_out(git: Git, commit: str, names: list[str], into: Path) -> None:
    """The files as a working tree has them: with their line ends, and through filters such as LFS."""
    git = git.with_index(into.with_suffix(".index"))
    await git("read-tree", commit)
    await git("checkout-index", f"--prefix={into}/", "-z", "--stdin", stdin=nul_separated(names))


async def _read_blobs(git: Git, hashes: list[str]) -> dict[str, bytes]:
    stream = io.BytesIO(await git.data("cat-file", "--batch", stdin="\n".join([*hashes, ""]).encode()))
    blobs = {}
    for each in hashes:
        heading = stream.readline().split()
        if heading[1:2] != [b"blob"]:
            raise GitError(f"the repository lacks the object {each}.")
        blobs[each] = stream.read(int(heading[2]))
        stream.readline()
    return blobs


def _save(
    folder: ArtifactFolder, stored: dict[str, list[bytes | None]], before: Path, after: Path, hash_length: int
) -> str:
    """`stored` has what git stores for the old and the new version of each file."""
    snapshots = FileSnapshots(folder)
    changes: FileChanges = {}
    shown: dict[str, Versions] = {}
    for name, blobs in stored.items():
        old, new = snapshots.capture(before, name), snapshots.capture(after, name)
        converted: dict[str, str] = {}
        in_git: list[Version | None] = [None, None]
        readable: list[Version | None] = [None, None]
        for side, (snapshot, blob) in enumerate(zip((old, new), blobs, strict=True)):
            if snapshot is None or blob is None:
                continue
            content = snapshots.content(snapshot)
            if content != blob:
                converted[snapshot.content] = snapshots.store(blob)
            in_git[side] = Version(snapshot.kind, blob)
            readable[side] = Version(snapshot.kind, _readable(content, blob))
        changes[name] = FileChange(old=old, new=new, blobs=converted or None)
        sides = in_git if readable[0] == readable[1] else readable  # only the way of storing it has changed
        shown[name] = sides[0], sides[1]
    saved = folder.save_artifact(make_patch(shown, hash_length, renames=True), ".patch")
    snapshots.save_changes(saved, changes)
    return saved


def _readable(content: bytes, blob: bytes) -> bytes:
    """What a judge is shown of a file: its text, where git stores an LFS pointer or encrypted bytes."""
    if b"\0" in content or content.replace(b"\r\n", b"\n") == blob:
        return blob
    return content


@asynccontextmanager
async def removing_new_files(git: Git) -> AsyncIterator[None]:
    """Remove files that a check creates, such as reports, or the next attempt's change would include them."""
    before = set(await untracked(git))
    yield
    for name in set(await untracked(git)) - before:
        with suppress(OSError):
            (git.root / name).unlink()
