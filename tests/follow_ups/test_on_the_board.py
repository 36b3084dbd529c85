import asyncio
import os

import pytest

from flowboard.store.runs import read_state
from tests.support.boards import at_board, at_replay
from tests.support.follow_ups import turn_by_turn
from tests.support.model_server import ModelServer, say
from tests.support.runs import cli, finished, hosting, swarm
from tests.support.supervisors import agent


async def test_one_key_follows_a_run_up_and_the_board_shows_the_conversation(project, monkeypatch):
    locks = []  # the new turn's engine is hosted here, which is quicker than a process
    monkeypatch.setattr(
        "flowboard.engine.turns.opening.start_engine",
        lambda project, folder, lock: locks.append(os.dup(lock)),
    )
    with ModelServer(turn_by_turn({"First": [agent("a")], "Do more.": [{"id": "a-2"}]})) as model:
        model.configure(project)
        folder = (await finished(project, swarm("First"))).folder
        async with at_board(project, folder, size=(80, 24)) as seat:
            await seat.shows("> follow up")
            await seat.press(">")
            await seat.shows("Follow up this run", "Straight to", "Allow write")
            await seat.press("enter")
            await seat.shows("The follow-up cannot be empty.")
            await seat.type("Do more.")
            await seat.press("down", "space", "down", "down", "space", "enter")
            await seat.shows(
                "Turn 2: Do more.", "Turn 1: First", without=("Follow up this run", "Completed.")
            )
            async with hosting(project, folder, locks[0]):
                await seat.shows("Completed.")
            await seat.press("R")
            await seat.shows("Did more.", "Did a.")
            assert seat.text.index("Did more.") < seat.text.index("Turn 1: First") < seat.text.index("Did a.")
    assert (await asyncio.to_thread(read_state, folder)).settings.allow == ("write",)
    async with at_replay(project, folder) as seat:
        await seat.press("end")
        await seat.shows("Turn 2: Do more.", "Turn 1: First")
        await seat.press("home")
        await seat.shows("First", without=("Turn 2",))


@pytest.fixture
def followed_command(project):
    graph = "nodes: [{id: a, role: scout, task: Look.}, {id: b, needs: a, run: 'echo one; echo __two__'}]"
    with ModelServer(lambda request: say("Looked.")) as model:
        model.configure(project)
        folder = asyncio.run(finished(project, graph)).folder
        assert cli("continue", "--node", "a", "More.").exit_code == 0
    return folder


async def test_what_a_command_printed_in_an_earlier_turn_is_not_read_as_markdown(project, followed_command):
    async with at_board(project, followed_command, size=(80, 24)) as seat:
        await seat.press("R")
        await seat.shows("Turn 1", "__two__", without=("one __two__",))
