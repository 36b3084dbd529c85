"""Run git on a repository without running the programs that its settings name."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.worker.context import RunResources
from flowboard.worker.shell.processes import Launch, environment, run_process

_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "log.showSignature=false", "protocol.allow=never"),
    *("core.splitIndex=false", "core.safecrlf=false", "gc.auto=0", "diff.autoRefreshIndex=false"),
    *("core.quotePath=false", "color.ui=never", "diff.suppressBlankEmpty=false", "submodule.recurse=false"),
)
# A diff in the one form that flowboard and `git apply` read, whatever the user's settings.
PLAIN_DIFF = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--submodule=short", "--ignore-submodules=dirty"),
)
# These are set when flowboard is started from a git hook, and would point git at the wrong repository.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
)
_FIXED_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    **{f"GIT_{who}_NAME": "flowboard" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "flowboard@localhost" for who in ("AUTHOR", "COMMITTER")},
}


class GitError(InputError):
    pass


@dataclass(frozen=True)
class Git:
    """Runs at the top of a working tree, so that files in a sub-folder cannot pose as a repository."""

    root: Path
    variables: dict[str, str]

    def with_index(self, index: Path) -> "Git":
        return Git(self.root, self.variables | {"GIT_INDEX_FILE": str(index)})

    def launch(self, *arguments: str) -> Launch:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        return Launch(["git", "--no-pager", *settings, *arguments], self.root, self.variables)

    async def data(self, *arguments: str, stdin: bytes = b"") -> bytes:
        out, err = bytearray(), bytearray()
        if await run_process(self.launch(*arguments), out.extend, err.extend, stdin=stdin) != 0:
            raise GitError(f"git {arguments[0]} failed: {err.decode(errors='replace').strip()[-2000:]}")
        return bytes(out)

    async def __call__(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(await self.data(*arguments, stdin=stdin)).removesuffix("\n")

    async def names(self, *arguments: str) -> list[str]:
        """The NUL-separated output of a command that is given -z."""
        return (await self(*arguments)).split("\0")[:-1]

    async def commit(self, revision: str) -> str | None:
        """Resolve a revision to a commit. None if it is not one, as for the hash of a blob or a tree."""
        try:
            return await self(
                "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
            )
        except GitError:
            return None


def nul_separated(names: list[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


@dataclass(frozen=True)
class Repository:
    root: Path
    store: Path  # the .git folder that all its worktrees share
    prefix: Path  # the project's path, relative to the root
    variables: dict[str, str]

    def git(self, workspace: Path | None = None) -> Git:
        """For the user's working tree, or for the worktree that holds this copy of the project."""
        depth = len(self.prefix.parts)
        root = self.root if workspace is None else (workspace, *workspace.parents)[depth]
        return Git(root, self.variables)


def find_repository(resources: RunResources) -> Repository | None:
    """The repository that tracks the project. Get it with `resources.shared`: it blocks on git."""
    return repository_at(resources.project, resources.shared(environment))


def repository_at(project: Path, inherited: Mapping[str, str]) -> Repository | None:
    project = project.resolve()
    root = next((folder for folder in (project, *project.parents) if _holds_repository(folder)), None)
    if root is None or shutil.which("git") is None:
        return None
    git = Git(root, git_variables(inherited))
    store = _query(git, "rev-parse", "--git-common-dir")
    prefix = project.relative_to(root)
    # A project in a folder that the repository ignores, as under a dotfiles repository, is not part of it.
    if store is None or (prefix.parts and _query(git, "check-ignore", "--", f"./{prefix}") is not None):
        return None
    return Repository(root, (root / store).resolve(), prefix, git.variables)


def git_variables(inherited: Mapping[str, str]) -> dict[str, str]:
    return without_git_location(inherited) | _FIXED_VARIABLES


def without_git_location(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in _LOCATION_VARIABLES}


def worktree_git(resources: RunResources, workspace: Path) -> Git | None:
    """None if the workspace is the project itself."""
    repository = None if workspace.samefile(resources.project) else resources.shared(find_repository)
    return repository.git(workspace.resolve()) if repository else None


def _holds_repository(folder: Path) -> bool:
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()


def _query(git: Git, *arguments: str) -> str | None:
    argv = git.launch(*arguments).command
    done = subprocess.run(
        argv, cwd=git.root, env=git.variables, stdin=subprocess.DEVNULL, capture_output=True
    )
    return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else None
