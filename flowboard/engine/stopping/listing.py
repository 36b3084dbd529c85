"""Keeps a run's entry in the user's registry, where `flowboard ps` and `stop --all` find it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from flowboard.domain.messages.message import Message
from flowboard.domain.state import ENDED
from flowboard.domain.words import one_line, spend_json
from flowboard.files import is_open_file
from flowboard.store import registry
from flowboard.store.folder import RunFolder
from flowboard.store.lock import lock_file, release_lock, write_owner
from flowboard.views.status import status_of
from flowboard.views.words import shown_status

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller

_CHECK_SECONDS = 1.0


class Listing:
    """A registry that cannot be written stops no run."""

    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        goal = one_line(controller.state.request, 200)
        self._entry = registry.entry_for(controller.project, controller.folder, goal)
        self._lock: int | None = None
        self._warned = False

    def hold(self) -> None:
        """List the run as this process's, unless it is so listed already."""
        entry = self._entry
        try:
            if self._lock is not None and is_open_file(entry.lock, self._lock) and entry.path.exists():
                return
            self.release()
            registry.save(entry)
            self._lock = lock_file(entry.lock)
            if self._lock is not None:
                write_owner(self._lock)
        except OSError as error:
            if not self._warned:
                self._warned = True
                self._controller.on_trouble(Message.of("run_not_listed", error=str(error)).text)

    def release(self) -> None:
        if self._lock is not None:
            release_lock(self._lock)
            self._lock = None

    def note_loss(self) -> None:
        """Follow the run to where it is now, and keep the reason for those who cannot read it in the log."""
        guard = self._controller.guard
        assert guard.loss
        project, folder = guard.whereabouts()
        if project and folder:
            self._entry = self._entry._replace(project=project, folder=RunFolder(folder))
        self.update()

    def update(self) -> None:
        state, lost = self._controller.state, self._controller.guard.loss
        if lost:
            # The requests that the loss cut off may have no log in which to end.
            held = sum((request.reserved for request in state.requests.values()), state.held)
            loss = registry.Loss(
                time.time(), lost.as_json(), status_of(state)["usage"], spend_json(held.model_dump())
            )
            self._entry = self._entry._replace(loss=loss)
        elif shown_status(state, alive=False) in ENDED:
            registry.forget(self._entry)
            return
        with suppress(OSError):
            registry.save(self._entry)


@asynccontextmanager
async def listed(controller: "Controller") -> AsyncIterator[None]:
    """List the run as live for the length of the block, and afterwards if it has not ended."""
    listing = Listing(controller)

    async def keep() -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            listing.hold()

    listing.hold()
    controller.guard.on_loss.append(listing.note_loss)
    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        keeper.cancel()
        listing.update()
        listing.release()
