"""The tools that change files: write and edit."""

import asyncio
import os
from pathlib import Path

from pydantic import BaseModel, Field, model_validator

from flowboard.config.secrets import REDACTED
from flowboard.domain.result import Fact
from flowboard.domain.value import Json
from flowboard.files import mode_of, write_atomically
from flowboard.worker.context import Context, ToolError
from flowboard.worker.git.client import GitError, worktree_git
from flowboard.worker.shell.output import clip
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.filesystem import losses
from flowboard.worker.tools.filesystem.edits import edited, with_line_ends_of
from flowboard.worker.tools.filesystem.reading import MAX_TEXT_BYTES, existing_file

_VERBATIM = "Only when a refusal asks for it"


class WriteArguments(BaseModel):
    path: str
    content: str
    verbatim: bool = Field(False, description=_VERBATIM)


class Replacement(BaseModel):
    old: str = Field(alias="oldText", min_length=1, description="Text that occurs exactly once in the file")
    new: str = Field(alias="newText")


class EditArguments(BaseModel):
    path: str
    edits: list[Replacement] = Field(min_length=1)
    verbatim: bool = Field(False, description=_VERBATIM)

    @model_validator(mode="before")
    @classmethod
    def _accept_one_edit(cls, given: dict[str, Json]) -> dict[str, Json]:
        """Other tools of this name take `oldText` and `newText` beside the path."""
        edits = given.get("edits") or []
        if "oldText" in given and isinstance(edits, list):
            return given | {"edits": [*edits, given]}
        return given


def _replace(path: Path, content: bytes) -> None:
    """Atomic, so that a kill leaves the old file or the new, and a hard link is not written through."""
    if path.exists() and not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only.")
    write_atomically(path, content, mode=mode_of(path))


def _existing_text(access: Access, given: str, path: Path) -> str:
    if existing_file(access, given, path).stat().st_size > MAX_TEXT_BYTES:
        raise ToolError(f"{given} is over {MAX_TEXT_BYTES >> 20} MB, too large to edit or replace.")
    return losses.decoded(given, path.read_bytes())


def _warnings(before: str, after: str) -> str:
    """What the model may not have meant, because it could not see it."""
    text = ""
    if after.count(REDACTED) > before.count(REDACTED):
        text += f" {REDACTED} was written as those words, not as a key."
    if losses.has_other_encoding(before) and not losses.has_other_encoding(after):
        text += " The file was not UTF-8. It is now ASCII, and its other characters are gone."
    if "\f" in before and "\f" not in after:
        text += " The file's form feeds, which read shows as spaces, are gone."
    return text


def _write(context: Context, arguments: WriteArguments) -> tuple[Path, str, bool, str]:
    access = Access(context)
    path, content = access.writable(arguments.path), arguments.content
    new = not path.exists()
    before = "" if new else _existing_text(access, arguments.path, path)
    if before.startswith("%PDF-") and not content.startswith("%PDF-"):
        raise ToolError(f"{arguments.path} is a PDF, and read shows only its text. Write to another path.")
    losses.require_same_encoding(arguments.path, before, content)
    losses.require_keys_kept(arguments.path, before, content, context.resources.snapshot)
    if not arguments.verbatim:
        losses.require_no_notice("content", before, content)
        if before or path.suffix != ".tsv":
            losses.require_no_line_numbers("content", before, content)
    # `read` shows neither a BOM nor CRLF, so the model cannot know to keep them.
    if "\r" not in content:
        content = with_line_ends_of(before, content)
    if before.startswith("\ufeff"):
        content = "\ufeff" + content.removeprefix("\ufeff")
    _replace(path, content.encode("utf-8", "backslashreplace"))
    warnings = _warnings(before, content)
    if len(content) < len(before) and clip(before) != before:
        warnings += f" The file had {len(before):,} characters, more than one read shows."
    return path, access.name(path), new, warnings


@tool("write", WriteArguments)
async def write(context: Context, arguments: WriteArguments) -> Output:
    """Create a file, with any folders that it needs, or replace all of one. For part of a file, use edit."""
    path, name, new, warnings = await asyncio.to_thread(_write, context, arguments)
    if new and (git := worktree_git(context.resources, context.workspace)):
        try:  # else a file that git ignores would be missing from the node's change
            await git("add", "--force", "--intent-to-add", "--", f":(literal){path.relative_to(git.root)}")
        except GitError as error:
            path.unlink()
            raise ToolError(f"{name} cannot be part of this repository's change: {error}") from error
    text = f"Wrote {len(arguments.content):,} characters to {name}.{warnings}"
    return Output(text, facts=(Fact(kind="changed", subject=name),))


def _edit(context: Context, arguments: EditArguments) -> tuple[str, str]:
    access = Access(context)
    path = access.writable(arguments.path)
    before = _existing_text(access, arguments.path, path)
    # Half of a surrogate pair would otherwise be written as a byte that is not UTF-8.
    edits = [(each.old, each.new.encode("utf-8", "backslashreplace").decode()) for each in arguments.edits]
    after = edited(before, edits)
    if after == before:
        raise ToolError("The new text is the same as the old, so nothing was changed.")
    for number, (_, new) in enumerate(edits):
        losses.require_same_encoding(arguments.path, before, new)
        if not arguments.verbatim:
            losses.require_no_notice(f"edits[{number}].newText", before, new)
            losses.require_no_line_numbers(f"edits[{number}].newText", before, new)
    losses.require_keys_kept(arguments.path, before, after, context.resources.snapshot)
    _replace(path, after.encode("utf-8", "surrogateescape"))
    return access.name(path), _warnings(before, after)


@tool("edit", EditArguments)
async def edit(context: Context, arguments: EditArguments) -> Output:
    """Replace passages of a file. Each oldText is looked for in the file as it was before this call.

    It must occur there exactly once and overlap no other. If one edit fails, none is made.
    """
    name, warnings = await asyncio.to_thread(_edit, context, arguments)
    return Output(f"Edited {name}.{warnings}", facts=(Fact(kind="changed", subject=name),))


TOOLS = (write, edit)
