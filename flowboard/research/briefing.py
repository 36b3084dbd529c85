"""What research adds to the first prompt of each kind of node, and to the supervisor's."""

from flowboard.bundled import ROLES
from flowboard.domain.concerns import raised_by
from flowboard.domain.errors import listed
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import one_line
from flowboard.research.mode import mode_rules
from flowboard.research.prompt_context import (
    citations_to_judge,
    reviewer_context,
    take_within_tokens,
    writer_context,
)
from flowboard.research.quality.assessment import assess
from flowboard.research.quality.reviews import writer_under_review, writes_from_claims
from flowboard.research.query_plan import query_plan
from flowboard.research.state import ResearchState

_STATUS_TOKENS = 800  # for each part of the supervisor's status
_VERIFIER_TOKENS = 2_500


def briefing_for(state: RunState, node: Node) -> str:
    """Empty for a node that has nothing to do with research."""
    if not node.spec.traits.uses_model:
        return ""
    if node.spec.kind == "research":
        parts = [_reach(state), query_plan(state, node)]
    elif node.spec.kind == "verification":
        parts = [_reach(state), _to_verify(state, node)]
    elif writes_from_claims(state, node):
        parts = [writer_context(ResearchState(state), node)]
    elif writer := writer_under_review(state, node):
        parts = [reviewer_context(ResearchState(state, writer.id), node)]
    else:
        return ""
    return "\n\n".join([f"## The question that the whole run answers\n{state.goal}", *parts])


def citable(state: RunState, node: Node) -> tuple[str, ...] | None:
    """For a writer, what its draft may cite; for its reviewer, the labels to judge; otherwise None."""
    if writes_from_claims(state, node):
        return ResearchState(state).citable
    if writer := writer_under_review(state, node):
        return tuple(each.label for each in citations_to_judge(ResearchState(state, writer.id), node))
    return None


def _reach(state: RunState) -> str:
    settings = state.settings
    files = (
        f"The person's files, which search_sources searches and read opens: {listed(settings.sources, 8)}."
        if settings.sources
        else "The project's files, which read opens."
    )
    web = (
        "The web, which web_search searches and fetch_content opens."
        if settings.web
        else "The web is off in this run."
    )
    return f"## Sources within reach\n{files}\n{web}"


def _to_verify(state: RunState, node: Node) -> str:
    research = ResearchState(state)
    wanted = node.spec.resolves or [each.id for each in research.concerns if not each.closed_by]
    if not wanted:
        return "## To verify\nWhat your task names."
    raisers = [
        state.nodes[name]
        for name in dict.fromkeys(each.rpartition(":")[0] for each in wanted)
        if name in state.nodes
    ]
    lines = ["## To verify"]
    lines += [f"- {c.id}: {one_line(c.text, 1_000)}" for n in raisers for c in raised_by(n) if c.id in wanted]
    # A node that it needs is among its inputs already.
    unseen = {raiser.id for raiser in raisers}.difference(node.spec.needs)
    known = [
        f"- {one_line(claim.text, 300)} ({claim.evidence[0].source}, {claim.evidence[0].locator})"
        for claim in research.ledger.claims
        if unseen.intersection(claim.nodes)
    ]
    if known:
        lines += [
            "",
            "The best of what the nodes that raised these have found:",
            *take_within_tokens(known, _VERIFIER_TOKENS),
        ]
    return "\n".join(lines)


def supervisor_brief(state: RunState) -> str:
    """How to lead research. It is the same in every round, so that a provider can cache it."""
    if not mode_rules(state).enforces_quality:
        return ""
    guide = (ROLES / "_research.md").read_text(encoding="utf-8")
    return f"{guide.strip()}\n\n{_reach(state)}"


def supervisor_status(state: RunState) -> str:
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
        if rest := len(entries) - len(kept):
            lines.append(f"- and {rest} more")
    if quality.passed and research.writer:
        lines.append(f"Nothing blocks: call complete with the node {research.writer.id}.")
    return "\n".join(lines)
