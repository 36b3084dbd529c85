"""The comments that wait on a node's change, when the board gives a verdict on it."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from flowboard.domain import commands as cmd
from flowboard.domain.events import NodeReopened
from flowboard.domain.state import Node, RunState
from flowboard.store.comments import Comment, Drafts
from flowboard.views.diff.comments import feedback_from

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard


class Unsent(NamedTuple):
    drafts: Drafts
    comments: list[Comment]


async def unsent_comments(state: RunState, nodes: Sequence[Node]) -> dict[str, Unsent]:
    """By node: those on its latest attempt. A verdict on any other attempt is refused."""
    writers = [node for node in nodes if node.result and node.result.change]
    drafts = {node.id: Drafts(state, node.id, len(node.attempts)) for node in writers}

    def read() -> dict[str, Unsent]:
        return {node_id: Unsent(each, found) for node_id, each in drafts.items() if (found := each.read())}

    return await asyncio.to_thread(read) if drafts else {}


def count_of(unsent: dict[str, Unsent]) -> int:
    return sum(len(each.comments) for each in unsent.values())


def with_comments(state: RunState, command: cmd.Retry, unsent: dict[str, Unsent]) -> cmd.Retry:
    if command.node not in unsent:
        return command
    node = state.nodes[command.node]
    general = command.feedback or (node.reason if node.status == "rejected" else "")
    feedback = "\n\n".join(filter(None, [general, feedback_from(unsent[node.id].comments)]))
    return command.model_copy(update={"feedback": feedback})


async def forget_sent(board: "LiveBoard", unsent: dict[str, Unsent], since: int) -> None:
    """Only what the log has since that event counts as sent: the retry may have been refused."""
    if not unsent:
        return
    reopened = [event for event in board.history.events[since:] if isinstance(event, NodeReopened)]
    for node_id, (drafts, comments) in unsent.items():
        logged = "\n".join(event.feedback or "" for event in reopened if event.node == node_id)
        if feedback_from(comments) in logged:
            await asyncio.to_thread(drafts.remove, comments)
