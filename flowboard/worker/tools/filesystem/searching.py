"""The ls, find and grep tools."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from flowboard.worker.context import Context, ToolError
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import Launch, run_process
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.filesystem import matcher
from flowboard.worker.tools.filesystem.converted import convert_all, record_document
from flowboard.worker.tools.filesystem.walk import entries, walk
from flowboard.worker.tools.guard import shown_part
from flowboard.worker.tools.quotable import ShownLine, record_shown

GREP_SECONDS = 20.0
MOST_FILES = 200_000
_FOLDER = "Folder to look in. The default is the working folder."


class LsArguments(BaseModel):
    path: str = Field(".", description=_FOLDER)
    limit: int = Field(500, ge=1)


class FindArguments(BaseModel):
    pattern: str = Field(
        min_length=1, max_length=1000, description="A glob, such as *.py or src/**/*.{ts,js}"
    )
    path: str = Field(".", description=_FOLDER)
    limit: int = Field(1000, ge=1)


class GrepArguments(BaseModel):
    pattern: str = Field(max_length=10_000, description="A regular expression, matched line by line")
    path: str = Field(".", description="File or folder to search. The default is the working folder.")
    glob: str = Field("", max_length=1000, description="Only files that match, such as *.py")
    ignore_case: bool = Field(False, alias="ignoreCase")
    literal: bool = Field(False, description="Take the pattern as plain text")
    context: int = Field(0, ge=0, le=200, description="Lines to show before and after each match")
    limit: int = Field(100, ge=1)


def _folder(access: Access, given: str) -> Path:
    path = access.readable(given)
    if not path.is_dir():
        raise ToolError(f"{given} is a file, not a folder." if path.exists() else f"There is no {given}.")
    return path


def _marked(name: str, entry: os.DirEntry[str]) -> str:
    return f"{name}/" if entry.is_dir() else name


def _listing(names: list[str], limit: int, nothing: str) -> Output:
    lines = names[:limit]
    if len(names) > limit:
        lines.append(f"\n[Only the first {limit} are shown. Raise `limit`, or narrow the search.]")
    return Output("\n".join(lines) or nothing)


@tool("ls", LsArguments, repeatable=True)
async def ls(context: Context, arguments: LsArguments) -> Output:
    """List a folder, dotfiles included. Folders end in a slash."""

    def names() -> list[str]:
        access = Access(context)
        return [_marked(entry.name, entry) for entry in entries(access, _folder(access, arguments.path))]

    return _listing(await asyncio.to_thread(names), arguments.limit, "(empty folder)")


@tool("find", FindArguments, repeatable=True)
async def find(context: Context, arguments: FindArguments) -> Output:
    """Find files and folders by a glob. What .gitignore lists is skipped."""

    def names() -> list[str]:
        access = Access(context)
        found = walk(access, _folder(access, arguments.path), arguments.pattern)
        first = islice(found, min(arguments.limit, MOST_FILES) + 1)
        return [_marked(access.name(Path(entry.path)), entry) for entry in first]

    return _listing(await asyncio.to_thread(names), min(arguments.limit, MOST_FILES), "No files match.")


def _files_to_search(context: Context, arguments: GrepArguments) -> list[tuple[str, str]]:
    access = Access(context)
    path = access.readable(arguments.path)
    if path.is_file():
        return [(str(path), access.name(path))]
    found = walk(access, _folder(access, arguments.path), arguments.glob or "*")
    paths = list(islice((entry.path for entry in found if entry.is_file()), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise ToolError(f"There are over {MOST_FILES:,} files to search. Narrow `path` or `glob`.")
    return [(each, each.removeprefix(f"{access.workspace}/")) for each in paths]


@tool("grep", GrepArguments, repeatable=True)
async def grep(context: Context, arguments: GrepArguments) -> Output:
    """Search the text of files. Gives path:line: text. In a document, the line is read's offset.
    Other binary files and what .gitignore lists are skipped."""
    arguments.path = await context.artifacts.resolve(arguments.path)
    files = await asyncio.to_thread(_files_to_search, context, arguments)
    conversions = await asyncio.to_thread(convert_all, context, (path for path, _ in files), GREP_SECONDS)
    notice = conversions.notice(dict(files))
    files = [each for each in files if each[0] not in conversions.missed]
    texts = {path: document.text for path, document in conversions.documents.items()}
    request = json.dumps(arguments.model_dump() | {"files": files, "texts": texts}).encode()
    launch = Launch([sys.executable, "-I", "-S", "-Wignore", matcher.__file__], context.workspace, {})
    found = Capture()
    code = await run_process(launch, found, stdin=request, seconds=GREP_SECONDS)
    if code == matcher.BAD_PATTERN:
        raise ToolError(f"Not a regular expression: {found.text.strip()}. For plain text, set `literal`.")
    rows = await asyncio.to_thread(_rows, found.text, files)
    text = "\n".join(row.label + row.text for row in rows)
    if code is None:
        text += f"\n[Stopped after {GREP_SECONDS:g} seconds. Simplify the pattern, or narrow `path`.]"
    elif code == matcher.MORE_MATCHES:
        text += f"\n\n[Only the first {arguments.limit} matches are shown. Raise `limit`.]"
    documents = {Path(path): each for path, each in conversions.documents.items() if each.places}
    shown = _shown_lines(context, rows, text)
    await record_shown(context, (line for line in shown if line.source not in documents))
    for path in documents.keys() & {Path(row.path) for row in rows}:
        await record_document(context, path, documents[path])  # whole, so that a quote gets its place
    failed = code not in (0, matcher.MORE_MATCHES)
    return Output((text or "No matches.") + notice, error=failed, facts=tuple(conversions.facts))


class _Row(NamedTuple):
    text: str
    label: str = ""  # such as "a.py:12: "
    path: str = ""
    number: int = 0


def _rows(printed: str, files: list[tuple[str, str]]) -> list[_Row]:
    rows = []
    for line in filter(None, printed.split("\n")):
        try:
            file, number, mark, text = json.loads(line)
        except (ValueError, TypeError):  # an error message, or a line that was cut
            rows.append(_Row(line))
            continue
        path, name = files[file]
        rows.append(_Row(text, f"{name}{mark}{number}{mark} ", path, number))
    return rows


def _shown_lines(context: Context, rows: list[_Row], text: str) -> Iterator[ShownLine]:
    """The rows that are left after redaction and truncation, as they are left."""
    shown, position = shown_part(text, context) + "\n", 0
    for row in rows:
        if not row.path or not shown.startswith(row.label, position):
            return
        start = position + len(row.label)
        position = shown.index("\n", start) + 1
        yield ShownLine(Path(row.path), row.number, shown[start : position - 1])


TOOLS = (grep, find, ls)
