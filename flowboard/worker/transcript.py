"""The runner's copy of an attempt's transcript."""

import asyncio

from flowboard.domain.transcript import Entry, Prompt
from flowboard.store.codec import without_keys
from flowboard.worker.context import Context


class AttemptTranscript:
    """Entries are added in memory at once, and reach the host in that order."""

    def __init__(self, context: Context, entries: list[Entry]) -> None:
        self._context = context
        self.entries = entries
        self._sent = len(entries)
        self._sending = asyncio.Lock()

    @classmethod
    async def open(cls, context: Context) -> "AttemptTranscript":
        return cls(context, await context.host.read_transcript(context.job.contract.attempt))

    async def add(self, *entries: Entry) -> None:
        """Entries that a cancelled call left unsent are sent by the next call."""
        # No model is sent a key. A reply stays as it is, since its calls are run from here.
        self.entries.extend(without_keys(each) if isinstance(each, Prompt) else each for each in entries)
        async with self._sending:
            unsent = self.entries[self._sent :]
            await self._context.artifacts.upload()
            if unsent:
                await self._context.host.append_transcript(self._sent, unsent)
                self._sent += len(unsent)
