"""A run's own branch. Of the user's repository, only its objects and this one ref are written."""

import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.worker.git.client import Git, GitError, repository_at

_IDENTITY = [f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")]
_SETTINGS = (
    *("core.filesRefLockTimeout=5000", "core.fsync=loose-object,reference"),
    *("core.sparseCheckout=false", "i18n.commitEncoding=UTF-8"),
)
# The files in a worktree's git folder that name a branch which is in use although HEAD is detached.
_IN_USE = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class Branch:
    """Blocking. It runs git with the user's identity, and with no hook."""

    def __init__(self, project: Path, name: str, inherited: Mapping[str, str]) -> None:
        repository = repository_at(project, inherited)
        if repository is None:
            raise InputError("--branch needs a git repository, and this folder is not part of one.")
        self.name, self.ref, self.repository = name, f"refs/heads/{name}", repository
        self._variables = {key: value for key, value in repository.variables.items() if key not in _IDENTITY}
        self._variables |= {key: inherited[key] for key in _IDENTITY if key in inherited}

    def run(
        self, *arguments: str, stdin: bytes = b"", tree: Path | None = None, settings: tuple[str, ...] = ()
    ) -> subprocess.CompletedProcess[bytes]:
        """With `tree`, that folder stands for the working tree, and has an index of its own beside it."""
        variables = dict(self._variables)
        if tree:
            variables["GIT_DIR"] = self._git_folder
            variables["GIT_WORK_TREE"] = str(tree)
            variables["GIT_INDEX_FILE"] = str(tree.with_suffix(".index"))
        options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
        git = Git(tree or self.repository.root, variables)
        argv = git.launch(*options, *arguments).command
        # In its own session, git finishes when flowboard is interrupted, and leaves no lock on the ref.
        return subprocess.run(
            argv, cwd=git.root, env=variables, input=stdin, capture_output=True, start_new_session=True
        )

    def git(
        self, *arguments: str, stdin: bytes = b"", tree: Path | None = None, settings: tuple[str, ...] = ()
    ) -> str:
        done = self.run(*arguments, stdin=stdin, tree=tree, settings=settings)
        if done.returncode:
            error = done.stderr.decode(errors="replace").strip()[-2000:]
            raise GitError(f"git {arguments[0]} failed: {error}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    @cached_property
    def _git_folder(self) -> str:
        return self.git("rev-parse", "--absolute-git-dir")

    def tip(self) -> str | None:
        done = self.run("show-ref", "--verify", "--hash", self.ref)
        return done.stdout.decode().strip() or None

    def contains(self, commit: str) -> bool:
        return self.is_ancestor(commit, self.ref)

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.run("merge-base", "--is-ancestor", "--end-of-options", commit, of).returncode == 0

    def head(self) -> str:
        done = self.run("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        if done.returncode:
            raise InputError("--branch needs a commit to start from, and this repository has none.")
        return done.stdout.decode().strip()

    def validate(self) -> None:
        self._check_name()
        if self.tip() is None:
            self.head()
        if folder := self.checked_out_in():
            raise InputError(
                f"the branch '{self.name}' is checked out in {folder}, and commits would not reach "
                "the files there. Name another branch, or switch that checkout to another."
            )
        self.require_identity()

    def _check_name(self) -> None:
        name = self.name
        reserved = name in ("HEAD", "@") or name.startswith(("-", "refs/")) or "\0" in name
        if reserved or self.run("check-ref-format", self.ref).returncode:
            raise InputError(f"--branch: '{name}' is not a valid name for a git branch.")
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(symref)", "refs/heads")
        for line in filter(None, listing.split("\n")):
            other, _, target = line.partition(" ")
            if other == name and target:
                raise InputError(f"--branch: '{name}' is another name for {target}. Name a real branch.")
            # Where the file system ignores case, two such names are one branch.
            shorter, longer = sorted((f"{name.casefold()}/", f"{other.casefold()}/"), key=len)
            if other != name and longer.startswith(shorter):
                raise InputError(f"--branch: '{name}' cannot exist beside the branch '{other}'.")

    def require_identity(self) -> None:
        """git would otherwise make up an address from the machine's name."""
        settings = () if "EMAIL" in self._variables else ("user.useConfigOnly=true",)
        for who in ("AUTHOR", "COMMITTER"):
            if self.run("var", f"GIT_{who}_IDENT", settings=settings).returncode:
                raise InputError(
                    "commits on the branch need your git identity. Set it with: "
                    "git config --global user.name NAME && git config --global user.email ADDRESS"
                )

    def checked_out_in(self) -> str | None:
        """The working tree that is on this branch, or is rebasing or bisecting it."""
        folder = None
        for line in self.git("worktree", "list", "--porcelain").split("\n"):
            if line.startswith("worktree "):
                folder = line.removeprefix("worktree ")
            elif line == f"branch {self.ref}":
                return folder
        store = self.repository.store
        for git_folder in (store, *store.glob("worktrees/*")):
            if any(_text_of(git_folder / file) in (self.ref, self.name) for file in _IN_USE):
                return str(Path(_text_of(git_folder / "gitdir") or store).parent)
        return None

    def uncommitted(self) -> list[str]:
        """The paths of the checkout that differ from HEAD, apart from flowboard's and Pi's own."""
        options = (
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        )
        paths = [entry[3:] for entry in self.git("status", *options).split("\0")[:-1]]
        return [path for path in paths if ".pi" not in path.split("/")]

    def create(self, start: str) -> None:
        """A branch that exists, also one that another run has just created, is left where it is."""
        if self.tip() is None:
            self.advance(None, start, "flowboard: created")

    def advance(self, old: str | None, new: str, reason: str) -> bool:
        """Compare and swap. False if the branch is not at `old` any more."""
        try:
            self.git("update-ref", "--no-deref", "-m", reason, self.ref, new, old or "")
        except GitError:
            if self.tip() == old:
                raise
            return False
        return True


def _text_of(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
