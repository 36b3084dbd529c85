"""Text that git shows as binary: UTF-16, or a file that attributes or its earlier version make so."""

import codecs

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def as_utf8(data: bytes) -> bytes | None:
    """None if it is not text."""
    if data.startswith(UTF16_MARKS):
        try:
            data = data.decode("utf-16").encode()
        except UnicodeError:
            return None
    return None if b"\0" in data else data
