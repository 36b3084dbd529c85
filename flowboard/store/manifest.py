"""`manifest.json`: a cache of the run's status, valid only for the exact log that it was made from."""

import json
from typing import Any

from flowboard.files import write_atomically
from flowboard.store.folder import RunFolder

# Raise it with any new status or key. Every other release then reads the log instead.
_VERSION = 2


def _stamp(folder: RunFolder) -> dict[str, int]:
    log = folder.events.stat()
    return {"version": _VERSION, "size": log.st_size, "modified": log.st_mtime_ns}


def write_manifest(folder: RunFolder, status: dict[str, Any]) -> None:
    text = json.dumps({"made_from": _stamp(folder), **status}, ensure_ascii=False, separators=(",", ":"))
    write_atomically(folder.manifest, text, sync=False)


def read_manifest(folder: RunFolder) -> dict[str, Any] | None:
    try:
        manifest = json.loads(folder.manifest.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.pop("made_from", None) != _stamp(folder):
        return None
    return manifest
