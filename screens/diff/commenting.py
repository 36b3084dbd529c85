"""The keys that comment on a change, send the comments, and give the verdict."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.i18n import tr
from flowboard.screens.board import node_actions
from flowboard.screens.board.seen import Seen
from flowboard.screens.diff.comment_dialog import CommentDialog
from flowboard.screens.diff.sending import send_on_applied
from flowboard.screens.keys import KeySection
from flowboard.screens.widgets.dialogs import ConfirmDialog
from flowboard.store.comments import Comment
from flowboard.views.diff.comments import comment_on, is_outdated
from flowboard.views.diff.layout import comment_title

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard
    from flowboard.screens.diff.screen import DiffScreen

COMMENTING: KeySection["DiffScreen"] = KeySection("Review")


def _live(screen: "DiffScreen") -> "LiveBoard | None":
    if screen.live is None:
        screen.notify(tr("A replay only looks. Open the run's board to do that."), severity="warning")
    return screen.live


def _comment_here(screen: "DiffScreen") -> Comment | None:
    """The one under the cursor, or on the cursor's line."""
    row, file = screen.pane.row, screen.file
    if row is None or row.comment or file is None:
        return row.comment if row else None
    anchor = file.path, file.digest, row.line
    return next((each for each in screen.comments if each.anchor == anchor), None)


def _comment_to_edit(screen: "DiffScreen") -> Comment | None:
    pane, file = screen.pane, screen.file
    if pane.range_start is None and (existing := _comment_here(screen)):
        return existing
    first, last = sorted([pane.range_start or pane.place, pane.place])
    if file is None or first[0] != last[0]:
        screen.notify(tr("A comment is on lines of one file."), severity="warning")
        return None
    if screen.node and len(screen.node.attempts) != screen.attempt:
        screen.notify(tr("The node has a later attempt, so this could not be sent."), severity="warning")
        return None
    new = comment_on(file, first[1], last[1], pane.laid_out.change.writers.get(file.path, ""))
    # It takes the place of one that ends on the same line, so it starts from that one's words.
    words = next((each.text for each in screen.comments if each.anchor == new.anchor), "")
    return new.model_copy(update={"text": words})


def _can_comment(screen: "DiffScreen") -> bool:
    return screen.live is not None and screen.pane.row is not None


@COMMENTING.key("c", "comment", _can_comment)
async def comment(screen: "DiffScreen") -> None:
    """Comment on the line, the selected lines or the file, or edit a comment."""
    edited = _comment_to_edit(screen) if _live(screen) else None
    if edited is None:
        return
    text, problem = edited.text, ""
    while (typed := await screen.ask(CommentDialog(edited, text, problem))) is not None:
        try:
            if typed:
                await asyncio.to_thread(screen.drafts.put, edited.model_copy(update={"text": typed}))
            else:
                await asyncio.to_thread(screen.drafts.remove, [edited])
        except (InputError, OSError) as error:
            text, problem = typed, tr("The comment could not be saved: {error}", error=error)
        else:
            screen.pane.range_start = None
            await screen.read_comments()
            screen.pane.reveal_comment(edited)
            return


def _send_label(screen: "DiffScreen") -> str:
    return tr("send comments") if screen.comments else tr("retry")


def _can_send(screen: "DiffScreen") -> bool:
    return bool(screen.comments) or _passes(screen, cmd.Retry)


@COMMENTING.key("t", _send_label, _can_send)
async def send_comments(screen: "DiffScreen") -> None:
    """Send the comments to the writer, which then works on the change again."""
    board, node = _live(screen), screen.node
    if board is None:
        return
    is_accepted = node and node.status == "accepted" and len(node.attempts) == screen.attempt
    if node and (not is_accepted or _passes(screen, cmd.Retry)):
        await _judge(screen, node_actions.retry)
        return
    await screen.read_comments()
    if not screen.comments:
        screen.notify(tr("There is no comment to send. Press c on a line."), severity="warning")
        return
    outdated = [each for each in screen.comments if is_outdated(each, screen.files)]
    sent = await send_on_applied(board, screen.comments, outdated)
    await asyncio.to_thread(screen.drafts.remove, sent)
    await screen.read_comments()
    if sent and not screen.comments and screen.is_active:
        screen.dismiss()


def _passes(screen: "DiffScreen", make: Callable[..., cmd.Command]) -> bool:
    if screen.live is None or not screen.node_id:
        return False
    return node_actions.allowed(screen.live, make(node=screen.node_id, shown=_seen(screen)))


def _seen(screen: "DiffScreen") -> dict[str, int]:
    assert screen.live is not None and screen.node is not None
    return Seen(screen.live.seen.drawn, {screen.node_id: screen.attempt}).shown(screen.node)


async def _judge(screen: "DiffScreen", verdict: Callable[["LiveBoard"], Awaitable[None]]) -> None:
    """The board's own key, for this node alone and the attempt that is on this screen."""
    board, node = _live(screen), screen.node
    if board is None:
        return
    if node is None:
        screen.notify(tr("A verdict is on one node's change. Select it on the board, and press d."))
        return
    board.navigator.choices.marks.clear()
    board.go_to(node.id)
    if board.node is None or board.node.id != node.id:
        return
    board.seen = Seen(board.seen.drawn, {node.id: screen.attempt})
    since = board.state.seq
    await verdict(board)
    await screen.read_comments()
    if board.state.nodes[node.id].seq > since and screen.is_active:
        screen.dismiss()


@COMMENTING.key("a", "apply", lambda screen: _passes(screen, cmd.Accept))
async def accept(screen: "DiffScreen") -> None:
    """Accept the change, and apply it."""
    if screen.loaded:
        await _judge(screen, node_actions.accept)


@COMMENTING.key("x", "discard", lambda screen: _passes(screen, cmd.Reject))
async def reject(screen: "DiffScreen") -> None:
    """Reject the change."""
    await _judge(screen, node_actions.reject)


@COMMENTING.key("v", "select", _can_comment)
def select_lines(screen: "DiffScreen") -> None:
    """Start or drop a selection of lines to comment on."""
    pane = screen.pane
    if _live(screen):
        pane.range_start = pane.place if pane.range_start is None else None
        screen.set_focus(pane)


@COMMENTING.key("C", applies=lambda screen: screen.comments)
def next_comment(screen: "DiffScreen") -> None:
    """Go to the next comment."""
    pane = screen.pane
    current = pane.row.comment if pane.row else None
    starts: dict[Comment, int] = {}
    for index, row in enumerate(pane.rows):
        if row.comment:
            starts.setdefault(row.comment, index)
    ahead = [index for each, index in starts.items() if index > pane.cursor and each != current]
    if starts:
        pane.move_to(min(ahead or starts.values()))
    else:
        screen.notify(tr("There is no comment yet. Press c on a line."))


@COMMENTING.key("X delete", "delete comment", _comment_here)
async def delete_comment(screen: "DiffScreen") -> None:
    """Delete the comment."""
    doomed = _comment_here(screen)
    if doomed is None:
        screen.notify(tr("There is no comment on this line."), severity="warning")
        return
    detail = f"{comment_title(doomed)}\n{doomed.text}"
    if await screen.ask(ConfirmDialog(tr("Delete this comment?"), detail, tr("Delete"))):
        await asyncio.to_thread(screen.drafts.remove, [doomed])
        await screen.read_comments()
