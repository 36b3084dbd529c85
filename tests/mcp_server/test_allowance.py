"""The server's caps hold for all its runs together."""

import asyncio
import time

import pytest

from flowboard.mcp_server.allowance import WINDOW_SECONDS, Claim
from tests.support.callers import calling, scout
from tests.support.model_server import ModelServer, say

pytestmark = pytest.mark.usefixtures("engines")
WAITING = {"nodes": [scout(accept="supervisor")]}


@pytest.fixture(autouse=True)
def model(project):
    """Each reply costs a dollar."""
    with ModelServer(lambda request: say("Done.", usage=(1_000_000, 0))) as server:
        server.configure(project)
        yield server


async def test_runs_share_the_cap_and_a_new_server_does_not_renew_it(project):
    async with calling(project, max_cost=3) as caller:
        await caller.do("start_run", graph=WAITING, max_cost=2)
        await caller.do("start_run", graph=WAITING, id="second", max_cost=100)
        assert [caller.state(run).settings.budget.cost for run in ("r", "second")] == [2, 1]
        assert "nothing is left" in await caller.refused("start_run", graph=WAITING, id="third")
        await caller.until("For you to judge")
        await caller.until("For you to judge", "second")
        await caller.do("stop")
    async with calling(project, max_cost=3) as caller:
        assert "Left to spend: $1.00" in await caller.do("status", run="")
        await caller.do("start_run", graph=WAITING, id="third")
        assert caller.state("third").settings.budget.cost == pytest.approx(1, abs=0.01)


async def test_two_servers_at_once_cannot_both_take_what_is_left(project):
    async with calling(project, max_cost=3) as one, calling(project, max_cost=3) as other:
        calls = [each.client.call_tool("start_run", {"graph": WAITING}) for each in (one, other)]
        assert sorted(result.is_error for result in await asyncio.gather(*calls)) == [False, True]


async def test_a_failed_run_cannot_open_again_on_what_another_has_taken(project):
    async with calling(project, max_cost=3) as caller:
        await caller.do("start_run", graph=WAITING)
        await caller.until("For you to judge")
        await caller.judge("reject", "a")
        await caller.until("is failed")
        await caller.do("start_run", graph=WAITING, id="second")
        assert "cannot open again" in await caller.refused("retry", node="a", feedback="Again.")
        assert "cannot open again" in await caller.refused("add_nodes", nodes=[scout("b")])


async def test_resume_does_not_pass_the_budget_and_the_person_can_raise_it(project, model):
    async with calling(project, max_cost=1) as caller:
        await caller.start(scout(), scout("b", needs=["a"], accept="supervisor"))
        await caller.until("is paused")
        assert "Only the person can resume" in await caller.refused("resume")
        assert len(model.requests) == 1
        caller.person().resume(max_cost=5, detach=True)
        await caller.until("For you to judge: b")
        await caller.judge("accept", "b")


async def test_unfinished_runs_are_limited_and_only_ended_ones_stop_counting(project):
    async with calling(project, max_runs=1, max_cost=9) as caller:
        await caller.do("start_run", graph=WAITING, max_cost=2)
        assert "--max-runs" in await caller.refused("start_run", graph=WAITING, id="second")
        await caller.until("For you to judge")
        state = caller.state()
    state.at = time.time() - WINDOW_SECONDS - 60
    assert Claim.of(state).held("cost") == 2
    state.status = "stopped"
    assert Claim.of(state).held("cost") == 0
