"""Runs the search by meaning off the event loop. The extra's packages are imported at its first use."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.domain.settings import Settings
from flowboard.research.semantic.models import AUTOMATIC, require_extra
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.ranking import Nearest

if TYPE_CHECKING:
    from flowboard.research.semantic.search import MeaningSearch


class SearchByMeaning:
    def __init__(self, index: SourceIndex, settings: Settings) -> None:
        self._index, self._settings = index, settings
        self._search: MeaningSearch | None = None
        self._loading = asyncio.Lock()
        self._tasks: set[asyncio.Task[Nearest]] = set()

    async def nearest(self, text: str, show: Callable[[str], Awaitable[None]]) -> Nearest:
        """Reports progress to `show`. Cancelling a caller does not stop the embedding; `aclose` does."""
        async with self._loading:
            search = self._search = self._search or await asyncio.to_thread(self._load)
        task = asyncio.create_task(asyncio.to_thread(search.nearest, text))
        self._tasks.add(task)
        shown = ""
        while not (await asyncio.wait([task], timeout=0.4))[0]:
            if search.progress not in ("", shown):
                shown = search.progress
                await show(f"{shown}\n")
        self._tasks.discard(task)
        return task.result()

    async def aclose(self) -> None:
        if self._search:
            self._search.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _load(self) -> "MeaningSearch":
        require_extra()  # the run may be resumed by another installation
        from flowboard.research.semantic.search import MeaningSearch

        settings = self._settings
        roots = [Path(source) for source in settings.sources]
        return MeaningSearch(self._index, roots, settings.semantic or AUTOMATIC, may_download=settings.web)
