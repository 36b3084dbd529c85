"""The built-in steps of extractive research, which uses no language model."""

import asyncio
from functools import partial

from flowboard.domain.errors import InputError
from flowboard.domain.job import Outcome
from flowboard.domain.result import Evidence, Fact, Failure, Finding, Result
from flowboard.domain.transcript import Note
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import claim_id, matched
from flowboard.research.evidence import check_against_store
from flowboard.research.extractive import PLANS, Selection, best_passages, lane_of, select
from flowboard.research.match import VERDICTS, Match
from flowboard.research.reports.extractive_report import Extract, Searched, compose
from flowboard.research.sources.index import Indexed
from flowboard.research.sources.ranking import Hit, Query, match_of
from flowboard.research.sources.terms import spelled
from flowboard.worker.context import Context
from flowboard.worker.tools.sources import LocalSources, skipped_list, skipped_text
from flowboard.worker.transcript import AttemptTranscript

_MEDIUM_CONFIDENCE_COVERAGE = 0.9


async def _note(context: Context, text: str) -> None:
    transcript = await AttemptTranscript.open(context)
    await transcript.add(Note(text=text))
    await context.host.live("reset")


async def _indexed(context: Context) -> Indexed:
    return await context.resources.shared(LocalSources).indexed(lambda text: context.host.live("text", text))


async def _query(context: Context) -> Query:
    show = partial(context.host.live, "progress")
    return await context.resources.shared(LocalSources).query(context.job.contract.task, show)


async def index_sources(context: Context) -> Outcome:
    await _note(context, f"Indexing {', '.join(context.resources.settings.sources)}")
    try:
        indexed = await _indexed(context)
        if context.resources.settings.semantic:
            await _note(context, f"Passages are embedded with {(await _query(context)).model}.")
    except InputError as error:
        return Failure(kind="limit", message=str(error))
    summary = (
        f"{plural(indexed.files, 'file')}, {plural(indexed.passages, 'passage')}, "
        f"{len(indexed.skipped)} skipped, in {indexed.seconds:.1f} s"
    )
    await _note(context, f"{summary}. {plural(indexed.read, 'file')} had to be read; the rest were cached.")
    if indexed.skipped:
        await _note(context, skipped_text(indexed, "\n", 20))
    counts = {"files": indexed.files, "passages": indexed.passages, "skipped": len(indexed.skipped)}
    artifacts = await skipped_list(context, indexed)
    return Result(
        summary=summary, output=counts | {"seconds": round(indexed.seconds, 2)}, artifacts=artifacts
    )


async def extract_passages(context: Context) -> Outcome:
    lane, question = lane_of(context.job.contract.node), context.job.contract.task
    sources = context.resources.shared(LocalSources)
    await _indexed(context)
    query = await _query(context)
    await _note(context, f"Looking for {PLANS[lane].method}.\nWords: {', '.join(spelled(query.terms))}")
    selection = await asyncio.to_thread(select, query, lane)
    await _note(context, _describe_selection(query, selection))
    await context.host.live("text", "Checking each quote against its saved source…\n")
    opened = await sources.open(selection.chosen, context.host)
    findings = tuple(map(_finding, selection.chosen))
    searched = Fact(kind="searched", subject=question, detail=plural(len(selection.candidates), "result"))
    result = Result(
        summary=f"{plural(len(findings), 'passage')} selected of {len(selection.candidates)} compared",
        output={
            claim_id(f.claim): hit.passage.headings for f, hit in zip(findings, selection.chosen, strict=True)
        },
        findings=findings,
        facts=(searched, *opened),
    )
    checked = await check_against_store(result, context.host, None, "research")
    await _note(
        context,
        f"{len(findings) - len(checked.result.dropped)} of {plural(len(findings), 'quote')} matched.",
    )
    return checked.result


def _finding(hit: Hit) -> Finding:
    return Finding(
        claim=one_line(hit.passage.text),
        confidence="medium"
        if hit.coverage >= _MEDIUM_CONFIDENCE_COVERAGE
        else "low",  # words alone never make it high
        evidence=(Evidence(source=hit.source, quote=hit.passage.text),),
    )


def _describe_selection(query: Query, selection: Selection) -> str:
    lines = [f"Compared {plural(len(selection.candidates), 'passage')}."]
    if query.absent:
        lines.append(f"No file has: {query.absent}")
    if not selection.chosen:
        lines.append("None of the best passages belongs to this lane.")
    for hit in selection.chosen:
        lines.append(f"{hit.coverage:.0%} {hit.source}, {hit.place}: {one_line(hit.passage.text, 140)}")
    return "\n".join(lines)


async def compose_extracts(context: Context) -> Outcome:
    question, citable = context.job.contract.task, context.job.contract.citable
    results = {lane_of(given.node): given.result for given in context.job.inputs if given.result}
    lanes = {lane: _extracts(results[lane], citable) for lane in PLANS if lane in results}
    indexed = await _indexed(context)
    query = await _query(context)
    quoted = [extract.finding for extracts in lanes.values() for extract in extracts]
    match = await asyncio.to_thread(_match, query, quoted)
    searched = Searched(indexed.files, query.absent, indexed.skipped, match, query.model)
    draft = await asyncio.to_thread(compose, question, lanes, searched)
    files = {finding.evidence[0].source for finding in quoted}
    summary = f"{plural(len(quoted), 'passage')} quoted from {plural(len(files), 'file')}."
    if match != "close":
        summary = f"{VERDICTS[match].capitalize()}: {summary}"
        if query.absent:
            summary += f" No file has: {query.absent}."
        summary = " ".join(filter(None, (summary, skipped_text(indexed, " ", 2))))
    await _note(context, summary)
    return Result(summary=summary, output=draft, verdict=VERDICTS[match])


def _match(query: Query, quoted: list[Finding]) -> Match:
    """It goes by what the report quotes: the passage that matched well may have been withdrawn."""
    best = best_passages(query.hits())
    claims = {finding.claim for finding in quoted}
    if match_of(best) == match_of([hit for hit in best if _finding(hit).claim in claims]) == "close":
        return "close"
    return "weak" if best or quoted else "none"


def _extracts(result: Result, citable: tuple[str, ...] | None) -> list[Extract]:
    """Leaves out findings whose quote did not match, and those that a person has withdrawn."""
    named = {claim_id(finding.claim): finding for finding in result.findings if matched(finding)}
    return [
        Extract(found, result.output[name])
        for name, found in named.items()
        if citable is None or name in citable
    ]
