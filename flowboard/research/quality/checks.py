"""The quality checks. Each is one function under `@_check`, which gives its name and its default rule.

The function measures a value and says what to do if the check fails. Checks are listed in the order in which
they are defined here. Settings, waivers, screens and JSON output pick up a new one with no other change.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.words import one_line
from flowboard.i18n import deferred, joined, mark, trn
from flowboard.research.claims import is_primary, matched, unfinished_research
from flowboard.research.match import is_unanswered
from flowboard.research.quality.reviews import is_writer, reviewers_of, writes_from_claims
from flowboard.research.reports.unread import file_coverage
from flowboard.research.results import ResearchResults
from flowboard.research.sources.shown import is_excerpt_id
from flowboard.research.sources.urls import is_url, normalise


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

_NO_MODEL = Reading(None, mark("needs a model"))
_NO_DRAFT = Reading(None, mark("there is no draft yet"))
_NO_CLAIMS = Reading(None, mark("there are no claims yet"))
_NO_REVIEWER = Reading(None, mark("the graph has no reviewer"))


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
    return Reading(part / whole, mark("{part} of {whole} {what}", part=part, whole=whole, what=what), action)


@_check("evidence", Rule(mark("Checked claims"), "count", "min", 1, blocks=True))
def _evidence(research: ResearchResults) -> Reading:
    count = len(research.ledger.claims)
    unfinished = unfinished_research(research.state)
    if research.extractive:
        action = mark("Ask again in words that the files use, or with other --sources.")
        if research.writer and research.writer.result:
            action = joined(" ", filter(None, [research.writer.result.summary, action]))
        if count and is_unanswered(research.state):
            return Reading(
                0,
                deferred(
                    lambda: trn(
                        "weak match: the {n} nearest passage may not answer",
                        "weak match: the {n} nearest passages may not answer",
                        count,
                    )
                ),
                action,
            )
    elif unfinished:
        action = mark("Accept the result of {names} when it is ready.", names=listed(unfinished))
    else:
        action = mark("Add a researcher that opens sources and quotes them, and accept its result.")
    return Reading(
        count,
        deferred(
            lambda: trn(
                "{n} accepted claim with a matched quote", "{n} accepted claims with a matched quote", count
            )
        ),
        action,
    )


@_check("claim-support", Rule(mark("Claims with a quote"), "share", "min", 0.5, blocks=True))
def _claim_support(research: ResearchResults) -> Reading:
    """Of this turn's research. An earlier lane cannot be retried, and no writer gets its guesses."""
    state = research.state
    results = (each for node, each in research.ledger.results.items() if state.nodes[node].turn == state.turn)
    findings = [finding for result in results for finding in result.findings]
    if not findings and state.follow_ups:
        return Reading(None, mark("this turn has no findings of its own"))
    total, supported = len(findings), sum(bool(matched(finding)) for finding in findings)
    return _share(supported, total, mark("findings have a matched quote"), _ask_for_quotes(research))


@_check("unsupported-claims", Rule(mark("Unsupported claims"), "count", "max", 0, blocks=False))
def _unsupported_claims(research: ResearchResults) -> Reading:
    count = len(research.ledger.unsupported)
    if not count and not research.ledger.claims:
        return _NO_CLAIMS
    return Reading(
        count,
        deferred(lambda: trn("{n} finding kept from the writer", "{n} findings kept from the writer", count)),
        _ask_for_quotes(research),
    )


def _ask_for_quotes(research: ResearchResults) -> str:
    nodes = listed(dict.fromkeys(node for node, _ in research.ledger.unsupported)) or mark("the research")
    return mark(
        "Retry {nodes}, or add a lane, asking for an exact quote from an opened source for each finding.",
        nodes=nodes,
    )


@_check("quote-verification", Rule(mark("Quotes matched"), "share", "min", 0.8, blocks=False))
def _quote_verification(research: ResearchResults) -> Reading:
    results = research.ledger.results
    found = sum(len(matched(finding)) for result in results.values() for finding in result.findings)
    dropped = sum(len(result.dropped) for result in results.values())
    nodes = listed(node for node, result in results.items() if result.dropped)
    action = mark("Retry {nodes}, asking for quotes that are copied word for word.", nodes=nodes)
    return _share(found, found + dropped, mark("quotes are in their source"), action)


@_check("source-diversity", Rule(mark("Distinct sources"), "count", "min", 2, blocks=False))
def _source_diversity(research: ResearchResults) -> Reading:
    origins = {origin for claim in research.ledger.claims for origin in claim.origins}
    if not origins:
        return _NO_CLAIMS
    others = mark("sites or files") if research.state.settings.web else mark("files")
    action = (
        mark("Add other --sources.")
        if research.extractive
        else mark("Add a researcher for other {others}.", others=others)
    )
    return Reading(len(origins), listed(sorted(origins), 3), action)


