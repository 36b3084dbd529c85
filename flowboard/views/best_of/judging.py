"""What a model that picks among candidates is shown. It is never told which model made which."""

from collections.abc import Sequence

from flowboard.domain.best_of import contest
from flowboard.domain.best_of.contest import NONE, letter_of
from flowboard.domain.state import Node, RunState
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.names import unsigned
from flowboard.views.text import excerpts
from flowboard.views.text.evidence import Part, evidence, fitted_text, task_line, whole_text
from flowboard.views.text.stages import assignment

_MOST_CHARACTERS = 160_000
_LEAST_PER_CANDIDATE = 1500
_VERDICT_RULE = (
    "Each candidate below did this same task on its own, and at most one will be used. Their letters and "
    "their order mean nothing. Pick the one that does best what the task and the feedback ask, and only if "
    "nothing in it must change. A longer answer is not a better one.\n"
    "Submit its letter as the verdict, in place of pass or fail: {letters}. Say in the summary why it is "
    "better than the others. Give as findings only the defects of the one that you pick.\n"
    f"If none is good enough, submit the verdict `{NONE}`. Your findings then go back to their authors, so "
    "say in each which candidate it is about and what to change. Do not redo the task."
)
_READS_PROJECT = "Your tools read the project, which has none of these changes."
_READS_COPIES = ' To read it as a candidate left it, give them its node, such as node="{example}".'
_SUPERVISORS_RULE = (
    "These did the same task, and at most one is used. `accept` the best by its own id, which applies it and "
    "drops the others. If none will do, `retry` {node} with feedback for them all, or `reject` {node}."
)


def pick_briefing(state: RunState, reviewer: Node, window: int, folder: RunFolder, *, copies: bool) -> str:
    """For the reviewer. `copies` says that its tools can read each candidate's files."""
    assert reviewer.picks is not None
    node = state.nodes[reviewer.picks.node]
    candidates = [state.nodes[each] for each in reviewer.picks.shown]
    rules = [_VERDICT_RULE.format(letters=", ".join(f"`{letter_of(each.id)}`" for each in candidates))]
    if changed := [each.id for each in candidates if each.result and each.result.change]:
        rules.append(_READS_PROJECT + (_READS_COPIES.format(example=changed[0]) if copies else ""))
    room = min(_MOST_CHARACTERS, int(window * 0.4))
    task = fitted_text(_assignment(state, candidates), room // 4, "")
    how_to_read = "Give as a gap whatever you could not see."
    if changed and copies:
        how_to_read = "Read its files for the rest, and give as a gap whatever you could not see."
    texts = _fitted(state, candidates, room - len(task), folder, how_to_read)
    sections = [
        "\n".join(["# How to pick", *rules, excerpts.QUOTING_RULE]),
        f"# What {node.id} asks for\n{task}",
    ]
    for candidate, text in zip(candidates, texts, strict=True):
        sections.append(f"# Candidate {letter_of(candidate.id)} (node {candidate.id})\n{text}")
    return "\n\n".join(sections)


def _assignment(state: RunState, candidates: Sequence[Node]) -> list[Part]:
    """All that any of them was asked for. What a check told one of them is left out: that now passes."""
    parts = []
    for candidate in candidates:
        attempts = tuple(
            each._replace(feedback=None) if (each.feedback or "").startswith("The check failed") else each
            for each in candidate.attempts
        )
        parts += assignment(state, candidate._replace(attempts=attempts))
    return list(dict.fromkeys(parts))


def supervisors_pick(state: RunState, node: Node, room: int, folder: RunFolder | None) -> str:
    """All of the node's candidates, which are never spread over several rounds."""
    candidates = contest.survivors(state, node)
    head = [
        f"## Pick one for {node.id}",
        _SUPERVISORS_RULE.format(node=node.id),
        whole_text([task_line(state, node, 1500)]),
    ]
    how_to_read = "get_result has it all, and `read` and `git` with its `node` show its files."
    texts = _fitted(state, candidates, room - sum(map(len, head)), folder, how_to_read)
    blocks = [
        f'<result node="{each.id}" attempt="{len(each.attempts)}">\n{text}\n</result>'
        for each, text in zip(candidates, texts, strict=True)
    ]
    return "\n".join([*head, *blocks])


def _fitted(
    state: RunState, candidates: Sequence[Node], room: int, folder: RunFolder | None, how_to_read: str
) -> list[str]:
    """They share the room, so that a long one does not hide the others."""
    evidences = [unsigned(state, each, evidence(state, each, folder)) for each in candidates]
    share = excerpts.fair_share([len(whole_text(parts)) for parts in evidences], room)
    return [fitted_text(parts, max(share, _LEAST_PER_CANDIDATE), how_to_read) for parts in evidences]
