"""The version that an engine and its workers must share."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_RUN_ON_WORKERS = ("config", "domain", "llm", "remote", "research", "store", "worker")


def exact_version() -> str:
    """With a digest of the code, since two installs from git can differ and have one number."""
    root, digest = Path(__file__).parent.parent, hashlib.sha256()
    for path in sorted(path for name in _RUN_ON_WORKERS for path in (root / name).rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{version('flowboard')}+{digest.hexdigest()[:8]}"