@_check("primary-sources", Rule(mark("Primary sources"), "share", "min", 0.3, blocks=False))
def _primary_sources(research: ResearchResults) -> Reading:
    sources = {normalise(each.source) for claim in research.ledger.claims for each in claim.evidence}
    primary = sum(is_primary(source, research.primary_hosts) for source in sources)
    action = mark("Add a researcher for original documents, or list their hosts in quality.primaryHosts.")
    return _share(primary, len(sources), mark("cited sources are primary"), action)


@_check("fetch-coverage", Rule(mark("Fetch coverage"), "share", "min", 0.7, blocks=False))
def _fetch_coverage(research: ResearchResults) -> Reading:
    """The lower of two shares, so that a thousand good files do not hide ten dead links."""
    asked, files = _asked_for(research), file_coverage(research.ledger.results.values())
    if files is None or files.whole == files.files:
        return asked
    if asked.value is not None and asked.value < files.whole / files.files:
        return asked
    what = mark(
        "files could be read whole; not {names}", names=listed((each.source for each in files.unread), 3)
    )
    return _share(files.whole, files.files, what, _about_unread(research))


def _about_unread(research: ResearchResults, lacking: Sequence[str] = ()) -> str:
    """A supervisor reads this too. It cannot repair a file, and finds other copies only on the web."""
    if research.extractive:
        return mark("The report says what was not read, and why. Fix those files, and ask again.")
    pages = [source for source in lacking if is_url(source)]
    if pages and research.state.settings.web:
        return mark("Add a researcher to find other copies of {names}.", names=listed(pages, 3))
    return mark(
        "Go on with what could be read. The rest takes a new run, with readable copies from the user."
    )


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
    what = mark("sources that were asked for or cited could be read")
    if in_part:
        what = mark("sources that were asked for or cited could be read whole")
    nothing = Reading(None, mark("no source was asked for"))
    return _share(texts - len(in_part), texts + len(unread), what, action, nothing)


@_check("lane-duplicates", Rule(mark("Cross-lane duplicates"), "share", "max", 0.5, blocks=False))
def _lane_duplicates(research: ResearchResults) -> Reading:
    if research.extractive:
        return Reading(None, mark("extractive lanes never take the same passage"))
    lanes = {node for node in research.ledger.results if research.state.nodes[node].spec.kind == "research"}
    if len(lanes) < 2:
        return Reading(None, mark("needs two lanes"))
    claims = research.ledger.claims
    repeated = sum(len(lanes.intersection(claim.nodes)) > 1 for claim in claims)
    action = mark("Give further lanes questions that do not overlap.")
    return _share(repeated, len(claims), mark("claims were found by more than one lane"), action)


@_check("open-gaps", Rule(mark("Open gaps"), "count", "max", 0, blocks=True))
def _open_gaps(research: ResearchResults) -> Reading:
    return _open_concerns(research, "gap")


@_check("open-conflicts", Rule(mark("Open conflicts"), "count", "max", 0, blocks=True))
def _open_conflicts(research: ResearchResults) -> Reading:
    return _open_concerns(research, "conflict")


def _open_concerns(research: ResearchResults, kind: str) -> Reading:
    if research.extractive:
        return _NO_MODEL
    if not research.ledger.results:
        return Reading(None, mark("no research is accepted yet"))
    still_open = research.open(kind)
    unassigned = [each.id for each in still_open if not each.verifier]
    unresolved = [each.id for each in still_open if research.left_unresolved(each)]
    verifiers = [each.verifier for each in still_open if each.verifier and each.id not in unresolved]
    steps = []
    if unassigned:
        steps.append(
            mark(
                "Add a research-verifier that `resolves` {names}, or record a decision on each that "
                "says why it can stay unresolved.",
                names=listed(unassigned, 10),
            )
        )
    if unresolved:
        steps.append(
            mark(
                "The verifier did not settle all of {names}: record a decision on each that says what "
                "the report should say, or add another verifier.",
                names=listed(unresolved, 10),
            )
        )
    if verifiers:
        steps.append(mark("Wait for {names}, and accept the result.", names=listed(dict.fromkeys(verifiers))))
    total = sum(each.kind == kind for each in research.concerns)
    detail = (
        mark("{count} of {total} still open", count=len(still_open), total=total)
        if total
        else mark("none was reported")
    )
    return Reading(len(still_open), detail, joined(" ", steps))


@_check("draft", Rule(mark("Accepted draft"), "count", "min", 1, blocks=True))
def _draft(research: ResearchResults) -> Reading:
    state = research.state
    writers = (node for node in state.nodes.values() if is_writer(node.spec) and node.turn == state.turn)
    writer = research.writer or next(writers, None)
    if writer is None and not research.mode.requires_report:
        return Reading(None, mark("the graph has no writer"))
    if writer is None or writer.status in ("superseded", "skipped", "cancelled"):
        return Reading(
            0, mark("no writer has a draft"), mark("Add a research-writer that needs the research.")
        )
    if research.mode.requires_report and writer.turn < state.turn:
        return Reading(
            0, mark("{id} answers an earlier question", id=writer.id), mark("Add a new research-writer.")
        )
    if research.mode.requires_report and not writes_from_claims(state, writer):
        return Reading(
            0, mark("{id} is not a writer", id=writer.id), mark("Deliver the node of a research-writer.")
        )
    actions = {
        "completed": mark("Accept {id}, or retry it with feedback.", id=writer.id),
        "failed": mark("Retry {id}.", id=writer.id),
        "rejected": mark("Retry {id} with feedback.", id=writer.id),
    }
    action = actions.get(writer.status, mark("Wait for {id}.", id=writer.id))
    return Reading(
        int(writer.status == "accepted"),
        mark("{node} is {status}", node=writer.id, status=mark(writer.status, context="term")),
        action,
    )


