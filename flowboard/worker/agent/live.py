"""Passes a model's streamed text to the host, without making the stream wait for the host."""

import asyncio
from itertools import groupby

from flowboard.domain.job import LiveKind
from flowboard.domain.runner import Host


class LiveRelay:
    """An async context manager. Text that arrives while a call is under way is joined into the next one."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._queued: list[tuple[LiveKind, str]] = []
        self._sender: asyncio.Task[None] | None = None

    async def __aenter__(self) -> "LiveRelay":
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._sender is None:
            return
        if error_type:
            self._sender.cancel()
        await asyncio.gather(self._sender, return_exceptions=True)  # lost live text must not fail an attempt

    def write(self, kind: LiveKind, text: str) -> None:
        self._queued.append((kind, text))
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._queued:
            batch, self._queued = self._queued, []
            for kind, parts in groupby(batch, key=lambda part: part[0]):
                await self._host.live(kind, "".join(text for _, text in parts))
