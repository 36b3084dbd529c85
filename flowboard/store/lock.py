"""The lock that gives a run a single owner. The kernel releases it when the holder exits or is killed.

An engine locks the run's folder too, so that removing the lock file lets no second engine in.
"""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from flowboard.store.folder import RunFolder
from flowboard.store.orders import clear_orders

_TRIES = 5  # `is_locked` briefly holds the lock in shared mode
_FOLDER_TRIES = 250


def take_lock(folder: RunFolder) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process holds it."""
    if _folder_is_locked(folder):
        return None
    descriptor = lock_file(folder.lock)
    if descriptor is not None:
        clear_orders(folder)
        with suppress(OSError):
            os.ftruncate(descriptor, 0)  # the last owner's process may live on, and have the lock again
    return descriptor


def lock_file(path: Path) -> int | None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if _try_lock(descriptor, _TRIES):
        return descriptor
    os.close(descriptor)
    return None


def lock_folder(descriptor: int) -> bool:
    """False if another engine has the folder."""
    try:
        return _try_lock(descriptor, _FOLDER_TRIES)
    except OSError:  # some network file systems cannot lock a folder
        return True


def _try_lock(descriptor: int, tries: int) -> bool:
    for _ in range(tries):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        else:
            return True
    return False


def release_lock(descriptor: int) -> None:
    """Closing alone would leave the lock with any child that the host program has forked."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def write_owner(descriptor: int, pid: int | None = None) -> None:
    """Name the process that hosts the run, by default this one."""
    line = b"%d\n" % (pid or os.getpid())
    with suppress(OSError):
        os.pwrite(descriptor, line, 0)
        os.ftruncate(descriptor, len(line))


def read_owner(path: Path) -> int | None:
    """The process id that a lock file names. It may be of any process, or of none."""
    try:
        with path.open("rb") as file:
            pid = int(file.readline(16))
    except (OSError, ValueError):
        return None
    return pid if pid > 0 else None


def engine_alive(folder: RunFolder) -> bool:
    return is_locked(folder.lock) or _folder_is_locked(folder)


def is_locked(path: Path) -> bool:
    """Unlike a lock library, this writes nothing, so a read-only copy works."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _folder_is_locked(folder: RunFolder) -> bool:
    try:
        return is_locked(folder.path)
    except OSError:
        return False
