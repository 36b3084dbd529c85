"""A folder's files as blobs. A blob is named as git names it, so a worker's cache is a git repository."""

import hashlib
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from flowboard.config.secret_files import why_unreadable
from flowboard.domain.errors import InputError

_FILES_IN_A_PAGE = 64
_RECORD = re.compile(rb"(100644|100755|120000) ([0-9a-f]{40})\t(.+)", re.DOTALL)


class Listed(NamedTuple):
    mode: str
    blob: str
    name: str

    @property
    def record(self) -> bytes:
        """As `git update-index -z --index-info` reads it."""
        return os.fsencode(f"{self.mode} {self.blob}\t{self.name}\0")


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def leaves_folder(name: str) -> bool:
    return "\0" in name or any(part in ("", ".", "..") for part in name.split("/"))


def to_pages(files: list[Listed]) -> list[bytes]:
    """A file's name decides its page, so that a changed file changes one page."""
    count = 1 << (len(files) // _FILES_IN_A_PAGE).bit_length()
    pages: defaultdict[int, list[bytes]] = defaultdict(list)
    for file in files:
        pages[zlib.crc32(os.fsencode(file.name)) % count].append(file.record)
    return [b"".join(sorted(pages[number])) for number in sorted(pages)]


def from_pages(pages: Iterable[bytes]) -> list[Listed]:
    """The pages come from another machine, and could name any path."""
    files = []
    for page in pages:
        for record in page.split(b"\0")[:-1]:
            found = _RECORD.fullmatch(record)
            if found is None:
                raise InputError("the list of the project's files is damaged.")
            file = Listed(*map(os.fsdecode, found.groups()))
            if leaves_folder(file.name) or why_unreadable(file.name.split("/")):
                raise InputError(f"the project's files include {file.name!r}, which a worker does not take.")
            files.append(file)
    return files
