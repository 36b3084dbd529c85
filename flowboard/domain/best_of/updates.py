"""The reducer's part for `best_of`. Each event moves all the nodes that it concerns, so none is half done."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import REVIEW_SUFFIX
from flowboard.domain.node_updates import insert, move, put, with_last
from flowboard.domain.state import Contest, Node, RunState
from flowboard.domain.usage import NO_USAGE


def candidates_started(state: RunState, event: ev.CandidatesStarted) -> None:
    node = state.nodes[event.node]
    if node.contest is None:
        insert(state, [_candidate(node, entry) for entry in event.entries])
    for entry in event.entries:
        candidate = state.nodes[entry.id]
        move(
            state,
            candidate,
            "pending",
            reason=None,
            moved_by="engine",
            not_before=0.0,
            picker=None,
            feedback=entry.feedback,
            messages=(*candidate.messages, *node.messages),
            spent_attempts=candidate.spent_attempts if event.by == "engine" else 0,
        )
    ids = node.contest.candidates if node.contest else tuple(entry.id for entry in event.entries)
    move(state, node, "pending", contest=Contest(ids, event.seq), feedback=None, messages=(), reason=None)


def _candidate(node: Node, entry: ev.Entry) -> Node:
    spec = node.spec.candidate(entry.variant, entry.id)
    return node._replace(spec=spec, status="pending", attempts=(), messages=(), candidate_of=node.id)


def pick_requested(state: RunState, event: ev.PickRequested) -> None:
    node = _with_request(state, event.node, event)
    if event.reviewer is None:
        return
    if event.reviewer.id not in state.nodes:
        insert(state, [Node(event.reviewer, added_by=node.added_by)])
    move(
        state,
        state.nodes[event.reviewer.id],
        "pending",
        review_of=(node.id, len(node.attempts) + 1),  # the attempt that its pick will become
        spec=event.reviewer,
        picks=event,
        reason=None,
        feedback=None,
        spent_attempts=0,
        not_before=0.0,
        moved_by="engine",
    )


def pick_withdrawn(state: RunState, event: ev.PickWithdrawn) -> None:
    _with_request(state, event.node, None)


def pick_refused(state: RunState, event: ev.PickRefused) -> None:
    contest = state.nodes[event.node].contest
    assert contest is not None and contest.request is not None
    _with_request(state, event.node, None)
    for candidate_id in contest.request.shown:
        review = ev.ReviewFinished(
            seq=event.seq, at=event.at, node=candidate_id, outcome="fail", report=event.report
        )
        put(state, with_last(state.nodes[candidate_id], review=review))
    _close_review(state, event.node)


def _with_request(state: RunState, node_id: str, request: ev.PickRequested | None) -> Node:
    node = state.nodes[node_id]
    assert node.contest is not None
    for candidate in (state.nodes[each] for each in node.contest.candidates):
        if request and candidate.id in request.shown:
            # Moved, so that lists have them by letter and do not show which was quicker.
            move(state, candidate, "completed", picker=request.judge)
        elif candidate.picker:
            put(state, candidate._replace(picker=None))
    node = node._replace(contest=node.contest._replace(request=request))
    put(state, node)
    return node


def candidate_picked(state: RunState, event: ev.CandidatePicked) -> None:
    node = _with_request(state, event.node, None)
    winner = state.nodes[event.candidate]
    move(state, winner, "won", moved_by=event.by, reason=event.reason)
    move(state, with_result_of(node, winner), "completed")
    if event.review:
        review = ev.ReviewFinished(
            seq=event.seq, at=event.at, node=node.id, outcome="pass", report=event.review
        )
        put(state, with_last(state.nodes[node.id], review=review))
        _close_review(state, node.id)


def with_result_of(node: Node, winner: Node) -> Node:
    """The node with the winner's attempt as its latest. What that cost stays with the candidate."""
    assert node.contest is not None
    attempt = winner.attempts[-1]._replace(
        number=len(node.attempts) + 1,
        made_by=(winner.id, len(winner.attempts)),
        review=None,
        usage=NO_USAGE,
        held=NO_USAGE,
        reported=(),
        resume_token=None,
        check_interrupted=False,
    )
    return node._replace(
        attempts=(*node.attempts, attempt),
        contest=node.contest._replace(winner=winner.id),
        delivered_messages=winner.delivered_messages,
        spent_attempts=winner.spent_attempts,
        moved_by="engine",
        reason=None,
        keep=None,
        change=None,
    )


def _close_review(state: RunState, node_id: str) -> None:
    move(state, state.nodes[node_id + REVIEW_SUFFIX], "accepted")
