import io
import zipfile

import pytest

from flowboard.domain.errors import InputError
from flowboard.office import limits as archive


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as written:
        for name, text in parts.items():
            written.writestr(name, text)
    return file.getvalue()


def understated():
    return zipped({"a.bin": "x" * 9999}).replace((9999).to_bytes(4, "little"), (9).to_bytes(4, "little"))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (zipped({"a.bin": "x" * 3000, "b.bin": "x" * 3000}), "unpacks to more than"),
        (zipped(dict.fromkeys("abcd", "")), "more than 3 parts"),
        (zipped({"a.XML": "<a>" * 300 + "</a>" * 300}), "nested more than 256 deep"),
        (understated(), "not a readable XLSX"),
        (zipped({"a.bin": "x"}, zipfile.ZIP_BZIP2), "not a readable XLSX"),
        (b"PK", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0", "has a password"),
    ],
    ids=["large", "many", "deep", "understated", "bzip2", "cut", "locked"],
)
def test_an_archive_past_the_limits_is_refused(monkeypatch, data, words):
    monkeypatch.setattr(archive, "MAX_UNPACKED", 5000)
    monkeypatch.setattr(archive, "MAX_PARTS", 3)
    with pytest.raises(InputError, match=words):
        archive.checked_archive(data, "XLSX")


def test_loose_markup_is_left_to_the_formats_reader():
    opened = archive.checked_archive(zipped({"a.xhtml": "<p>one<br>&nbsp;"}), "EPUB")
    assert opened.read("a.xhtml") == b"<p>one<br>&nbsp;"
