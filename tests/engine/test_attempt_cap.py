"""The run's cap on attempts at one node leaves out those that a pause or a kill cut short."""

import pytest

from flowboard.domain.commands import Resume
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import running, swarm
from tests.support.supervisors import agent, briefing, is_supervisor, unjudged


def never_content(request):
    if request.turn:
        return say("Waiting.")
    if "Next: investigate" in briefing(request):
        return say(calls=[call("add_nodes", nodes=[agent("a")])])
    return say("Seen.", calls=[call("retry", node=node, feedback="Again.") for node in unjudged(request)])


@pytest.mark.parametrize("second", [say("Done."), say("")], ids=["sent back", "failed"])
async def test_attempts_that_a_pause_ended_do_not_count(project, second):
    refusals = [fail(401, "Bad key.")] * 2

    def script(request):
        if is_supervisor(request):
            return never_content(request)
        return refusals.pop() if refusals else second

    with ModelServer(script) as model:
        model.configure(project)
        async with running(project, swarm("g"), max_attempts=2) as run:
            await run.idle()
            for _ in range(2):
                assert run.state.nodes["a"].failure.kind == "auth"
                await run.do(Resume())
            await run.until(lambda state: state.status != "active")
    assert len(run.state.nodes["a"].attempts) == 4
