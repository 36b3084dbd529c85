"""`runs`, `/swarm`, `/deep-research` and `/workflow`. Each imports late, so that the line opens at once."""

import asyncio
import re
from typing import TYPE_CHECKING, Literal

from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.i18n import mark, tr
from flowboard.screens.commands.host import Host, back_to
from flowboard.screens.commands.output import show_output
from flowboard.screens.home.screen import HomeScreen
from flowboard.store.folder import RunFolder
from flowboard.store.runs import find_run, list_runs

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

_PLACEHOLDER = re.compile(r"(<[^<>]*>)?")  # nothing, or what a manual prints in a goal's place
_FLAG = re.compile(r"(?<!\S)--[a-z][a-z-]+")


async def show_runs(host: Host, argument: str) -> None:
    for screen in host.screen_stack:
        if isinstance(screen, HomeScreen):
            await back_to(host, screen)
            screen.set_focus(screen.runs)
            return
    await host.show_home()


async def swarm(host: Host, goal: str) -> None:
    await _start(host, "swarm", goal)


async def research(host: Host, question: str) -> None:
    await _start(host, "research", question)


async def _start(host: Host, mode: Literal["swarm", "research"], goal: str) -> None:
    from flowboard.domain.settings import Graph, RunRequest, Settings
    from flowboard.screens.home.forms import goal_form, research_form

    if _FLAG.search(goal):  # read as words of the goal, --max-cost would look like a cap and be none
        raise InputError(mark("Flags are not read here. The command alone opens a form, which has the caps."))
    launcher = host.launcher()
    if _PLACEHOLDER.fullmatch(goal):
        form = goal_form(launcher) if mode == "swarm" else research_form(host.project, launcher)
        folder = await host.push_screen_wait(form)
    else:
        settings = Settings(plan_review=True)
        folder = await launcher.start(RunRequest(mode=mode, graph=Graph(goal=goal), settings=settings))
    if folder:
        await host.show_board(folder, just_started=True)


async def status(host: Host, name: str) -> None:
    text = await asyncio.to_thread(_status_text, await _run_meant(host, name))
    await show_output(host, "/workflow status", text)


def _status_text(folder: RunFolder) -> str:
    from flowboard.store.lock import engine_alive
    from flowboard.store.runs import read_state
    from flowboard.views.guidance import next_step
    from flowboard.views.summary import current_status
    from flowboard.views.text.runs import status_text

    step = next_step(read_state(folder), engine_alive(folder), "board")
    advice = tr("On its board (/workflow board): {advice}", advice=step)
    return status_text(current_status(folder), advice)


async def board(host: Host, name: str) -> None:
    folder = await _run_meant(host, name)
    opened = _open_board(host, folder)
    if opened:
        await back_to(host, opened)
    else:
        await host.show_board(folder)


async def quality(host: Host, name: str) -> None:
    from flowboard.screens.quality import QualityScreen
    from flowboard.store.runs import read_state

    folder = await _run_meant(host, name)
    state = await asyncio.to_thread(read_state, folder)
    opened = _open_board(host, folder)
    await host.push_screen(QualityScreen(state, folder, opened.control() if opened else None))


async def steer(action: str, host: Host, name: str) -> None:
    """Through the run's board, so that it asks what the key asks."""
    from flowboard.screens.board import run_actions
    from flowboard.views.words import shown_status

    folder = await _run_meant(host, name)
    if folder.legacy:
        raise InputError(mark("'{id}' belongs to pi-agents-flow, so flowboard only reads it.", id=folder.id))
    if not _open_board(host, folder):
        await host.show_board(folder)
    opened = _open_board(host, folder)
    assert opened is not None
    await opened.catch_up()
    opened.flush()
    await {"pause": run_actions.pause, "resume": run_actions.resume, "stop": run_actions.stop}[action](opened)
    if host.screen is not opened:
        now = shown_status(opened.state, opened.board_model.alive)
        opened.notify(tr("The run {id} is {status}.", id=folder.id, status=term(now)))


def _open_board(host: Host, folder: RunFolder) -> "LiveBoard | None":
    from flowboard.screens.board.live import LiveBoard

    for screen in reversed(host.screen_stack):
        if isinstance(screen, LiveBoard) and screen.history.folder.path.resolve() == folder.path.resolve():
            return screen
    return None


async def _run_meant(host: Host, name: str) -> RunFolder:
    """The one that is named, or else the one that is open or selected, or else the newest."""
    from flowboard.screens.board.screen import Board

    if name:
        return await asyncio.to_thread(find_run, host.project, name)
    for screen in reversed(host.screen_stack):
        if isinstance(screen, Board):
            return screen.history.folder
        if isinstance(screen, HomeScreen) and screen.run:
            return screen.run
    runs = await asyncio.to_thread(list_runs, host.project)
    if not runs:
        raise InputError(mark("There are no runs in this folder. /swarm and a goal starts one."))
    return runs[0]
