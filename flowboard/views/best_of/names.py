"""Keeping from a judge which model or agent made which candidate."""

import re
from typing import TYPE_CHECKING

from flowboard.domain.best_of import contest
from flowboard.domain.best_of.advance import judge_of
from flowboard.domain.graph.templates import task_of
from flowboard.domain.outside_agent import agent_in
from flowboard.domain.state import ENDED, Node, RunState

if TYPE_CHECKING:
    from flowboard.views.text.evidence import Part

_SHORTEST_NAME = 4  # a shorter one is as likely to be an ordinary word
_VERBATIM = ("Diff:", "Check `")  # a judge must see these as they are


def is_blind(state: RunState, node: Node) -> bool:
    """Whether the person is still to pick among these candidates, and so is not told their models."""
    node = state.nodes[node.candidate_of] if node.candidate_of else node
    if state.status in ENDED or not contest.is_open(node):
        return False
    return judge_of(node.spec) == "person" or contest.picker_of(node) == "person"


def for_person(state: RunState, candidate: Node, text: str) -> str:
    return without_names(state, candidate, text) if is_blind(state, candidate) else text


def unsigned(state: RunState, candidate: Node, parts: list["Part"]) -> list["Part"]:
    """A candidate's evidence without the names with which it may have signed its report."""
    kept = []
    for part in parts:
        if not part.heading.startswith(_VERBATIM):
            heading, body = (without_names(state, candidate, text) for text in (part.heading, part.body))
            part = part._replace(heading=heading, body=body)
        kept.append(part)
    return kept


def without_names(state: RunState, candidate: Node, text: str) -> str:
    """A name that the task has is left, since the work is about it."""
    if candidate.candidate_of is None:
        return text
    task = task_of(state, candidate).casefold()
    names = [name for name in _names(state, state.nodes[candidate.candidate_of]) if name not in task]
    if not names:
        return text
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?i)(?<!\w)(?:{either})(?!\w)", "[name]", text)


def _names(state: RunState, node: Node) -> set[str]:
    """Of all that the candidates ran on. There is nothing to hide if that is one and the same."""
    keys = {attempt.model for each in contest.candidates_of(state, node) for attempt in each.attempts}
    if len(keys) < 2:
        return set()
    snapshot, names = state.start.snapshot, set()
    for key in filter(None, keys):
        names |= {key, key.rpartition("/")[2]}
        if model := snapshot.models.get(key):
            names |= {model.id, model.name}
        if agent := (snapshot.agents or {}).get(agent_in(key) or ""):
            names |= {agent.name, agent.title}
    return {name.casefold() for name in names if len(name) >= _SHORTEST_NAME}
