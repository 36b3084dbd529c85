"""The worker's end of its exchanges with the engine: calls in order, batched, and sent until answered."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from flowboard.domain.value import Json
from flowboard.remote import protocol, wire
from flowboard.remote.wire import Reply, Request

ENGINE_PATIENCE = 24 * 3600.0  # seconds for which work waits for an engine to come back
FIRST_PATIENCE = 10.0  # work that has not begun gives its slot up sooner, and is sent again


class _Call(NamedTuple):
    method: str
    arguments: list[Json]
    answer: "asyncio.Future[Any] | None"


class _Gone(Exception):
    pass


class Channel:
    def __init__(self, workflow: str, transport: Callable[[bytes], Awaitable[bytes | None]]) -> None:
        self.workflow, self._transport = workflow, transport
        self._queued: list[_Call] = []
        self._number = 0
        self._due = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._sender = asyncio.create_task(self._send_all())
        self.watched = True
        self.engine_is_away = False
        self.is_gone = False  # the engine does not want the work, or has been away for too long

    def ask(self, method: str, *arguments: object) -> "asyncio.Future[Any]":
        """Calls that are made before the next `await` go in one exchange."""
        answer = asyncio.get_running_loop().create_future()
        if self.is_gone:
            answer.cancel()
        self._queued.append(_Call(method, wire.pack_arguments(method, *arguments), answer))
        self._due.set()
        return answer

    def tell(self, method: str, *arguments: object, within: float) -> None:
        """For a call whose answer does not matter. It goes with the next one, or after `within` seconds."""
        self._queued.append(_Call(method, wire.pack_arguments(method, *arguments), None))
        loop = asyncio.get_running_loop()
        if self._timer is None or self._timer.when() > loop.time() + within:
            self._stop_timer()
            self._timer = loop.call_later(within, self._due.set)

    async def close(self) -> None:
        self._stop_timer()
        self._sender.cancel()
        await asyncio.wait([self._sender])
        self._give_up([])

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _give_up(self, calls: list[_Call]) -> None:
        self.is_gone = True
        for call in (*calls, *self._queued):
            if call.answer:
                call.answer.cancel()

    async def _send_all(self) -> None:
        failure: Exception | None = None  # what follows a call that was not made must not be made either
        while True:
            await self._due.wait()
            self._due.clear()
            self._stop_timer()
            calls, self._queued = self._queued, []
            try:
                if failure is None and calls:
                    await self._send(calls)
            except (_Gone, asyncio.CancelledError):
                self._give_up(calls)
                return
            except Exception as error:
                failure = error
            for call in calls:
                if failure and call.answer and not call.answer.done():
                    call.answer.set_exception(failure)

    async def _send(self, calls: list[_Call]) -> None:
        data = wire.dump([(call.method, call.arguments) for call in calls])
        parts = await wire.split_without_blocking(data)
        self._number += 1
        answer = None
        while answer is None:
            answer = await self._exchange(parts)
        values = await asyncio.to_thread(wire.join, answer) if len(answer) > 1 else wire.join(answer)
        for call, value in zip(calls, values, strict=True):
            if call.answer:
                with suppress(asyncio.InvalidStateError):  # whoever asked has been cancelled
                    call.answer.set_result(wire.unpack_result(call.method, value))

    async def _exchange(self, parts: list[bytes]) -> list[bytes] | None:
        """None if it must begin again, because the engine is a new one."""
        head = Request(
            workflow=self.workflow, version=protocol.VERSION, exchange=self._number, parts=len(parts)
        )
        for number, part in enumerate(parts):
            reply, body = await self._frame(head.model_copy(update={"part": number}), part)
            if reply.status != "next":
                break
        answer: list[bytes] = []
        while reply.status in ("answer", "pending"):
            if reply.status == "answer":
                answer.append(body)
                if len(answer) == reply.parts:
                    return answer
            reply, body = await self._frame(head.model_copy(update={"wants": len(answer)}))
        return None

    async def _frame(self, head: Request, body: bytes = b"") -> tuple[Reply, bytes]:
        since, data = time.monotonic(), None
        patience = FIRST_PATIENCE if self._number == 1 else ENGINE_PATIENCE
        while data is None:
            if time.monotonic() - since > patience:
                self.engine_is_away = True
                raise _Gone
            data = await self._transport(wire.frame(head, body))
        raw, answer = wire.unframe(data)
        reply = Reply.model_validate_json(raw)
        if reply.status == "gone":
            raise _Gone
        self.watched = reply.watched
        return reply, answer
