"""The limits on a zipped file (XLSX, DOCX, PPTX, EPUB), checked before any library unpacks it."""

import io
import zipfile

from flowboard.domain.errors import InputError

MEGABYTE = 1024 * 1024
MAX_UNPACKED = 200 * MEGABYTE
MAX_PARTS = 10_000
MAX_TAGS = 4_000_000  # in a document's XML: each costs time and memory, however short it is
SECONDS = 60  # of processor time
MAX_DEPTH = 256  # libxml2's own limit
_XML_ENDINGS = (".xml", ".rels", ".xhtml", ".opf", ".ncx")
_DIRECTORY_ENTRY = b"PK\x01\x02"
_LOCKED_OR_OLD = b"\xd0\xcf\x11\xe0"  # Office's container for .xls, .doc and all that has a password


def checked_archive(data: bytes, kind: str, max_markup: int = MAX_UNPACKED) -> zipfile.ZipFile:
    """The archive, if it is whole and within the limits. `kind` names its format in an error."""
    if data.startswith(_LOCKED_OR_OLD):
        raise InputError(f"it has a password, or an older format. Save it as {kind}, with no password.")
    if data.count(_DIRECTORY_ENTRY) > MAX_PARTS:  # a long directory takes seconds to load
        raise InputError(f"it holds more than {MAX_PARTS:,} parts. Split it.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = archive.infolist()
        check_unpacked(sum(part.file_size for part in parts), MAX_UNPACKED)
        markup = [part for part in parts if part.filename.lower().endswith(_XML_ENDINGS)]
        check_unpacked(sum(part.file_size for part in markup), max_markup)
        for part in parts:
            _check_part(archive, part, kind)
    except InputError:
        raise
    except Exception as error:  # zipfile and each of its codecs raise their own types
        raise unreadable(kind) from error
    return archive


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"it unpacks to more than {limit // MEGABYTE} MB. Split it.")


def unreadable(kind: str) -> InputError:
    return InputError(f"this is not a readable {kind} file. Save it again, with no password.")


class _NoTree:
    """A parser's target that keeps nothing."""

    def close(self) -> None:
        pass


def _check_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo, kind: str) -> None:
    from lxml import etree

    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise unreadable(kind)  # zipfile unpacks the others without a bound
    with archive.open(part) as file:
        if part.filename.lower().endswith(_XML_ENDINGS):
            try:
                etree.parse(file, etree.XMLParser(target=_NoTree(), resolve_entities=False))
            except etree.XMLSyntaxError as error:  # other faults are left to the format's reader
                if "Excessive depth" in str(error):
                    message = f"its XML is nested more than {MAX_DEPTH} deep. Save it again."
                    raise InputError(message) from error
        while file.read(MEGABYTE):
            pass  # a part that is larger than it declares fails its checksum
