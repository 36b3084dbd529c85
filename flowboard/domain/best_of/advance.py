"""The automatic transitions of a `best_of` node, of its candidates, and of the reviewer that picks."""

import hashlib
from string import ascii_lowercase

from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.best_of.contest import NONE, letter_of
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Failure
from flowboard.domain.rules import reviews
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import one_line


def judge_of(spec: NodeSpec) -> ev.Picker | None:
    """Who picks among several: the first of the node's stages that is not a command."""
    if spec.review_role:
        return "review"
    if spec.supervised:
        return "supervisor"
    return "person" if spec.judged_by_person else None


def advance_node(state: RunState, node: Node, readiness: ev.NodeStatus, reason: str | None) -> list[ev.Event]:
    """For a `best_of` node that has no result to judge. It does no work itself."""
    if contest.is_open(node) and readiness in ("pending", "ready"):
        return _decision(state, node)
    if readiness == "ready":
        return [ev.CandidatesStarted(node=node.id, entries=_entries(state, node), by=node.moved_by)]
    if readiness == node.status:
        return []
    return [ev.NodeStatusChanged(node=node.id, to=readiness, reason=reason)]


def _entries(state: RunState, node: Node) -> tuple[ev.Entry, ...]:
    if node.contest is None:
        order = enumerate(_order(state, node))
        return tuple(
            ev.Entry(id=f"{node.id}+{ascii_lowercase[place]}", variant=variant, feedback=node.feedback)
            for place, variant in order
        )
    if node.feedback:
        return tuple(ev.Entry(id=each.id, feedback=node.feedback) for each in contest.sent_back(state, node))
    return tuple(
        ev.Entry(id=each.id, feedback=_own_fault(each)) for each in contest.candidates_of(state, node)
    )


def _order(state: RunState, node: Node) -> list[int]:
    """A judge may know the list, so the letters are dealt in an order that it cannot work out."""
    positions = list(range(len(node.spec.variants)))
    if judge_of(node.spec) is None:
        return positions
    seed = f"{state.start.at!r} {state.id} {node.id}"
    return sorted(positions, key=lambda position: hashlib.sha256(f"{seed} {position}".encode()).digest())


def _own_fault(candidate: Node) -> str | None:
    """What it is told when it is retried with no feedback, as any rejected node is."""
    attempt = candidate.last
    if attempt and ((attempt.check and not attempt.check.passed) or attempt.review):
        return candidate.reason
    return None


def _decision(state: RunState, node: Node) -> list[ev.Event]:
    assert node.contest is not None
    passed, working = contest.survivors(state, node), contest.at_work(state, node)
    judge, request = judge_of(node.spec), node.contest.request
    if judge is None and (first := _first(passed, others_may_pass=bool(working))):
        return [ev.CandidatePicked(node=node.id, candidate=first.id, reason="it was the first to pass")]
    shown = {each.id: len(each.attempts) for each in passed}
    if request and (working or shown != request.shown):
        return [ev.PickWithdrawn(node=node.id)]
    if request or working:
        return []
    if not passed:
        return [ev.NodeStatusChanged(node=node.id, to="failed", reason=_why_none(state, node))]
    if len(passed) == 1:
        return [ev.CandidatePicked(node=node.id, candidate=passed[0].id, reason="it was the only one left")]
    assert judge is not None
    return request_pick(state, node, judge)


def _first(passed: list[Node], *, others_may_pass: bool) -> Node | None:
    """Running into a limit early is no way to win."""
    whole = [each for each in passed if each.result and not each.result.partial]
    eligible = whole if whole or others_may_pass else passed
    return min(eligible, key=lambda each: each.seq, default=None)


