"""What the writer and the reviewer of a result are told about its check and its review."""

from flowboard.domain.errors import InputError
from flowboard.domain.graph.templates import check_of, render, task_of, values_for
from flowboard.domain.result import as_text
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.scope import visible_item
from flowboard.store.folder import RunFolder
from flowboard.views.text.evidence import Part, evidence, fitted_text
from flowboard.views.text.excerpts import QUOTING_RULE
from flowboard.views.words import clip

_MOST_CHARACTERS = 80_000
_VERDICT_RULE = (
    "Submit the verdict `pass` if it does what its task and the feedback ask and nothing must change, and "
    "`fail` otherwise. On `fail` your findings go back to its author, so say in each what to change. "
    "Do not redo the task."
)
_READS_COPY = (
    "Your tools read the author's copy of the project, which has this change in it. You cannot change it."
)
_NO_CHANGE = "It comes with no diff, so judge its report against the project's files as they are."


def acceptance_briefing(state: RunState, node: Node) -> str:
    """For a node's first prompt: what its result must pass."""
    lines = []
    if node.spec.check_command:
        command = clip(check_of(state, node), 2000)
        lines.append(f"When you submit, this command is run on your work, and it must pass:\n{command}")
    if node.spec.review_role:
        lines.append("A reviewer reads your result and any change that you made, and must pass them.")
    if not lines:
        return ""
    return "\n".join(
        ["# How your result is checked", *lines, "A failure comes back to you with its details."]
    )


def review_briefing(state: RunState, node: Node, window: int, folder: RunFolder) -> str:
    """What the reviewer of a node's result is given."""
    has_change = node.result is not None and node.result.change is not None
    parts = [*assignment(state, node), *evidence(state, node, folder)]
    room = min(_MOST_CHARACTERS, int(window * 0.4))
    how_to_read = "Read the changed files for the rest, and give as a gap whatever you could not see."
    return "\n\n".join(
        [
            f"# How to review\n{_READS_COPY if has_change else _NO_CHANGE}\n{_VERDICT_RULE}\n{QUOTING_RULE}",
            f"# The result of {node.id}, attempt {len(node.attempts)}",
            fitted_text(parts, room, how_to_read),
        ]
    )


def assignment(state: RunState, node: Node) -> list[Part]:
    """What the node was asked for, at first and since."""
    parts = [Part("Its task:", whole_task(state, node))]
    if item := visible_item(state, node):
        parts.append(Part("Its item:", as_text(item.value)))
    if node.delivered_messages:
        parts.append(Part("Messages that it was sent:", "\n".join(node.delivered_messages)))
    reviews = [attempt.review for attempt in node.attempts[:-1] if attempt.review]
    reports = [review.report for review in reviews if review.outcome == "fail"]
    feedback = []
    for text in dict.fromkeys(attempt.feedback for attempt in reversed(node.attempts)):
        if text and not any(text == f"The review failed: {report}" for report in reports):
            feedback.append(clip(text, 4000))
    if feedback:
        parts.append(Part("Feedback that it was given, latest first:", "\n\n".join(feedback)))
    if reports:
        heading = "Your findings on its earlier attempts, latest first. Check that each is fixed:"
        parts.append(Part(heading, "\n\n".join(reversed(reports))))
    return parts


def whole_task(state: RunState, node: Node) -> str:
    """As the node got it, with the results of other nodes filled in."""
    text = node.spec.task or node.spec.run or ""
    try:
        return render(text, values_for(state, node, text))
    except InputError:
        return task_of(state, node)
