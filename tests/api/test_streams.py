"""The async form, and blocking calls inside a running loop."""

import asyncio
import os

import pytest

import flowboard
from flowboard.store.lock import engine_alive
from flowboard.store.runs import read_events
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, say
from tests.support.runs import wait_for
from tests.support.supervisors import agent, leading

DRAFT = {"id": "draft", "run": "echo one", "accept": "human"}
WAITS = {"nodes": [DRAFT, {"id": "final", "run": "echo two", "needs": "draft"}]}
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"
HANGS = {"nodes": [{"id": "a", "run": "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 300"}]}


def wait_for_child(project):
    wait_for((project / "pid").exists)


def assert_paused_cleanly(project):
    run = flowboard.open_run("r")
    assert (run.status, run.reason.cause) == ("paused", "asked")
    assert not engine_alive(folder_of(project, "r"))
    with pytest.raises(ProcessLookupError):
        os.kill(int((project / "pid").read_text()), 0)


async def test_a_stream_yields_each_event_of_the_log_once_and_as_it_happens(project):
    stream = flowboard.arun({"nodes": [{"id": "a", "run": UNTIL_GO}]}, id="r")
    events = []
    async for event in stream:
        events.append(event)
        if event.type == "attempt.started":
            assert (event.node, event.run.status) == ("a", "active")
            (project / "go").touch()
    logged = read_events(folder_of(project, "r"))
    assert [(event.seq, event.type) for event in events] == [(event.seq, event.type) for event in logged]
    assert events[-1].data["to"] == "completed" and await stream is stream.run


@pytest.mark.parametrize("engine_has_exited", [True, False])
async def test_a_verdict_from_inside_the_loop_lets_the_stream_continue(project, engine_has_exited):
    blocker = [] if engine_has_exited else [{"id": "other", "run": UNTIL_GO}]
    stream = flowboard.arun({"nodes": [*WAITS["nodes"], *blocker]}, id="r")
    finished = []
    async for event in stream:
        if event.type != "attempt.finished":
            continue
        finished.append(event.node)
        if event.node == "draft":
            wait_for(lambda: engine_alive(folder_of(project, "r")) != engine_has_exited)
            event.run.accept("draft")
            (project / "go").touch()
    assert "final" in finished and stream.run.status == "completed"


async def test_a_retry_from_inside_the_loop_reopens_a_failed_run(project):
    stream = flowboard.arun({"nodes": [{"id": "a", "run": "test -e go"}]})
    async for event in stream:
        if event.type == "run.moved" and event.data["to"] == "failed":
            (project / "go").touch()
            event.run.retry("a")
    assert stream.run.status == "completed"


async def test_a_pause_or_a_blocking_resume_from_inside_the_loop_holds(project):
    async for event in flowboard.arun(WAITS, id="r"):
        if event.type == "attempt.finished":
            event.run.pause()
            event.run.accept("draft")
    run = flowboard.open_run("r")
    assert (run.status, run.nodes["final"].attempts) == ("paused", 0)
    types = []
    async for event in run.aresume():
        types.append(event.type)
        event.run.resume()
    assert types[0] == "run.moved" and run.output == "two\n"


async def test_breaking_out_pauses_the_run_before_the_next_statement(project):
    stream = flowboard.arun(HANGS, id="r")
    async for event in stream:
        if event.type == "attempt.started":
            wait_for_child(project)
            break
    assert_paused_cleanly(project)
    assert (await stream).status == "paused"


async def test_an_exception_in_the_loop_pauses_the_run(project):
    with pytest.raises(ZeroDivisionError):
        async for event in flowboard.arun(HANGS, id="r"):
            if event.type == "attempt.started":
                wait_for_child(project)
                raise ZeroDivisionError
    assert_paused_cleanly(project)


@pytest.mark.parametrize("where", ["in the stream", "in the loop's body", "twice"])
async def test_cancelling_pauses_the_run(project, where):
    async def consume():
        async for event in flowboard.arun(HANGS, id="r"):
            if event.type == "attempt.started" and where == "in the loop's body":
                await asyncio.Event().wait()

    task = asyncio.create_task(consume())
    await asyncio.to_thread(wait_for_child, project)
    task.cancel()
    if where == "twice":
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert_paused_cleanly(project)


async def test_two_runs_work_at_once(project):
    def meeting(mine, theirs):
        command = f"touch {mine}; until [ -e {theirs} ]; do sleep 0.02; done; echo {mine}"
        return {"nodes": [{"id": "a", "run": command}]}

    blocking = asyncio.to_thread(flowboard.run, meeting("y", "x"))
    runs = await asyncio.gather(flowboard.arun(meeting("x", "y")), blocking)
    assert [run.output for run in runs] == ["x\n", "y\n"]


async def test_two_model_runs_work_at_once_and_blocking_calls_work_in_a_loop(project):
    with ModelServer(leading([agent("a")], "a", lambda request: say("Done."))) as model:
        model.configure(project)
        runs = await asyncio.gather(flowboard.aswarm("one"), flowboard.aswarm("two"))
        runs.append(flowboard.swarm("three"))
        runs.append(await runs[0].afork(redo="a"))
    assert [run.output for run in runs] == ["Done.\n"] * 4


async def test_a_stream_follows_a_background_engine(project):
    run = await flowboard.arun({"nodes": [{"id": "a", "run": UNTIL_GO}]}, detach=True)
    following = asyncio.create_task(collect(run.aresume()))
    await asyncio.sleep(0)
    (project / "go").touch()
    assert "attempt.finished" in await following and run.status == "completed"


async def collect(stream):
    return [event.type async for event in stream]


async def test_bad_input_is_raised_by_the_call_or_by_the_stream(project):
    with pytest.raises(flowboard.InputError, match="max_cost"):
        flowboard.arun(WAITS, max_cost=-1)
    for stream in (flowboard.arun("missing.yaml"), flowboard.areview(), flowboard.aresearch(" ")):
        with pytest.raises(flowboard.InputError):
            await collect(stream)
    unused = flowboard.arun(WAITS)
    await unused.aclose()
    assert await collect(unused) == [] and list(project.iterdir()) == []
