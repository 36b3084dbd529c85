"""The instructions, claims and citations in a writer's or a reviewer's prompt, within a token limit."""

from collections.abc import Iterable, Iterator, Sequence

from flowboard.domain.concerns import Concern
from flowboard.domain.draft_check import Flag
from flowboard.domain.errors import InputError
from flowboard.domain.models.agent_routing import agent_name
from flowboard.domain.models.routing import route
from flowboard.domain.result import TableRow
from flowboard.domain.state import Node
from flowboard.domain.words import one_line
from flowboard.research.checking.feedback import WRITING_RULES, described, flags_section, shape_rules
from flowboard.research.claims import Claim
from flowboard.research.prompts.held_claims import for_new_question
from flowboard.research.quality.reviews import REVIEW_FORM, read_review, upstream, writer_under_review
from flowboard.research.reports.drafts import Citation
from flowboard.research.state import ResearchState

_QUOTES_PER_CLAIM = 3
_QUOTE_CHARS = 1_200

_WRITING_RULES = """\
## How to cite
Write from the accepted claims below and from nothing else. End every sentence that states a fact with \
the id of the claim that supports it, in square brackets, like this: [{example}]. Write no URLs, links, \
reference numbers or source list: the citations are numbered and the list is built for you, and a report \
that cites anything else is refused. Put what could not be established under a last heading "Open \
questions" (in Chinese, "未解决的问题"), where only a sentence with a figure needs a citation. \
Submit the whole report, as Markdown, in `output`."""

_REVIEWING_RULES = f"""\
## How to review
Each citation below has a label, the draft's sentence, and the quotes behind the claim that it cites. Every \
quote has been matched word for word against its source, so do not check that again. Judge whether the \
quotes support the sentence as it is written. Where a sentence has several citations, each must support its \
part, and together they must support the whole. A sentence that is marked as a conclusion or a \
recommendation is supported if it follows from its quotes. Set `verdict` to "approve" or "revise", and \
`output` to this object, with every label in one of the two lists:
{REVIEW_FORM}"""


def take_within_tokens(entries: Iterable[str], most: int) -> list[str]:
    """The first entries that fit into about `most` tokens; always at least one."""
    kept: list[str] = []
    for entry in entries:
        most -= len(entry.encode("utf-8", "replace")) // 3 + 1  # on the safe side for English and Chinese
        if most < 0 and kept:
            break
        kept.append(entry)
    return kept


