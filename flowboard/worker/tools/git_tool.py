"""The read-only `git` tool. It takes no options as text, so there is none to misuse."""

import asyncio
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from flowboard.worker.context import Context, ToolError
from flowboard.worker.git.client import PLAIN_DIFF, Git, find_repository
from flowboard.worker.protected import why_unreadable
from flowboard.worker.shell.output import KEPT_BYTES, Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.tools import git_lines
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.guard import shown_part
from flowboard.worker.tools.quotable import ShownLine, record_shown

GIT_SECONDS = 60
# Every line of a hunk must start with a marker, also an empty one.
_SETTINGS = ("-c", "diff.suppressBlankEmpty=false")
_WITHHELD = "[The changes to this file are withheld: agents may not read it.]"


class GitArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: Literal["diff", "log", "show", "blame", "status"]
    revision: str = Field(
        "", description="A commit or a branch, or for diff and log a range such as main...HEAD"
    )
    path: str = Field(
        "", description="Only this file or folder. For show: the file as it was at the revision"
    )
    staged: bool = Field(False, description="For diff: what is staged")
    stat: bool = Field(False, description="Name the changed files, and show no changes")
    offset: int = Field(1, ge=1, description="The first commit of a log, or the first line to blame")
    limit: int | None = Field(None, ge=1, description="How many commits (20) or lines (all)")


async def _commits(git: Git, revision: str) -> list[str]:
    """Resolved to commits first: a blob's hash would show a file with no path to check."""
    if not revision:
        return []
    parts = re.split(r"(\.\.\.?)", revision, maxsplit=1)
    for position in range(0, len(parts), 2):
        if (commit := await git.commit(parts[position] or "HEAD")) is None:
            raise ToolError(f"'{parts[position]}' is not a commit. Name a file with `path`.")
        parts[position] = commit
    return ["".join(parts)]


def _git_arguments(arguments: GitArguments, commits: list[str], prefix: Path, path: Path) -> list[str]:
    """`path` and `prefix` start at the top of the repository."""
    only = ["--", f":(literal){path}" if path.parts else "."]
    only_if_given = only if path.parts else []
    diff = list(PLAIN_DIFF)
    if prefix.parts:
        diff.append(f"--relative={prefix}/")
    if arguments.stat:
        diff.append("--stat")
    match arguments.command:
        case "status":
            return ["status", "--short", "--branch", "--ignore-submodules=dirty", *only]
        case "diff":
            if arguments.staged:
                diff.append("--cached")
            return ["diff", *diff, *commits, *only]
        case "log":
            page = [f"--skip={arguments.offset - 1}", f"--max-count={arguments.limit or 20}"]
            form = ["--date=short", "--format=%h %ad %an: %s"]
            return ["log", *diff, *page, *form, *commits, *only_if_given]
        case "blame":
            lines = f"-L{arguments.offset}," + (f"+{arguments.limit}" if arguments.limit else "")
            return ["blame", "--no-textconv", "--date=short", lines, *commits, "--", str(path)]
        case "show" if arguments.path and not arguments.stat:
            return ["cat-file", "blob", f"{commits[0]}:{path}"]
        case "show":
            return ["show", *diff, "--format=medium", *commits, *only_if_given]


def _without_secrets(diff: str, readable: Callable[[str], bool]) -> Iterator[str]:
    """Every line of a hunk starts with a marker, so a file's content cannot be mistaken for a header."""
    in_header = in_hunk = secret = False
    for line in diff.split("\n"):
        if line.startswith("diff --"):
            in_header, in_hunk, secret = True, False, False
        elif in_header and line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
            name = line[4:].rstrip("\t").strip('"')[2:]
            secret = secret or bool(why_unreadable(name.split("/"))) or not readable(name)
        elif in_header and line.startswith("@@"):
            in_header, in_hunk = False, True
            if secret:
                yield _WITHHELD
        elif in_hunk and not line.startswith((" ", "+", "-", "@", "\\")):
            in_hunk = False
        if not (in_hunk and secret):
            yield line


def _project_path(access: Access, given: str) -> Path:
    """The name is also checked as a file: it may have been one, even if it is now a folder or a link."""
    path = access.readable(given or ".")
    if not path.is_relative_to(access.workspace):
        raise ToolError(f"{given} is not in the project.")
    inside = path.relative_to(access.workspace)
    if reason := why_unreadable(inside.parts):
        raise ToolError(f"Refused: {given} {reason}.")
    return inside


async def _output(git: Git, argv: list[str]) -> str:
    """Only the start is kept: after a gap, nobody could tell which file a line belongs to."""
    out, err = bytearray(), Capture()

    def keep(data: bytes) -> None:
        out.extend(data[: KEPT_BYTES - len(out)])

    code = await run_process(git.launch(*_SETTINGS, *argv), keep, err, seconds=GIT_SECONDS)
    if code is None:
        raise ToolError(f"git took over {GIT_SECONDS} seconds. Narrow `path`.")
    if code != 0:
        raise ToolError(err.text.strip())
    if argv[0] == "cat-file" and b"\0" in out[:8000]:
        raise ToolError("That file is not text.")
    return out.decode("utf-8-sig", "replace").removesuffix("\n")


def _shown_lines(
    context: Context, arguments: GitArguments, revision: str, root: Path, path: Path, output: str
) -> Iterator[ShownLine]:
    text = shown_part(output, context)
    match arguments.command:
        case "show" if arguments.path and not arguments.stat:
            yield from git_lines.file_lines(text, path, git_lines.at(revision))
            return
        case "show":
            yield from git_lines.commit_messages(text)
            yield from git_lines.diff_lines(text, root)
        case "diff":
            yield from git_lines.diff_lines(text, root, *git_lines.diff_versions(revision, arguments.staged))
        case "log":
            yield from git_lines.log_subjects(text)
        case "blame":
            version = git_lines.at(revision.rpartition(".")[2]) if revision else "as git blame showed it"
            yield from git_lines.blamed_lines(text, path, version)
    # A diff is not saved as it is: it puts lines side by side that no version of the file does.
    if arguments.stat or arguments.command not in ("diff", "show"):
        yield from git_lines.output_lines(text, arguments.command)


@tool("git", GitArguments, repeatable=True)
async def look_at_git(context: Context, arguments: GitArguments) -> Output:
    """Look at the project's git history and uncommitted changes. It changes nothing.

    To quote a line that it shows, give the file's path as the source, or a commit's hash for its message.
    """
    if (repository := context.resources.shared(find_repository)) is None:
        raise ToolError("The project is not in a git repository.")
    if arguments.command == "show" and ":" in arguments.revision and not arguments.path:
        arguments.revision, _, arguments.path = arguments.revision.partition(":")
    if arguments.command == "blame" and not arguments.path:
        raise ToolError("blame needs a `path`.")
    access = await asyncio.to_thread(Access, context)
    path = await asyncio.to_thread(_project_path, access, arguments.path)
    git = repository.git(access.workspace)
    if arguments.command == "show" and not arguments.revision:
        arguments.revision = "HEAD"  # resolved, so that a locator can name the commit
    commits = await _commits(git, arguments.revision)
    argv = _git_arguments(arguments, commits, repository.prefix, repository.prefix / path)
    text = await _output(git, argv)
    if argv[0] in ("diff", "show"):
        text = await asyncio.to_thread("\n".join, _without_secrets(text, access.allows))
    if not text:
        return Output("(nothing)")
    root = access.workspace
    await record_shown(context, _shown_lines(context, arguments, "".join(commits), root, root / path, text))
    return Output(text)


TOOLS = (look_at_git,)
