"""The run that the current task or thread works for. Low layers ask it whether they may go on.

It is a context variable, so a thread that outlives its task, or its engine, still has it.
asyncio is imported late, because `status` loads this module.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol


class Guard(Protocol):
    def lost(self) -> bool:
        """Whether the engine has lost the run, as the disk shows now. Call it on the engine's loop."""

    def reinstalled(self, *, after_failure: bool = False) -> bool:
        """Whether flowboard's installed files have changed. Call it on the engine's loop.

        `after_failure` is for an error that may be a failed import. Any replaced package then counts.
        """

    def check_write(self, folder: Path) -> None:
        """Raises OSError if this folder was the run's or the project's, and that has gone."""

    def must_exist(self, folder: Path) -> bool:
        """True for the run's folder, the project, and the folders above them, which are never made again."""


GUARD: ContextVar[Guard | None] = ContextVar("guard", default=None)


@contextmanager
def guarded_by(guard: Guard) -> Iterator[None]:
    token = GUARD.set(guard)
    try:
        yield
    finally:
        GUARD.reset(token)


async def cancel_if_lost() -> None:
    """Await it right before anything that spends or has an effect."""
    import asyncio

    guard = GUARD.get()
    if guard and guard.lost():
        await asyncio.sleep(0)  # takes the engine's own cancellation, which would else cut the clean-up short
        raise asyncio.CancelledError


def cancel_if_reinstalled(*, after_failure: bool = False) -> None:
    """Call it after an error that a missing or newer file may have caused. The attempt is then free."""
    import asyncio

    guard = GUARD.get()
    if guard and guard.reinstalled(after_failure=after_failure):
        raise asyncio.CancelledError
