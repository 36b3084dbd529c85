"""The sources that could not be read, or only in part, and the report's section that names them."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from flowboard.domain.errors import listed
from flowboard.domain.result import Coverage, Result, Unread
from flowboard.domain.words import one_line
from flowboard.research.reports.excerpts import inline_text
from flowboard.research.sources.file_list import by_reason
from flowboard.research.sources.reasons import reason_in_chinese
from flowboard.research.sources.urls import normalise

MEDIA = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".svg", ".heic", ".mp3", ".mp4", ".mov", ".wav"}
MEDIA_REASON = "an image, sound or video"
_MAX_REASONS = 30
_MAX_NAMES = 10  # for one reason
# The title, what comes before a missing part and before a failure, and the line for those not listed.
_ENGLISH = ("Sources not read in full", ": read without ", ": not read: ", "and {} more")
_CHINESE = ("未能完整读取的来源", "：以下部分未读取：", "：未读取：", "另有 {} 个")


def file_coverage(results: Iterable[Result]) -> Coverage | None:
    """Of the files under `--sources`. They are indexed again on resuming, and the latest count holds."""
    measured = [result.coverage for result in results if result.coverage and result.coverage.files]
    return measured[-1] if measured else None


def unread_sources(results: Iterable[Result]) -> list[Unread]:
    """Results of a release that did not measure coverage add none, so their reports stay as they were."""
    measured = [result for result in results if result.coverage]
    files = file_coverage(measured)
    unread = {normalise(each.source): each for each in files.unread} if files else {}
    facts = [fact for result in measured for fact in result.facts]
    opened = {normalise(fact.subject) for fact in facts if fact.kind == "opened"}
    for fact in facts:
        if fact.kind == "open_failed" and (fact.in_part or normalise(fact.subject) not in opened):
            each = Unread(source=fact.subject, reason=fact.detail, in_part=bool(fact.in_part))
            unread.setdefault(normalise(fact.subject), each)
    return list(unread.values())


def unread_count(results: Collection[Result]) -> int:
    """With the files that were too many to name."""
    files = file_coverage(results)
    return len(unread_sources(results)) + (files.files - files.whole - len(files.unread) if files else 0)


def unread_section(results: Collection[Result], *, chinese: bool, only_parts: bool) -> Iterator[str]:
    title, without, failed, more = _CHINESE if chinese else _ENGLISH
    unread = [each for each in unread_sources(results) if each.in_part or not only_parts]
    worded = cache(reason_in_chinese) if chinese else str
    reasons = by_reason(
        (each.source, (without if each.in_part else failed) + inline_text(one_line(worded(each.reason), 400)))
        for each in unread
    )
    shown = list(reasons.items())[:_MAX_REASONS]
    if shown:
        yield f"## {title}\n"
    for reason, sources in shown:
        yield f"- {inline_text(listed(sources, _MAX_NAMES))}{reason}"
    total = len(unread) if only_parts else unread_count(results)
    left_out = total - sum(len(sources) for _, sources in shown)
    if left_out:
        yield f"- {more.format(left_out)}"
