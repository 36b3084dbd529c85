"""Limits, loops, the budget and the context window."""

import json
import threading
from itertools import pairwise

import pytest

from flowboard.domain.transcript import Note, Reply
from flowboard.llm.tokens import estimate
from flowboard.worker.agent import model_caller
from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import Call, call, fail, raw, say


@pytest.fixture(autouse=True)
def no_delays(monkeypatch):
    monkeypatch.setattr(model_caller, "RETRY_DELAYS", (0.0, 0.0, 0.0))


def busy(request):
    if "last turn" in request.last:
        return say(calls=[call("submit_result", summary="Half done.")])
    return say(
        calls=[call("ls", limit=request.turn + 1), call("ls", limit=request.turn + 100)], usage=(100, 10)
    )


@pytest.mark.parametrize(
    ("limits", "requests", "calls"),
    [({"turns": 2}, 3, 4), ({"tool_calls": 3}, 3, 3), ({"tokens": 300}, 4, 6)],
)
async def test_a_limit_gives_one_wrap_up_turn_and_a_partial_result(project, limits, requests, calls):
    with Attempts(project, busy) as agent:
        result = await agent.run(limits=limits)
    assert (result.summary, result.partial, result.tool_calls) == ("Half done.", True, calls)
    assert len(agent.requests) == requests and "last turn" in agent.requests[-1].last


async def test_work_that_takes_exactly_its_allowance_is_not_partial(project):
    with Attempts(project, in_turn(say(calls=[call("ls")]), say("Done."))) as agent:
        assert not (await agent.run(limits={"turns": 2, "tool_calls": 1})).partial


async def test_a_wasted_wrap_up_fails_and_a_retry_gets_fresh_counters(project):
    writing = say(calls=[call("write", path="late", content="x")])
    with Attempts(project, in_turn(say(calls=[call("ls")]), writing, say("Done."))) as agent:
        failure = await agent.run(limits={"turns": 1})
        result = await agent.run(2, continues=1, limits={"turns": 1})
    assert (
        failure.kind == "limit" and "turn limit of 1" in failure.message and not (project / "late").exists()
    )
    assert (result.output, result.partial) == ("Done.", False) and "ls" in agent.requests[2].tools


async def test_the_time_limit_ends_a_request_that_never_does_and_settles_it(project):
    with Attempts(project, in_turn(say("so far", gate=threading.Event()))) as agent:
        assert (await agent.run(limits={"minutes": 0.002})).kind == "timeout"
    assert len(agent.host.settled) == len(agent.host.reserved) == 1


@pytest.mark.parametrize("cycle", [1, 2])
async def test_a_loop_is_warned_of_and_then_ended(project, cycle):
    with Attempts(project, lambda request: say(calls=[call("ls", limit=1 + request.turn % cycle)])) as agent:
        failure = await agent.run()
    assert failure.kind == "loop" and len(agent.requests) == 6 * cycle
    assert (
        "the same calls" in agent.requests[3 * cycle].last
        and "the same calls" not in agent.requests[3 * cycle - 1].text
    )


async def test_a_cut_call_never_runs(project):
    cut = say(calls=[Call("write", '{"path": "a", "content": "half"}')], cut=True)
    with Attempts(project, in_turn(cut)) as agent:
        failure = await agent.run()
    assert failure.kind == "stream" and len(agent.host.settled) == 3 and not (project / "a").exists()
    assert "output limit" in agent.requests[1].last


async def test_an_answer_cut_by_the_model_is_partial_and_by_the_budget_is_not_kept(project):
    with Attempts(project, in_turn(say("The first half", cut=True))) as agent:
        assert (await agent.run()).partial
        agent.host.most_output = 50
        assert (await agent.run(2)).kind == "budget"
    assert agent.requests[1].body["max_completion_tokens"] == 50 and len(agent.host.settled) == 2
    assert not any(isinstance(entry, Reply) for entry in agent.transcript(2))


async def test_retries_are_bounded_and_each_is_reserved_and_settled(project):
    with Attempts(project, in_turn(fail(429, "slow", {"retry-after": 7}), raw([], hang_up=True))) as agent:
        assert (await agent.run()).kind == "stream"
    assert len(agent.requests) == len(agent.host.reserved) == len(agent.host.settled) == 4
    assert agent.host.waits == [7]


async def test_a_reservation_is_never_less_than_the_provider_counted_last(project):
    with Attempts(project, in_turn(say(calls=[call("ls")], usage=(9000, 5)), say("Done."))) as agent:
        await agent.run()
    assert estimate(agent.requests[0].text) < agent.host.reserved[0][0] < 9000 < agent.host.reserved[1][0]


async def test_a_long_history_is_cut_seldom_and_keeps_the_task_and_whole_turns(project):
    (project / "a.txt").write_text("".join(f"line {number} of the file\n" for number in range(20_000)))

    def script(_):
        turn = len(agent.requests)
        return (
            say(calls=[call("read", path="a.txt", offset=turn * 200, limit=100)])
            if turn < 70
            else say("Done.")
        )

    with Attempts(project, script, context_window=8000, max_tokens=1000) as agent:
        assert (await agent.run(limits={"turns": 99})).tool_calls == 69
    sent = [request.body["messages"] for request in agent.requests]
    assert all(
        estimate(request.text) < 7000 and request.prompt.startswith("Do the task.")
        for request in agent.requests
    )
    assert all(
        [each["role"] for each in messages[2:]] == ["assistant", "tool"] * (len(messages) // 2 - 1)
        for messages in sent
    )
    changed = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent))
    assert 0 < changed <= 17 and "line 13850 " in agent.requests[-1].last


async def test_after_an_overflow_the_request_shrinks_until_it_fits_also_after_a_restart(project):
    (project / "big.txt").write_text("word " * 400_000)

    def script(request):
        if len(request.text) > 12_000:
            return fail(400, "This model's maximum context length is 4096 tokens")
        return say("Done.") if request.turn else say(calls=[call("read", path="big.txt")])

    with Attempts(project, script) as agent:
        assert (await agent.run()).output == "Done."
        sent = [json.dumps(request.body["messages"]) for request in agent.requests]
        agent.keep_entries(len(agent.transcript()) - 1)
        await agent.run(2, continues=1)
    assert len(set(sent)) == len(sent) > 2
    assert [json.dumps(request.body["messages"]) for request in agent.requests[len(sent) :]] == sent[-1:]
    assert any(isinstance(entry, Note) and entry.topic == "compaction" for entry in agent.transcript())


async def test_a_task_that_cannot_fit_is_never_cut_and_never_resent_unchanged(project):
    task = "Every word counts. " * 500
    with Attempts(project, in_turn(fail(413, "too large")), max_tokens=1000) as agent:
        failure = await agent.run(task=task)
    bodies = [json.dumps(request.body) for request in agent.requests]
    assert failure.kind == "overflow" and len(set(bodies)) == len(bodies)
    assert all(request.prompt.startswith(task) for request in agent.requests)
