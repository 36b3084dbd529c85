import asyncio
import ctypes
import json
import signal
import sys
import threading
import time

import pytest

from flowboard import awake
from flowboard.domain.apply import fold
from flowboard.views.status import status_of
from tests.support.configs import home_folder, write
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import cli, running, spawn, wait_for, write_graph

HOURS = 7200
AGENT = "{goal: g, nodes: [{id: a, role: scout, task: Look., limits: {minutes: 10}}]}"
ENDLESS = "{goal: g, nodes: [{id: a, run: sleep 300}]}"


def jump(monkeypatch, clock, seconds):
    real = getattr(time, clock)
    monkeypatch.setattr(time, clock, lambda: real() + seconds)


@pytest.fixture(autouse=True)
def own_heartbeat(monkeypatch):
    """So that the hours which a test makes up stay out of the process's own clock."""
    monkeypatch.setattr(awake, "_HEARTBEAT", awake._Heartbeat())


@pytest.mark.parametrize("clocks", [("time", "monotonic"), ("time",)], ids=["stopped", "suspended"])
async def test_an_agent_that_sleeps_for_hours_in_a_request_has_used_none_of_its_time(
    project, monkeypatch, clocks
):
    gate = threading.Event()
    write(home_folder() / "settings.json", {"httpIdleTimeoutMs": 0})  # the server is not asleep, but silent

    def script(request):
        return say("Done.") if request.turn else say("Looking", calls=[call("ls")], gate=gate)

    with ModelServer(script) as model:
        model.configure(project)
        async with running(project, AGENT, budget={"minutes": 10}) as run:
            await asyncio.to_thread(wait_for, lambda: model.requests)
            with monkeypatch.context() as patch:  # the test's own patience must not run out
                patch.setattr("tests.support.runs.PATIENCE", HOURS + 90)
                with awake._HEARTBEAT._changed:
                    for clock in clocks:
                        jump(monkeypatch, clock, HOURS)
                await run.until(lambda state: state.asleep_seconds)  # logged though nothing else happens
                gate.set()
                await run.idle()
    status = status_of(fold(run.events))
    assert status == status_of(run.state)
    (attempt,) = status["nodes"]["a"]["attempts"]
    assert (status["status"], len(model.requests), "partial" in attempt) == ("completed", 2, False)
    assert max(status["seconds"], attempt["seconds"]) < 600 < HOURS - 60 < status["asleep_seconds"]


async def test_a_request_that_is_the_first_event_after_a_sleep_is_settled(project, monkeypatch):
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project)
        async with running(project, AGENT) as run:
            grant = run.controller.budget.grant

            async def grant_and_sleep(*arguments):
                granted = await grant(*arguments)
                jump(monkeypatch, "time", HOURS)
                return granted

            monkeypatch.setattr(run.controller.budget, "grant", grant_and_sleep)
            await run.idle()
    assert run.state.asleep_seconds and (run.state.usage.tokens, run.state.held.tokens) == (15, 0)


async def test_a_clock_that_is_set_back_does_not_lift_the_cap(project, monkeypatch):
    monkeypatch.setattr("flowboard.engine.run_clock._LEAST_SET_BACK", 0.05)
    monkeypatch.setattr("flowboard.engine.run_clock._CHECK_SECONDS", 0.05)
    async with running(project, ENDLESS, budget={"minutes": 0.01}) as run:
        await run.until(lambda state: state.busy)
        jump(monkeypatch, "time", -HOURS)
        await run.until(lambda state: state.status == "paused")
    assert run.state.code == "minutes_cap_reached" and fold(run.events).busy_seconds >= 0.6


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how long a thread has waited")
async def test_an_engine_that_is_held_up_is_not_asleep(project):
    async with running(project, ENDLESS, budget={"minutes": 0.025}) as run:
        await run.until(lambda state: state.busy)
        ctypes.PyDLL(None).usleep(1_800_000)  # as a slow disk in a call that keeps the interpreter's lock
        run.controller.log.now()
        assert run.state.asleep_seconds == 0
        await run.until(lambda state: state.code == "minutes_cap_reached")


async def test_an_engine_that_waits_for_a_person_has_no_heartbeat(project):
    async with running(project, "{goal: g, nodes: [{id: a, run: 'true', accept: human}]}") as run:
        await run.idle()
        assert run.statuses == {"a": "completed"}
        await asyncio.to_thread(wait_for, lambda: awake._HEARTBEAT._last_beat is None)


def test_a_real_stop_counts_against_neither_the_run_nor_a_command(project):
    graph = """
        goal: g
        nodes:
          - {id: a, run: "touch begun; until [ -e go ]; do sleep 0.05; done", limits: {minutes: 0.06}}
          - {id: b, run: "true", needs: [a]}
    """
    engine = spawn("run", write_graph(project, graph), "--headless", "--max-minutes", 0.06)
    try:
        wait_for((project / "begun").exists)
        engine.send_signal(signal.SIGSTOP)
        time.sleep(4)  # the sleep under test, which is longer than both limits
        engine.send_signal(signal.SIGCONT)
        (log,) = project.glob(".pi/agents-flow/runs/*/events.jsonl")
        wait_for(lambda: "run.slept" in log.read_text() or engine.poll() is not None)
        (project / "go").touch()
        _, progress = engine.communicate()
    finally:
        engine.kill()
    assert engine.returncode == 0 and "Asleep for" in progress, progress
    status = json.loads(cli("status", "--json").stdout)
    assert len(status["nodes"]["a"]["attempts"]) == 1 and status["asleep_seconds"] > 0


async def test_sleep_in_the_middle_of_a_probe_is_not_counted_as_outage(project, monkeypatch, quick_outages):
    monkeypatch.setattr("flowboard.engine.run_clock._CHECK_SECONDS", HOURS)  # the failure is heard of first
    monkeypatch.setattr("tests.support.runs.PATIENCE", HOURS + 90)

    def script(request):
        if len(model.requests) == 2:
            jump(monkeypatch, "time", HOURS)
        return fail(429, "Slow down.") if len(model.requests) <= 2 else say("Done.")

    with ModelServer(script) as model:
        model.configure(project)
        async with running(project, AGENT) as run:
            await run.idle()
    assert run.state.status == "completed" and run.state.asleep_seconds > HOURS - 60
