"""The text of a file: plain text and code as they are, and other formats through their readers."""

import hashlib
import threading
from collections import defaultdict
from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.research.readers.decoding import file_text, page_markup, with_plain_line_ends
from flowboard.research.readers.document import Document
from flowboard.research.readers.html_text import html_document
from flowboard.research.readers.limits import LARGEST_DOCUMENT, LARGEST_TEXT, MEGABYTE, PDF_SECONDS
from flowboard.research.sources.document_cache import DocumentCache, readers_version

__all__ = ["LARGEST_DOCUMENT", "LARGEST_TEXT", "MEGABYTE", "PDF_SECONDS", "with_plain_line_ends"]

# By suffix. A file with macros is read like one without, and its macros are not run.
FORMATS = {".pdf": "PDF", ".epub": "EPUB", ".docx": "DOCX", ".pptx": "PPTX", ".xlsx": "XLSX"}
FORMATS |= {".docm": "DOCX", ".pptm": "PPTX", ".ppsx": "PPTX", ".xlsm": "XLSX"}


def is_document(path: Path) -> bool:
    """Whether the file is a binary format that must be converted to text."""
    return path.suffix.lower() in FORMATS


def is_html(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm", ".xhtml")


class DocumentReader:
    """Its methods block, and may be called from any thread. They raise InputError if no text can be had."""

    def __init__(self, encoding: str | None = None) -> None:
        self.encoding = encoding  # of text files that are not UTF-8
        self._cache = DocumentCache()
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._refusals: dict[str, str] = {}
        self._stop = threading.Event()

    @property
    def version(self) -> str:
        """Two readers with one version give the same text."""
        return f"{readers_version()} {self.encoding}"

    def read(self, path: Path) -> Document:
        try:
            data = _bytes_of(path)
            if is_document(path) or is_html(path):
                return self._cached(data, FORMATS.get(path.suffix.lower(), "HTML"))
            return Document(file_text(data, self.encoding))
        except InputError as error:
            raise InputError(error.message, file=path) from error

    def convert(self, data: bytes, format_name: str) -> Document:
        if format_name == "HTML":
            return html_document(page_markup(data, self.encoding))
        if format_name == "PDF":
            from flowboard.research.readers.pdf import read_pdf

            return read_pdf(data, self._stop)
        document = _read_zipped(data, format_name)
        if not document.text.strip() and document.unread:
            raise InputError(f"it holds no text, only {document.lacks}.")
        return document

    def stop(self) -> None:
        """Ends the reading of PDFs, which can take minutes."""
        self._stop.set()

    async def aclose(self) -> None:
        self.stop()

    def _cached(self, data: bytes, format_name: str) -> Document:
        key = hashlib.sha256(f"{self.version} {format_name}\n".encode() + data).hexdigest()
        with self._locks[key]:
            if key in self._refusals:
                raise InputError(self._refusals[key])
            document = self._cache.get(key)
            if document is None:
                try:
                    document = self.convert(data, format_name).masked(last_known_keys().text)
                except InputError as error:
                    self._refusals[key] = error.message
                    raise
                self._cache.put(key, document)
            return document


def _bytes_of(path: Path) -> bytes:
    limit = LARGEST_DOCUMENT if is_document(path) else LARGEST_TEXT
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"it is larger than {limit // MEGABYTE} MB. Split it.")
    return data


def _read_zipped(data: bytes, format_name: str) -> Document:
    from flowboard.office import archive, limits
    from flowboard.research.readers import epub, sheets, slides, word

    readers = {
        "DOCX": word.read_word,
        "PPTX": slides.read_slides,
        "XLSX": sheets.read_sheets,
        "EPUB": epub.read_epub,
    }
    with archive.reading(format_name):
        return readers[format_name](archive.Archive(data, format_name, LARGEST_DOCUMENT, limits.MAX_TAGS))


def document_text(path: Path) -> str:
    return DocumentReader().read(path).text


def pdf_text(data: bytes) -> str:
    """Pages are separated by form feeds."""
    return DocumentReader().convert(data, "PDF").text


def docx_text(data: bytes) -> str:
    return DocumentReader().convert(data, "DOCX").text
