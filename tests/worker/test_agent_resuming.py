"""An attempt that starts from a transcript: after a kill, a wait, feedback or a supervisor's round."""

import threading

import pytest

from flowboard.domain.transcript import Reply, ToolResult
from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import Call, call, fail, say

WRITE = call("write", path="out.txt", content="once")


@pytest.mark.parametrize("final", [say("Done."), say(calls=[call("submit_result", summary="Done.")])])
@pytest.mark.parametrize("entries", [2, 3])
async def test_a_saved_final_reply_finishes_with_no_new_request(project, final, entries):
    with Attempts(project, in_turn(final)) as agent:
        first = await agent.run()
        agent.keep_entries(entries)
        assert await agent.run(2, continues=1) == first
    assert len(agent.requests) == 1


async def test_after_a_kill_a_read_runs_again_and_a_write_does_not(project):
    (project / "a.txt").write_text("the contents")
    with Attempts(project, in_turn(say(calls=[WRITE, call("read", path="a.txt")]), say("Done."))) as agent:
        await agent.run()
        agent.keep_entries(2)
        (project / "out.txt").unlink()
        await agent.run(2, continues=1)
    assert (
        "interrupted, outcome unknown" in agent.requests[2].text and "the contents" in agent.requests[2].last
    )
    assert not (project / "out.txt").exists() and len(agent.transcript(1)) == 2


async def test_counters_and_reasoning_carry_over_a_kill(project):
    def script(request):
        if any(
            "reasoning_content" not in each
            for each in request.body["messages"]
            if each["role"] == "assistant"
        ):
            return fail(400, "reasoning_content must be passed back")
        if len(agent.requests) == 2:
            return say(gate=threading.Event())
        return (
            say(calls=[call("ls", limit=request.turn + 1)], thought="Hmm")
            if "last turn" not in request.last
            else say("Half.")
        )

    with Attempts(project, script) as agent:
        await agent.cut_off(lambda: len(agent.requests) == 2, limits={"turns": 2})
        result = await agent.run(2, continues=1, limits={"turns": 2})
    assert (result.partial, result.tool_calls, len(agent.requests)) == (True, 2, 4)


@pytest.mark.parametrize(("continues", "turn"), [(1, 1), (7, 0)], ids=["with a transcript", "without one"])
async def test_feedback_is_given_with_fresh_counters(project, continues, turn):
    with Attempts(project, in_turn(say("First."), say("Second."))) as agent:
        await agent.run(limits={"turns": 1})
        result = await agent.run(2, continues=continues, feedback="Too short.", limits={"turns": 1})
    request = agent.requests[1]
    assert (result.output, result.partial, request.turn, request.prompt.split("\n")[0]) == (
        "Second.",
        False,
        turn,
        "Do the task.",
    )
    assert "Too short." in request.last


async def test_a_wait_keeps_the_order_of_calls_and_an_approval_is_for_one_call(project):
    def writing(content):
        return Call("write", f'{{"path": "out.txt", "content": "{content}"}}', id="call_0")

    script = in_turn(
        say(calls=[call("ls"), writing("first"), call("read", path="out.txt")]),
        say(calls=[writing("second")]),
    )
    with Attempts(project, script) as agent:
        question = await agent.run(ask_tools=("write",))
        assert [entry.name for entry in agent.transcript() if isinstance(entry, ToolResult)] == ["ls"]
        again = await agent.run(ask_tools=("write",), answers={question.call: "yes"})
    assert len(agent.requests) == 2 and "first" in agent.requests[1].last
    assert again.call != question.call and (project / "out.txt").read_text() == "first"


async def test_a_message_during_the_last_request_gets_one_more_turn(project):
    def script(request):
        if not request.turn:
            agent.host.inbox.append("In French, please.")
        return say(calls=[call("submit_result", summary="Fini." if request.turn else "Done.")])

    with Attempts(project, script) as agent:
        agent.host.state.seq = 41
        assert (await agent.run()).summary == "Fini."
    assert agent.requests[1].last == "In French, please." and not agent.host.inbox
    assert {entry.seq for entry in agent.transcript()} == {41}


async def test_a_supervisors_rounds_are_one_conversation(project):
    supervising = {"kind": "supervisor", "tools": ("ls",), "limits": {"turns": 2}}
    script = in_turn(say("Looking.", [call("ls")]), say(""), say("Again.", [call("ls")]))
    with Attempts(project, script) as agent:
        first = await agent.run(briefing="The goal.", **supervising)
        second = await agent.run(2, continues=1, briefing="The news.", **supervising)
    assert (first.summary, second.summary) == ("Looking.", "Again.")
    assert [(each.prompt.split("\n")[-1], each.tools) for each in agent.requests] == [
        ("The goal.", ["ls"])
    ] * 4
    assert agent.requests[2].last == "The news."
    assert sum(isinstance(entry, Reply) for entry in agent.transcript(2)) == 4
