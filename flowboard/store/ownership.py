"""Whether a run is this user's own, or came with a clone or an archive.

A stranger chooses a folder's names, bytes, modes and modification times. They cannot choose an inode's change
time, or read the user's secret. So a run is signed twice: for its very files, which a rename keeps and a
kill does not spoil, and for their content, which a move to another disk keeps.
"""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.i18n import mark
from flowboard.store.folder import RunFolder
from flowboard.store.links import first_link, refuse_links
from flowboard.store.user_secret import signature

_SIGNED_PARTS = ("contracts", "transcripts", "artifacts", "changes")  # with the log, all that is acted on
_MAX_SIGNED_BYTES = 256 << 20
_WRITE_SECONDS = 2.0  # from an event's time until it is in the log
_EVENT_TIME = re.compile(rb'\{"seq":\d+,"at":(\d+(?:\.\d+)?),')


class ForeignRunError(InputError):
    def __init__(self, folder: RunFolder) -> None:
        super().__init__(foreign_advice(folder.id))


def foreign_advice(run_id: str) -> str:
    return mark(
        "This run is not known to be yours, and may have come with the project's files. It "
        "does nothing until you have seen what it would do, and agreed: flowboard trust --run "
        "{run_id}",
        run_id=run_id,
    )


def is_own(folder: RunFolder) -> bool:
    try:
        return _has_signed_files(folder) or _has_signed_content(folder) or _was_written_here(folder)
    except OSError:
        return False


def require_own(folder: RunFolder) -> None:
    refuse_links(folder.path)
    if not is_own(folder):
        raise ForeignRunError(folder)


def mark_own(folder: RunFolder) -> None:
    """For a run that is new, that `is_own` has recognised, or that the person has agreed to."""
    refuse_links(folder.path)
    if _has_signed_files(folder):
        return
    _mark(folder, "anchor").unlink(missing_ok=True)
    _write_mark(folder, "anchor", "")
    _write_mark(folder, "files", _files_signature(folder))
    _write_mark(folder, "content", _content_signature(folder))


def sign_content(folder: RunFolder) -> None:
    """Call it when an engine has written its last. By then another folder may stand at the run's path."""
    with suppress(OSError):
        if _has_signed_files(folder):
            _write_mark(folder, "content", _content_signature(folder))


def mark_foreign(folder: RunFolder) -> None:
    """Call it before adding to a stranger's log, which would then look as if it was written here."""
    _write_mark(folder, "foreign", "")


def _mark(folder: RunFolder, name: str) -> Path:
    return folder.path / "owner" / name


def _write_mark(folder: RunFolder, name: str, text: str) -> None:
    path = _mark(folder, name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def _read_mark(folder: RunFolder, name: str) -> str:
    path = _mark(folder, name)
    if not path.is_file():
        return ""
    with path.open(encoding="ascii", errors="replace") as file:
        return file.read(128)


def _files_signature(folder: RunFolder) -> str:
    """With the log's mode, since a file that git replaces may get the same inode again."""
    anchor, log = _mark(folder, "anchor").lstat(), folder.events.lstat()
    return signature("files", anchor.st_ino, anchor.st_ctime_ns, log.st_ino, log.st_mode)


def _has_signed_files(folder: RunFolder) -> bool:
    written = _read_mark(folder, "files")
    return bool(written) and _mark(folder, "anchor").exists() and written == _files_signature(folder)


def _content_signature(folder: RunFolder) -> str:
    """Empty for a run that is too large to read at each close."""
    inner = (path for part in _SIGNED_PARTS for path in (folder.path / part).rglob("*"))
    files = [folder.events, *sorted(filter(Path.is_file, inner))]
    if sum(path.stat().st_size for path in files) > _MAX_SIGNED_BYTES:
        return ""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append((str(path.relative_to(folder.path)), hashlib.file_digest(file, "sha256").digest()))
    return signature("content", folder.events.lstat().st_mode, digests)


def _has_signed_content(folder: RunFolder) -> bool:
    written = _read_mark(folder, "content")
    return bool(written) and not first_link(folder.path) and written == _content_signature(folder)


def _was_written_here(folder: RunFolder) -> bool:
    """For a run of the first release, which signed nothing: its log last changed when it says it did."""
    log = folder.events.lstat()
    if _mark(folder, "foreign").exists() or log.st_uid != os.geteuid() or log.st_mode & 0o077:
        return False
    if log.st_ctime_ns != log.st_mtime_ns or abs(log.st_ctime - _last_event_time(folder)) > _WRITE_SECONDS:
        return False
    # Under a strict umask git makes private files too, and a clone may follow a push within seconds.
    return bool(folder.path.parent.stat().st_mode & 0o077) or not _is_tracked(folder)


def _last_event_time(folder: RunFolder) -> float:
    if not folder.events.is_file():
        return 0.0
    for line in reversed(folder.events.read_bytes().rsplit(b"\n", 2)[-2:]):  # the last may be torn
        if found := _EVENT_TIME.match(line):
            return float(found[1])
    return 0.0


def _is_tracked(folder: RunFolder) -> bool:
    command = ["git", "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit", "ls-files"]
    variables = {"PATH": os.environ.get("PATH", os.defpath)}
    try:
        done = subprocess.run(command, cwd=folder.path, env=variables, capture_output=True)
    except FileNotFoundError:  # git is optional
        return False
    return bool(done.stdout)
