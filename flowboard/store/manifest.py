"""`manifest.json`: a cache of the run's status, valid only for the exact log that it was made from."""

import json
from typing import Any

from flowboard.config.known_keys import watch_variables, watched_variables
from flowboard.files import write_atomically
from flowboard.store.folder import RunFolder

# Raise it with any new status or key. Every other release then reads the log instead.
_VERSION = 3


def _stamp(folder: RunFolder) -> dict[str, object]:
    log = folder.events.stat()
    return {"version": _VERSION, "size": log.st_size, "modified": log.st_mtime_ns}


def write_manifest(folder: RunFolder, status: dict[str, Any]) -> None:
    made_from = _stamp(folder) | {"key_variables": watched_variables()}
    text = json.dumps({"made_from": made_from, **status}, ensure_ascii=False, separators=(",", ":"))
    write_atomically(folder.manifest, text, sync=False)


def read_manifest(folder: RunFolder) -> dict[str, Any] | None:
    if folder.manifest.is_symlink() or not folder.manifest.is_file():
        return None
    try:
        data = folder.manifest.read_bytes()
        manifest: dict[str, Any] = json.loads(data)
        made_from = manifest.pop("made_from")
        mask = watch_variables(made_from.pop("key_variables"))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    if made_from != _stamp(folder) or mask.data(data) != data:  # a key that was not known then
        return None
    return manifest
