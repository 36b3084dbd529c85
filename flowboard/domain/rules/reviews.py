"""Review before acceptance: `accept: {review: ROLE}`. The reviewer is a node, so it runs like any other."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import REVIEW_SUFFIX
from flowboard.domain.result import Failure, Finding, Result
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import clip, one_line

VERDICTS = ("pass", "fail")
_MAX_REPORT = 20_000  # characters
_OVERTAKEN = "the result was judged or retried without it"


def reviewer_of(state: RunState, node: Node) -> Node | None:
    return state.nodes.get(node.id + REVIEW_SUFFIX)


def request_review(state: RunState, node: Node) -> list[ev.Event]:
    """For a result that waits for its review."""
    reviewer, spec = reviewer_of(state, node), node.spec.reviewer
    assert spec is not None
    asked = reviewer and reviewer.review_of == (node.id, len(node.attempts)) and not reviewer.picks
    if reviewer and asked and reviewer.status != "skipped":
        return []
    withdrawn = withdraw(state, reviewer) if reviewer and reviewer.mid_attempt else []
    return [*withdrawn, ev.ReviewRequested(node=node.id, reviewer=spec)]


def is_wanted(state: RunState, reviewer: Node) -> bool:
    """Whether the result that it reviews still waits for a verdict."""
    assert reviewer.review_of is not None
    node_id, attempt = reviewer.review_of
    node = state.nodes[node_id]
    return node.status == "completed" and len(node.attempts) == attempt and not node.change


def withdraw(state: RunState, reviewer: Node, reason: str = _OVERTAKEN) -> list[ev.Event]:
    """End a review that is not wanted any more."""
    if reviewer.status in ("accepted", "skipped"):
        return []
    events: list[ev.Event] = []
    if reviewer.mid_attempt:
        events += cut_off(state, reviewer, Failure(kind="cancelled", message=reason))
    return [*events, ev.NodeStatusChanged(node=reviewer.id, to="skipped", reason=reason)]


def report(state: RunState, reviewer: Node) -> list[ev.Event]:
    """Pass the outcome of a reviewer that has finished, or failed for good, to the node that it reviews."""
    assert reviewer.review_of is not None
    node = state.nodes[reviewer.review_of[0]]
    earlier = node.attempts[-1].review
    events: list[ev.Event] = []
    if earlier is None or earlier.seq < reviewer.seq:
        events.append(_outcome(node, reviewer))
    if reviewer.status == "completed":
        events.append(ev.NodeStatusChanged(node=reviewer.id, to="accepted"))
    return events


def _outcome(node: Node, reviewer: Node) -> ev.ReviewFinished:
    result = reviewer.result if reviewer.status == "completed" else None
    if result is None:
        return ev.ReviewFinished(node=node.id, outcome="error", report=reviewer.fault or reviewer.status)
    verdict, text = (result.verdict or "").strip().casefold(), report_text(result)
    if verdict == "fail":
        return ev.ReviewFinished(node=node.id, outcome="fail", report=text)
    if result.partial:
        problem = "A limit cut the review short."
    elif verdict != "pass":
        problem = "The reviewer gave no verdict."
    elif any(finding.severity == "high" for finding in result.findings):
        problem = "The reviewer said pass, but reported a finding of high severity."
    else:
        return ev.ReviewFinished(node=node.id, outcome="pass", report=text)
    return ev.ReviewFinished(node=node.id, outcome="error", report=f"{problem}\n{text}")


def report_text(result: Result) -> str:
    lines = [result.summary]
    if result.text != result.summary:
        lines.append(result.text)
    lines += [_finding_text(number, finding) for number, finding in enumerate(result.findings, 1)]
    return clip("\n".join(lines), _MAX_REPORT)


def _finding_text(number: int, finding: Finding) -> str:
    severity = f"({finding.severity}) " if finding.severity else ""
    lines = [f"{number}. {severity}{finding.claim}"]
    lines += [f"   {each.source}, {each.locator}: {one_line(each.quote, 240)}" for each in finding.evidence]
    lines += [
        f"   {each.source}, not found there: {one_line(each.quote, 240)}" for each in finding.unmatched or ()
    ]
    return "\n".join(lines)
