"""What each named check measures, and what to do when it fails."""

from collections.abc import Callable
from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import is_primary, matched, research_under_way
from flowboard.research.quality.reviews import is_writer, reviewers_of, writes_from_claims
from flowboard.research.sources.urls import normalise
from flowboard.research.state import ResearchState


class Reading(NamedTuple):
    value: float | None  # None is "not measured", and `detail` then says why
    detail: str
    action: str = ""


_NO_MODEL = Reading(None, "needs a model")
_NO_DRAFT = Reading(None, "there is no draft yet")
_NO_CLAIMS = Reading(None, "there are no claims yet")
_NO_REVIEWER = Reading(None, "the graph has no reviewer")


def _share(part: int, whole: int, what: str, action: str, empty: Reading = _NO_CLAIMS) -> Reading:
    return Reading(part / whole, f"{part} of {whole} {what}", action) if whole else empty


def _evidence(research: ResearchState) -> Reading:
    count = len(research.ledger.claims)
    action = "Add a researcher that opens sources and quotes them, and accept its result."
    if research.extractive:
        why = research.writer.result.summary if research.writer and research.writer.result else ""
        action = f"{why} Ask again in words that the files use, or with other --sources.".strip()
    elif lanes := research_under_way(research.state):
        action = f"Accept the result of {listed(lanes)} when it is in."
    return Reading(count, f"{plural(count, 'accepted claim')} with a matched quote", action)


def _back_to_research(research: ResearchState) -> str:
    nodes = listed(dict.fromkeys(node for node, _ in research.ledger.unsupported)) or "the research"
    return f"Retry {nodes}, or add a lane, asking for an exact quote from an opened source for each finding."


def _claim_support(research: ResearchState) -> Reading:
    total = sum(len(result.findings) for result in research.ledger.results.values())
    supported = total - len(research.ledger.unsupported)
    return _share(supported, total, "findings have a matched quote", _back_to_research(research))


def _unsupported_claims(research: ResearchState) -> Reading:
    count = len(research.ledger.unsupported)
    if not count and not research.ledger.claims:
        return _NO_CLAIMS
    return Reading(count, f"{plural(count, 'finding')} kept from the writer", _back_to_research(research))


def _quote_verification(research: ResearchState) -> Reading:
    results = research.ledger.results
    found = sum(len(matched(finding)) for result in results.values() for finding in result.findings)
    dropped = sum(len(result.dropped) for result in results.values())
    nodes = listed(node for node, result in results.items() if result.dropped)
    action = f"Retry {nodes}, asking for quotes that are copied word for word."
    return _share(found, found + dropped, "quotes are in their source", action)


def _source_diversity(research: ResearchState) -> Reading:
    origins = {origin for claim in research.ledger.claims for origin in claim.origins}
    if not origins:
        return _NO_CLAIMS
    action = "Add other --sources." if research.extractive else "Add a researcher for other sites or files."
    return Reading(len(origins), listed(sorted(origins), 3), action)


def _primary_sources(research: ResearchState) -> Reading:
    sources = {normalise(each.source) for claim in research.ledger.claims for each in claim.evidence}
    primary = sum(is_primary(source, research.policy.primary_hosts) for source in sources)
    action = "Add a researcher for original documents, or list their hosts in quality.primaryHosts."
    return _share(primary, len(sources), "cited sources are primary", action)


def _fetch_coverage(research: ResearchState) -> Reading:
    results = research.ledger.results.values()
    facts = [fact for result in results for fact in result.facts]
    quoted = [each for result in results for finding in result.findings for each in matched(finding)]
    # By name, the hash of what was read. A redirect gives one text two names.
    read = {normalise(each.source): each.sha256 for each in quoted}
    read |= {normalise(fact.subject): fact.detail for fact in facts if fact.kind == "opened"}
    wanted = [fact.subject for fact in facts if fact.kind == "open_failed"]
    wanted += [each.source for result in results for each in result.dropped]
    unread = sorted(set(map(normalise, wanted)) - set(read))
    texts = len(set(read.values()))
    action = f"Add a researcher to find other copies of {listed(unread, 3)}."
    what = "sources that were asked for or cited could be read"
    return _share(texts, texts + len(unread), what, action, Reading(None, "no source was asked for"))


def _lane_duplicates(research: ResearchState) -> Reading:
    lanes = {node for node in research.ledger.results if research.state.nodes[node].spec.kind == "research"}
    if research.extractive:
        return Reading(None, "extractive lanes never take the same passage")
    if len(lanes) < 2:
        return Reading(None, "needs two lanes")
    claims = research.ledger.claims
    repeated = sum(len(lanes.intersection(claim.nodes)) > 1 for claim in claims)
    action = "Give further lanes questions that do not overlap."
    return _share(repeated, len(claims), "claims were found by more than one lane", action)


def _open(research: ResearchState, kind: str) -> Reading:
    if research.extractive:
        return _NO_MODEL
    if not research.ledger.results:
        return Reading(None, "no research is accepted yet")
    still, steps = research.open(kind), []
    if unattended := [each.id for each in still if not each.verifier]:
        steps.append(
            f"Add a research-verifier that `resolves` {listed(unattended, 10)}, "
            "or record a decision on each that says why it can stand."
        )
    if unsettled := [each.id for each in still if research.gave_up(each)]:
        steps.append(
            f"The verifier did not settle all of {listed(unsettled, 10)}: record a decision on each "
            "that says what the report is to say, or add another verifier."
        )
    if verifiers := dict.fromkeys(
        each.verifier for each in still if each.verifier and each.id not in unsettled
    ):
        steps.append(f"Wait for {listed(verifiers)}, and accept the result.")
    total = sum(each.kind == kind for each in research.concerns)
    detail = f"{len(still)} of {total} still open" if total else "none was reported"
    return Reading(len(still), detail, " ".join(steps))


