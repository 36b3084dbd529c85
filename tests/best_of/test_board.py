"""Comparing and picking candidates on the board."""

from flowboard.domain import commands as cmd
from tests.support.boards import at_board, at_replay
from tests.support.rivals import THREE, graph, made_by, only, written
from tests.support.runs import running


async def test_the_board_compares_blindly_and_a_pick_holds_for_what_it_showed(project, model):
    text = graph({"run": "true", "then": "human"}, best_of=THREE[:2])
    async with running(project, text, allow=("write",)) as run:
        await run.idle()
        bravo = made_by(run.state, "bravo").id
        number = str(" ab".index(bravo[-1]))
        async with at_board(project, run.folder, size=(160, 50)) as seat:
            await seat.shows(
                "Pick one", "2 files +2 -0", "(hidden)", "a pick", without=["graph-test", "says b"]
            )
            assert "+bravo 1" in seat.line("+alpha 1")  # side by side
            await seat.press("ctrl+a", "a")
            await seat.told("Only one candidate can win fix.")
            await seat.press("a")
            await seat.shows("Which candidate wins fix?")
            await run.do(cmd.Retry(node=bravo, feedback="Again."))
            await seat.press(number)
            await seat.told("is at attempt 2, and this verdict is on attempt 1.")
            await seat.shows("+bravo 2")
            await seat.press("a", number)
            await run.until(lambda state: state.status == "completed")
            await seat.shows(f"★ {bravo}", "1/1")
    assert written(project) == only("bravo", 2)
    async with at_replay(project, run.folder, size=(160, 50)) as seat:
        await seat.press("end")
        await seat.shows(f"★ {bravo}")
