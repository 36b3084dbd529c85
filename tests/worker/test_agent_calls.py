"""How one reply's calls are run, with tools that show it."""

import asyncio

import pytest

from flowboard.domain.transcript import Reply
from flowboard.worker.agent import loop as agent_module
from flowboard.worker.agent.limits import Clock
from flowboard.worker.tools.base import Output, Tool
from flowboard.worker.tools.registry import BUILT_IN
from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import call, say


@pytest.fixture
def offer(monkeypatch):
    def add(name, run, repeatable=False):
        monkeypatch.setitem(BUILT_IN, name, Tool(name, "A tool.", {"type": "object"}, run, repeatable))

    return add


async def test_repeatable_calls_run_together_after_the_reply_is_saved_and_never_across_a_write(
    project, offer
):
    both, log = asyncio.Barrier(2), []

    async def look(context, arguments):
        assert any(isinstance(entry, Reply) for entry in agent.transcript())
        await both.wait()
        log.append("look")
        return Output("seen")

    async def change(context, arguments):
        log.append("change")
        return Output("changed")

    offer("look", look, repeatable=True)
    offer("change", change)
    order = ["look", "look", "change", "look", "look"]
    with Attempts(project, in_turn(say("Working", [call(name) for name in order]), say("Done."))) as agent:
        await agent.run(tools=("look", "change"))
    assert log == order
    streamed = agent.host.shown[: agent.host.shown.index(("reset", ""))]
    assert "".join(text for kind, text in streamed if kind == "text") == "Working"
    assert agent.host.shown[-1] == ("reset", "")


async def test_at_the_time_limit_a_tool_is_stopped_and_the_work_wrapped_up(project, offer, monkeypatch):
    clock = Clock(30)
    monkeypatch.setattr(agent_module, "Clock", lambda minutes: clock)

    async def spend(context, arguments):
        clock.extend(0.2 - clock.left)
        return Output("spent")

    offer("spend", spend)
    offer("hang", lambda *_: asyncio.Event().wait())
    with Attempts(
        project, in_turn(say(calls=[call("spend"), call("hang"), call("spend")]), say("Half."))
    ) as agent:
        result = await agent.run(tools=("spend", "hang"))
    assert result.partial and "30 min" in agent.requests[1].last
    assert "your time is up" in agent.requests[1].text and agent.requests[1].text.count("spent") == 1


async def test_a_tool_can_end_the_supervisors_round(project, offer):
    async def complete(context, arguments):
        return Output("Complete.", ends_turn=True)

    offer("complete", complete)
    with Attempts(project, in_turn(say("All met.", [call("complete")]))) as agent:
        result = await agent.run(kind="supervisor", briefing="The goal.", tools=("complete",))
    assert (result.summary, len(agent.requests)) == ("All met.", 1)
