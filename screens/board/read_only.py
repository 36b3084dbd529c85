"""The live board's commands, in a replay: each says why it does nothing."""

from flowboard.i18n import tr
from flowboard.screens.board.screen import Board
from flowboard.screens.keys import Action

_KEYS = {
    "accept": "a",
    "reject": "x",
    "retry": "t",
    "retry_by_cause": "T",
    "cancel": "c",
    "undo": "u",
    "undo_all": "U",
    "edit_check": "C",
    "message_node": "m",
    "message_supervisor": "M",
    "inbox": "i",
    "pause": "p",
    "resume": "r",
    "change_limits": "b",
    "follow_up": ">",
    "ask_again": "o",
    "stop": "",  # its key belongs to the event list
}


def explain_read_only(board: Board) -> None:
    if board.history.folder.legacy:
        text = tr("This run belongs to pi-agents-flow, so flowboard only reads it.")
    else:
        text = tr("A replay changes nothing. Press F to fork here, or type :workflow board to steer.")
    board.notify(text, severity="warning")


READ_ONLY = [Action(key, "", explain_read_only, id=name, hidden=True) for name, key in _KEYS.items()]
