"""The gaps and conflicts that accepted results report, and what has closed them."""

from typing import Literal, NamedTuple

from flowboard.domain.state import FAULTY, Node, RunState


class Concern(NamedTuple):
    id: str  # such as `scan:gap1`
    kind: Literal["gap", "conflict"]
    node: str
    text: str
    verifier: str | None = None  # the live or accepted node that `resolves` it
    closed_by: str | None = None  # in words: the recorded decision, or the accepted verifier


def raised_by(node: Node) -> list[Concern]:
    result = node.result
    if result is None or node.in_past_round:
        return []
    gaps = [Concern(f"{node.id}:gap{n}", "gap", node.id, text) for n, text in enumerate(result.gaps, 1)]
    conflicts = [
        Concern(f"{node.id}:conflict{n}", "conflict", node.id, text)
        for n, text in enumerate(result.conflicts, 1)
    ]
    return gaps + conflicts


def _verifier_targets(node: Node) -> tuple[str, ...]:
    """A verifier that names no concern covers all those of its dependencies."""
    if node.spec.resolves:
        return node.spec.resolves
    return node.spec.needs if node.spec.kind == "verification" else ()


def concerns(state: RunState) -> list[Concern]:
    decisions = {decision.target: decision for decision in state.decisions}
    verifiers = {
        target: node
        for node in state.nodes.values()
        if node.status not in FAULTY and node.status not in ("superseded", "skipped")
        for target in _verifier_targets(node)
    }
    found = []
    for node in state.having("accepted"):
        # Each attempt numbers its concerns from 1, so decisions about an earlier attempt close none.
        began = node.attempts[-1].started_at if node.attempts else 0.0
        for concern in raised_by(node):
            decision = decisions.get(concern.id) or decisions.get(node.id)
            verifier = verifiers.get(concern.id) or verifiers.get(node.id)
            if verifier and verifier.status == "accepted" and verifier.since < began:
                verifier = None
            closed_by = f"verified by {verifier.id}" if verifier and verifier.status == "accepted" else None
            if decision and decision.at >= began:
                closed_by = f"{decision.kind}: {decision.reason}"
            found.append(concern._replace(verifier=verifier.id if verifier else None, closed_by=closed_by))
    return found


def open_concerns(state: RunState) -> list[Concern]:
    return [concern for concern in concerns(state) if not concern.closed_by]
