"""File writes that a crash cannot leave half done."""

import errno
import os
import stat
from pathlib import Path

from flowboard.current_run import GUARD

PRIVATE = 0o600


def write_atomically(
    path: Path,
    content: str | bytes,
    *,
    sync: bool = True,
    mode: int | None = PRIVATE,
    executable: bool | None = None,
    draft_name: str | None = None,
) -> None:
    """Replace `path` in one step, by renaming a draft that is written beside it.

    A `mode` of None leaves the permissions to the umask. `executable` then sets or clears the execute bits.
    """
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    make_folders(path.parent)
    draft = path.with_name(draft_name or f".draft-{os.urandom(6).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else PRIVATE)
    try:
        with os.fdopen(descriptor, "wb") as file:
            _set_permissions(descriptor, mode, executable)
            file.write(data)
            if sync:
                file.flush()
                os.fsync(descriptor)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def make_folders(path: Path, mode: int = 0o777) -> None:
    """`mkdir -p`, which never brings back the current run's folder or project, however late it is called."""
    guard = GUARD.get()
    if guard is None:
        path.mkdir(mode, parents=True, exist_ok=True)
        return
    guard.check_write(path)
    if path.is_dir():
        return
    if guard.must_exist(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    make_folders(path.parent)
    path.mkdir(mode, exist_ok=True)  # one level, which fails if the folder above has just gone


def is_open_file(path: Path, descriptor: int) -> bool:
    """Whether the path still leads to what the descriptor has open."""
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _set_permissions(descriptor: int, mode: int | None, executable: bool | None) -> None:
    created = stat.S_IMODE(os.fstat(descriptor).st_mode)
    wanted = created if mode is None else mode
    if executable and not wanted & stat.S_IXUSR:
        wanted |= (wanted & 0o444) >> 2  # whoever may read it may run it
    elif executable is False and wanted & stat.S_IXUSR:
        wanted &= ~0o111
    if wanted != created:
        os.fchmod(descriptor, wanted)


def mode_of(path: Path) -> int | None:
    """The permissions of a regular file. None for a link, a folder or no file."""
    if path.is_symlink() or not path.is_file():
        return None
    return stat.S_IMODE(path.stat().st_mode)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
