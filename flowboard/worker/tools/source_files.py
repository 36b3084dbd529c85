"""Which files under `--sources` are indexed, and why the others are not."""

import os
from collections.abc import Sequence
from pathlib import Path

from flowboard.config.parsing.patterns import Ignores
from flowboard.domain.errors import InputError
from flowboard.research.reports.unread import MEDIA, MEDIA_REASON
from flowboard.research.sources.file_list import FileList
from flowboard.worker.protected import SETTINGS_FOLDERS, credentials, folded, why_unreadable

MAX_FILES = 100_000
_DEPENDENCIES = {"node_modules", "__pycache__", ".venv"}
_ARCHIVES = {".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar", ".7z", ".rar", ".whl", ".jar"}
_OFFICE = {".doc", ".rtf", ".odt", ".pages", ".ppt", ".odp", ".xls", ".xlsb", ".ods", ".numbers", ".wps"}
_UNSUPPORTED = (
    dict.fromkeys(MEDIA, MEDIA_REASON)
    | dict.fromkeys(_ARCHIVES, "an archive; unpack it to have it searched")
    | dict.fromkeys(_OFFICE, "a format that is not read; save it as PDF, DOCX, PPTX, XLSX or text")
)
_OUTSIDE, _MISSING, _BAD_NAME = "a link that leaves the folder", "does not exist", "its name is not UTF-8"
_NOT_ON_PURPOSE = {*_UNSUPPORTED.values(), _OUTSIDE, _MISSING, _BAD_NAME}


def list_sources(sources: Sequence[str]) -> FileList:
    listing, keys = FileList([Path(source).resolve() for source in sources]), set(credentials())
    for root in listing.roots:
        if keys.isdisjoint(root.parents):
            _walk(root, listing, keys)
        else:
            listing.skipped[root] = "holds credentials"
    listing.skipped = {path: why for path, why in listing.skipped.items() if path not in listing.files}
    return listing


def _walk(root: Path, listing: FileList, keys: set[Path]) -> None:
    pending = [(root, Ignores.above(root, root) or Ignores())]  # it was asked for, even if ignored
    while pending:
        path, ignores = pending.pop()
        try:
            if path in keys:
                listing.skipped[path] = "holds credentials"
            elif reason := _why_skipped(path, ignores, root):
                listing.skipped[path] = reason
                if reason in _NOT_ON_PURPOSE:
                    listing.unread.add(path)
            elif path.is_dir():
                ignores = ignores.within(path)
                pending += [(child, ignores) for child in sorted(path.iterdir(), reverse=True)]
            else:
                listing.files[path] = None
        except OSError as error:
            listing.skipped[path] = f"cannot be read: {error.strerror}"
            listing.unread.add(path)
        if len(listing.files) + len(listing.skipped) > MAX_FILES:
            raise InputError(f"it holds more than {MAX_FILES:,} files. Name smaller folders.", file=root)


def _why_skipped(path: Path, ignores: Ignores, root: Path) -> str | None:
    if path.is_symlink():
        inside = Path(os.path.realpath(path)).is_relative_to(root)
        return "a link within the folder" if inside else _OUTSIDE
    if not path.exists():
        return _MISSING
    folder = path.is_dir()
    if folded(path.name) in SETTINGS_FOLDERS:
        return "git's or flowboard's own files"
    if reason := why_unreadable(path.parts, folder=folder):
        return reason
    if ignores.cover(str(path), folder=folder):
        return "ignored by .gitignore"
    if str(path).encode("utf-8", "replace").decode() != str(path):
        return _BAD_NAME
    if path.name.startswith(("~$", "._")) or path.name in (".DS_Store", "Thumbs.db"):
        return "a file that Office or the system keeps for itself"
    if folder:
        return None if path == root else _why_generated(path)
    return _UNSUPPORTED.get(path.suffix.lower()) if path.is_file() else "not a regular file"


def _why_generated(folder: Path) -> str | None:
    if folder.name == "_sources" and (folder.parent / "searchindex.js").exists():
        return "Sphinx's copy of the pages beside it"
    return "installed or generated files" if folder.name in _DEPENDENCIES else None
