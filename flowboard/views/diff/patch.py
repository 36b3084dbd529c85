"""Reads a patch that git made into files and numbered lines."""

import codecs
import hashlib
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

_SECTION = re.compile(rb"(?m)^(?=diff --git )")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_SIGNS = ("+", "-", " ")


class DiffLine(NamedTuple):
    sign: str  # "+", "-" or " "; "@" for a hunk's heading; "\\" for git's note of a missing line feed
    text: str  # without the sign and the line feed. A carriage return stays.
    old: int = 0  # its number before the change, or 0
    new: int = 0

    @property
    def is_code(self) -> bool:
        return self.sign in _SIGNS


@dataclass
class ChangedFile:
    path: str
    digest: str  # of its part of the patch
    old_path: str = ""  # if it was renamed
    old_mode: str = ""  # each is empty if there is no file on that side
    new_mode: str = ""
    binary: bool = False
    is_utf8: bool = True
    lines: list[DiffLine] = field(default_factory=list)
    added: int = 0
    removed: int = 0

    @property
    def letter(self) -> str:
        """As in `git status`."""
        if self.old_path:
            return "R"
        if self.old_mode and not self.new_mode:
            return "D"
        return "A" if self.new_mode and not self.old_mode else "M"


def parse_patch(patch: bytes) -> list[ChangedFile]:
    """Raises ValueError for what git does not write, so that no part of a patch is passed over."""
    before, *sections = _SECTION.split(patch)
    if before.strip():
        raise ValueError("it does not begin as a patch does")
    # A file that becomes a link has two sections, under the same heading.
    grouped = groupby(sections, key=lambda section: section.partition(b"\n")[0])
    return [_file(heading, list(group)) for heading, group in grouped]


def _file(heading: bytes, sections: list[bytes]) -> ChangedFile:
    names = heading.removeprefix(b"diff --git ")
    # A name may hold " b/". Unless the file is renamed, which its own lines tell, both halves are as long.
    path = _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")
    file = ChangedFile(path, hashlib.sha256(b"".join(sections)).hexdigest()[:24])
    for section in sections:
        header, found, hunks = section.partition(b"\n@@ ")
        _read_header(file, header)
        if found:
            _read_hunks(file, b"@@ " + hunks)
    return file


def _read_header(file: ChangedFile, header: bytes) -> None:
    for line in header.split(b"\n")[1:]:
        last_word = line.rpartition(b" ")[2].decode("ascii", "replace")
        if line.startswith((b"old mode ", b"deleted file mode ")):
            file.old_mode = last_word
        elif line.startswith((b"new mode ", b"new file mode ")):
            file.new_mode = last_word
        elif line.startswith(b"index ") and line.count(b" ") == 2:
            file.old_mode = file.new_mode = last_word
        elif line.startswith(b"rename from "):
            file.old_path = _unquoted(line.removeprefix(b"rename from "))
        elif line.startswith(b"rename to "):
            file.path = _unquoted(line.removeprefix(b"rename to "))
        elif line.startswith((b"GIT binary patch", b"Binary files ")):
            file.binary = True
            return


def _read_hunks(file: ChangedFile, hunks: bytes) -> None:
    try:
        text = hunks.decode()
    except UnicodeDecodeError:
        text, file.is_utf8 = hunks.decode("utf-8", "surrogateescape"), False
    old = new = 0
    # Not `splitlines`, which also splits at a form feed and at a lone carriage return.
    for line in text.removesuffix("\n").split("\n"):
        sign, rest = line[:1], line[1:]
        if sign == "+":
            file.lines.append(DiffLine(sign, rest, 0, new))
            new, file.added = new + 1, file.added + 1
        elif sign == "-":
            file.lines.append(DiffLine(sign, rest, old, 0))
            old, file.removed = old + 1, file.removed + 1
        elif sign == " ":
            file.lines.append(DiffLine(sign, rest, old, new))
            old, new = old + 1, new + 1
        elif sign == "\\":
            file.lines.append(DiffLine(sign, line))
        elif heading := _HUNK.match(line):
            old, new = int(heading[1]), int(heading[2])
            file.lines.append(DiffLine("@", line))
        else:
            raise ValueError(f"{file.path} has a line that belongs to no hunk")


def _unquoted(name: bytes) -> str:
    """git writes a name that has a quote, a backslash or a control code as a C string."""
    if name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode("utf-8", "backslashreplace")
