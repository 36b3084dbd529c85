"""Going on after a malformed call or stale thinking, and how long silence is borne."""

import threading

import pytest

from flowboard.config.freeze import freeze
from flowboard.domain.errors import InputError
from flowboard.worker.agent.malformed_call import MAX_IN_A_ROW
from tests.support.asking import ask
from tests.support.attempts import Attempts, in_turn
from tests.support.configs import home_folder, write
from tests.support.model_server import ModelServer, call, fail, raw, say
from tests.support.model_wire import sse

REASON = "Tool call validation failed: missing properties: 'path'"
IN_STREAM = raw(
    [sse({"error": {"message": REASON, "code": "tool_use_failed", "failed_generation": "read()"}})]
)


@pytest.mark.parametrize("rejection", [fail(400, REASON), IN_STREAM])
async def test_the_model_is_told_what_was_wrong_with_its_call(project, rejection):
    rejections = [rejection] * MAX_IN_A_ROW
    script = in_turn(*rejections, say(calls=[call("ls")]), rejection, say("done"))
    with Attempts(project, script) as server:
        assert (await server.run()).text == "done"
    assert REASON in server.requests[1].last
    assert server.host.settled[0].input > 0 and server.host.settled[0].estimated


async def test_malformed_calls_in_a_row_end_the_attempt(project):
    with Attempts(project, in_turn(IN_STREAM)) as server:
        failure = await server.run()
    assert (failure.kind, len(server.requests)) == ("invalid_result", MAX_IN_A_ROW + 1)
    assert "read()" in failure.message


async def test_geminis_malformed_call_is_told_too(project):
    malformed = raw([sse({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})])
    with Attempts(project, in_turn(malformed, say("done")), api="google-generative-ai") as server:
        assert (await server.run()).text == "done"
    assert "could not read your tool call" in server.requests[1].last


async def test_stale_thinking_is_dropped_once_and_newer_thinking_is_kept(project):
    def claude(request):
        if request.turn >= 2 and "thought 0" in str(request.body):
            return fail(400, "The block is bound to a different conversation.")
        if request.turn == 5:
            return say("done")
        return say(thought=f"thought {request.turn}", calls=[call("read", path=f"{request.turn}")])

    with Attempts(project, claude, api="anthropic-messages", reasoning=True) as server:
        assert (await server.run()).text == "done"
    assert [request.turn for request in server.requests] == [0, 1, 2, 2, 3, 4, 5]
    last = str(server.requests[-1].body)
    assert [f"thought {turn}" in last for turn in range(5)] == [False, False, True, True, True]


async def test_the_limit_on_silence_is_a_setting(project):
    def model():
        return freeze(project, model=None).models["graph-test/m"]

    with ModelServer(lambda _: say("so far", gate=threading.Event())) as server:
        server.configure(project)
        write(home_folder() / "settings.json", {"httpIdleTimeoutMs": "disabled"})
        assert model().idle_seconds > 3600
        write(project / ".pi/settings.json", {"httpIdleTimeoutMs": 50})
        assert "nothing came for 0.05 seconds" in (await ask(model())).outcome.message
        write(project / ".pi/settings.json", {"httpIdleTimeoutMs": -1})
        with pytest.raises(InputError, match="httpIdleTimeoutMs"):
            model()
