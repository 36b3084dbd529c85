"""The engine's end of a worker's exchanges. A frame may come twice, and its calls are made once."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable

from flowboard.domain.errors import InputError
from flowboard.domain.value import Json
from flowboard.remote import wire
from flowboard.remote.sending.desk import NotWanted
from flowboard.remote.wire import Reply, Request

WAIT_SECONDS = 20.0  # then the worker asks again, as it may for hours in an outage
_MOST_PARTS = wire.MAX_MESSAGE_BYTES // wire.PART_BYTES + 1


class Exchanges:
    """A worker makes one exchange at a time, so only the latest is kept."""

    def __init__(self, serve: Callable[[str, list[Json]], Awaitable[Json]]) -> None:
        self._serve = serve
        self._context = contextvars.copy_context()  # with the run's guard, which Temporal's tasks lack
        self._number = 0
        self._parts: dict[int, bytes] = {}
        self._answer: asyncio.Task[list[bytes] | None] | None = None
        self._closed = False
        # Of a call. It ends the attempt here, as it would a local one.
        self.error: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    async def take_frame(self, head: Request, body: bytes) -> tuple[Reply, bytes]:
        if self._closed or head.exchange < self._number:
            return Reply(status="gone"), b""
        if head.exchange > self._number:
            self._number, self._parts, self._answer = head.exchange, {}, None
        if self._answer is None and (status := self._collect(head, body)):
            return status, b""
        answer = self._answer
        assert answer is not None
        if not (await asyncio.wait([answer], timeout=WAIT_SECONDS))[0]:
            return Reply(status="pending"), b""
        parts = None if answer.cancelled() else answer.result()
        if parts is None:
            return Reply(status="gone"), b""
        return Reply(status="answer", parts=len(parts)), parts[(head.wants or 0) % len(parts)]

    def _collect(self, head: Request, body: bytes) -> Reply | None:
        """None once the request is whole. Its first parts may have gone to an engine that has died."""
        if head.wants is not None:
            return Reply(status="again")
        if not 0 <= head.part < head.parts <= _MOST_PARTS:
            return Reply(status="gone")
        self._parts[head.part] = body
        if head.part < head.parts - 1:
            return Reply(status="next")
        if any(number not in self._parts for number in range(head.parts)):
            return Reply(status="again")
        parts, self._parts = [self._parts[number] for number in range(head.parts)], {}
        self._answer = asyncio.create_task(self._answer_to(parts), context=self._context.copy())
        return None

    async def _answer_to(self, parts: list[bytes]) -> list[bytes] | None:
        try:
            is_heavy = len(parts[0]) > wire.HEAVY_BYTES
            calls = await asyncio.to_thread(wire.join, parts) if is_heavy else wire.join(parts)
            data = wire.dump([await self._serve(method, arguments) for method, arguments in calls])
            return await wire.split_without_blocking(data)
        except NotWanted:
            return None
        except Exception as error:
            if not self.error.done():
                self.error.set_result(_readable(error))
            return None

    async def close(self) -> None:
        self._closed = True
        if self._answer:
            self._answer.cancel()
            await asyncio.wait([self._answer])


def _readable(error: Exception) -> Exception:
    if isinstance(error, ValueError) and not isinstance(error, InputError):
        return InputError(f"the worker made a call that cannot be read: {str(error)[:300]}")
    return error
