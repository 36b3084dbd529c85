"""A random secret of this user's, kept outside every project. It signs their runs and encrypts keys."""

import base64
import errno
import fcntl
import hmac
import os
from pathlib import Path

from flowboard.files import make_folders
from flowboard.locations import secret_file, socket_folder

_BYTES = 32


def signature(*parts: object) -> str:
    return hmac.digest(_secret(), repr(parts).encode(), "sha256").hex()


def encrypt(data: bytes) -> bytes:
    from cryptography.fernet import Fernet

    return Fernet(_encryption_key()).encrypt(data)


def decrypt(token: bytes) -> bytes | None:
    """None if another secret encrypted it, or it is damaged."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(_encryption_key()).decrypt(token)
    except InvalidToken:
        return None


def _encryption_key() -> bytes:
    return base64.urlsafe_b64encode(bytes.fromhex(signature("encryption")))


def _secret() -> bytes:
    try:
        return _read_or_create(secret_file())
    except OSError:  # a home folder that cannot be written, as in some containers
        return _read_or_create(socket_folder() / secret_file().name)


def _read_or_create(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            secret = file.read(_BYTES)
            if os.fstat(file.fileno()).st_uid not in (os.getuid(), Path.home().stat().st_uid):
                raise PermissionError(errno.EPERM, "It belongs to another user", str(path))
        if len(secret) == _BYTES:
            return secret
    except FileNotFoundError:
        make_folders(path.parent, mode=0o700)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as new:
        fcntl.flock(new, fcntl.LOCK_EX)  # two first runs may start at once
        secret = new.read(_BYTES)
        if len(secret) < _BYTES:
            secret = os.urandom(_BYTES)
            new.seek(0)
            new.write(secret)
            new.flush()
            os.fsync(new.fileno())
    return secret
