"""The board of a run that is moved under its engine, or whose engine hangs."""

import asyncio

import flowboard
from flowboard.engine.starting.launch import create
from flowboard.store.lock import release_lock
from tests.support.boards import at_board
from tests.support.kills import Lifeline, folder_of, hung
from tests.support.runs import prepared


async def test_the_board_says_where_the_run_has_gone(project):
    lifeline = Lifeline(project / "line")
    graph = {"goal": "g", "nodes": [{"id": "first", "run": lifeline.command}]}
    hosted = asyncio.create_task(flowboard.arun(graph, id="r").wait())
    await asyncio.to_thread(lifeline.await_start)
    async with at_board(project, folder_of(project, "r"), size=(240, 20)) as seat:
        await seat.shows("◐ first")
        project.rename(project.with_name("moved"))
        await seat.shows(
            "was moved to", "--here", "? lost", without=["Errno", "Press r", "r resume", "s stop"]
        )
        await seat.press("r")
        await seat.told("was moved to")
    await asyncio.wait([hosted])
    assert isinstance(hosted.exception(), flowboard.RunLostError) and not project.exists()


async def test_the_board_pauses_a_hung_engine_and_says_how(project, tmp_path, monkeypatch):
    for name in ("escalation.ANSWER", "escalation.ORDER", "owner._GRACE"):
        monkeypatch.setattr(f"flowboard.engine.ipc.{name}_SECONDS", 0.05)
    folder, lock = create(prepared(project, "{goal: g, nodes: [{id: first, run: 'true'}]}"))
    release_lock(lock)
    with hung(tmp_path, folder.lock):
        async with at_board(project, folder, notifications=True) as seat:
            await seat.shows("active")
            await seat.press("p")
            await seat.shows("paused", "did not answer")
