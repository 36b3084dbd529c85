"""How much of a run's `--sources` could be read, for a researcher's result."""

from flowboard.domain.errors import InputError
from flowboard.domain.result import Coverage, Unread
from flowboard.research.reports.unread import MEDIA_REASON
from flowboard.research.sources.file_list import by_reason
from flowboard.worker.context import RunResources
from flowboard.worker.tools.sources import LocalSources

_MAX_NAMED = 100


async def measured_coverage(resources: RunResources) -> Coverage:
    """A file that cannot be read counts whether or not an agent searched for it, or even knew of it."""
    if not resources.settings.sources:
        return Coverage()
    try:
        indexed = await resources.shared(LocalSources).indexed()
    except InputError as error:
        return Coverage(files=1, unread=(Unread(source=str(error.file), reason=error.message),))
    failed = by_reason((source, indexed.skipped[source]) for source in sorted(indexed.unread))
    unread = [Unread(source=name, reason=why) for why, names in failed.items() for name in names]
    partial = [Unread(source=name, reason=lacks, in_part=True) for name, lacks in indexed.partial.items()]
    named = (*unread[:_MAX_NAMED], *partial[:_MAX_NAMED])
    return Coverage(
        files=indexed.files + len(unread),
        whole=indexed.files - len(partial),
        unread=named,
        media=len(failed.get(MEDIA_REASON, ())),
    )
