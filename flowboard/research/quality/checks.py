"""The quality checks. Each is one function under `@_check`, which gives its name and its default rule.

The function measures a value and says what to do if the check fails. Checks are listed in the order in which
they are defined here. Settings, waivers, screens and JSON output pick up a new one with no other change.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import is_primary, matched, unfinished_research
from flowboard.research.match import is_unanswered
from flowboard.research.quality.reviews import is_writer, reviewers_of, writes_from_claims
from flowboard.research.results import ResearchResults
from flowboard.research.sources.shown import is_excerpt_id
from flowboard.research.sources.urls import is_url, normalise
from flowboard.research.unread import file_coverage


class Rule(NamedTuple):
    """The threshold that a check's value must meet."""

    title: str
    unit: Literal["count", "share"]
    bound: Literal["min", "max"]
    threshold: float
    blocks: bool  # if false, a failure is only a warning


class Reading(NamedTuple):
    value: float | None  # None is "not measured", and `detail` then says why
    detail: str
    action: str = ""  # what to do if the check fails


Measure = Callable[[ResearchResults], Reading]

# Both are filled by `@_check`.
DEFAULT_RULES: dict[str, Rule] = {}
MEASURES: dict[str, Measure] = {}

_NO_MODEL = Reading(None, "needs a model")
_NO_DRAFT = Reading(None, "there is no draft yet")
_NO_CLAIMS = Reading(None, "there are no claims yet")
_NO_REVIEWER = Reading(None, "the graph has no reviewer")


def _check(name: str, default: Rule) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        assert name not in MEASURES, f"two checks are named {name}"
        DEFAULT_RULES[name] = default
        MEASURES[name] = measure
        return measure

    return register


def _share(part: int, whole: int, what: str, action: str, empty: Reading = _NO_CLAIMS) -> Reading:
    if not whole:
        return empty
    return Reading(part / whole, f"{part} of {whole} {what}", action)


@_check("evidence", Rule("Checked claims", "count", "min", 1, blocks=True))
def _evidence(research: ResearchResults) -> Reading:
    count = len(research.ledger.claims)
    unfinished = unfinished_research(research.state)
    if research.extractive:
        action = "Ask again in words that the files use, or with other --sources."
        if research.writer and research.writer.result:
            action = f"{research.writer.result.summary} {action}".strip()
        if count and is_unanswered(research.state):
            return Reading(0, f"weak match: the {plural(count, 'nearest passage')} may not answer", action)
    elif unfinished:
        action = f"Accept the result of {listed(unfinished)} when it is ready."
    else:
        action = "Add a researcher that opens sources and quotes them, and accept its result."
    return Reading(count, f"{plural(count, 'accepted claim')} with a matched quote", action)


@_check("claim-support", Rule("Claims with a quote", "share", "min", 0.5, blocks=True))
def _claim_support(research: ResearchResults) -> Reading:
    """Of this turn's research. An earlier lane cannot be retried, and no writer gets its guesses."""
    state = research.state
    results = (each for node, each in research.ledger.results.items() if state.nodes[node].turn == state.turn)
    findings = [finding for result in results for finding in result.findings]
    if not findings and state.follow_ups:
        return Reading(None, "this turn has no findings of its own")
    total, supported = len(findings), sum(bool(matched(finding)) for finding in findings)
    return _share(supported, total, "findings have a matched quote", _ask_for_quotes(research))


@_check("unsupported-claims", Rule("Unsupported claims", "count", "max", 0, blocks=False))
def _unsupported_claims(research: ResearchResults) -> Reading:
    count = len(research.ledger.unsupported)
    if not count and not research.ledger.claims:
        return _NO_CLAIMS
    return Reading(count, f"{plural(count, 'finding')} kept from the writer", _ask_for_quotes(research))


def _ask_for_quotes(research: ResearchResults) -> str:
    nodes = listed(dict.fromkeys(node for node, _ in research.ledger.unsupported)) or "the research"
    return f"Retry {nodes}, or add a lane, asking for an exact quote from an opened source for each finding."


@_check("quote-verification", Rule("Quotes matched", "share", "min", 0.8, blocks=False))
def _quote_verification(research: ResearchResults) -> Reading:
    results = research.ledger.results
    found = sum(len(matched(finding)) for result in results.values() for finding in result.findings)
    dropped = sum(len(result.dropped) for result in results.values())
    nodes = listed(node for node, result in results.items() if result.dropped)
    action = f"Retry {nodes}, asking for quotes that are copied word for word."
    return _share(found, found + dropped, "quotes are in their source", action)


@_check("source-diversity", Rule("Distinct sources", "count", "min", 2, blocks=False))
def _source_diversity(research: ResearchResults) -> Reading:
    origins = {origin for claim in research.ledger.claims for origin in claim.origins}
    if not origins:
        return _NO_CLAIMS
    others = "sites or files" if research.state.settings.web else "files"
    action = "Add other --sources." if research.extractive else f"Add a researcher for other {others}."
    return Reading(len(origins), listed(sorted(origins), 3), action)


