"""What `pause` and `stop` do, step by step, for as long as the engine does not answer."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from flowboard.domain.commands import Refusal
from flowboard.domain.errors import InputError
from flowboard.domain.messages.message import Message
from flowboard.domain.state import ENDED
from flowboard.store.folder import RunFolder
from flowboard.store.manifest import read_manifest
from flowboard.store.orders import Order, leave_order, remove_order, waiting_orders
from flowboard.store.runs import read_state

if TYPE_CHECKING:
    from flowboard.engine.ipc.owner import Owner

# In seconds. With the command's own start and its append, they add up to less than five.
ANSWER_SECONDS = 0.5  # in which a healthy engine puts back its socket
ORDER_SECONDS = 1.4
RELEASE_SECONDS = 1.25
_POLL_SECONDS = 0.02
_WANTED = {"pause": "paused", "stop": "stopped"}


class Escalation:
    def __init__(self, folder: RunFolder, order: Order, warn: Callable[[str], None], *, force: bool) -> None:
        self._folder, self._order, self._warn, self._force = folder, order, warn, force
        self._begun = False
        self._order_left = False
        self._given_up = False

    async def run(self) -> Refusal | None:
        """Cancel it when the engine answers or the lock comes free. It returns only if neither happens."""
        await asyncio.sleep(ANSWER_SECONDS)
        if refusal := self._needless():
            return refusal
        self._begun = True
        with suppress(OSError):  # the disk may be full
            leave_order(self._folder, self._order)
            self._order_left = True
        owner = await asyncio.to_thread(self._find_owner)
        if owner:
            owner.wake()
        # The command may have to be appended here, and there is no time to import that afterwards.
        asyncio.get_running_loop().run_in_executor(None, import_module, "flowboard.engine.ipc.offline")
        if await self._obeyed_within(ORDER_SECONDS):
            return None
        owner = await asyncio.to_thread(self._find_owner)
        if owner and (owner.is_flowboard or self._force):
            await owner.end(self._warn)
        if await self._obeyed_within(RELEASE_SECONDS):
            return None
        self._given_up = True
        return self._why_not(owner)

    def outcome(self, refusal: Refusal | None) -> Refusal | None:
        """The command may have reached the engine twice. The second one's refusal is then no failure."""
        if self._order_left and not self._given_up:
            remove_order(self._folder, self._order)  # or it could undo a resume that follows
        if refusal is None or not self._begun:
            return refusal
        if self._order == "pause":
            repeated = refusal.code == "already_paused"
        else:
            repeated = refusal.code == "run_has_ended" and refusal.params.get("status") == "stopped"
        return None if repeated else refusal

    def _find_owner(self) -> "Owner | None":
        from flowboard.engine.ipc.owner import find_owner

        return find_owner(self._folder.lock)

    def _needless(self) -> Refusal | None:
        """An engine that is done closes its socket, and may then still run the notify command."""
        status = read_manifest(self._folder)
        if status is None:
            return None
        if status["status"] in ENDED:
            return Refusal.because(Message.of("run_has_ended", status=status["status"]))
        if self._order == "pause" and status["pause"] and status["pause"]["cause"] != "waiting":
            return Refusal.because(Message.of("already_paused"))
        return None

    async def _obeyed_within(self, seconds: float) -> bool:
        """An engine removes the order once it has logged it. So does a new owner, which the log shows."""
        deadline = asyncio.get_running_loop().time() + seconds
        while asyncio.get_running_loop().time() < deadline:
            if self._order_left and self._order not in waiting_orders(self._folder):
                self._order_left = False
                with suppress(InputError, OSError):
                    status = (await asyncio.to_thread(read_state, self._folder)).status
                    if status == _WANTED[self._order]:
                        return True
            await asyncio.sleep(_POLL_SECONDS)
        return False

    def _why_not(self, owner: "Owner | None") -> Refusal:
        if owner is None:
            return Refusal.because(Message.of("engine_unidentified", lock=str(self._folder.lock)))
        if owner.is_flowboard or self._force:
            return Refusal.because(Message.of("engine_survived", pid=owner.process.pid))
        return Refusal.because(
            Message.of("host_not_answering", pid=owner.process.pid, order=self._order, run=self._folder.id)
        )
