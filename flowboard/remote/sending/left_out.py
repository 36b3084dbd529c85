"""What a local writer's change would leave out, and a worker cannot know to.

A worker has a submodule as a plain folder. It lacks the ignore rules of the folders above the project, of
.git/info/exclude and of the user's own settings.
"""

import asyncio
from pathlib import Path

from flowboard.domain.result import Result
from flowboard.remote.sending.project_files import ProjectFiles, submodules
from flowboard.store.changes import FileChanges
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import Git, GitError, find_repository, nul_separated
from flowboard.worker.git.file_snapshots import file_in_the_way
from flowboard.worker.git.uncaptured import IGNORED, IN_SUBMODULE, describe_uncaptured
from flowboard.worker.runner import with_gaps


async def without_left_out(
    result: Result, files: FileChanges, resources: RunResources
) -> tuple[Result, FileChanges]:
    """The result names them, and its check then runs without them."""
    repository = resources.shared(find_repository)
    if repository is None or not files:
        return result, files
    async with resources.shared(ProjectFiles).root() as root:
        git = Git(root, repository.variables)
        modules = tuple(f"{name}/" for name in submodules(await git.names("ls-files", "-z", "--stage")))
        lost = [name for name in files if f"{name}/".startswith(modules)]
        kept = {name: files[name] for name in files if not f"{name}/".startswith(modules)}
        ignored = await _ignored(git, repository.prefix, kept)
    if ignored:
        note = describe_uncaptured(IGNORED, ignored)
        result = result.model_copy(update={"gaps": (*result.gaps, note)})
    if lost:
        note = describe_uncaptured(IN_SUBMODULE, lost)
        result = with_gaps(result, [note], [note], [*(result.not_kept or ()), *lost])
    return result, {name: change for name, change in kept.items() if name not in ignored}


async def _ignored(git: Git, prefix: Path, files: FileChanges) -> set[str]:
    def new_files() -> list[str]:
        new = (name for name, change in files.items() if change.old is None)
        return [f"./{name}" for name in new if not file_in_the_way(git.root, name)]

    names = await asyncio.to_thread(new_files)
    if not names:
        return set()
    try:
        report = await git("check-ignore", "--verbose", "-z", "--stdin", stdin=nul_separated(names))
    except GitError:  # which is how it says that none is
        return set()
    fields = report.split("\0")[:-1]
    rules = zip(fields[::4], fields[2::4], fields[3::4], strict=True)
    # The worker has judged by the project's own .gitignore files, as the change leaves them.
    return {
        name.removeprefix("./")
        for source, pattern, name in rules
        if not pattern.startswith("!") and not _is_sent(prefix, Path(source))
    }


def _is_sent(prefix: Path, source: Path) -> bool:
    return source.name == ".gitignore" and not source.is_absolute() and source.is_relative_to(prefix)
