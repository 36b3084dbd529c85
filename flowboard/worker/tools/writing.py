"""The tools that change files: write and edit."""

import asyncio
import json
import os
from pathlib import Path

from pydantic import BaseModel, Field, model_validator

from flowboard.domain.result import Fact
from flowboard.domain.value import Json
from flowboard.files import mode_of, write_atomically
from flowboard.worker.context import Context, ToolError
from flowboard.worker.git.client import GitError, worktree_git
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.edits import edited, with_line_ends_of
from flowboard.worker.tools.reading import MAX_TEXT_BYTES, existing_file


class WriteArguments(BaseModel):
    path: str
    content: str


class Replacement(BaseModel):
    old: str = Field(alias="oldText", min_length=1, description="Text that occurs exactly once in the file")
    new: str = Field(alias="newText")


class EditArguments(BaseModel):
    path: str
    edits: list[Replacement] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _accept_other_forms(cls, given: dict[str, Json]) -> dict[str, Json]:
        edits = given.get("edits") or []
        if isinstance(edits, str):
            edits = json.loads(edits)
        if not isinstance(edits, list):
            edits = [edits]
        if "oldText" in given:
            edits = [*edits, given]
        return given | {"edits": edits}


def _replace(path: Path, content: bytes) -> None:
    """Atomic, so that a kill leaves the old file or the new, and a hard link is not written through."""
    if path.exists() and not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only.")
    write_atomically(path, content, mode=mode_of(path))


def _write(context: Context, arguments: WriteArguments) -> tuple[Path, str, bool]:
    access = Access(context)
    path, content = access.writable(arguments.path), arguments.content
    new = not path.exists()
    if not new:
        with existing_file(access, arguments.path, path).open("rb") as file:
            start = file.read(1 << 16).decode(errors="replace")
        # `read` shows neither a BOM nor CRLF, so the model cannot know to keep them.
        if "\r" not in content:
            content = with_line_ends_of(start, content)
        if start.startswith("\ufeff"):
            content = "\ufeff" + content.removeprefix("\ufeff")
    _replace(path, content.encode("utf-8", "backslashreplace"))
    return path, access.name(path), new


@tool("write", WriteArguments)
async def write(context: Context, arguments: WriteArguments) -> Output:
    """Create a file, with any folders that it needs, or replace all of one. For part of a file, use edit."""
    path, name, new = await asyncio.to_thread(_write, context, arguments)
    if new and (git := worktree_git(context.resources, context.workspace)):
        try:  # else a file that git ignores would be missing from the node's change
            await git("add", "--force", "--intent-to-add", "--", f":(literal){path.relative_to(git.root)}")
        except GitError as error:
            path.unlink()
            raise ToolError(f"{name} cannot be part of this repository's change: {error}") from error
    size = len(arguments.content)
    return Output(f"Wrote {size:,} characters to {name}.", facts=(Fact(kind="changed", subject=name),))


def _edit(context: Context, arguments: EditArguments) -> str:
    access = Access(context)
    path = existing_file(access, arguments.path, access.writable(arguments.path))
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ToolError(f"{arguments.path} is over {MAX_TEXT_BYTES >> 20} MB, too large to edit.")
    before = path.read_bytes().decode("utf-8", "surrogateescape")  # bytes that are not UTF-8 are preserved
    after = edited(before, [(each.old, each.new) for each in arguments.edits])
    if after == before:
        raise ToolError("The new text is the same as the old, so nothing was changed.")
    _replace(path, after.encode("utf-8", "surrogateescape"))
    return access.name(path)


@tool("edit", EditArguments)
async def edit(context: Context, arguments: EditArguments) -> Output:
    """Replace passages of a file. Each oldText is looked for in the file as it was before this call.

    It must occur there exactly once and overlap no other. If one edit fails, none is made.
    """
    name = await asyncio.to_thread(_edit, context, arguments)
    return Output(f"Edited {name}.", facts=(Fact(kind="changed", subject=name),))


TOOLS = (write, edit)
