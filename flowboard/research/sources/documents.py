"""The text of a file: plain text and code as they are, and HTML, PDF and DOCX converted."""

import io
import logging
import time
import zipfile
from pathlib import Path
from typing import Any

from flowboard.domain.errors import InputError
from flowboard.research.sources.html_text import html_text

MEGABYTE = 1024 * 1024
LARGEST_DOCUMENT = 50 * MEGABYTE  # also of a DOCX once unpacked
LARGEST_TEXT = 10 * MEGABYTE
PDF_SECONDS = 120
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {f"{_WORD}tab": " ", f"{_WORD}br": " ", f"{_WORD}cr": " ", f"{_WORD}noBreakHyphen": "-"}


def is_document(path: Path) -> bool:
    """Whether the file is a binary format that must be converted to text."""
    return path.suffix.lower() in (".pdf", ".docx")


def is_html(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm", ".xhtml")


def document_text(path: Path) -> str:
    """Raises InputError, with the reason, if no text can be extracted."""
    limit = LARGEST_DOCUMENT if is_document(path) else LARGEST_TEXT
    with path.open("rb") as file:
        data = file.read(limit + 1)
    try:
        if len(data) > limit:
            raise InputError(f"it is larger than {limit // MEGABYTE} MB. Split it.")
        if is_document(path):
            return pdf_text(data) if path.suffix.lower() == ".pdf" else docx_text(data)
        return html_text(data) if is_html(path) else _plain_text(data)
    except InputError as error:
        raise InputError(error.message, file=path) from error


def with_plain_line_ends(text: str) -> str:
    """Normalise line ends to LF. Form feeds become spaces, because in saved text they separate PDF pages."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", " ")


def _plain_text(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("it is not UTF-8 text. If it is text, save it as UTF-8.")
    return with_plain_line_ends(text)


def pdf_text(data: bytes) -> str:
    """Pages are separated by form feeds."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings would be printed to the terminal
    deadline = time.monotonic() + PDF_SECONDS
    pages: list[str] = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            pages.append(with_plain_line_ends(page.extract_text()))
            if time.monotonic() > deadline:
                raise InputError(f"this PDF takes more than {PDF_SECONDS} seconds to read. Split it.")
    except InputError:
        raise
    except pypdf.errors.FileNotDecryptedError as error:
        raise InputError("this PDF needs a password. Save a copy without one.") from error
    except Exception as error:  # pypdf raises every kind of error on a damaged file
        raise InputError(f"this is not a readable PDF ({error}). Export it again.") from error
    if not any(page.strip() for page in pages):
        raise InputError("this PDF holds no text. If it is a scan, run OCR on it first.")
    return "\f".join(pages).encode("utf-8", "replace").decode()


def docx_text(data: bytes) -> str:
    """One line for each paragraph or table row, and then the footnotes."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            notes = [
                name for name in ("word/footnotes.xml", "word/endnotes.xml") if name in archive.namelist()
            ]
            names = ["word/document.xml", *notes]
            if sum(archive.getinfo(name).file_size for name in names) > LARGEST_DOCUMENT:
                raise InputError(f"it unpacks to more than {LARGEST_DOCUMENT // MEGABYTE} MB. Split it.")
            parts = [etree.fromstring(archive.read(name), parser) for name in names]
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and lxml each raise their own types
        raise InputError("this is not a readable DOCX file. Save it again, with no password.") from error
    return "\n\n".join(line for part in parts for line in _word_lines(part) if line.strip("# |"))


def _word_lines(element: Any) -> list[str]:
    if element.tag == f"{_WORD}tr":
        return [" | ".join(" ".join(_word_lines(cell)) for cell in element.iterfind(f"{_WORD}tc"))]
    if element.tag != f"{_WORD}p":
        return [line for child in element for line in _word_lines(child)]
    runs = element.iter(f"{_WORD}t", *_WORD_MARKS)
    text = "".join(_WORD_MARKS.get(run.tag) or run.text or "" for run in runs).strip()
    style = element.find(f"{_WORD}pPr/{_WORD}pStyle")
    level = "" if style is None else style.get(f"{_WORD}val", "").lower().removeprefix("heading")
    if level in tuple("123456"):
        return ["#" * int(level) + " " + text]
    return [text]
