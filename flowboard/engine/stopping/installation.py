"""Notices that the installed code has changed under a running engine.

Modules are imported late, so such an engine could fail on a missing file, or mix two versions.
"""

import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_SITE_FOLDERS = ("site-packages", "dist-packages")
_Stamp = tuple[int, int, int] | None


def _stamp(path: str) -> _Stamp:
    # Not the change time: that also moves when an installer links the same file into another environment.
    try:
        found = os.stat(path)  # noqa: PTH116 (called for hundreds of files)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def _any_changed(stamps: dict[str, _Stamp]) -> bool:
    return any(_stamp(path) != stamp for path, stamp in stamps.items())


def _sources(package: Path) -> list[str]:
    return sorted(
        f"{folder}/{name}" for folder, _, names in os.walk(package) for name in names if name.endswith(".py")
    )


def _checksum(package: Path) -> int:
    total = 0
    for path in _sources(package):
        with suppress(OSError):
            total = zlib.crc32(Path(path).read_bytes(), total)
    return total


class Installation:
    """flowboard's own files, and the installed packages that this process has imported, as they are now."""

    def __init__(self, package: Path, earlier: "Installation | None") -> None:
        self._package = package
        self._sites = tuple(f"{path}/" for path in sys.path if str(path).endswith(_SITE_FOLDERS))
        self._sources = _sources(package)
        self._files = {path: _stamp(path) for path in self._sources}
        self._records = {
            str(record): _stamp(str(record))
            for site in self._sites
            for record in Path(site).glob("*.dist-info/RECORD")
        }
        self._last_sign: object = None
        # What this process has imported stays in it, so it can never run another version.
        checksum = _checksum(package)
        self._first_checksum: int = earlier._first_checksum if earlier else checksum
        self._changed = checksum != self._first_checksum

    def changed(self) -> bool:
        """Cheap: the files are compared only after an installer has been at work, or a late import."""
        sign = (len(sys.modules), *map(_stamp, (f"{self._package}/__init__.py", *self._sites)))
        if sign != self._last_sign and not self._changed:
            self._last_sign = sign
            self._changed = self._differs()
        return self._changed

    def may_explain_failure(self) -> bool:
        """Also true if any package was replaced or removed, since an import that failed leaves no trace."""
        self._changed = self._changed or _any_changed(self._records) or self._differs()
        return self._changed

    def is_out_of_date(self) -> bool:
        return self.changed() or _any_changed(self._records)

    def _differs(self) -> bool:
        for name, module in sys.modules.copy().items():
            if "." in name:
                continue
            path = getattr(module, "__dict__", {}).get("__file__")  # an attribute would wake a lazy module
            if isinstance(path, str) and path.startswith(self._sites) and path not in self._files:
                self._files[path] = _stamp(path)
        if _any_changed(self._files.copy()):
            return True
        return _sources(self._package) != self._sources


_latest: dict[Path, Installation] = {}


def current_installation() -> Installation:
    """For an engine that starts now. The runs of one process share it, because it takes a while to make."""
    if _PACKAGE not in _latest or _latest[_PACKAGE].is_out_of_date():
        _latest[_PACKAGE] = Installation(_PACKAGE, _latest.get(_PACKAGE))
    return _latest[_PACKAGE]
