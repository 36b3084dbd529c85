"""One file of entries for each attempt."""

import asyncio
import json
from contextlib import closing
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from flowboard.domain.errors import InputError
from flowboard.domain.transcript import Entry, Prompt, Reply
from flowboard.files import sync_path
from flowboard.store.codec import encode, without_keys
from flowboard.store.lines import Appender, whole_lines


@cache
def _entries() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def read_transcript(path: Path, offset: int = 0) -> tuple[list[Entry], int]:
    """The entries from `offset` on, and the offset after them. A missing file has no entries."""
    if not path.exists():
        return [], 0
    lines, end = whole_lines(path, offset)
    entries = []
    for number, line in enumerate(lines, 1):
        try:
            entries.append(without_keys(_entries().validate_python(json.loads(line), extra="ignore"), line))
        except (ValueError, RecursionError) as error:
            message = "this transcript is damaged. Delete it, and the next attempt starts from the beginning."
            raise InputError(message, file=path, line=None if offset else number) from error
    return entries, end


class Transcript:
    """An attempt's entries, in memory and on disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries, self._size = read_transcript(path)

    async def add(self, *entries: Entry) -> None:
        """Written at once, so entries keep their order and survive a kill. Prompts and replies are synced.

        A tool's result waits for the next sync. If a power cut loses it, the call counts as interrupted.
        """
        entries = tuple(map(without_keys, entries))
        if not self._size:
            self.path.parent.mkdir(exist_ok=True)
        # Opened for each write, so that hundreds of agents do not hold hundreds of descriptors.
        with closing(Appender(self.path, self._size)) as appender:
            appender.append(b"".join(map(encode, entries)), sync=False)
        self._size = appender.size
        self.entries.extend(entries)
        if any(isinstance(entry, Prompt | Reply) for entry in entries):
            await asyncio.to_thread(sync_path, self.path)
