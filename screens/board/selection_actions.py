"""Marking and folding on the live board, with keys that a replay needs for other things."""

from typing import TYPE_CHECKING

from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.i18n import tr
from flowboard.screens.board import view_actions
from flowboard.screens.keys import KeySection

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

SELECTION_ACTIONS: KeySection["LiveBoard"] = KeySection("Select")


@SELECTION_ACTIONS.key("space", lambda board: "" if board.inspecting else tr("mark"))
def mark(board: "LiveBoard") -> None:
    """Mark the node or the task, to act on several at once."""
    navigator = board.navigator
    if board.inspecting:
        board.inspector.fold()
    elif (row := navigator.row) and row.key != SUPERVISOR:
        keep = navigator.choices.keeps(board.board_model)
        ids = {each for each in row.members if keep(each)} or {row.key} & board.state.nodes.keys()
        marks = navigator.choices.marks
        if ids <= marks:
            marks.difference_update(ids)
        else:
            _note_attempts(board, ids - marks)
            marks.update(ids)
        navigator.action_step(1)


@SELECTION_ACTIONS.key("ctrl+a", applies=lambda board: not board.inspecting)
def mark_all(board: "LiveBoard") -> None:
    """Mark every node that matches the filter."""
    choices = board.navigator.choices
    keep = choices.keeps(board.board_model)
    choices.marks = {node.id for node in board.state.nodes.values() if not node.children and keep(node.id)}
    _note_attempts(board, choices.marks)


def _note_attempts(board: "LiveBoard", node_ids: set[str]) -> None:
    """A mark is on the result that was shown, so a later attempt is not judged with it."""
    for node_id in node_ids:
        node = board.state.nodes[node_id]
        shown = board.seen.shown(node)
        for each in (node_id, *(node.children or ())):
            board.marked_attempts.pop(each, None)
            if each in shown and board.state.nodes[each].status not in (
                "pending",
                "ready",
                "running",
                "waiting",
            ):
                board.marked_attempts[each] = shown[each]


@SELECTION_ACTIONS.key("right l")
def go_right(board: "LiveBoard") -> None:
    """Unfold; in the inspector, turn to the next page."""
    row = board.navigator.row
    if board.inspecting:
        view_actions.turn_page(board, 1)
    elif row and row.folded:
        board.action_fold(row.key)
    else:
        board.inspect(True)


@SELECTION_ACTIONS.key("left h")
def go_left(board: "LiveBoard") -> None:
    """Fold; in the inspector, turn to the previous page."""
    row = board.navigator.row
    if board.inspecting:
        view_actions.turn_page(board, -1)
    elif row and row.members and not row.folded:
        board.action_fold(row.key)
    elif row and row.under:
        board.action_fold(row.under)
