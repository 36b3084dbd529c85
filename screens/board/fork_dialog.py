"""The dialog that forks the run on the board. That run does not change."""

from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.i18n import tr, trn
from flowboard.screens.board.foreign_run import own_or_agreed
from flowboard.screens.board.screen import Board
from flowboard.views.names import names_of


async def offer_fork(board: Board, at: int | None) -> None:
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

    if board.fork is None:
        board.notify(tr("A run of pi-agents-flow can be read, but not forked."), severity="warning")
        return
    if not await own_or_agreed(board):
        return
    state, node = board.state, board.node
    kept = len(state.by_status["accepted"])
    does = (
        trn("keep {n} accepted result and do the rest", "keep {n} accepted results and do the rest", kept)
        if kept
        else tr("do everything again")
    )
    choices = [Choice("f", tr("Fork"), does)]
    redo = [node.id] if node and node.id != SUPERVISOR and node.status == "accepted" else []
    for name in names_of(state, redo):
        choices.append(Choice("r", tr("Fork and redo {node}", node=name), tr("and all that builds on it")))
    question = tr("Start a new run from event {seq}?", seq=at) if at else tr("Start a new run from this one?")
    detail = tr("It uses the current models and roles. Kept results cost nothing. This run does not change.")
    if (chosen := await board.ask(ChoiceDialog(question, choices, detail))) is not None:
        await board.fork(at, redo if chosen else [])
