"""Asking before a run that came from elsewhere does anything."""

import asyncio

from flowboard.i18n import mark, tr, translated
from flowboard.screens.board.screen import Board
from flowboard.store.ownership import is_own, mark_own

_WARNING = mark("It may have come with the project's files. Allow this only if you know who made it.")


async def own_or_agreed(board: Board) -> bool:
    """Call it from a worker."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog
    from flowboard.views.run_requests import run_requests

    folder = board.board_model.folder
    if await asyncio.to_thread(is_own, folder):
        return True
    requests = await asyncio.to_thread(run_requests, folder)
    detail = "\n".join([*(f"• {translated(line)}" for line in requests), "", translated(_WARNING)])
    if not await board.ask(
        ConfirmDialog(tr("This run is not known to be yours. It may:"), detail, tr("Allow"))
    ):
        return False
    await asyncio.to_thread(mark_own, folder)
    return True
