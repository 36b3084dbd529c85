"""Saves a file that a person also edits: atomically, through any link, and never over their change."""

from pathlib import Path
from typing import NamedTuple

from flowboard.config.parsing.json_file import MAX_BYTES
from flowboard.domain.errors import InputError
from flowboard.files import PRIVATE, mode_of, write_atomically


class ChangedOutside(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__("it has changed since it was opened here, so nothing was saved.", file=path)


class Seen(NamedTuple):
    """A file as it was when an edit began."""

    data: bytes | None  # None where there was no file


def bytes_of(path: Path) -> Seen:
    try:
        if not path.is_file():
            return Seen(None)
        with path.open("rb") as file:
            return Seen(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.", file=path) from None


def save(path: Path, text: str, seen: Seen) -> None:
    """Write `text` with the line ends, byte order mark and mode that the file had."""
    if path.is_symlink() and not path.exists():
        raise InputError("it is a link to nothing. Fix or delete the link.", file=path)
    if bytes_of(path) != seen:
        raise ChangedOutside(path)
    original = seen.data or b""
    line_end = "\r\n" if b"\r\n" in original else "\n"
    text = text.replace("\r\n", "\n").replace("\n", line_end)
    encoding = "utf-8-sig" if original.startswith(b"\xef\xbb\xbf") else "utf-8"
    target = path.resolve()
    try:
        write_atomically(target, text.encode(encoding, "backslashreplace"), mode=mode_of(target) or PRIVATE)
    except OSError as error:
        raise InputError(f"it cannot be saved: {error.strerror}.", file=path) from None