@_check("late-claims", Rule(mark("Claims after the draft"), "count", "max", 0, blocks=False))
def _late_claims(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    started = research.writer.attempts[-1].started_at
    nodes = research.state.nodes
    late = [claim for claim in research.ledger.claims if nodes[claim.nodes[0]].since > started]
    detail = deferred(
        lambda: trn(
            "{n} claim that the writer has not seen", "{n} claims that the writer has not seen", len(late)
        )
    )
    return Reading(len(late), detail, mark("Retry {id}, so that it can use them.", id=research.writer.id))


@_check("stray-citations", Rule(mark("Unrecorded citations"), "count", "max", 0, blocks=True))
def _stray_citations(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    strays = research.draft.strays(research.citable)
    detail = (
        mark("not an accepted claim: {names}", names=listed(strays))
        if strays
        else mark("only accepted claims are cited")
    )
    action = mark("Retry {id}, asking it to remove the statements that rely on them.", id=research.writer.id)
    return Reading(len(strays), detail, action)


@_check("citation-coverage", Rule(mark("Citation coverage"), "share", "min", 0.6, blocks=True))
def _citation_coverage(research: ResearchResults) -> Reading:
    if not (research.draft and research.writer):
        return _NO_DRAFT
    statements = [each for each in research.draft.sentences if each.needs_citation or each.cites]
    if research.extractive:  # it states nothing in its own words, so only the quoted passages count
        statements = [each for each in statements if each.quoted]
    accepted = research.ledger.by_id
    uncited = [each.text for each in statements if not any(claim in accepted for claim in each.cites)]
    examples = "".join(f' "{one_line(text, 80)}"' for text in uncited[:3])
    action = mark(
        "Retry {id}, asking it to cite or remove each uncited statement.{examples}",
        id=research.writer.id,
        examples=examples,
    )
    empty = Reading(0, mark("the draft cites nothing"), action) if research.ledger.claims else _NO_CLAIMS
    return _share(
        len(statements) - len(uncited), len(statements), mark("statements cite a claim"), action, empty
    )


@_check("review", Rule(mark("Approving review"), "count", "min", 1, blocks=True))
def _review(research: ResearchResults) -> Reading:
    if not research.reviewable:
        return _NO_MODEL if research.extractive else _NO_REVIEWER
    if not (research.draft and research.writer):
        return _NO_DRAFT
    writer, reviews = research.writer.id, research.reviews
    against = [node for node, review in reviews.items() if review.verdict != "approve"]
    if against:
        action = mark(
            "Retry {writer} with feedback: it is shown the review, and its reviewer runs again.",
            writer=writer,
        )
        return Reading(0, mark("{names} did not approve the draft", names=listed(against)), action)
    action = mark("Add a research-reviewer that needs {writer}.", writer=writer)
    for node in reviewers_of(research.state, research.writer):
        if node.id in reviews:
            continue
        if node.status == "accepted":
            action = mark("Retry {id}: it reviewed an older draft.", id=node.id)
        elif node.status == "completed":
            action = mark(
                "Accept the result of {id}. If its verdict is revise, then retry {writer}.",
                id=node.id,
                writer=writer,
            )
        else:
            action = mark("Wait for {id}.", id=node.id)
    detail = (
        mark("approved by {names}", names=listed(reviews))
        if reviews
        else mark("this draft has no accepted review")
    )
    return Reading(len(reviews), detail, action)


@_check("sentence-support", Rule(mark("Sentences supported"), "share", "min", 1.0, blocks=True))
def _sentence_support(research: ResearchResults) -> Reading:
    if not research.reviewable:
        return _NO_MODEL if research.extractive else _NO_REVIEWER
    if not (research.draft and research.writer):
        return _NO_DRAFT
    if not research.reviews:
        return Reading(None, mark("not reviewed yet"))
    support = [judgement.support for judgement in research.judgements.values()]
    if set(support) == {"not judged"} and not research.draft_check:  # as it was for earlier releases' runs
        return Reading(None, mark("the review judged no single citation"))
    writer = research.writer.id
    if "unsupported" in support:
        action = mark(
            "Retry {writer} with feedback: it is shown the sentences that were not supported.", writer=writer
        )
    else:
        action = mark(
            "Add another research-reviewer that needs {writer}: it gets those not judged yet.", writer=writer
        )
    what = mark("citations were judged to support their sentence")
    return _share(
        support.count("supported"), len(support), what, action, Reading(None, mark("nothing is cited"))
    )
