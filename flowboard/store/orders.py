"""A pause or a stop that is left in the run's folder, for an engine that does not answer on its socket.

It is meant for the engine that has the run then, so whoever takes the run's lock next removes it.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from flowboard.store.folder import RunFolder

Order = Literal["stop", "pause"]
_ORDERS: tuple[Order, ...] = ("stop", "pause")


def _path(folder: RunFolder, order: Order) -> Path:
    return folder.path / f"engine.{order}"


def leave_order(folder: RunFolder, order: Order) -> None:
    os.close(os.open(_path(folder, order), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600))


def waiting_orders(folder: RunFolder) -> list[Order]:
    return [order for order in _ORDERS if os.path.lexists(_path(folder, order))]


def remove_order(folder: RunFolder, order: Order) -> None:
    with suppress(OSError):
        _path(folder, order).unlink()


def clear_orders(folder: RunFolder) -> None:
    for order in _ORDERS:
        remove_order(folder, order)
