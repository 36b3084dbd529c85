"""What the XLSX and DOCX exports share."""

import hashlib
import io
import re
import zipfile

from flowboard.config.known_keys import last_known_keys
from flowboard.views.words import printable

_NOT_XML = re.compile("[\ufffe\uffff]")
_STAMP = b"Exported by flowboard "
_STAMP_SIZE = len(_STAMP) + 64


def xml_text(text: str) -> str:
    """Without keys, and without the characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", printable(last_known_keys().text(text)))


def stamped(data: bytes) -> bytes:
    """The archive with a hash of itself as its comment, which tells an export from a person's work."""
    file = io.BytesIO(data)
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = bytes(_STAMP_SIZE)
    body = file.getvalue()[:-_STAMP_SIZE]
    return body + _stamp(body)


def is_untouched_export(data: bytes) -> bool:
    return data.endswith(_stamp(data[:-_STAMP_SIZE]))


def _stamp(body: bytes) -> bytes:
    return _STAMP + hashlib.sha256(body).hexdigest().encode()
