"""The program that reads a PDF: pdfium is not thread-safe, and a bad file can crash it or never finish.

The file comes on standard input, and each result goes out as a line of JSON. After an empty line, the
first is about the file and each further one is a page. With page numbers, each line is a page's text by OCR.
The kernel ends the process at its limits, also if nothing waits for it any more.
"""

import json
import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pypdfium2

from flowboard.research.readers import limits
from flowboard.research.readers.pdf import Page
from flowboard.research.readers.pdf_cover import is_artwork
from flowboard.research.readers.pdf_page import read_page

_MAX_BOOKMARKS = 20_000


def _allow(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_PROF, max(seconds, 0.001))


def _limit(kind: int, most: int) -> None:
    with suppress(ValueError, OSError):  # a lower limit is set already, or the system has no such limit
        resource.setrlimit(kind, (most, most))


def _bookmarks(pdf: Any) -> Iterator[tuple[int, int, str]]:
    for bookmark in islice(pdf.get_toc(), _MAX_BOOKMARKS):
        with suppress(UnicodeError):
            target = bookmark.get_dest()
            if target and target.get_index() is not None:
                yield target.get_index() + 1, bookmark.level + 1, bookmark.get_title()


def _label(pdf: Any, index: int) -> str:
    with suppress(UnicodeError):
        return str(pdf.get_page_label(index))[:100]
    return ""


def _read(data: bytes) -> Iterator[object]:
    _limit(resource.RLIMIT_AS, limits.PDF_MEMORY)
    _allow(limits.PAGE_SECONDS)
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        yield {"pages": 0, "locked": locked}
        return
    is_xfa = pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL
    pdf.init_forms()
    about = {"pages": len(pdf), "attachments": pdf.count_attachments(), "xfa": is_xfa}
    yield about | {"bookmarks": list(_bookmarks(pdf))}
    for index in range(len(pdf)):
        _allow(min(limits.PAGE_SECONDS, limits.PDF_SECONDS - time.process_time()))
        try:
            page = pdf[index]
            read = read_page(page)
            may_be_cover = index == 0 and read.is_scan and is_artwork(page)
            yield read._replace(is_artwork=may_be_cover, label=_label(pdf, index))
            page.close()
        except pypdfium2.PdfiumError:
            yield Page(failed=True)


def _recognise(data: bytes, numbers: list[int]) -> Iterator[object]:
    from flowboard.research.readers.ocr import Recogniser

    _allow(limits.OCR_PAGE_SECONDS)
    pdf, recogniser = pypdfium2.PdfDocument(data), Recogniser()
    for number in numbers:
        _allow(limits.OCR_PAGE_SECONDS)
        yield recogniser.text_of(pdf[number - 1])


def _main() -> None:
    _limit(resource.RLIMIT_CORE, 0)
    data, numbers = sys.stdin.buffer.read(), list(map(int, sys.argv[1:]))
    out, sys.stdout = sys.stdout, sys.stderr  # what a library prints is no result
    print(file=out, flush=True)  # from here on, a crash is the file's fault
    for result in _recognise(data, numbers) if numbers else _read(data):
        print(json.dumps(result), file=out, flush=True)


if __name__ == "__main__":
    _main()
