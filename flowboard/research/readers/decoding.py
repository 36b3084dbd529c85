"""Bytes to text. A file's encoding is never guessed: it is UTF-8, or what the `encoding` setting names."""

import codecs
from contextlib import suppress

from flowboard.domain.errors import InputError

_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
ENCODING_ADVICE = "set flowboard.encoding in settings.json, to gb18030 or utf-16 for example"


def with_plain_line_ends(text: str) -> str:
    """Normalise line ends to LF. Form feeds become spaces, because in saved text they separate PDF pages."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", " ")


def is_utf8(data: bytes) -> bool:
    return _decoded(data, "utf-8") is not None


def file_text(data: bytes, encoding: str | None) -> str:
    text = _decoded(data, "utf-8")
    if text is None and encoding:
        if data.startswith(_UTF_16_MARKS):
            text = _decoded(data, "utf-16")
        elif encoding != "utf-16":  # with no mark, nearly any bytes would pass for it
            text = _decoded(data, encoding)
    if text is not None:
        return with_plain_line_ends(text.removeprefix("\ufeff"))
    if encoding:
        raise InputError(
            f"it is neither UTF-8 text nor {encoding}, which flowboard.encoding names. "
            "If it is text, save it as UTF-8."
        )
    raise InputError(f"it is not UTF-8 text. If it is text, save it as UTF-8, or {ENCODING_ADVICE}.")


def page_markup(data: bytes, encoding: str | None) -> str:
    """A saved page that declares no encoding is a text file like any other."""
    from w3lib.encoding import html_body_declared_encoding, read_bom

    if read_bom(data)[0] or html_body_declared_encoding(data):
        return as_a_browser_decodes(data, None)
    return file_text(data, encoding)


def as_a_browser_decodes(data: bytes, charset: str | None) -> str:
    """By its byte order mark, `charset` from the HTTP header, or its <meta> tag. gb2312 means GB18030."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(charset and f"text/html; charset={charset}", data)[1]


def _decoded(data: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        text = data.decode(encoding)
        if "\0" not in text:
            return text
    return None
