"""The `read` tool: text, documents and images."""

import asyncio
import io
import os
from pathlib import Path

import imagesize
from pydantic import BaseModel, Field

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.transcript import Image
from flowboard.research.readers.decoding import ENCODING_ADVICE
from flowboard.research.readers.document import Document, lines_of
from flowboard.research.sources.documents import is_document, with_plain_line_ends
from flowboard.research.sources.passages import is_prose
from flowboard.worker.context import Context, ToolError
from flowboard.worker.shell.output import MAX_BYTES, MAX_LINES, clip
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.filesystem.converted import (
    converted,
    failure_fact,
    is_source_to_quote,
    place_marks,
    record_document,
)
from flowboard.worker.tools.sources import record_opened

MAX_TEXT_BYTES = 50 << 20
MAX_IMAGE_BYTES = 3_750_000  # 5 MB in base64, which is the most that some providers take
MAX_IMAGE_SIDE = 8000  # in pixels: Anthropic refuses a whole request that has a larger one
_IMAGES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


class ReadArguments(BaseModel):
    path: str
    offset: int = Field(1, ge=0, description="The first line to show, counted from 1")
    limit: int = Field(MAX_LINES, ge=1, description="How many lines to show")
    column: int = Field(1, ge=1, description="Where to start in the first line, if it is very long")


def existing_file(access: Access, given: str, path: Path) -> Path:
    """Requires a regular file: opening a FIFO or a device could block forever."""
    if path.is_file():
        return path
    if path.is_dir():
        raise ToolError(f"{given} is a folder. Use ls.")
    if path.exists():
        raise ToolError(f"{given} is not a regular file.")
    if not path.parent.is_dir():
        raise ToolError(f"There is no {given}.")
    with os.scandir(path.parent) as found:
        raise ToolError(
            f"There is no {given}." + suggest(path.name, (e.name for e in found if access.shows(e)))
        )


def image_type(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start)), None)


def shown_image(context: Context, data: bytes, kind: str, name: str) -> Output:
    """Blocking: saves the image where the transcript can find it."""
    if not context.images:
        return Output(f"{name} is an image, and this model does not take images.", error=True)
    if len(data) > MAX_IMAGE_BYTES:
        return Output(f"{name} is an image of over {MAX_IMAGE_BYTES:,} bytes, too large to send.", error=True)
    side = max(imagesize.get(io.BytesIO(data)))
    if side > MAX_IMAGE_SIDE:
        limit = f"At most {MAX_IMAGE_SIDE:,} can be sent: use a smaller copy, or a part of it."
        return Output(f"{name} is an image with a side of {side:,} pixels. {limit}", error=True)
    image = Image(media_type=f"image/{kind}", path=context.artifacts.save_artifact(data, f".{kind}"))
    return Output(f"{name} is attached as an image.", images=(image,))


def _gets_line_numbers(context: Context, path: Path) -> bool:
    """Documents get none: their sentences run over lines, and numbers would interrupt a quote."""
    if is_document(path):
        return False
    return not (is_prose(path.name) and is_source_to_quote(context, path))


def _load(context: Context, given: str) -> tuple[Path, Document | Output]:
    access = Access(context)
    path = existing_file(access, given, access.readable(given))
    try:
        if document := converted(context, path):
            return path, document
    except InputError as error:
        return path, Output(str(error), error=True, facts=(failure_fact(context, path, error),))
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ToolError(f"{given} is over {MAX_TEXT_BYTES >> 20} MB. Use grep to see parts of it.")
    data = path.read_bytes()
    if kind := image_type(data):
        return path, shown_image(context, data, kind, given)
    if b"\0" in data[:8000]:
        kinds = "neither UTF-8 text nor a PNG, JPEG, GIF or WebP image"
        raise ToolError(f"{given} is {kinds}. If it is text, the user can {ENCODING_ADVICE}.")
    return path, Document(with_plain_line_ends(data.decode("utf-8-sig", "replace")))


def _window(document: Document, arguments: ReadArguments, numbered: bool) -> str:
    if not document.text:
        return "(empty file)"
    lines, first = lines_of(document.text), max(arguments.offset, 1)
    if first > len(lines):
        raise ToolError(f"{arguments.path} has only {len(lines):,} lines.")
    wanted = lines[first - 1 : first - 1 + min(arguments.limit, MAX_LINES)]
    wanted[0] = wanted[0][arguments.column - 1 :]
    rest_of_line = len(wanted[0])
    if numbered:
        wanted = [f"{number}\t{line}" for number, line in enumerate(wanted, first)]
    start = clip(wanted[0])
    if start != wanted[0]:
        left_out = len(wanted[0]) - len(start)
        size, column = len(lines[first - 1]), arguments.column + rest_of_line - left_out
        notice = f"Line {first} has {size:,} characters. Continue with offset={first}, column={column}."
        return f"{start}\n\n[{notice}]"
    marks = place_marks(document)
    shown = _fitting([marks.get(number, "") + line for number, line in enumerate(wanted, first)])
    last = first + len(shown) - 1
    window = "\n".join(shown)
    if last < len(lines):
        return f"{window}\n\n[Lines {first}-{last} of {len(lines)}. Continue with offset={last + 1}.]"
    if first > 1:
        return f"{window}\n\n[Lines {first}-{last} of {len(lines)}.]"
    return window


def _fitting(lines: list[str]) -> list[str]:
    room, rows = MAX_BYTES + 1, MAX_LINES
    for count, line in enumerate(lines):
        room -= len(line.encode("utf-8", "replace")) + 1
        rows -= line.count("\n") + 1
        if room < 0 or rows < 0:
            return lines[: max(count, 1)]
    return lines


@tool("read", ReadArguments, repeatable=True)
async def read(context: Context, arguments: ReadArguments) -> Output:
    """Read a text file, the text of a PDF, DOCX, PPTX, XLSX or EPUB, or an image.

    Shows at most 2000 lines or 50 KB at a time, and says how to continue. Except in documents, each line
    starts with its number and a tab: leave those out of edits and quotes.
    """
    path, content = await asyncio.to_thread(_load, context, await context.artifacts.resolve(arguments.path))
    if isinstance(content, Output):
        return content
    numbered = await asyncio.to_thread(_gets_line_numbers, context, path)
    shown = await asyncio.to_thread(_window, content, arguments, numbered)
    if content.unread:
        shown += f"\n\n[Not read: {content.lacks}.]"
    if content.places:
        return Output(shown, facts=await record_document(context, path, content))
    if "\ufffd" in shown:
        advice = f"The file may have another encoding: the user can {ENCODING_ADVICE}."
        shown += f"\n\n[\ufffd stands for bytes that are not UTF-8. {advice}]"
    return Output(shown, facts=(await record_opened(context, path, content.text),))


TOOLS = (read,)
