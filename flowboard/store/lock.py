"""The lock that gives a run a single owner. The kernel releases it when the holder exits or is killed."""

import fcntl
import os
import time
from pathlib import Path

from flowboard.store.folder import RunFolder

_TRIES = 5  # `engine_alive` briefly holds the lock in shared mode


def take_lock(folder: RunFolder) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process holds it."""
    descriptor = os.open(folder.lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    for _ in range(_TRIES):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        else:
            return descriptor
    os.close(descriptor)
    return None


def release_lock(descriptor: int) -> None:
    """Closing alone would leave the lock with any child that the host program has forked."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def engine_alive(folder: RunFolder) -> bool:
    return is_locked(folder.lock)


def is_locked(path: Path) -> bool:
    """Unlike a lock library, this writes nothing, so a read-only copy works."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
