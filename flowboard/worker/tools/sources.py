"""The index of a run's `--sources`, the `search_sources` tool, and saving what agents read."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field

from flowboard.domain.errors import InputError, listed
from flowboard.domain.result import Artifact, Fact
from flowboard.domain.runner import SourceStore
from flowboard.domain.words import one_line, plural
from flowboard.research.semantic.models import MEANING
from flowboard.research.sources.documents import DocumentReader, is_html
from flowboard.research.sources.file_list import by_reason, source_name
from flowboard.research.sources.index import Indexed, SourceIndex
from flowboard.research.sources.ranking import Hit, Query, distinct, match_of
from flowboard.research.sources.saved_documents import opened_facts, save_document
from flowboard.worker.context import Context, RunResources, ToolError
from flowboard.worker.tools.base import Output, tool
from flowboard.worker.tools.meaning import SearchByMeaning
from flowboard.worker.tools.source_files import list_sources

_WEAK = (
    "Weak match: no passage fits the query well, and these are only the nearest. "
    "If none answers, search again in the words that they use."
)


def document_reader(resources: RunResources) -> DocumentReader:
    """Get it with `resources.shared`."""
    return DocumentReader(resources.snapshot.research.get("encoding"))


async def record_opened(context: Context, path: Path, text: str) -> Fact:
    """Save the whole text of a file that an agent has read."""
    name = await asyncio.to_thread(name_of, context, path)
    if is_html(path):
        # The agent was shown the markup, and may also quote what a reader of the page sees.
        with suppress(InputError, OSError):
            page = await asyncio.to_thread(context.resources.shared(document_reader).read, path)
            await save_document(context.host, name, page, [str(path)])
    return Fact(kind="opened", subject=name, detail=await context.host.save_source(name, text, [str(path)]))


def name_of(context: Context, path: Path) -> str:
    """The name under which a file is saved and cited."""
    workspace = context.workspace.resolve()
    if path.is_relative_to(workspace):
        return source_name(path, workspace)
    return source_name(path, context.resources.project.resolve())


class LocalSources:
    """Indexed once by each runner, when first needed. Get it with `resources.shared(LocalSources)`."""

    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._task: asyncio.Task[Indexed] | None = None
        self._progress = (0, 0, "")
        self._told: set[tuple[str, int]] = set()
        self.index = SourceIndex(resources.project.resolve(), resources.shared(document_reader))
        self._meaning = (
            SearchByMeaning(self.index, resources.settings) if resources.settings.semantic else None
        )

    async def indexed(self, show: Callable[[str], Awaitable[None]] | None = None) -> Indexed:
        """Wait for the index, reporting progress to `show`. Cancelling a caller does not stop it."""
        self._task = self._task or asyncio.create_task(asyncio.to_thread(self._refresh))
        shown = self._progress
        while not (await asyncio.wait([self._task], timeout=0.4))[0]:
            if show and shown != self._progress:
                done, total, source = shown = self._progress
                await show(f"Indexing {done + 1:,} of {total:,}: {Path(source).name}\n")
        return self._task.result()

    async def query(self, text: str, show: Callable[[str], Awaitable[None]]) -> Query:
        """By meaning too, if the run asks for it. Then it raises InputError if the model cannot be had."""
        nearest = await self._meaning.nearest(text, show) if self._meaning else None
        return await asyncio.to_thread(Query, self.index, text, nearest)

    async def open(self, hits: Iterable[Hit], store: SourceStore) -> tuple[Fact, ...]:
        """Save the files of these hits as they were indexed, so that the passages can be quoted."""
        facts = []
        for path, source in {hit.path: hit.source for hit in hits}.items():
            document = await asyncio.to_thread(self.index.document, path)
            sha256 = await save_document(store, source, document, [str(path)])
            facts += [Fact(kind="found", subject=source), *opened_facts(source, sha256, document)]
        return tuple(facts)

    def is_first_search(self, context: Context) -> bool:
        """True once for each attempt."""
        attempt = context.job.contract.node, context.job.contract.attempt
        first = attempt not in self._told
        self._told.add(attempt)
        return first

    async def aclose(self) -> None:
        if self._meaning:
            await self._meaning.aclose()
        await asyncio.to_thread(self.index.close)
        if self._task:
            await asyncio.gather(self._task, return_exceptions=True)

    def _advance(self, done: int, total: int, source: str) -> None:
        self._progress = done, total, source

    def _refresh(self) -> Indexed:
        return self.index.refresh(list_sources(self._resources.settings.sources), self._advance)


class SourceSearchArguments(BaseModel):
    query: str = Field(min_length=1, max_length=1000, description="Key words, in the files' language")
    count: int = Field(default=8, ge=1, le=15, description="How many passages")


@tool("search_sources", SourceSearchArguments, repeatable=True)
async def search_sources(context: Context, arguments: SourceSearchArguments) -> Output:
    """Search the user's own documents for passages, best first. A passage is the file's own text and may be
    quoted, with its path as the source. Use read for the text around it."""
    if not context.resources.settings.sources:
        raise ToolError("This run was started without --sources.")
    sources = context.resources.shared(LocalSources)
    try:
        indexed = await sources.indexed(lambda text: context.host.live("tool", text))
    except InputError as error:
        failed = Fact(kind="search_failed", subject=arguments.query, detail=str(error))
        return Output(f"The search failed: {error}", error=True, facts=(failed,))
    query, failures = await _best_query(context, arguments.query)
    hits = await asyncio.to_thread(lambda: distinct(query.hits(), arguments.count))
    by = f"meaning:{query.model}" if query.model else "words"
    searched = Fact(kind="searched", subject=arguments.query, detail=plural(len(hits), "result"), by=by)
    text, facts = _results_text(query, hits), (searched, *failures, *await sources.open(hits, context.host))
    if failures:
        text += "\n\n[Search by meaning failed, so this search went by words alone.]"
    if not sources.is_first_search(context):
        return Output(text, facts=facts)
    method = "words and meaning" if query.model else "words"
    footer = f"Searched {plural(indexed.files, 'file')} by {method}. {skipped_text(indexed, ' ', 3)}".strip()
    return Output(f"{text}\n\n[{footer}]", facts=facts, artifacts=await skipped_list(context, indexed))


async def _best_query(context: Context, text: str) -> tuple[Query, tuple[Fact, ...]]:
    """An agent that is being paid for goes on by words if it must. The fact becomes a warning of the run."""
    sources = context.resources.shared(LocalSources)
    try:
        return await sources.query(text, partial(context.host.live, "progress")), ()
    except InputError as error:
        failed = Fact(kind="search_failed", subject=MEANING, detail=str(error))
        return await asyncio.to_thread(Query, sources.index, text), (failed,)


async def skipped_list(context: Context, indexed: Indexed) -> tuple[Artifact, ...]:
    """Every skipped file with its reason, and every skipped part of one, as an artifact."""
    text = "".join(f"{source}: {reason}\n" for source, reason in indexed.skipped.items())
    text += "".join(f"{source}: read without {lacks}\n" for source, lacks in indexed.partial.items())
    if not text:
        return ()
    path = await asyncio.to_thread(context.artifacts.save_artifact, text)
    return (Artifact(name="Skipped files", path=path),)


def _results_text(query: Query, hits: list[Hit]) -> str:
    parts = [f"{hit.source}, {hit.place}{_line(hit)}{_headings(hit)}\n{hit.passage.text}" for hit in hits]
    if not hits:
        parts.append("The search worked and found nothing. Try other words.")
    elif match_of(hits) == "weak":
        parts.insert(0, _WEAK)
    if query.absent:
        parts.append(f"No file has: {query.absent}.")
    return "\n\n".join(parts)


def _line(hit: Hit) -> str:
    """For `read`, which goes by the lines of a document's text."""
    return f" (line {hit.passage.line})" if hit.passage.place else ""


def _headings(hit: Hit) -> str:
    return f" (under: {one_line(' > '.join(hit.passage.headings), 200)})" if hit.passage.headings else ""


def skipped_text(indexed: Indexed, separator: str, most: int) -> str:
    """At most `most` reasons, each with as many of its files."""
    reasons = list(by_reason(indexed.skipped.items()).items())[:most]
    lines = [f"Skipped {listed(names, most)}: {reason}." for reason, names in reasons]
    lines += [f"Read {name} without {lacks}." for name, lacks in list(indexed.partial.items())[:most]]
    return separator.join(lines)


TOOLS = (search_sources,)
