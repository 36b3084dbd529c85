"""Checks a result before it is recorded: its quotes, a draft's citations, or a review's format."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import listed
from flowboard.domain.job import DraftTerms, SavedSource
from flowboard.domain.masked_values import masked
from flowboard.domain.result import Evidence, Finding, Result
from flowboard.domain.runner import SourceStore
from flowboard.domain.words import one_line
from flowboard.research.checking.feedback import problems_of
from flowboard.research.diff_quotes import diff_source, find_in_diff
from flowboard.research.mode import RESEARCH_KINDS
from flowboard.research.quality.reviews import REVIEW_FORM, VERDICTS, pleas_to_clear, read_review
from flowboard.research.quotes import MAX_QUOTE, Miss, QuoteMatch, as_kept, find_quote, locate
from flowboard.research.readers.document import Document
from flowboard.research.reports.drafts import CLAIM_ID, read_draft
from flowboard.research.sources.saved_documents import notes_source
from flowboard.research.sources.shown import is_excerpt_id
from flowboard.research.sources.urls import is_url, normalise
from flowboard.research.table_rows import table_row

_MAX_PROBLEMS = 20
_MAX_HINTED_SOURCE = 500_000  # characters
_MISS_MESSAGES: dict[Miss, str] = {
    "absent": "is not in that source. Copy one unbroken passage word for word, with no '...'.",
    "short": "is too short to show anything. Quote the whole sentence or line.",
    "long": f"is longer than {MAX_QUOTE} characters. Quote only the sentences that support the claim.",
    "cut": "leaves out a negation, a sign or part of a figure next to it. Quote the whole sentence.",
}


class Checked(NamedTuple):
    result: Result  # with locators set, and the quotes that failed moved to `dropped`
    problems: list[str]  # for the agent, which gets one chance to fix them
    fatal: bool = False  # the result is unusable as it is


class SourceTexts(Protocol):
    def name_of(self, source: str) -> str: ...

    def versions(self, source: str) -> list[str]: ...

    def text(self, sha256: str) -> str: ...


class _QuotedSources:
    """The sources that one result quotes, in memory."""

    def __init__(self) -> None:
        self._saved: dict[str, SavedSource] = {}
        self._texts: dict[str, str] = {}

    async def load(self, store: SourceStore, source: str) -> None:
        saved = await store.find_source(source)
        self._saved[source] = saved
        for sha256 in saved.versions:
            if sha256 not in self._texts:
                self._texts[sha256] = await store.read_source(sha256)

    async def load_places(self, store: SourceStore, source: str) -> None:
        saved = self._saved[source]
        for sha256 in saved.versions:
            if not is_excerpt_id(sha256):
                await self.load(store, notes_source(saved.name, sha256))

    async def pin(self, store: SourceStore, source: str, text: str) -> None:
        """Check against this text, in place of the versions that were read in other copies of the project."""
        saved = self._saved[source]
        sha256 = await store.save_source(saved.name, text, [])
        excerpts = filter(is_excerpt_id, saved.versions)
        self._saved[source] = saved.model_copy(update={"versions": (sha256, *excerpts)})
        self._texts[sha256] = text

    async def load_diff(self, store: SourceStore, path: str, patch: str | None) -> None:
        """The diff that is given, or else the one that was frozen when the run began."""
        name = diff_source(path)
        if patch is None:
            await self.load(store, name)
            return
        sha256 = await store.save_source(name, patch, [])
        self._saved[name] = SavedSource(name=name, versions=(sha256,))
        self._texts[sha256] = patch

    def name_of(self, source: str) -> str:
        return self._saved[source].name

    def versions(self, source: str) -> list[str]:
        saved = self._saved.get(source)
        return list(saved.versions) if saved else []

    def text(self, sha256: str) -> str:
        return self._texts[sha256]


async def check_against_store(
    result: Result,
    store: SourceStore,
    citable: Sequence[str] | None,
    kind: str,
    diffs: Mapping[str, str] | None = None,
    files: Mapping[str, str] | None = None,
) -> Checked:
    """`diffs` has, by path, the change that the agent was given to judge, and `files` the texts with it."""
    result = masked(result, last_known_keys())  # as the saved sources are
    sources = _QuotedSources()
    for source in {each.source for finding in result.findings for each in finding.evidence}:
        await sources.load(store, source)
        await sources.load_places(store, source)
        path = normalise(sources.name_of(source))
        if files and source in files and sources.versions(source):
            await sources.pin(store, source, files[source])
        if diffs is None and not is_url(path):
            await sources.load_diff(store, path, None)
        elif diffs and path in diffs:
            await sources.load_diff(store, path, diffs[path])
    return await asyncio.to_thread(check_result, result, sources, citable, kind)


def check_result(result: Result, library: SourceTexts, citable: Sequence[str] | None, kind: str) -> Checked:
    """Slow for long sources, so call it off the event loop."""
    result, problems = _check_findings(result, library, needs_evidence=kind in RESEARCH_KINDS)
    if len(problems) > _MAX_PROBLEMS:
        problems[_MAX_PROBLEMS:] = [f"{len(problems) - _MAX_PROBLEMS} more quotes failed in such ways."]
    if citable is None:
        return Checked(result, problems)
    if kind == "reviewer":
        return Checked(result, problems + _review_problems(result, citable), fatal=not _has_verdict(result))
    errors = _draft_errors(result, citable)
    if errors:
        return Checked(result, problems + errors, fatal=True)
    return Checked(result, problems + _missing_citations(result, citable))


async def check_terms_in_store(checked: Checked, store: SourceStore, terms: DraftTerms, kind: str) -> Checked:
    hashes = {each.sha256 for quotes in terms.claims.values() for each in quotes if each.sha256}
    texts = {}
    for sha256 in sorted(hashes):
        with suppress(FileNotFoundError):  # without its saved text, a source vouches only for its quotes
            texts[sha256] = await store.read_source(sha256)
    return await asyncio.to_thread(check_terms, checked, texts, terms, kind)


def check_terms(checked: Checked, texts: Mapping[str, str], terms: DraftTerms, kind: str) -> Checked:
    """Adds to a result what code finds in its draft or, to a review, the flags that it clears."""
    # Their patterns are slow to compile.
    from flowboard.research.checking.checker import check_draft
    from flowboard.research.checking.clearing import with_cleared
    from flowboard.research.checking.summary import marked_summary

    result = checked.result
    if kind == "reviewer":
        result, refusals = with_cleared(result, pleas_to_clear(result), terms, texts)
        return Checked(result, checked.problems + refusals, checked.fatal)
    check = check_draft(result.text, terms, texts).model_copy(update={"requests": result.gaps})
    problems = checked.problems + problems_of(check, terms.length)
    if result.summary != result.text or check.flags:
        summary = marked_summary(result.summary, result.text, check, terms.question)
        # A draft that is its own summary stays as it was written, since its flags have places in it.
        output = result.text if result.output is None else result.output
        result = result.model_copy(update={"summary": summary, "output": output})
    return Checked(result.model_copy(update={"draft_check": check}), problems, checked.fatal)


def _check_findings(result: Result, library: SourceTexts, needs_evidence: bool) -> tuple[Result, list[str]]:
    given = dict.fromkeys(each for finding in result.findings for each in finding.evidence)
    # Source by source, so that each is tokenised only once.
    outcomes = {each: _check_quote(each, library) for each in sorted(given, key=lambda each: each.source)}
    findings: list[Finding] = []
    dropped, problems = [], []
    for number, finding in enumerate(result.findings, 1):
        kept, unmatched = [], []
        for each in finding.evidence:
            outcome = outcomes[each]
            if isinstance(outcome, Evidence):
                kept.append(outcome)
            else:
                unmatched.append(Evidence(source=each.source, quote=each.quote))
                problems.append(f"Finding {number}: {outcome}")
        if needs_evidence and not finding.evidence:
            problems.append(f"Finding {number} has no evidence. Add a source and a quote, or make it a gap.")
        dropped += unmatched
        update = {"evidence": tuple(kept)}
        if unmatched and not kept:
            update["unmatched"] = tuple(unmatched)
        findings.append(finding.model_copy(update=update))
    return result.model_copy(update={"findings": tuple(findings), "dropped": tuple(dropped)}), problems


def _check_quote(evidence: Evidence, library: SourceTexts) -> Evidence | str:
    """The evidence with its locator, or what is wrong with it."""
    source = library.name_of(evidence.source)
    versions = library.versions(evidence.source)
    diffs = library.versions(diff_source(source))
    if diffs:
        changed = find_in_diff(library.text(diffs[0]), evidence.quote)
        if changed:
            return Evidence(source=normalise(source), sha256=diffs[0], **changed._asdict())
        # The frozen file was saved first, and comes before what was read from the disk later.
        frozen = [each for each in versions if not is_excerpt_id(each)][-1:]
        versions = list(dict.fromkeys([*frozen, *versions]))
    if not versions:
        # It names no web tool, because the run may have none.
        how = "if you have a tool for web pages" if is_url(source) else "with read"
        return (
            f"'{one_line(source, 200)}' was not opened in this run. If you did open it, name it exactly as "
            f"the tool did. If not, open it {how} and quote from that (a snippet is not a "
            "source), or drop this evidence."
        )
    misses: list[Miss] = []
    for sha256 in versions:
        text = library.text(sha256)
        found = find_quote(text, evidence.quote)
        if isinstance(found, QuoteMatch):
            quote, locator = as_kept(text, evidence.quote, found), locate(source, text, found)
            document = Document(text)
            if notes := library.versions(notes_source(source, sha256)):
                document = Document.stored(text, library.text(notes[0]))
                locator = document.locate(*found)
            row = table_row(source, document, found)
            return Evidence(source=source, quote=quote, locator=locator, sha256=sha256, row=row)
        misses.append(found)
    hint = _nearest(library.text(versions[0]), evidence.quote) if misses[0] == "absent" else ""
    return f'the quote "{one_line(evidence.quote, 80)}" from {source} {_MISS_MESSAGES[misses[0]]}{hint}'


def _nearest(text: str, quote: str) -> str:
    from rapidfuzz import fuzz

    if len(text) > _MAX_HINTED_SOURCE:
        return ""
    near = fuzz.partial_ratio_alignment(one_line(quote)[:200], text, score_cutoff=75)
    if near is None:
        return ""
    passage = one_line(text[max(0, near.dest_start - 40) : near.dest_end + 60])
    return f" The source has, nearest to it: …{passage}…"


def _draft_errors(result: Result, citable: Sequence[str]) -> list[str]:
    if not isinstance(result.output, str | None):
        return ["`output` must be the whole report as one Markdown string."]
    if unknown := read_draft(result.text).strays(citable):
        return [
            f"The report cites what is not an accepted claim: {listed(unknown, 10)}. Cite only the claim ids "
            "that you were given, each in square brackets. Write no URLs, links, reference numbers or source "
            "list: they are added for you. Take out any statement that no claim supports."
        ]
    return []


def _missing_citations(result: Result, citable: Sequence[str]) -> list[str]:
    example = next(filter(CLAIM_ID.fullmatch, citable), None)
    if example is None or read_draft(result.text).citations:
        return []
    return [
        f"`output` cites no claim. Put the report there, and end each factual sentence like this: [{example}]"
    ]


def _has_verdict(result: Result) -> bool:
    return read_review(result).verdict in VERDICTS


def _review_problems(result: Result, labels: Sequence[str]) -> list[str]:
    review = read_review(result)
    problems = [] if _has_verdict(result) else ['`verdict` must be "approve" or "revise".']
    if missing := [label for label in labels if label not in review.judgements]:
        problems.append(f"Not judged: {listed(missing, 40)}. Put every label in `output`: {REVIEW_FORM}")
    if unknown := sorted(set(review.judgements) - set(labels)):
        problems.append(f"These are not labels from your list of citations: {listed(unknown, 10)}.")
    if review.verdict == "approve" and any(j.support == "unsupported" for j in review.judgements.values()):
        problems.append('With an unsupported citation, `verdict` must be "revise".')
    return problems