def _token_limit(research: ResearchState, node: Node | None) -> int:
    """The main list's limit: the policy's, or less if one of the node's models has a small context window."""
    limit = research.policy.context_tokens
    if node is None or node.spec.role is None or agent_name(research.state.start.snapshot, node.spec):
        return limit
    try:
        chain = route(research.state.start.snapshot, node.spec.role, node.spec.model, node.spec.thinking)
    except InputError:
        return limit  # the error is reported when the node starts
    return min(limit, *(link.model.context_window // 4 for link in chain))


def _section(title: str, entries: Sequence[str], limit: int, note_if_cut: str = "") -> list[str]:
    """A list that holds the section's text, or an empty one if there are no entries."""
    if not entries:
        return []
    kept = take_within_tokens(entries, limit)
    lines = [f"## {title}", *kept]
    if len(kept) < len(entries):
        lines.append(f"({len(entries) - len(kept)} more were left out for length.{note_if_cut})")
    return ["\n".join(lines)]


def _quotes(claim: Claim) -> str:
    return "".join(
        f'\n  - {one_line(each.source, 200)}, {each.locator}: "{one_line(each.quote, _QUOTE_CHARS)}"'
        + _columns(each.row)
        for each in claim.evidence[:_QUOTES_PER_CLAIM]
    )


def _columns(row: TableRow | None) -> str:
    if row is None:
        return ""
    whole = f'\n    The whole row: "{row.whole}"' if row.whole else ""
    return f'\n    Its table\'s header: "{row.header}"{whole}'


def _concern(research: ResearchState, concern: Concern) -> str:
    verifier = research.ledger.results.get(concern.verifier or "")
    lines = [f"- {concern.kind} ({concern.id}): {one_line(concern.text, 500)}"]
    if verifier:
        lines.append(
            f"  - The verifier ({verifier.verdict or 'no verdict'}): {one_line(verifier.summary, 800)}"
        )
    if not concern.closed_by:
        lines.append("  - Still open: the report must say so.")
    elif any(decision.target == concern.id for decision in research.state.decisions):
        lines.append(f"  - Decided, {one_line(concern.closed_by, 500)}")
    return "\n".join(lines)


def _concerns(research: ResearchState, limit: int) -> list[str]:
    conflicts_first = sorted(research.concerns, key=lambda each: each.kind != "conflict")
    entries = [_concern(research, each) for each in conflicts_first]
    return _section("Gaps and conflicts, and their outcomes", entries, limit // 4)


def _claims_for(research: ResearchState, writer: Node | None) -> list[Claim]:
    """Verifiers' claims first, as they settle the others. Then each lane in turn, for a fair cutoff."""
    claims, nodes = list(research.ledger.claims), research.state.nodes
    if writer and not research.mode.writers_use_all_claims:
        upstream_ids = {node.id for node in upstream(research.state, writer)}
        claims = [claim for claim in claims if upstream_ids.intersection(claim.nodes)]
    turns: dict[str, int] = {}
    ranks = {}
    for claim in claims:
        lane = claim.nodes[0]
        turns[lane] = turns.get(lane, 0) + 1
        verified = any(nodes[node].spec.kind == "verification" for node in claim.nodes)
        ranks[claim.id] = (not verified, turns[lane])
    claims.sort(key=lambda claim: ranks[claim.id])
    return for_new_question(research.state, claims) if research.state.follow_ups else claims


def _objections(research: ResearchState, writer: Node, limit: int) -> list[str]:
    """What reviewers said of this writer's last draft. Retrying the writer has reopened those nodes."""
    entries = []
    for node in research.state.nodes.values():
        reviewed = writer_under_review(research.state, node)
        if reviewed and reviewed.id == writer.id and node.result:
            review = read_review(node.result)
            for label, judgement in review.judgements.items():
                if judgement.support == "unsupported":
                    entries.append(f"- {label} does not support its sentence: {judgement.reason}")
            if review.notes:
                entries.append(f"- {review.notes}")
    title = "The review of your last draft (ID#2 is the second sentence that cites ID)"
    return _section(title, [one_line(entry, 1_500) for entry in entries], limit // 4)


def _last_draft(writer: Node, limit: int) -> list[str]:
    """For a retried writer, which starts a new conversation because the claims may have changed."""
    drafts = [attempt.result for attempt in writer.attempts if attempt.result]
    if not drafts or writer.status in ("completed", "accepted"):
        return []
    last = drafts[-1]
    flagged = [f"- {described(flag)}" for flag in last.draft_check.flags] if last.draft_check else []
    return [
        *_section("Your last draft", [f"> {line}" for line in last.text.split("\n")], limit),
        *_section("What code flagged in it", flagged, limit // 4),
    ]


def writer_context(research: ResearchState, writer: Node | None) -> str:
    claims, limit = _claims_for(research, writer), _token_limit(research, writer)
    entries = [
        f"- [{c.id}] ({c.confidence} confidence) {one_line(c.text, 1_000)}{_quotes(c)}" for c in claims
    ]
    accepted = _section("Accepted claims", entries, limit, " They rank lowest.")
    none = '## Accepted claims\nThere are none. Say, under "Open questions", that no evidence was found.'
    sections = [_WRITING_RULES.format(example=claims[0].id if claims else "c-ID"), WRITING_RULES]
    sections += shape_rules(research.state.settings.length, research.state.settings.outline or ())
    sections += accepted or [none]
    sections += _concerns(research, limit)
    if writer:
        sections += _last_draft(writer, limit)
        sections += _objections(research, writer, limit)
    return "\n\n".join(sections)


def _citation_entries(research: ResearchState, citations: Iterable[Citation]) -> Iterator[str]:
    """Each sentence and each claim's quotes are given once, and referred to after that."""
    quoted_under: dict[str, str] = {}
    last = ""
    for citation in citations:
        claim = research.ledger.by_id[citation.claim]
        sentence = "(the same sentence)" if citation.sentence == last else one_line(citation.sentence, 1_000)
        first = quoted_under.setdefault(claim.id, citation.label)
        quotes = _quotes(claim) if first == citation.label else f" (quotes: see {first})"
        yield f"- {citation.label}: {sentence}{quotes}"
        last = citation.sentence


def citations_to_judge(research: ResearchState, reviewer: Node) -> list[Citation]:
    """As many as fit. Those that no review has judged come first, so a second reviewer gets the rest."""
    ordered = sorted(
        research.citations, key=lambda each: research.judgements[each.label].support != "not judged"
    )
    kept = take_within_tokens(_citation_entries(research, ordered), _token_limit(research, reviewer))
    return ordered[: len(kept)]


def _flag_entry(flag: Flag, label: str = "") -> str:
    return f"- {flag.id}: {described(flag, label)}"


def _flag_entries(research: ResearchState, reviewer: Node, listed: Sequence[Citation]) -> list[str]:
    entries = []
    for flag in flags_to_judge(research, reviewer):
        labels = (each.label for each in research.citations_of(flag) if each in listed)
        entries.append(_flag_entry(flag, next(labels, "")))
    return entries


def flags_to_judge(research: ResearchState, reviewer: Node) -> list[Flag]:
    """As many as fit. The rest stay marked."""
    flags = research.draft_check.flags if research.draft_check else ()
    return list(
        flags[: len(take_within_tokens(map(_flag_entry, flags), _token_limit(research, reviewer) // 2))]
    )


def reviewer_context(research: ResearchState, reviewer: Node) -> str:
    listed, limit = citations_to_judge(research, reviewer), _token_limit(research, reviewer)
    lines = list(_citation_entries(research, listed)) or ["The draft cites no accepted claim."]
    rest = len(research.citations) - len(listed)
    if rest:
        lines.append(f"({rest} more were left out for length, and are for another reviewer.)")
    uncited = [f"- {one_line(each.text, 300)}" for each in research.draft.uncited] if research.draft else []
    return "\n\n".join(
        [
            _REVIEWING_RULES,
            "\n".join(["## Citations to judge", *lines]),
            *flags_section(_flag_entries(research, reviewer, listed)),
            *_section("Statements with no citation", uncited, limit // 8),
            *_concerns(research, limit),
        ]
    )
