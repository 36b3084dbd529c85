"""Makes a change of the files that a worker sends back.

The diff that a judge reads is made here, from the very files that would be applied, as it is for a local
writer. So a worker cannot show one thing and write another.
"""

import asyncio
import json
import tempfile
from pathlib import Path

from flowboard.domain.errors import InputError, listed
from flowboard.domain.result import Change
from flowboard.remote.listing import leaves_folder
from flowboard.store.artifacts import artifact_exists
from flowboard.store.changes import FileChanges, FileSnapshot
from flowboard.store.codec import plain
from flowboard.store.folder import ARTIFACT_PATH, RunFolder
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import Git, find_repository, git_variables, nul_separated
from flowboard.worker.git.file_snapshots import FileSnapshots, file_in_the_way
from flowboard.worker.git.merging import is_protected
from flowboard.worker.git.trees import MAX_CHANGED_FILES, describe_change
from flowboard.worker.shell.processes import environment


def require_sound(files: FileChanges, folder: RunFolder) -> None:
    if len(files) > MAX_CHANGED_FILES:
        raise InputError(
            f"the worker changed {len(files):,} files, and a change holds {MAX_CHANGED_FILES:,}."
        )
    if refused := [name for name in files if leaves_folder(name) or is_protected(name)]:
        raise InputError(f"the worker's change writes where no change may: {listed(refused)}.")
    for name, change in files.items():
        for side in filter(None, (change.old, change.new)):
            if not (ARTIFACT_PATH.fullmatch(side.content) and artifact_exists(folder.path / side.content)):
                raise InputError(f"the worker's change lacks the content of {name}.")


def as_draft(files: FileChanges, folder: RunFolder) -> Change | None:
    """Blocking. A draft is only ever put into the next attempt's copy, so it has no diff and no commits."""
    if not files:
        return None
    require_sound(files, folder)
    saved = folder.save_artifact(json.dumps({name: plain(each) for name, each in files.items()}), ".files")
    return Change(base="", head="", patch=saved.removesuffix(".files") + ".patch", files=tuple(files))


async def as_change(files: FileChanges, resources: RunResources, workflow: str) -> Change | None:
    """Of sound files. They go through the project's repository, so that its line ends and filters apply."""
    if not files:
        return None
    repository = resources.shared(find_repository)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        prefix, store = Path(), scratch / "store"
        git = Git(scratch, git_variables(resources.shared(environment)))
        if repository:
            prefix, store = repository.prefix, repository.store
        else:
            await git("init", "--quiet", "--bare", "--template=", str(store))
        commits = []
        for side in ("old", "new"):
            root = scratch / side
            versions = {str(prefix / name): getattr(change, side) for name, change in files.items()}
            await asyncio.to_thread(_write, resources.folder, root, versions)
            git = Git(root, git.variables | {"GIT_DIR": str(store), "GIT_WORK_TREE": str(root)})
            attributes = repository.root if repository else None
            commits.append(await _commit(git, versions, attributes, f"The {side} files of {workflow}"))
        return await describe_change(git, prefix, commits[0], commits[1], resources.folder)


def _write(folder: RunFolder, root: Path, versions: dict[str, FileSnapshot | None]) -> None:
    root.mkdir()
    for name, version in versions.items():
        if version is None:
            continue
        if file_in_the_way(root, name) or (root / name).is_dir():
            raise InputError(f"the worker's change has both a file and a folder on the way to {name}.")
        FileSnapshots(folder).restore(root, name, version)


async def _commit(
    git: Git, versions: dict[str, FileSnapshot | None], checkout: Path | None, message: str
) -> str:
    """A commit of just these files, and of the .gitattributes that govern them."""
    names = [name for name, version in versions.items() if version]
    if checkout:
        names += await asyncio.to_thread(_copy_attributes, checkout, git.root, versions)
    git = git.with_index(git.root.with_suffix(".index"))
    await git("update-index", "--add", "-z", "--stdin", stdin=nul_separated(names))
    return await git("commit-tree", "--no-gpg-sign", "-m", message, await git("write-tree"))


def _copy_attributes(checkout: Path, root: Path, versions: dict[str, FileSnapshot | None]) -> list[str]:
    wanted = {str(parent / ".gitattributes") for name in versions for parent in Path(name).parents}
    copied = []
    for name in wanted - versions.keys():
        is_displaced = any(str(parent) in versions for parent in Path(name).parents)
        if (checkout / name).is_file() and not is_displaced and not file_in_the_way(checkout, name):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes((checkout / name).read_bytes())
            copied.append(name)
    return copied
