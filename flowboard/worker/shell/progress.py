"""Streams a command's output, and saves it in the transcript if the command is slow or fails."""

import asyncio

from flowboard.config.secrets import redact
from flowboard.domain.transcript import Note
from flowboard.worker.context import Context
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import WAIT_FOR_WATCHDOG
from flowboard.worker.transcript import AttemptTranscript

LIVE_SECONDS = 0.1
NOTE_SECONDS = 2.0
_MAX_LIVE_BYTES = 16 << 10  # in one live update
_MAX_NOTE_BYTES = 64 << 10
_MAX_TOTAL_CHARS = 1 << 20  # in all notes; after that, only the final note is written


class CommandProgress:
    """A command that ends within LIVE_SECONDS costs no write and no thread."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._unshown, self._unsaved = Capture(_MAX_LIVE_BYTES), Capture(_MAX_NOTE_BYTES)
        self._partial_line = b""
        self._saved_chars = 0
        self._transcript: AttemptTranscript | None = None
        self._follower: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()

    def __call__(self, data: bytes) -> None:
        # Only whole lines are passed on, so that a key is never cut in two and missed by redaction.
        data = self._partial_line + data
        cut = max(data.rfind(b"\n"), data.rfind(b"\r"), len(data) - _MAX_NOTE_BYTES) + 1
        self._partial_line = data[cut:]
        self._unshown(data[:cut])
        self._unsaved(data[:cut])
        self._follower = self._follower or asyncio.create_task(self._follow())

    async def finish(self, *, failed: bool) -> None:
        if self._follower is None:
            return
        self._ended.set()
        await self._follower
        self._unshown(self._partial_line)
        self._unsaved(self._partial_line)
        await self._show()
        if failed or self._saved_chars:
            await self._save_note()

    async def _follow(self) -> None:
        clock = asyncio.get_running_loop().time
        due = clock() + NOTE_SECONDS
        while not await self._ends_within(LIVE_SECONDS):
            await self._show()
            if clock() >= due and self._saved_chars < _MAX_TOTAL_CHARS:
                await self._save_note()
                due = clock() + NOTE_SECONDS

    async def _ends_within(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                return await self._ended.wait()
        except TimeoutError:
            return False

    async def _show(self) -> None:
        if text := self._unshown.text:
            self._unshown = Capture(_MAX_LIVE_BYTES)
            await self._context.host.live("text", redact(text, self._context.resources.snapshot))

    async def _save_note(self) -> None:
        text = self._unsaved.text
        if not text:
            return
        context = self._context
        self._unsaved = Capture(_MAX_NOTE_BYTES)
        self._saved_chars += len(text)
        if self._transcript is None:
            self._transcript = await AttemptTranscript.open(context)
        shown = redact(text, context.resources.snapshot).replace(WAIT_FOR_WATCHDOG, "").removesuffix("\n")
        await self._transcript.add(Note(text=shown, topic="output"))
        await context.host.live("reset")
