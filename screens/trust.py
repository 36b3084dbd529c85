"""Asking whether a project's files may do what they ask for."""

import asyncio
from pathlib import Path
from typing import Any

from textual.app import App

from flowboard.config.approval import grant, requests_of
from flowboard.i18n import mark, tr, translated
from flowboard.screens.widgets.dialogs import ConfirmDialog

_WARNING = mark("These come from the project's own files. Allow them only if you know who wrote those.")


async def review_trust(app: App[Any], project: Path) -> bool:
    """Whether anything was allowed. Call it from a worker."""
    pending = (await asyncio.to_thread(requests_of, project)).pending
    detail = "\n".join([*(f"• {translated(request.line)}" for request in pending), "", translated(_WARNING)])
    if not pending or not await app.push_screen_wait(
        ConfirmDialog(tr("This project asks to:"), detail, tr("Allow"))
    ):
        return False
    await asyncio.to_thread(grant, project, pending)
    return True
