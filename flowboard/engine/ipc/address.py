"""Where a run's engine listens: a socket in a folder that only this user can enter."""

import hashlib
import os
import stat
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.locations import socket_folder
from flowboard.store.folder import RunFolder

MAX_MESSAGE = 32 * 1024 * 1024
WATCH = b"watch\n"
LOG_GREW = b"grew\n"
DONE = b"done\n"


def socket_path(folder: RunFolder) -> Path:
    home = socket_folder()
    home.mkdir(mode=0o700, exist_ok=True)
    found = home.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InputError("this must be a folder that only you can open. Remove it.", file=home)
    return home / f"{hashlib.sha256(os.fsencode(folder.path.resolve())).hexdigest()[:24]}.sock"
