"""A run's turns: what was asked in each, and how it ended."""

from typing import NamedTuple

from flowboard.domain.messages.message import Message
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.failures import is_handled
from flowboard.domain.value import Json
from flowboard.domain.words import one_line
from flowboard.i18n import tr


class Turn(NamedTuple):
    number: int  # from 1
    request: str
    status: str
    reason: str  # why it failed
    result: str  # empty for the current turn, whose result is the run's
    seq: int  # the event that began it
    at: float


def turns_of(state: RunState) -> list[Turn]:
    turns = []
    request, seq, at = state.goal, 1, state.start.at
    for number, event in enumerate(state.follow_ups, 1):
        ending = event.previous
        turns.append(Turn(number, request, ending.status, ending.reason, ending.result, seq, at))
        request, seq, at = event.text, event.seq, event.at
    reason = state.reason if state.status == "failed" else ""
    return [*turns, Turn(state.turn, request, state.status, reason, "", seq, at)]


def turns_as_json(state: RunState) -> list[dict[str, Json]]:
    """Without the results' text. `result_file` is inside the run's folder."""
    rows: list[dict[str, Json]] = []
    for turn in turns_of(state):
        name = "final" if turn.number == state.turn else f"turn-{turn.number}"
        rows.append(
            {
                "turn": turn.number,
                "request": turn.request,
                "status": turn.status,
                "reason": turn.reason or None,
                "seq": turn.seq,
                "result_file": f"delivery/{name}.md" if turn.status == "completed" else None,
            }
        )
    return rows


def heading_of(state: RunState, node: Node) -> str | None:
    """What a node is listed under: its group or, once the run has been followed up, its turn."""
    if not state.follow_ups:
        return node.spec.group
    request = state.goal if node.turn == 1 else state.follow_ups[node.turn - 2].text
    failed = node.turn < state.turn and state.follow_ups[node.turn - 1].previous.status == "failed"
    if failed:
        return tr("Turn {turn} (failed): {request}", turn=node.turn, request=one_line(request, 200))
    return tr("Turn {turn}: {request}", turn=node.turn, request=one_line(request, 200))


def heading_version(state: RunState) -> int:
    """Changes whenever a heading does: a turn begins, or an earlier node is taken up in a later one."""
    if not state.follow_ups:
        return 0
    return state.turn + sum(node.turn for node in state.nodes.values())


def earlier_failures(state: RunState) -> list[Node]:
    """What went wrong in earlier turns, and has been neither tried again nor replaced."""
    if not state.follow_ups:
        return []
    failed_turns = {turn.number for turn in turns_of(state) if turn.status == "failed"}
    return [
        node
        for node in state.having(*sorted(FAULTY))
        if node.turn < state.turn
        and not (node.parent or node.review_of or node.candidate_of)
        and (node.status == "failed" or node.turn in failed_turns)
        and not is_handled(state, node)
    ]


def earlier_failure_warnings(state: RunState) -> list[Message]:
    nodes = [node.id for node in earlier_failures(state)]
    return [Message.of("failed_in_earlier_turn", nodes=nodes)] if nodes else []
