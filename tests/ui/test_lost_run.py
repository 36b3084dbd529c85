"""The board of a run that is moved under its engine."""

import asyncio

import flowboard
from tests.support.boards import at_board
from tests.support.kills import Lifeline, folder_of


async def test_the_board_says_where_the_run_has_gone(project):
    lifeline = Lifeline(project / "line")
    graph = {"goal": "g", "nodes": [{"id": "first", "run": lifeline.command}]}
    hosted = asyncio.create_task(flowboard.arun(graph, id="r").wait())
    await asyncio.to_thread(lifeline.await_start)
    async with at_board(project, folder_of(project, "r"), size=(240, 20)) as seat:
        await seat.shows("◐ first")
        project.rename(project.with_name("moved"))
        await seat.shows("was moved to", "--here", without=["Errno"])
    await asyncio.wait([hosted])
    assert isinstance(hosted.exception(), flowboard.RunLostError) and not project.exists()
