"""Opening a change from the live board or a replay."""

from flowboard.screens.board.live import LiveBoard
from flowboard.screens.board.screen import Board
from flowboard.screens.diff.screen import DiffScreen


async def review(board: Board, node_id: str = "", attempt: int = 0) -> None:
    """That attempt's change or, with no node, the run's."""
    board.following = False
    await board.ask(DiffScreen(board, board if isinstance(board, LiveBoard) else None, node_id, attempt))
