"""Append-only files of lines: the event log and the transcripts."""

import os
from pathlib import Path


def whole_lines(path: Path, offset: int = 0) -> tuple[list[bytes], int]:
    """The complete lines from `offset` on, and the offset after them. A partial last line is not read."""
    with path.open("rb") as file:
        file.seek(offset)
        data = file.read()
    *lines, tail = data.split(b"\n")
    return lines, offset + len(data) - len(tail)


class Appender:
    """The single writer of a file of lines. An append is written in full or not at all."""

    def __init__(self, path: Path, size: int) -> None:
        """`size` is where the complete lines end. Anything after it is moved to the file `set_aside`."""
        self.size = size
        self.set_aside: Path | None = None
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        extra = os.fstat(self._descriptor).st_size - size
        if extra > 0:
            self.set_aside = path.with_name(f"{path.name}.torn-{size}")
            with self.set_aside.open("ab") as kept:
                kept.write(os.pread(self._descriptor, extra, size))
            os.ftruncate(self._descriptor, size)

    def append(self, data: bytes, *, sync: bool = True) -> None:
        try:
            written = 0
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
            if sync:
                os.fsync(self._descriptor)
        except OSError:
            os.ftruncate(self._descriptor, self.size)
            raise
        self.size += len(data)

    def is_whole_at(self, name: str, folder_descriptor: int) -> bool:
        """Whether the file of that name in the folder is this one, and nobody has cut it or added to it."""
        try:
            found = os.stat(name, dir_fd=folder_descriptor)
            return found.st_size == self.size and os.path.samestat(found, os.fstat(self._descriptor))
        except OSError:
            return False

    def close(self) -> None:
        os.close(self._descriptor)