def request_pick(state: RunState, node: Node, judge: ev.Picker, error: str | None = None) -> list[ev.Event]:
    shown = {each.id: len(each.attempts) for each in contest.survivors(state, node)}
    if judge != "review":
        return [ev.PickRequested(node=node.id, judge=judge, shown=shown, error=error)]
    spec, reviewer = node.spec.reviewer, reviews.reviewer_of(state, node)
    assert spec is not None
    spec = spec.model_copy(update={"task": f"Pick the best of the candidates for '{node.id}', or none."})
    withdrawn = reviews.withdraw(state, reviewer) if reviewer and reviewer.mid_attempt else []
    return [*withdrawn, ev.PickRequested(node=node.id, judge=judge, shown=shown, reviewer=spec)]


def _why_none(state: RunState, node: Node) -> str:
    candidates = contest.candidates_of(state, node)
    lines = [f"{each.id}: {_ends_of(each.reason or each.status)}" for each in candidates]
    return "\n".join([f"none of its {len(candidates)} candidates passed.", *lines])


def _ends_of(text: str) -> str:
    """A check says last what went wrong, and its command is the same for all."""
    text = one_line(text.rpartition("\nIts command: ")[0] or text)
    return text if len(text) <= 400 else f"{text[:150]} … {text[-240:]}"


def retire(state: RunState, candidate: Node) -> list[ev.Event]:
    """End a candidate that is out, or whose node no longer waits for it."""
    assert candidate.candidate_of is not None
    node = state.nodes[candidate.candidate_of]
    assert node.contest is not None
    if candidate.status == "lost" or candidate.id == node.contest.winner:
        return []
    if candidate.status in ("rejected", "cancelled"):
        return lose(candidate, candidate.fault)
    if candidate.status == "won":
        return lose(candidate, "it had won, but that result was set aside")
    if contest.is_open(node):
        return []
    reason = _why_over(node, candidate)
    events: list[ev.Event] = []
    if candidate.mid_attempt:
        events += cut_off(state, candidate, Failure(kind="cancelled", message=reason))
    return [*events, *lose(candidate, reason)]


def lose(candidate: Node, reason: str | None) -> list[ev.Event]:
    return [ev.NodeStatusChanged(node=candidate.id, to="lost", reason=reason)]


def _why_over(node: Node, candidate: Node) -> str:
    assert node.contest is not None
    if node.contest.winner is None:
        return f"{node.id} is {node.status}"
    if contest.is_survivor(candidate):
        return f"{node.contest.winner} was picked"
    return f"cancelled, as {node.contest.winner} had won"


def is_picking(state: RunState, reviewer: Node) -> bool:
    """Whether the pick that it was asked for is still wanted."""
    assert reviewer.picks is not None
    node = state.nodes[reviewer.picks.node]
    return contest.is_open(node) and node.contest is not None and node.contest.request == reviewer.picks


def report_pick(state: RunState, reviewer: Node) -> list[ev.Event]:
    """For a reviewer that has finished, or failed for good. With no whole verdict, the person picks."""
    assert reviewer.picks is not None
    node = state.nodes[reviewer.picks.node]
    result = reviewer.result if reviewer.status == "completed" else None
    if result is None:
        return request_pick(state, node, "person", reviewer.fault or reviewer.status)
    verdict, report = (result.verdict or "").strip().casefold(), reviews.report_text(result)
    picked = next((each for each in reviewer.picks.shown if letter_of(each) == verdict), None)
    if verdict == NONE:
        return [ev.PickRefused(node=node.id, report=report)]
    if result.partial:
        return request_pick(state, node, "person", f"A limit cut the review short.\n{report}")
    if picked is None:
        return request_pick(state, node, "person", f"The reviewer named no candidate.\n{report}")
    event = ev.CandidatePicked(
        node=node.id, candidate=picked, reason=f"the reviewer picked it: {result.summary}"
    )
    if any(finding.severity == "high" for finding in result.findings):
        # The defect may be the winner's or a loser's, so the winner gets a review of its own.
        return [event, ev.NodeStatusChanged(node=reviewer.id, to="accepted")]
    return [event.model_copy(update={"review": report})]
