"""The keys of home that reach runs in any folder."""

import asyncio
from typing import TYPE_CHECKING

from flowboard.i18n import tr
from flowboard.screens.keys import KeySection
from flowboard.store.folder import RunFolder

if TYPE_CHECKING:
    from pathlib import Path

    from flowboard.screens.home.screen import HomeScreen

INBOX: KeySection["HomeScreen"] = KeySection("Runs")


async def located(home: "HomeScreen", folder: RunFolder) -> "tuple[Path, RunFolder]":
    """The project that a listed run belongs to, and its folder. Raises InputError if it has gone."""
    run = home.elsewhere.get(folder)
    return await asyncio.to_thread(run.reopened) if run else (home.project, folder)


@INBOX.key("i", "inbox", lambda home: home.waiting, pinned=True)
async def inbox(home: "HomeScreen") -> None:
    """Open the inbox: everything that needs you, in all your folders."""
    from flowboard.screens.home.inbox import HomeInbox

    await home.read_all_folders()  # it may not have been read yet, or not for a while
    if not home.waiting:
        home.notify(home.folders_error or tr("Nothing needs you."))
    elif chosen := await home.ask(HomeInbox(home.waiting)):
        project, folder = await asyncio.to_thread(chosen.run.reopened)
        await home.open_board(
            folder, project=project, item=(chosen.kind, chosen.node) if chosen.item else None
        )
