"""A PDF as a document, cited by page. The pages are read in another process: see `pdf_process`."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from threading import Event
from typing import Any, NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.words import plural
from flowboard.research.readers import limits, ocr
from flowboard.research.readers.document import Builder, Document, as_body, as_heading, numbered
from flowboard.research.readers.hyphens import join_broken_words

_PROGRAM = "flowboard.research.readers.pdf_process"
_POLL_SECONDS = 0.2
_FEWEST_PAGES_WITH_COVER = 5
_LABEL = re.compile(r"\w(?:[\w.-]{0,10}\w)?")  # so that it cannot pass for the rest of a place
_NEEDS_OCR = "install flowboard's ocr extra to read scans"
_SECTION_NUMBER = re.compile(r"^(?:[A-Z]\.)?[\d.]+ |^[A-Z] ")


class Page(NamedTuple):
    text: str = ""
    comments: str = ""  # with the values of form fields
    is_scan: bool = False  # its words are not in its text
    has_pictures: bool = False
    is_recognised: bool = False  # a scan with the text that some OCR program found in it
    failed: bool = False
    is_artwork: bool = False  # a first page that is a picture, and shows no lines of text
    label: str = ""  # its printed number, if the file states one


class StoppedError(OSError):
    """The run ended while a file was being read. That says nothing about the file."""


def read_pdf(data: bytes, stop: Event | None = None) -> Document:
    about, pages = _pages(data, stop)
    scans = [number for number, page in enumerate(pages, 1) if page.is_scan]
    recognised = _recognised(data, scans[: limits.MAX_OCR_PAGES], stop)
    titles = defaultdict(list)
    for number, level, title in about["bookmarks"]:
        titles[number].append((level, title))
    builder, printed, sections = Builder(), [], []
    texts = join_broken_words([page.text for page in pages])
    for number, (page, text) in enumerate(zip(pages, texts, strict=True), 1):
        place, by_ocr = f"page {number}", f"page {number} (OCR)"
        text, headings = _with_headings(as_body(text).strip("\n"), titles[number])
        top = builder.line + (number > 1)
        differs = page.label != str(number) and _LABEL.fullmatch(page.label)
        printed.append((top, page.label if differs else ""))
        sections += [(top + position, title) for position, title in headings]
        if number in recognised and not text:
            builder.add(as_body(recognised[number]), by_ocr, after="\f")
        else:
            builder.add(text, by_ocr if page.is_recognised else place, after="\f")
        if number in recognised and text:
            builder.add(as_body(recognised[number]), by_ocr)
        if page.comments:
            builder.add(as_body(page.comments), f"{place}, comment or form field")
    unread_scans = [number for number in scans if number not in recognised]
    if scans == [1] and pages[0].is_artwork and len(pages) >= _FEWEST_PAGES_WITH_COVER:
        unread_scans = []
    for what in _unread(about, pages, unread_scans):
        builder.not_read(what)
    document = builder.document()
    if not document.text.strip():
        raise InputError(_why_empty(pages))
    return replace(document, printed=tuple(printed), sections=tuple(sections))


def _pages(data: bytes, stop: Event | None) -> tuple[dict[str, Any], list[Page]]:
    with closing(_results(data, [], stop)) as results:
        about = next(results, {"pages": 0})
        if about.get("locked"):
            raise InputError("this PDF needs a password. Save a copy without one.")
        if not about["pages"]:
            raise InputError("this is not a readable PDF. Export it again.")
        if about["pages"] > limits.MAX_PAGES:
            raise InputError(f"this PDF has more than {limits.MAX_PAGES:,} pages. Split it.")
        pages, length = [], 0
        for fields in results:
            pages.append(Page(*fields))
            length += len(pages[-1].text) + len(pages[-1].comments)
            limits.check_length(length)
    if len(pages) < about["pages"]:
        raise InputError(
            f"page {len(pages) + 1} of this PDF is damaged, or needs more than "
            f"{limits.PDF_MEMORY // limits.MEGABYTE} MB of memory. Export it again."
        )
    return about, pages


def _recognised(data: bytes, scans: list[int], stop: Event | None) -> dict[int, str]:
    """The text of each page in which OCR found some, up to the page at which it failed."""
    texts: dict[int, str] = {}
    if scans and ocr.is_installed():
        with suppress(InputError), closing(_results(data, scans, stop)) as results:
            texts.update(zip(scans, results, strict=False))
    joined = join_broken_words(list(texts.values()))
    return {number: text for number, text in zip(texts, joined, strict=True) if text.strip()}


def _results(data: bytes, arguments: Sequence[int], stop: Event | None) -> Generator[Any, None, None]:
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _PROGRAM, *map(str, arguments)],
            env=_environment(),
            cwd="/",
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C must not make a good file look damaged
        )
    with process:
        try:
            lines = _lines(process, stop)
            if next(lines, None) is None:
                raise OSError(0, "the PDF reader did not start. Reinstall flowboard")
            yield from map(json.loads, lines)
            if process.wait() == -signal.SIGPROF:
                raise InputError(
                    f"this PDF takes more than {limits.PDF_SECONDS} seconds to read, or one of its pages "
                    f"more than {limits.PAGE_SECONDS}. Split it, or export it again."
                )
        finally:
            process.kill()


def _environment() -> dict[str, str]:
    """No keys, and no folder whose files could be imported just because the run started there."""
    needed = {name: os.environ[name] for name in ("PYTHONHOME", "LD_LIBRARY_PATH") if name in os.environ}
    return needed | {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}


def _lines(process: subprocess.Popen[bytes], stop: Event | None) -> Generator[bytes, None, None]:
    assert process.stdout
    pipe, pending = process.stdout.fileno(), b""
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    while not (stop and stop.is_set()):
        if poller.poll(1000 * _POLL_SECONDS):
            chunk = os.read(pipe, 1 << 20)
            if not chunk:
                return
            *lines, pending = (pending + chunk).split(b"\n")
            yield from lines
    raise StoppedError(0, "the run has stopped")


def _with_headings(text: str, titles: Sequence[tuple[int, str]]) -> tuple[str, list[tuple[int, str]]]:
    """Marks the lines that the PDF's bookmarks name, and gives each one's position and title.

    Where a bookmark names no line, nobody knows in which section the text is, and the title is empty.
    """
    levels = {_squeezed(title): level for level, title in titles}
    lines, found = text.split("\n"), {}
    for position, line in enumerate(lines):
        for spelling in filter(None, (_squeezed(line), _squeezed(_SECTION_NUMBER.sub("", line)))):
            if spelling in levels:
                lines[position] = as_heading(levels.pop(spelling), line)
                found[spelling] = position, line
                break
    starts, position = {}, 0
    for _, title in titles:
        position, line = found.get(_squeezed(title), (position, ""))
        starts[position] = line
    # A heading has its line to itself, and shares none with the form feed between two pages.
    if lines[-1].startswith("#"):
        lines.append("")
    added = [""] if lines[0].startswith("#") else []
    return "\n".join(added + lines), [(at + len(added), line) for at, line in sorted(starts.items())]


def _squeezed(title: str) -> str:
    return re.sub(r"[^\w#]+", "", title).casefold()


def _unread(about: dict[str, Any], pages: list[Page], scans: list[int]) -> Generator[str, None, None]:
    if scans:
        yield f"{numbered('scanned page', scans)} ({_why_not_recognised(pages)})"
    if failed := [number for number, page in enumerate(pages, 1) if page.failed]:
        yield numbered("damaged page", failed)
    if pictures := [number for number, page in enumerate(pages, 1) if page.has_pictures]:
        yield f"pictures on {numbered('page', pictures)}"
    if about["attachments"]:
        yield plural(about["attachments"], "attached file")
    if about["xfa"]:
        yield "an XFA form"


def _why_not_recognised(pages: list[Page]) -> str:
    if not ocr.is_installed():
        return _NEEDS_OCR
    if sum(page.is_scan for page in pages) > limits.MAX_OCR_PAGES:
        return f"OCR reads at most {limits.MAX_OCR_PAGES} pages of a file"
    return "OCR found no text, or failed"


def _why_empty(pages: list[Page]) -> str:
    if any(page.failed for page in pages):
        return "this is not a readable PDF. Export it again."
    if ocr.is_installed():
        return "this PDF holds no readable text, and OCR found none or failed."
    return (
        "this PDF holds no readable text. If it is a scan, or its fonts do not name their letters, "
        "it needs OCR: install flowboard's ocr extra."
    )
