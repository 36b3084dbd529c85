"""Steering, questions, pausing and the budget, with the agents on workers."""

import threading
import time

from flowboard.domain import commands as cmd
from flowboard.domain.settings import Budget
from tests.real_server.helpers import DONE, FIX, Held, agent, eventually, key_of, nodes
from tests.support.model_server import call, fail, say
from tests.support.outside_agents import SUBMIT, FakeAgent
from tests.support.runs import finished, hosting, running


async def test_live_text_and_steering_reach_an_agent_and_a_pause_starts_no_other(project, build, model):
    go_on = threading.Event()

    def script(request):
        if request.turn == 0 and "Do first." in request.prompt:
            return say("Thinking aloud. " * 5, [call("read", path="sum.py")], gate=go_on)
        return say("In French." if "Answer in French" in request.text else "In English.")

    model.script = script
    async with running(project, nodes(agent("first"), agent("second", needs="first")), **build) as run:
        streamed = []
        run.controller.watchers.append(streamed.append)
        await eventually(lambda: "Thinking aloud." in "".join(each.text for each in streamed))
        assert await run.send(cmd.Steer(node="first", text="Answer in French")) is None
        assert await run.send(cmd.Pause()) is None
        go_on.set()
        await run.idle()
        assert run.statuses == {"first": "accepted", "second": "ready"}
        assert run.state.output("first") == "In French."
        await run.do(cmd.Resume())
    assert run.state.status == "completed"


async def test_a_writer_asks_and_goes_on_with_the_answer_and_its_files(project, build, model):
    turns = [
        [FIX],
        [call("contact_supervisor", question="Also a note?")],
        [call("write", path="note", content="n")],
        [DONE],
    ]
    model.script = lambda request: say(calls=turns[request.turn])
    async with running(project, nodes(agent("w", "worker")), allow=("write",), **build) as run:
        await run.idle()
        assert run.state.nodes["w"].question.question.text == "Also a note?"
        assert not run.state.placements  # it holds no worker while it waits
        await run.do(cmd.Answer(node="w", text="Yes, a note."))
    assert len(run.state.nodes["w"].attempts) == 1 and len(model.requests) == 4
    assert "Yes, a note." in model.requests[2].last
    assert "a + b" in (project / "sum.py").read_text() and (project / "note").exists()


async def test_an_outside_agent_is_steered_in_mid_turn(project, build, pair, monkeypatch):
    there = []
    for worker in pair.values():
        with monkeypatch.context() as patch:
            patch.setenv("HOME", str(worker.home))
            there.append(FakeAgent([["wait", "steered"], SUBMIT], name="steered", steering=True))
    FakeAgent([], name="steered")
    async with running(project, nodes(agent("n", agent="steered")), **build) as run:
        await eventually(lambda: any(each.heard("waiting") for each in there))
        await run.do(cmd.Steer(node="n", text="Hurry."))
    assert run.state.status == "completed" and run.state.nodes["n"].delivered_messages == ("Hurry.",)


async def test_cancel_ends_one_command_and_stop_ends_the_rest(project, build, site):
    one, other, check = (Held(site.folder("meetings")) for _ in range(3))
    graph = nodes(
        {"id": "one", "run": one.command},
        {"id": "other", "run": other.command},
        {"id": "checked", "run": "true", "accept": {"run": check.command}},
    )
    async with running(project, graph, **build) as run:
        await eventually(lambda: one.workers() and other.workers() and check.workers())
        assert await run.send(cmd.Cancel(node="one")) is None
        await eventually(one.has_ended)
        assert not other.has_ended()
        await run.do(cmd.Stop())
        await eventually(lambda: other.has_ended() and check.has_ended())
    assert not run.state.placements


async def test_the_budget_holds_across_workers(project, build, model):
    def script(request):
        sent = len(str(request.body)) // 5
        allowed = request.body.get("max_completion_tokens") or request.body["max_tokens"]
        billed.append(sent + allowed)
        return say(
            calls=[call("read", path="sum.py", offset=1, limit=request.turn + 1)], usage=(sent, allowed)
        )

    billed, model.script = [], script
    run = await finished(project, nodes(*map(agent, "wxyz")), budget=Budget(tokens=50_000), **build)
    assert (run.state.status, run.state.cause) == ("paused", "budget")
    assert 25_000 < sum(billed) == run.state.usage.tokens <= 50_000
    assert len({key_of(request) for request in model.requests}) == 2


async def test_a_back_off_that_one_worker_is_given_holds_on_the_other(project, build, model, pair):
    everyone, refused, later = threading.Barrier(4), threading.Event(), []

    def script(request):
        if request.turn or refused.is_set():
            later.append((time.time(), key_of(request)))
            return say("Done.")
        if everyone.wait(60) == 0:
            return fail(429, "Slow down.", {"retry-after": 5})
        return say(calls=[call("read", path="sum.py")], gate=refused)

    model.script = script
    async with running(project, nodes(*map(agent, "wxyz")), **build) as run:
        await run.until(lambda state: state.waits)
        (wait,) = run.state.waits.values()
        refused.set()
        await run.idle()
    assert run.state.status == "completed"
    assert {key for _, key in later} == {worker.key for worker in pair.values()}
    assert min(at for at, _ in later) >= wait.at + 4.9


async def test_a_pause_or_a_closed_engine_takes_back_what_no_worker_has_begun(project, own, hire, meeting):
    held = Held(meeting)
    graph = nodes({"id": "a", "run": held.command}, {"id": "b", "run": held.command})
    async with running(project, graph, **own) as run:
        await run.until(lambda state: len(state.placements) == 2)
    assert run.statuses == {"a": "ready", "b": "ready"} and not run.state.placements
    hire("narrow", "--concurrency", 1)
    async with hosting(project, run.folder) as run:
        await run.send(cmd.Resume())
        await eventually(held.workers)
        assert await run.send(cmd.Pause()) is None
        held.release()
        await run.idle()
        assert sorted(run.statuses.values()) == ["accepted", "ready"] and len(held.workers()) == 1
        assert run.state.cause == "asked" and not run.state.placements
        await run.do(cmd.Resume())
    assert run.state.status == "completed" and len(held.workers()) == 2
