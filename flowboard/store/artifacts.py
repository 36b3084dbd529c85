"""Artifacts on disk. Text has its keys hidden. A file's version must stay exact, so it is encrypted."""

from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.files import write_atomically
from flowboard.store.user_secret import decrypt, encrypt

_VERSION = ".version"
# Under another name, so that an older release misses the file and does not write it into the project.
_ENCRYPTED = ".encrypted"
_TEXT = (".txt", ".md", ".patch")


def masked_artifact(data: bytes, suffix: str) -> bytes:
    return last_known_keys().data(data) if suffix in _TEXT else data


def artifact_exists(file: Path) -> bool:
    return file.exists() or (file.suffix == _VERSION and file.with_suffix(_ENCRYPTED).exists())


def write_artifact(file: Path, data: bytes, *, sync: bool = True) -> None:
    if file.suffix == _VERSION and last_known_keys().data(data) != data:
        write_atomically(file.with_suffix(_ENCRYPTED), encrypt(data), sync=sync)
    else:
        write_atomically(file, masked_artifact(data, file.suffix), sync=sync)


def read_artifact(file: Path) -> bytes:
    """A version comes back exact, with any key in it."""
    if file.suffix != _VERSION or file.exists() or not artifact_exists(file):
        return file.read_bytes()
    encrypted = file.with_suffix(_ENCRYPTED)
    data = decrypt(encrypted.read_bytes())
    if data is None:
        raise InputError(
            "this file of a change holds a key, so it is encrypted for the user and machine that made it. "
            "Use the change there, or retry the node.",
            file=encrypted,
        )
    return data
