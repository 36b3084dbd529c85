"""What a controller does when its run is lost, flowboard is reinstalled, or an order is left for it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flowboard.domain import events as ev
from flowboard.domain.commands import Command, Continue, Pause, Refusal, Resume, Stop
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.pauses import pause
from flowboard.engine.stopping.guard import CHECK_SECONDS
from flowboard.engine.tasks import TaskPool
from flowboard.store.orders import remove_order, waiting_orders

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller


class Halting:
    """A loss ends all work at once. After a reinstall what runs may finish, so that no reply is wasted."""

    def __init__(self, controller: "Controller", tasks: TaskPool) -> None:
        self._controller, self._tasks, self._guard = controller, tasks, controller.guard
        self._guard.on_loss.append(self._end_work)
        self._guard.on_reinstall = self._start_no_more

    @contextmanager
    def watching(self) -> Iterator[None]:
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()

    def check(self, *, has_work: bool) -> None:
        """Call it before anything is started."""
        self._obey_orders()
        if has_work and self._guard.reinstalled():
            self._pause_for_reinstall()

    def objection_to(self, command: Command) -> Refusal | None:
        if self._guard.lost() and self._guard.loss:
            return Refusal.because(self._guard.loss)
        if isinstance(command, Resume) and self._guard.was_reinstalled:
            return Refusal.because(Message.of("engine_reinstalled"))
        if isinstance(command, Continue) and self._controller.works:
            # Its runner was made with the sources, grants and models of the turn before.
            return Refusal.because(Message.of("follow_up_needs_lock"))
        return None

    def explains_error(self) -> bool:
        """Whether an error of the engine's own comes of a loss or a reinstall, and so is no fault."""
        if not self._guard.lost() and not self._guard.reinstalled(after_failure=True):
            return False
        self._tasks.error = None
        return True

    def pause_for_loss(self) -> list[ev.Event]:
        """Nothing, if there is no log to hold it."""
        loss = self._guard.loss
        if loss and self._controller.state.status == "active" and self._guard.log_is_whole():
            return [pause("lost", loss)]
        return []

    async def _watch(self) -> None:
        while not self._guard.lost():
            await asyncio.sleep(CHECK_SECONDS)
            self._guard.follow_links()
            self._obey_orders()

    def _obey_orders(self) -> None:
        controller = self._controller
        for order in waiting_orders(controller.folder):
            if self._guard.lost():
                return
            controller.submit(Stop() if order == "stop" else Pause())
            if controller.log.try_sync() is None:
                remove_order(controller.folder, order)

    def _end_work(self) -> None:
        self._controller.works = False
        self._tasks.cancel_all()
        self._controller.task_ended(None)

    def _start_no_more(self) -> None:
        self._controller.works = False
        self._pause_for_reinstall()

    def _pause_for_reinstall(self) -> None:
        if self._controller.state.status == "active":
            self._controller.commit([pause("reinstall", Message.of("reinstalled"))])
