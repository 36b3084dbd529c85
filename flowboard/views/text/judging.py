"""The results and failures in the supervisor's briefing."""

from typing import NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.errors import listed
from flowboard.domain.state import Node, RunState
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.judging import supervisors_pick
from flowboard.views.text.evidence import Part, evidence, fitted_text, task_line, whole_text
from flowboard.views.text.excerpts import QUOTING_RULE

_LEAST_PER_RESULT = 700
_MOST_PER_RESULT = 5000
_MOST_PER_CHANGE = 30_000
_MOST_PER_FAILURE = 4000
_MOST_FAILURES = 3


class Section(NamedTuple):
    text: str
    shown: list[Node]  # the nodes on which it shows enough for a verdict


class _Entry(NamedTuple):
    node: Node
    parts: list[Part]
    room: int  # the least that it is shown in


def results_to_judge(state: RunState, room: int, folder: RunFolder | None) -> Section:
    """A change is never cut to make room for another result. That one waits for the next round."""
    unjudged = [node for node in state.having("completed") if node.judge == "supervisor"]
    if not unjudged:
        return Section("", [])
    if owner := unjudged[0].candidate_of:
        return _pick(state, state.nodes[owner], unjudged, room, folder)
    entries: list[_Entry] = []
    spare = room
    for node in unjudged:
        if node.candidate_of:
            break
        entry = _entry(state, node, room, folder)
        if entries and entry.room > spare:
            break
        entries.append(entry)
        spare -= entry.room
    reports = sum(not _has_change(entry.node) for entry in entries)
    lines = ["# Results for you to judge", QUOTING_RULE]
    for node, parts, size in entries:
        if not _has_change(node):
            size = min(_MOST_PER_RESULT, size + spare // reports)
        lines.append(_block("result", node, parts, size))
    later = [node.id for node in unjudged[len(entries) :]]
    if later:
        lines.append(f"{len(later)} more will be shown in your next round: {listed(later)}.")
    return Section("\n".join(lines), [entry.node for entry in entries])


def _pick(state: RunState, node: Node, unjudged: list[Node], room: int, folder: RunFolder | None) -> Section:
    """Candidates are compared, so they have a round's room to themselves."""
    lines = ["# Results for you to judge", QUOTING_RULE, supervisors_pick(state, node, room, folder)]
    if later := [each.id for each in unjudged if each.candidate_of != node.id]:
        lines.append(f"{len(later)} more will be shown in your next round: {listed(later)}.")
    return Section("\n".join(lines), contest.survivors(state, node))


def new_failures(state: RunState, room: int) -> str:
    """Why nodes have failed or been rejected since the last round, where a row is too short to say it."""
    nodes = [node for node in state.having("rejected", "failed") if _needs_explaining(state, node)]
    nodes = nodes[: min(_MOST_FAILURES, room // _LEAST_PER_RESULT)]
    if not nodes:
        return ""
    size = min(_MOST_PER_FAILURE, room // len(nodes))
    blocks = [
        _block("failure", node, [task_line(state, node), *evidence(state, node, None)], size)
        for node in nodes
    ]
    return "\n".join(["# Failed or rejected since your last round", QUOTING_RULE, *blocks])


def _needs_explaining(state: RunState, node: Node) -> bool:
    if node.in_past_round:
        return False
    if node.review_of or node.moved_by == "supervisor" or node.seq <= state.last_seen_seq:
        return False
    return node.result is not None or len(node.fault or "") > 200


def _entry(state: RunState, node: Node, room: int, folder: RunFolder | None) -> _Entry:
    if not _has_change(node):
        return _Entry(node, [task_line(state, node), *evidence(state, node, folder)], _LEAST_PER_RESULT)
    parts = [task_line(state, node, 1500), *evidence(state, node, folder)]
    return _Entry(node, parts, min(len(whole_text(parts)), _MOST_PER_CHANGE, room))


def _has_change(node: Node) -> bool:
    return node.result is not None and node.result.change is not None


def _block(tag: str, node: Node, parts: list[Part], room: int) -> str:
    how_to_read = "get_result has it all."
    if _has_change(node):
        how_to_read += f' `read` and `git` with node="{node.id}" show its files.'
    text = fitted_text(parts, room, how_to_read)
    return f'<{tag} node="{node.id}" attempt="{len(node.attempts)}">\n{text}\n</{tag}>'