def _draft(research: ResearchState) -> Reading:
    state = research.state
    writer = research.writer or next((n for n in state.nodes.values() if is_writer(n.spec)), None)
    if writer is None and not research.mode.requires_report:
        return Reading(None, "the graph has no writer")
    if writer is None or writer.status in ("superseded", "skipped", "cancelled"):
        return Reading(0, "no writer has a draft", "Add a research-writer that needs the research.")
    if not writes_from_claims(state, writer) and research.mode.requires_report:
        return Reading(0, f"{writer.id} is not a writer", "Deliver the node of a research-writer.")
    action = {
        "completed": f"Accept {writer.id}, or retry it with feedback.",
        "failed": f"Retry {writer.id}.",
        "rejected": f"Retry {writer.id} with feedback.",
    }.get(writer.status, f"Wait for {writer.id}.")
    return Reading(writer.status == "accepted", f"{writer.id} is {writer.status}", action)


def _late_claims(research: ResearchState) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    began, nodes = research.writer.attempts[-1].started_at, research.state.nodes
    late = [claim for claim in research.ledger.claims if nodes[claim.nodes[0]].since > began]
    detail = f"{plural(len(late), 'claim')} that the writer has not seen"
    return Reading(len(late), detail, f"Retry {research.writer.id}, so that it can use them.")


def _stray_citations(research: ResearchState) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    strays = research.draft.strays(research.citable)
    detail = f"not an accepted claim: {listed(strays)}" if strays else "only accepted claims are cited"
    return Reading(
        len(strays), detail, f"Retry {research.writer.id}, asking it to take out what rests on them."
    )


def _citation_coverage(research: ResearchState) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    # An extractive draft states nothing in its own words, so only its passages count.
    states = [s for s in research.draft.sentences if s.quoted or not research.extractive]
    states = [s for s in states if s.needs_citation or s.cites]
    bare = [s.text for s in states if not any(claim in research.ledger.by_id for claim in s.cites)]
    examples = "".join(f' "{one_line(text, 80)}"' for text in bare[:3])
    action = f"Retry {research.writer.id}, asking it to cite or cut each bare statement.{examples}"
    empty = Reading(0, "the draft cites nothing", action) if research.ledger.claims else _NO_CLAIMS
    return _share(len(states) - len(bare), len(states), "statements cite a claim", action, empty)


def _unreviewable(research: ResearchState) -> Reading | None:
    if not research.reviewable:
        return _NO_MODEL if research.extractive else _NO_REVIEWER
    return None if research.draft else _NO_DRAFT


def _review(research: ResearchState) -> Reading:
    if (reading := _unreviewable(research)) or not research.writer:
        return reading or _NO_DRAFT
    writer, reviews = research.writer.id, research.reviews
    if against := [node for node, review in reviews.items() if review.verdict != "approve"]:
        action = f"Retry {writer} with feedback: it is shown the review, and its reviewer runs again."
        return Reading(0, f"{listed(against)} did not approve the draft", action)
    action = f"Add a research-reviewer that needs {writer}."
    for node in reviewers_of(research.state, research.writer):
        if node.id not in reviews:
            stale = f"Retry {node.id}: it reviewed an older draft."
            waits = f"Accept the result of {node.id}. If its verdict is revise, then retry {writer}."
            steps = {"accepted": stale, "completed": waits}
            action = steps.get(node.status, f"Wait for {node.id}.")
    detail = f"approved by {listed(reviews)}" if reviews else "this draft has no accepted review"
    return Reading(len(reviews), detail, action)


def _sentence_support(research: ResearchState) -> Reading:
    if (reading := _unreviewable(research)) or not research.writer:
        return reading or _NO_DRAFT
    if not research.reviews:
        return Reading(None, "not reviewed yet")
    states = [judgement.support for judgement in research.judgements.values()]
    if set(states) == {"not judged"}:
        return Reading(None, "the review judged no single citation")
    action = (
        f"Retry {research.writer.id} with feedback: it is shown the sentences that were not supported."
        if "unsupported" in states
        else f"Add another research-reviewer that needs {research.writer.id}: it gets those not judged yet."
    )
    what = "citations were judged to support their sentence"
    return _share(states.count("supported"), len(states), what, action, Reading(None, "nothing is cited"))


MEASURES: dict[str, Callable[[ResearchState], Reading]] = {
    "evidence": _evidence,
    "claim-support": _claim_support,
    "unsupported-claims": _unsupported_claims,
    "quote-verification": _quote_verification,
    "source-diversity": _source_diversity,
    "primary-sources": _primary_sources,
    "fetch-coverage": _fetch_coverage,
    "lane-duplicates": _lane_duplicates,
    "open-gaps": lambda research: _open(research, "gap"),
    "open-conflicts": lambda research: _open(research, "conflict"),
    "draft": _draft,
    "late-claims": _late_claims,
    "stray-citations": _stray_citations,
    "citation-coverage": _citation_coverage,
    "review": _review,
    "sentence-support": _sentence_support,
}
