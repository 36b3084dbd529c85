"""What research adds to the first prompt of each kind of node, and to the supervisor's."""

from flowboard.bundled import ROLES
from flowboard.domain.concerns import raised_by
from flowboard.domain.errors import listed
from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Evidence
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import one_line
from flowboard.research.checking.feedback import shape_rules
from flowboard.research.mode import mode_rules
from flowboard.research.prompts.prompt_context import (
    citations_to_judge,
    flags_to_judge,
    reviewer_context,
    take_within_tokens,
    writer_context,
)
from flowboard.research.prompts.query_plan import query_plan
from flowboard.research.quality.assessment import assess
from flowboard.research.quality.reviews import writer_under_review, writes_from_claims
from flowboard.research.state import ResearchState

_STATUS_TOKENS = 800  # for each part of the supervisor's status
_VERIFIER_TOKENS = 2_500
_EARLIER_QUESTIONS = 5


def briefing_for(state: RunState, node: Node) -> str:
    """The text to add to a node's first prompt. Empty for a node that is not part of research."""
    if not node.spec.traits.uses_model:
        return ""
    if node.spec.kind == "research":
        parts = [_available_sources(state), query_plan(state, node)]
    elif node.spec.kind == "verification":
        parts = [_available_sources(state), _to_verify(state, node)]
    elif writes_from_claims(state, node):
        parts = [writer_context(ResearchState(state), node)]
    elif writer := writer_under_review(state, node):
        parts = [reviewer_context(ResearchState(state, writer.id), node)]
    else:
        return ""
    return "\n\n".join([_question(state, node), *parts])


def _question(state: RunState, node: Node) -> str:
    if not state.follow_ups:
        return f"## The question that the whole run answers\n{state.goal}"
    earlier = [state.goal, *(each.text for each in state.follow_ups[:-1])][-_EARLIER_QUESTIONS:]
    lines = [
        f"## The question to answer now\n{state.request}\n",
        "It follows these earlier ones, which only help to understand it and are not to be answered again:",
        *(f"- {one_line(question, 500)}" for question in earlier),
    ]
    if node.spec.kind == "reviewer":
        lines.append('If the draft does not answer the question above, or say that it cannot, set "revise".')
    return "\n".join(lines)


def citable(state: RunState, node: Node) -> tuple[str, ...] | None:
    """For a writer, what its draft may cite; for its reviewer, the labels to judge; otherwise None."""
    if writes_from_claims(state, node):
        return ResearchState(state).citable
    if writer := writer_under_review(state, node):
        return tuple(each.label for each in citations_to_judge(ResearchState(state, writer.id), node))
    return None


def draft_terms(state: RunState, node: Node) -> DraftTerms | None:
    if not node.spec.traits.uses_model:
        return None
    if writes_from_claims(state, node):
        claims = _quotes_by_claim(ResearchState(state))
        settings = state.settings
        return DraftTerms(
            question=state.request, claims=claims, length=settings.length, outline=settings.outline or ()
        )
    writer = writer_under_review(state, node)
    if writer is None:
        return None
    research = ResearchState(state, writer.id)
    flags = tuple(flags_to_judge(research, node))
    if not flags or writer.result is None:
        return DraftTerms()
    return DraftTerms(
        question=state.goal, claims=_quotes_by_claim(research), flags=flags, draft=writer.result.text
    )


def _quotes_by_claim(research: ResearchState) -> dict[str, tuple[Evidence, ...]]:
    return {name: claim.evidence for name, claim in research.ledger.by_id.items()}


def _available_sources(state: RunState) -> str:
    settings = state.settings
    if settings.sources:
        paths = listed(settings.sources, 8)
        files = f"The person's files, which search_sources searches and read opens: {paths}."
    else:
        files = "The project's files, which read opens."
    if settings.web:
        web = "The web, which web_search searches and fetch_content opens."
    else:
        web = "The web is off in this run."
    return f"## Available sources\n{files}\n{web}"


def _to_verify(state: RunState, node: Node) -> str:
    research = ResearchState(state)
    wanted = node.spec.resolves or [each.id for each in research.concerns if not each.closed_by]
    if not wanted:
        return "## To verify\nWhat your task names."
    node_ids = dict.fromkeys(concern_id.rpartition(":")[0] for concern_id in wanted)
    reporters = [state.nodes[node_id] for node_id in node_ids if node_id in state.nodes]
    lines = ["## To verify"]
    for reporter in reporters:
        lines += [
            f"- {each.id}: {one_line(each.text, 1_000)}" for each in raised_by(reporter) if each.id in wanted
        ]
    # The results of the nodes in its `needs` are already among its inputs.
    unseen = {reporter.id for reporter in reporters}.difference(node.spec.needs)
    known = [
        f"- {one_line(claim.text, 300)} ({claim.evidence[0].source}, {claim.evidence[0].locator})"
        for claim in research.ledger.claims
        if unseen.intersection(claim.nodes)
    ]
    if known:
        lines += [
            "",
            "The strongest findings of the nodes that reported these:",
            *take_within_tokens(known, _VERIFIER_TOKENS),
        ]
    return "\n".join(lines)


def supervisor_brief(state: RunState) -> str:
    """The supervisor's guide to research. It is the same in every round, so that a provider can cache it."""
    if not mode_rules(state).enforces_quality:
        return ""
    guide = (ROLES / "_research.md").read_text(encoding="utf-8")
    shape = shape_rules(state.settings.length, state.settings.outline or ())
    if shape:
        shape.append("The writer is given this too. Plan lanes that cover it.")
    return "\n\n".join([guide.strip(), _available_sources(state), *shape])


def supervisor_status(state: RunState) -> str:
    """The blockers and warnings, for the supervisor's briefing in each round."""
    if not mode_rules(state).enforces_quality:
        return ""
    quality = assess(state)
    research = quality.research
    parts = {
        "`complete` is refused until these are cleared:": [
            f"- {c.complaint}" for c in quality.having("blocked")
        ],
        "Warnings. They do not block, so act on one only if that would improve the answer:": [
            f"- {c.complaint}" for c in quality.having("warning")
        ],
    }
    lines = [f"# Research quality\nAccepted claims with a matched quote: {len(research.ledger.claims)}."]
    for title, entries in parts.items():
        kept = take_within_tokens((one_line(entry, 700) for entry in entries), _STATUS_TOKENS)
        if kept:
            lines += [title, *kept]
        if len(kept) < len(entries):
            lines.append(f"- and {len(entries) - len(kept)} more")
    if quality.passed and research.writer:
        lines.append(f"Nothing blocks: call complete with the node {research.writer.id}.")
    return "\n".join(lines)
