"""Marks a folder of dependencies in a copy, so that git and the file tools leave it out of the change."""

from pathlib import Path

_MARK = b"# Dependencies of this copy, from flowboard\n*\n"


def mark_provided(folder: Path) -> None:
    ignore_file = folder / ".gitignore"
    ignore_file.unlink(missing_ok=True)
    ignore_file.write_bytes(_MARK)


def is_provided(folder: Path) -> bool:
    ignore_file = folder / ".gitignore"
    try:
        return ignore_file.lstat().st_size == len(_MARK) and ignore_file.read_bytes() == _MARK
    except OSError:
        return False


def provided_at(folder: Path) -> int:
    """In nanoseconds. A newer file in the folder was written in the copy."""
    return (folder / ".gitignore").lstat().st_mtime_ns