@_check("primary-sources", Rule("Primary sources", "share", "min", 0.3, blocks=False))
def _primary_sources(research: ResearchResults) -> Reading:
    sources = {normalise(each.source) for claim in research.ledger.claims for each in claim.evidence}
    primary = sum(is_primary(source, research.primary_hosts) for source in sources)
    action = "Add a researcher for original documents, or list their hosts in quality.primaryHosts."
    return _share(primary, len(sources), "cited sources are primary", action)


@_check("fetch-coverage", Rule("Fetch coverage", "share", "min", 0.7, blocks=False))
def _fetch_coverage(research: ResearchResults) -> Reading:
    """The lower of two shares, so that a thousand good files do not hide ten dead links."""
    asked, files = _asked_for(research), file_coverage(research.ledger.results.values())
    if files is None or files.whole == files.files:
        return asked
    if asked.value is not None and asked.value < files.whole / files.files:
        return asked
    what = f"files could be read whole; not {listed((each.source for each in files.unread), 3)}"
    return _share(files.whole, files.files, what, _about_unread(research))


def _about_unread(research: ResearchResults, lacking: Sequence[str] = ()) -> str:
    """A supervisor reads this too. It cannot repair a file, and finds other copies only on the web."""
    if research.extractive:
        return "The report says what was not read, and why. Fix those files, and ask again."
    pages = [source for source in lacking if is_url(source)]
    if pages and research.state.settings.web:
        return f"Add a researcher to find other copies of {listed(pages, 3)}."
    return "Go on with what could be read. The rest takes a new run, with readable copies from the user."


def _asked_for(research: ResearchResults) -> Reading:
    results = research.ledger.results.values()
    facts = [fact for result in results for fact in result.facts]
    quoted = [each for result in results for finding in result.findings for each in matched(finding)]
    # Texts are counted by hash, because a redirect gives one text two names.
    hashes = {normalise(each.source): each.sha256 for each in quoted if not is_excerpt_id(each.sha256)}
    hashes |= {normalise(fact.subject): fact.detail for fact in facts if fact.kind == "opened"}
    in_part = {hashes.get(normalise(fact.subject)) for fact in facts if fact.in_part} - {None}
    wanted = [fact.subject for fact in facts if fact.kind == "open_failed"]
    wanted += [each.source for result in results for each in result.dropped]
    unread = sorted(set(map(normalise, wanted)) - set(hashes))
    texts = len(set(hashes.values()))
    lacking = [*unread, *sorted(name for name, sha256 in hashes.items() if sha256 in in_part)]
    action = _about_unread(research, lacking)
    what = "sources that were asked for or cited could be read" + (" whole" if in_part else "")
    nothing = Reading(None, "no source was asked for")
    return _share(texts - len(in_part), texts + len(unread), what, action, nothing)


@_check("lane-duplicates", Rule("Cross-lane duplicates", "share", "max", 0.5, blocks=False))
def _lane_duplicates(research: ResearchResults) -> Reading:
    if research.extractive:
        return Reading(None, "extractive lanes never take the same passage")
    lanes = {node for node in research.ledger.results if research.state.nodes[node].spec.kind == "research"}
    if len(lanes) < 2:
        return Reading(None, "needs two lanes")
    claims = research.ledger.claims
    repeated = sum(len(lanes.intersection(claim.nodes)) > 1 for claim in claims)
    action = "Give further lanes questions that do not overlap."
    return _share(repeated, len(claims), "claims were found by more than one lane", action)


@_check("open-gaps", Rule("Open gaps", "count", "max", 0, blocks=True))
def _open_gaps(research: ResearchResults) -> Reading:
    return _open_concerns(research, "gap")


@_check("open-conflicts", Rule("Open conflicts", "count", "max", 0, blocks=True))
def _open_conflicts(research: ResearchResults) -> Reading:
    return _open_concerns(research, "conflict")


def _open_concerns(research: ResearchResults, kind: str) -> Reading:
    if research.extractive:
        return _NO_MODEL
    if not research.ledger.results:
        return Reading(None, "no research is accepted yet")
    still_open = research.open(kind)
    unassigned = [each.id for each in still_open if not each.verifier]
    unresolved = [each.id for each in still_open if research.left_unresolved(each)]
    verifiers = [each.verifier for each in still_open if each.verifier and each.id not in unresolved]
    steps = []
    if unassigned:
        steps.append(
            f"Add a research-verifier that `resolves` {listed(unassigned, 10)}, "
            "or record a decision on each that says why it can stay unresolved."
        )
    if unresolved:
        steps.append(
            f"The verifier did not settle all of {listed(unresolved, 10)}: record a decision on each "
            "that says what the report should say, or add another verifier."
        )
    if verifiers:
        steps.append(f"Wait for {listed(dict.fromkeys(verifiers))}, and accept the result.")
    total = sum(each.kind == kind for each in research.concerns)
    detail = f"{len(still_open)} of {total} still open" if total else "none was reported"
    return Reading(len(still_open), detail, " ".join(steps))


