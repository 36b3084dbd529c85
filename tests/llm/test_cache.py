"""What requests have in common comes first, and Anthropic's marks stand where it ends."""

from flowboard.domain.job import Input
from flowboard.domain.result import Result
from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, swarm
from tests.support.supervisors import agent as node
from tests.support.supervisors import is_supervisor, leading

API = "anthropic-messages"


def marked(request):
    """The marked blocks of the messages."""
    blocks = [block for message in request.body["messages"] for block in message["content"]]
    return [block for block in blocks if "cache_control" in block]


async def test_a_turn_with_many_calls_still_finds_the_last_requests_entry(project):
    many = [say(calls=[call("ls", limit=turn + each) for each in range(12)]) for turn in (1, 100)]
    with Attempts(project, in_turn(*many, say("Done.")), api=API) as agent:
        await agent.run()
    _, second, third = agent.requests
    assert marked(third)[0] == marked(second)[-1] and len(marked(third)) == 2
    assert "cache_control" in third.body["tools"][-1] and "cache_control" in third.body["system"][-1]
    assert third.headers["anthropic-version"]


async def test_items_share_their_task_and_inputs(project):
    given = Input(node="a", label="a", status="accepted", result=Result(summary="Rules. " * 200))
    with Attempts(project, in_turn(say("Done.")), api=API) as agent:
        await agent.run(1, inputs=(given,), item="first")
        await agent.run(2, inputs=(given,), item="second")
    (shared, own), (same, other) = map(marked, agent.requests)
    assert shared == same and "Rules." in shared["text"]
    assert own["text"].endswith("first") and other["text"].endswith("second")


async def test_the_supervisors_rounds_start_alike_and_its_notes_only_grow(project):
    plain = leading([node("a"), node("b", needs=["a"])], "b")

    def script(request):
        if not is_supervisor(request):
            return plain(request)
        request.last = request.text
        calls = [*plain(request).calls, call("end_round", note=f"Note {len(model.requests)}.")]
        return say(calls=calls)

    with ModelServer(script) as model:
        model.configure(project, api=API)
        run = await finished(project, swarm("Look"))
    rounds = [request for request in model.requests if is_supervisor(request)]
    assert run.state.status == "completed" and len({marked(each)[0]["text"] for each in rounds}) == 1
    assert rounds[2].text.startswith(rounds[1].text.partition("\n\n# Nodes")[0])
