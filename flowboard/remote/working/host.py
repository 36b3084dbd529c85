"""The `Host` of an attempt on a worker. It saves exchanges: a turn takes two or three.

Every request is reserved for first, so while the engine is away an agent finishes its request and waits.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import InputError
from flowboard.domain.job import LiveKind, PendingMessage, Reservation, RetryAdvice
from flowboard.domain.masking import MaskedStream
from flowboard.domain.result import Failure
from flowboard.domain.rules.capabilities import READ_TOOLS, WEB_TOOLS
from flowboard.domain.transcript import Entry, Reply, ToolResult
from flowboard.domain.usage import Usage
from flowboard.remote.wire import BATCH_BYTES
from flowboard.remote.working.channel import Channel
from flowboard.research.sources.library import as_saved
from flowboard.research.sources.shown import EXCERPTS

_SOON = 0.05  # seconds for which a call waits for another to go with
_LIVE_SECONDS, _UNWATCHED_LIVE_SECONDS = 1.0, 10.0
_LIVE_CHARACTERS = 8000
_FRESH_SECONDS = 0.05  # for which the messages that came with the last answer are the present ones


class WorkerHost:
    """A call that is not defined here goes to the engine as it is."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.save_draft: Callable[[], Awaitable[None]] | None = None
        self.empty_transcript: int | None = None  # an attempt that is known to have no entries yet
        self.waited = 0.0  # seconds that went on the engine, apart from `reserve`, which agents allow for
        self._messages: tuple[float, list[PendingMessage]] = (0.0, [])
        self._streams: defaultdict[LiveKind, MaskedStream] = defaultdict(MaskedStream)
        self._live: list[tuple[LiveKind, str]] = []
        self._live_timer: asyncio.TimerHandle | None = None
        self._unsent_bytes = 0
        self._sent: set[str] = set()
        self._has_unsent = False

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return partial(self.ask, method)

    async def ask(self, method: str, *arguments: object) -> Any:
        return await self._awaited(self._queue(method, *arguments), excused=method != "reserve")

    def _queue(self, method: str, *arguments: object) -> "asyncio.Future[Any]":
        self._queue_live()
        self._has_unsent, self._unsent_bytes, self._messages = False, 0, (0.0, [])
        return self._channel.ask(method, *arguments)

    async def _awaited(self, answer: Awaitable[Any], *, excused: bool = True) -> Any:
        began = time.monotonic()
        try:
            return await answer
        finally:
            if excused:
                self.waited += time.monotonic() - began

    def tell(self, method: str, *arguments: object) -> None:
        self._has_unsent = True
        self._channel.tell(method, *arguments, within=_SOON)

    async def flush(self) -> None:
        """Returns once the engine has all but live text."""
        if self._has_unsent:
            await self.ask("missing_artifacts", [])

    def close(self) -> None:
        if self._live_timer:
            self._live_timer.cancel()

    async def settle(
        self,
        reservation: Reservation,
        usage: Usage,
        at_most: Usage | None = None,
        failure: Failure | None = None,
    ) -> RetryAdvice:
        if failure is None:  # there is no advice to wait for, so it goes with the reply that it paid for
            self.tell("settle", reservation, usage, at_most)
            return RetryAdvice()
        advice: RetryAdvice = await self.ask("settle", reservation, usage, at_most, failure)
        return advice

    async def append_transcript(self, position: int, entries: list[Entry]) -> None:
        """The files go first, so that no transcript tells of an edit that died with its worker."""
        tools = {entry.name for entry in entries if isinstance(entry, ToolResult)}
        if self.save_draft and tools.difference(READ_TOOLS, WEB_TOOLS):
            await self.save_draft()
        self.empty_transcript = None
        if all(map(_only_reads, entries)):  # it goes with what the reading gives
            self._messages = (0.0, [])
            self.tell("append_transcript", position, entries)
        else:
            await self._ask_with_messages("append_transcript", position, entries)

    async def read_transcript(self, attempt: int) -> list[Entry]:
        if attempt == self.empty_transcript:
            return []
        entries: list[Entry] = await self.ask("read_transcript", attempt)
        return entries

    async def report_usage(self, model: str, total: Usage) -> Failure | None:
        failure: Failure | None = await self._ask_with_messages("report_usage", model, total)
        return failure

    async def _ask_with_messages(self, method: str, *arguments: object) -> Any:
        """For a call after which an agent looks for messages."""
        both = asyncio.gather(self._queue(method, *arguments), self._queue("messages"))
        answer, messages = await self._awaited(both)
        self._messages = time.monotonic(), messages
        return answer

    async def messages(self) -> list[PendingMessage]:
        at, messages = self._messages
        if time.monotonic() - at > _FRESH_SECONDS:
            messages = await self.ask("messages")
            self._messages = time.monotonic(), messages
        return messages

    async def missing_artifacts(self, paths: list[str]) -> list[str]:
        """To send an artifact costs one exchange, and so would to ask. The engine makes its own diffs."""
        return [path for path in paths if path not in self._sent and not path.endswith((".files", ".patch"))]

    async def save_artifact(self, path: str, data: bytes) -> None:
        if last_known_keys().data(data) != data:
            raise InputError("a changed file holds a key of the worker, so the change is not sent back.")
        await self._make_room(len(data))
        self._sent.add(path)
        self.tell("save_artifact", path, data)

    async def save_source(self, source: str, text: str, aliases: list[str]) -> str:
        """The hash is known here, so the text goes with the result of the tool that read it."""
        data, sha256 = as_saved(text)
        await self._make_room(len(data))
        self.tell("save_source", source, text, aliases)
        return "" if source == EXCERPTS else sha256

    async def _make_room(self, size: int) -> None:
        if self._unsent_bytes and self._unsent_bytes + size > BATCH_BYTES:
            await self.flush()
        self._unsent_bytes += size

    async def live(self, kind: LiveKind, text: str = "") -> None:
        if kind == "reset":  # what came before is in the transcript now
            self._streams.clear()
            self._live = [(kind, "")]
            if self._channel.watched:  # until it arrives, a board shows that text twice
                self._queue_live(within=_SOON)
        elif text := self._streams[kind].add(text, last_known_keys()):
            if self._live and self._live[-1][0] == kind:
                earlier = self._live.pop()[1]
                text = text if kind == "progress" else earlier + text
            self._live = [*self._live[-20:], (kind, text[-_LIVE_CHARACTERS:])]
        if self._live and self._live_timer is None:
            delay = _LIVE_SECONDS if self._channel.watched else _UNWATCHED_LIVE_SECONDS
            self._live_timer = asyncio.get_running_loop().call_later(delay, self._queue_live)

    def _queue_live(self, within: float = 0) -> None:
        self.close()
        self._live_timer = None
        live, self._live = self._live, []
        for kind, text in live:
            self._channel.tell("live", kind, text, within=within)


def _only_reads(entry: Entry) -> bool:
    """Any other call must be in the engine's transcript before it is made, or it could be made twice."""
    return (
        isinstance(entry, Reply)
        and bool(entry.calls)
        and all(call.name in READ_TOOLS for call in entry.calls)
    )
