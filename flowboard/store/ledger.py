"""The ledger: what all of this user's runs have spent, in one small file of totals for each local day.

A file is replaced whole, under a lock, so a reader needs no lock and a kill tears nothing. An engine's
reservations are kept under its name. If it dies they stay there, and from then on count as possibly billed.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal

from flowboard.domain.errors import InputError
from flowboard.domain.spending import Row, Tally
from flowboard.domain.value import Value
from flowboard.files import PRIVATE, make_folders, write_atomically
from flowboard.locations import ledger_folder
from flowboard.store.lock import is_locked, release_lock


class DayFile(Value):
    format: Literal[1]
    settled: tuple[Row, ...]
    reserved: dict[str, tuple[Row, ...]]  # by engine


class DamagedLedger(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            "it is damaged, or from a later release. Delete it to count that day from zero.", file=path
        )


def today() -> date:
    return datetime.fromtimestamp(time.time(), UTC).astimezone().date()


class Ledger:
    """Its methods raise OSError, and DamagedLedger for a file that cannot be understood."""

    def __init__(self) -> None:
        self.folder = ledger_folder()
        self._engines = self.folder / "engines"
        self._own: tuple[str, int] | None = None  # this engine's name, and the lock that shows it alive

    def days(self) -> list[date]:
        try:
            names = sorted(path.name for path in self.folder.iterdir())
        except FileNotFoundError:
            return []
        days = []
        for name in names:
            with suppress(ValueError):
                day = date.fromisoformat(name.removesuffix(".json"))
                if name == self._path(day).name:
                    days.append(day)
        return days

    def read(self, day: date) -> DayFile:
        path = self._path(day)
        try:
            return DayFile.model_validate(json.loads(path.read_bytes()))
        except FileNotFoundError:
            if path.is_symlink():
                raise DamagedLedger(path) from None
            return DayFile(format=1, settled=(), reserved={})
        except (ValueError, RecursionError):
            raise DamagedLedger(path) from None

    def rows(self, file: DayFile) -> list[Row]:
        rows = list(file.settled)
        for engine, reserved in file.reserved.items():
            if is_locked(self._engines / Path(engine).name):
                rows += reserved
            else:
                rows += map(_abandoned, reserved)
        return rows

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Raises BlockingIOError rather than wait, since the holder may be a process that is stopped."""
        make_folders(self.folder, mode=0o700)
        descriptor = _lock(self.folder / "lock")
        try:
            yield
        finally:
            release_lock(descriptor)

    def write(self, day: date, file: DayFile, *, sync: bool) -> None:
        """The caller holds the lock."""
        data = file.model_dump(exclude_defaults=True)
        write_atomically(self._path(day), json.dumps(data), sync=sync)

    def own_name(self) -> str:
        """The name of this engine, which counts as alive until `close`. The caller holds the lock."""
        if self._own is None:
            self._engines.mkdir(exist_ok=True)
            for path in self._engines.iterdir():
                if not is_locked(path):
                    path.unlink(missing_ok=True)
            name = os.urandom(8).hex()
            self._own = name, _lock(self._engines / name)
        return self._own[0]

    def check_writable(self) -> None:
        """Creates nothing, so it cannot foresee a full disk."""
        nearest = next(filter(os.path.lexists, (self.folder, *self.folder.parents)))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise PermissionError(f"{nearest} is not a folder that you can write in")

    def close(self) -> None:
        if self._own:
            name, descriptor = self._own
            self._own = None
            with suppress(OSError):
                (self._engines / name).unlink()
            release_lock(descriptor)

    def _path(self, day: date) -> Path:
        return self.folder / f"{day.isoformat()}.json"


def _abandoned(row: Row) -> Row:
    return row.model_copy(update={"tally": Tally(possibly_billed=row.tally.reserved)})


def _lock(path: Path) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, PRIVATE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