@_check("draft", Rule("Accepted draft", "count", "min", 1, blocks=True))
def _draft(research: ResearchResults) -> Reading:
    state = research.state
    writers = (node for node in state.nodes.values() if is_writer(node.spec) and node.turn == state.turn)
    writer = research.writer or next(writers, None)
    if writer is None and not research.mode.requires_report:
        return Reading(None, "the graph has no writer")
    if writer is None or writer.status in ("superseded", "skipped", "cancelled"):
        return Reading(0, "no writer has a draft", "Add a research-writer that needs the research.")
    if research.mode.requires_report and writer.turn < state.turn:
        return Reading(0, f"{writer.id} answers an earlier question", "Add a new research-writer.")
    if research.mode.requires_report and not writes_from_claims(state, writer):
        return Reading(0, f"{writer.id} is not a writer", "Deliver the node of a research-writer.")
    actions = {
        "completed": f"Accept {writer.id}, or retry it with feedback.",
        "failed": f"Retry {writer.id}.",
        "rejected": f"Retry {writer.id} with feedback.",
    }
    action = actions.get(writer.status, f"Wait for {writer.id}.")
    return Reading(int(writer.status == "accepted"), f"{writer.id} is {writer.status}", action)


@_check("late-claims", Rule("Claims after the draft", "count", "max", 0, blocks=False))
def _late_claims(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    started = research.writer.attempts[-1].started_at
    nodes = research.state.nodes
    late = [claim for claim in research.ledger.claims if nodes[claim.nodes[0]].since > started]
    detail = f"{plural(len(late), 'claim')} that the writer has not seen"
    return Reading(len(late), detail, f"Retry {research.writer.id}, so that it can use them.")


@_check("stray-citations", Rule("Unrecorded citations", "count", "max", 0, blocks=True))
def _stray_citations(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    strays = research.draft.strays(research.citable)
    detail = f"not an accepted claim: {listed(strays)}" if strays else "only accepted claims are cited"
    action = f"Retry {research.writer.id}, asking it to remove the statements that rely on them."
    return Reading(len(strays), detail, action)


@_check("citation-coverage", Rule("Citation coverage", "share", "min", 0.6, blocks=True))
def _citation_coverage(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    statements = [each for each in research.draft.sentences if each.needs_citation or each.cites]
    if research.extractive:  # it states nothing in its own words, so only the quoted passages count
        statements = [each for each in statements if each.quoted]
    accepted = research.ledger.by_id
    uncited = [each.text for each in statements if not any(claim in accepted for claim in each.cites)]
    examples = "".join(f' "{one_line(text, 80)}"' for text in uncited[:3])
    action = f"Retry {research.writer.id}, asking it to cite or remove each uncited statement.{examples}"
    empty = Reading(0, "the draft cites nothing", action) if research.ledger.claims else _NO_CLAIMS
    return _share(len(statements) - len(uncited), len(statements), "statements cite a claim", action, empty)


@_check("review", Rule("Approving review", "count", "min", 1, blocks=True))
def _review(research: ResearchResults) -> Reading:
    if not research.reviewable:
        return _NO_MODEL if research.extractive else _NO_REVIEWER
    if not (research.draft and research.writer):
        return _NO_DRAFT
    writer, reviews = research.writer.id, research.reviews
    against = [node for node, review in reviews.items() if review.verdict != "approve"]
    if against:
        action = f"Retry {writer} with feedback: it is shown the review, and its reviewer runs again."
        return Reading(0, f"{listed(against)} did not approve the draft", action)
    action = f"Add a research-reviewer that needs {writer}."
    for node in reviewers_of(research.state, research.writer):
        if node.id in reviews:
            continue
        if node.status == "accepted":
            action = f"Retry {node.id}: it reviewed an older draft."
        elif node.status == "completed":
            action = f"Accept the result of {node.id}. If its verdict is revise, then retry {writer}."
        else:
            action = f"Wait for {node.id}."
    detail = f"approved by {listed(reviews)}" if reviews else "this draft has no accepted review"
    return Reading(len(reviews), detail, action)


@_check("sentence-support", Rule("Sentences supported", "share", "min", 1.0, blocks=True))
def _sentence_support(research: ResearchResults) -> Reading:
    if not research.reviewable:
        return _NO_MODEL if research.extractive else _NO_REVIEWER
    if not (research.draft and research.writer):
        return _NO_DRAFT
    if not research.reviews:
        return Reading(None, "not reviewed yet")
    support = [judgement.support for judgement in research.judgements.values()]
    if set(support) == {"not judged"} and not research.draft_check:  # as it was for earlier releases' runs
        return Reading(None, "the review judged no single citation")
    writer = research.writer.id
    if "unsupported" in support:
        action = f"Retry {writer} with feedback: it is shown the sentences that were not supported."
    else:
        action = f"Add another research-reviewer that needs {writer}: it gets those not judged yet."
    what = "citations were judged to support their sentence"
    return _share(support.count("supported"), len(support), what, action, Reading(None, "nothing is cited"))
