"""Sending comments on a change that is applied already, which its writer cannot simply do again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.rules.errors import MAX_TEXT
from flowboard.domain.rules.history import can_take_more_work
from flowboard.domain.state import RunState
from flowboard.i18n import tr, trn
from flowboard.screens.board.follow_up import Attached, offer_follow_up
from flowboard.screens.board.node_actions import allowed
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog, ConfirmDialog
from flowboard.store.comments import Comment
from flowboard.views.diff.comments import feedback_from
from flowboard.views.names import name_of

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard


async def send_on_applied(
    board: "LiveBoard", comments: Sequence[Comment], outdated: Sequence[Comment]
) -> Sequence[Comment]:
    """Returns those that were sent."""
    text = feedback_from(comments, outdated)
    if len(text) > MAX_TEXT:
        problem = tr("The comments come to over {limit:,} characters. Shorten some.", limit=MAX_TEXT)
    elif board.state.status in ("completed", "failed"):
        return await _as_follow_up(board, comments, outdated)
    elif allowed(board, cmd.Steer(node=SUPERVISOR, text=text)):
        return comments if await _to_supervisor(board, text, len(comments)) else ()
    elif board.state.status == "stopped":
        problem = tr("This run was stopped, so no agent can be sent the comments. They are kept.")
    else:
        problem = tr(
            "The change is accepted already. The comments are kept: send them when the run has finished."
        )
    board.notify(problem, severity="warning", timeout=10)
    return ()


async def _to_supervisor(board: "LiveBoard", text: str, count: int) -> bool:
    question = trn("Send {n} comment to the supervisor?", "Send {n} comments to the supervisor?", count)
    detail = tr("The change is accepted already, so the supervisor decides who works on it again.")
    if not await board.ask(ConfirmDialog(question, detail, tr("Send"))):
        return False
    return await board.send_or_explain(cmd.Steer(node=SUPERVISOR, text=text))


async def _as_follow_up(
    board: "LiveBoard", comments: Sequence[Comment], outdated: Sequence[Comment]
) -> Sequence[Comment]:
    """A follow-up goes to one agent, so the comments on other writers' files wait for the next."""
    nodes = board.state.nodes
    writers = list(dict.fromkeys(comment.writer for comment in comments))
    able = [writer for writer in writers if writer in nodes and can_take_more_work(nodes[writer])]
    writer = able[0] if able else None
    if able and len(writers) > 1:
        choices = [_choice(board.state, number, each, comments) for number, each in enumerate(able, 1)]
        choices.append(Choice("s", tr("A supervisor"), tr("all of them; it plans who does what")))
        detail = tr("Several nodes wrote these files. What you do not send now is kept.")
        chosen = await board.ask(ChoiceDialog(tr("Who gets the comments?"), choices, detail))
        if chosen is None:
            return ()
        writer = [*able, None][chosen]
    sent = [comment for comment in comments if writer in (None, comment.writer)]
    attached = Attached(feedback_from(sent, outdated), len(sent), writer)
    return sent if await offer_follow_up(board, attached) else ()


def _choice(state: RunState, number: int, writer: str, comments: Sequence[Comment]) -> Choice:
    count = sum(comment.writer == writer for comment in comments)
    detail = trn("{n} comment on its files", "{n} comments on its files", count)
    return Choice(str(number) if number < 10 else "", name_of(state, writer), detail)
