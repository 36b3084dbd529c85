"""Killed workers, engines and servers."""

import asyncio
import signal
import threading
import time

import pytest

from flowboard.domain import commands as cmd
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from tests.real_server.helpers import DONE, FIX, Held, agent, engine_process, eventually, key_of, nodes
from tests.support.cluster import Server
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.outside_agents import SUBMIT, FakeAgent
from tests.support.runs import cli, finished, hosting, running, spawn


@pytest.fixture
def soon_lost(monkeypatch):
    monkeypatch.setenv("FLOWBOARD_WORKER_TIMEOUT", "8")


async def command_line(*arguments):
    return await asyncio.to_thread(cli, *arguments)


async def test_a_killed_workers_agents_go_on_elsewhere_and_its_command_waits(
    project, own, hire, model, site, soon_lost, monkeypatch
):
    doomed = hire("doomed", "--allow", "write,shell")
    deploy, check = Held(site.folder("meetings")), Held(site.folder("meetings"))

    def script(request):
        if request.turn == 0:
            return say(calls=[FIX])
        if key_of(request) == doomed.key:
            return say("Never finished.", gate=threading.Event())
        return say(calls=[call("read", path="sum.py") if request.turn == 1 else DONE])

    def outside_agent(home, *steps, **script):
        with monkeypatch.context() as patch:
            patch.setenv("HOME", str(home))
            return FakeAgent(list(steps), **script)

    model.script = script
    FakeAgent([])
    first = outside_agent(doomed.home, ["write", "early.txt", "e"], ["say", "Written."], ["wait", "never"])
    graph = nodes(
        agent("fix", "worker", attempts=1),
        agent("outside", "worker", agent="fake", attempts=1),
        {"id": "deploy", "run": deploy.command},
        {"id": "checked", "run": "true", "accept": {"run": check.command}},
    )
    async with running(project, graph, allow=("write", "shell"), **own) as run:
        await eventually(lambda: len(model.requests) == 2 and deploy.workers() and check.workers())
        await eventually(lambda: first.heard("waiting") and run.state.nodes["outside"].last.draft)
        doomed.process.kill()
        await eventually(lambda: deploy.has_ended() and check.has_ended())
        check.release()
        heir = hire("heir", "--allow", "write,shell")
        second = outside_agent(heir.home, ["run", "cat early.txt"], SUBMIT, forgets=True)
        await run.until(lambda state: state.nodes["deploy"].status != "running")
        await run.idle()
    fix = run.state.nodes["fix"]
    assert [each.worker for each in fix.attempts] == ["doomed", "heir"]
    assert "doomed stopped answering" in fix.attempts[0].failure.message
    assert [request.turn for request in model.requests] == [0, 1, 1, 2]
    assert "a + b" in model.requests[-1].last and "a + b" in (project / "sum.py").read_text()
    assert run.state.held.tokens  # the request that was cut off may have been billed
    assert "Do outside." in second.prompts[0] and second.ran["cat early.txt"]["output"] == "e"
    assert (project / "early.txt").exists()
    assert deploy.workers() == ["doomed"] and run.state.nodes["deploy"].awaits_retry
    assert "may still be running there" in run.state.nodes["deploy"].failure.message
    assert [item.node for item in inbox(run.state)] == ["deploy"]
    assert check.workers() == ["doomed", "heir"] and run.statuses["checked"] == "accepted"


async def test_resume_attaches_to_what_a_killed_engine_left_and_pays_once(project, build, model, site):
    ends_meanwhile, goes_on = Held(site.folder("meetings")), Held(site.folder("meetings"))
    answer = threading.Event()
    model.script = lambda request: say(calls=[DONE]) if request.turn else say(calls=[FIX], gate=answer)
    graph = nodes(
        agent("fix", "worker"),
        {"id": "short", "run": ends_meanwhile.command},
        {"id": "long", "run": goes_on.command},
    )
    async with engine_process(project, graph, build, "--allow", "write") as state:
        await eventually(lambda: model.requests and ends_meanwhile.workers() and goes_on.workers())
    answer.set()
    ends_meanwhile.release()
    await eventually(ends_meanwhile.has_ended)
    assert len(model.requests) == 1  # with no engine, nothing is reserved, and so nothing is asked
    with spawn("resume", "r", "--headless") as resumed:
        try:
            await eventually(
                lambda: resumed.poll() is not None or state().nodes["short"].status == "accepted"
            )
            goes_on.release()
            await eventually(lambda: resumed.poll() is not None)
        finally:
            resumed.kill()
        assert resumed.returncode == 0, resumed.stderr.read()
    assert [len(node.attempts) for node in state().nodes.values()] == [1, 1, 1]
    assert len(ends_meanwhile.workers() + goes_on.workers()) == 2
    assert (len(model.requests), state().usage.tokens, state().held.tokens) == (2, 30, 0)
    assert "a + b" in (project / "sum.py").read_text()


@pytest.mark.parametrize("stop", [("r",), ("--all",)])
async def test_stop_ends_the_work_that_a_killed_engine_left(project, build, site, stop):
    command, check = Held(site.folder("meetings")), Held(site.folder("meetings"))
    graph = nodes(
        {"id": "a", "run": command.command}, {"id": "b", "run": "true", "accept": {"run": check.command}}
    )
    async with engine_process(project, graph, build) as state:
        await eventually(lambda: command.workers() and check.workers())
    assert "End it first: flowboard stop r" in (await command_line("delete", "r", "--yes")).stderr
    stopped = await command_line("stop", *stop)
    assert state().status == "stopped" and not state().placements, stopped.output
    await eventually(lambda: command.has_ended() and check.has_ended())


async def test_a_run_loses_nothing_though_its_server_is_away_for_longer_than_a_worker_may_be(
    project, own, hire, model, site, soon_lost
):
    ends_meanwhile, goes_on, check = (Held(site.folder("meetings")) for _ in range(3))
    answer = threading.Event()
    model.script = lambda request: say("An answer.", gate=answer)
    with Server(site.server.program, site.folder("servers"), durable=True) as server:
        hire("c", address=server.address)
        graph = nodes(
            agent("ask"),
            {"id": "short", "run": ends_meanwhile.command},
            {"id": "long", "run": goes_on.command},
            {"id": "checked", "run": "true", "accept": {"run": check.command}},
        )
        async with running(project, graph, temporal=server.address, queue=own["queue"]) as run:
            await eventually(lambda: all(each.workers() for each in (ends_meanwhile, goes_on, check)))
            await eventually(lambda: model.requests)
            server.kill()
            back_at = time.monotonic() + 12
            answer.set()
            ends_meanwhile.release()
            await run.until(lambda state: state.queue_waits)
            assert "waits for the Temporal server" in (await command_line("status")).stdout
            await eventually(lambda: time.monotonic() > back_at)
            await asyncio.to_thread(server.start)
            await run.until(lambda state: state.nodes["short"].status != "running")
            goes_on.release()
            check.release()
            await run.idle()
    assert run.state.status == "completed" and not run.state.queue_waits
    assert [len(node.attempts) for node in run.state.nodes.values()] == [1, 1, 1, 1]
    assert (len(model.requests), run.state.held.tokens) == (1, 0)
    assert ends_meanwhile.workers() + goes_on.workers() + check.workers() == ["c", "c", "c"]


async def test_a_run_that_is_stopped_while_its_server_is_away_says_so_and_its_worker_gives_up(
    project, own, hire, site, meeting
):
    held = Held(meeting)
    with Server(site.server.program, site.folder("servers"), durable=True) as server:
        worker = hire("c", address=server.address, variables={"FLOWBOARD_OUTAGE_TIMEOUT": "4"})
        graph = nodes({"id": "deploy", "run": held.command})
        async with running(project, graph, temporal=server.address, queue=own["queue"]) as run:
            await eventually(held.workers)
            server.kill()
            await run.do(cmd.Stop())
        assert "1 workflow may still be open" in (await command_line("status")).stdout
        await eventually(lambda: held.has_ended() and "deploy: ended early" in worker.said)
        await asyncio.to_thread(server.start)
        again = await command_line("stop", run.state.id)
        assert not read_state(folder_of(project, run.state.id)).placements, again.output


async def test_a_worker_that_was_given_up_ends_its_work_when_it_is_back(
    project, own, hire, meeting, soon_lost
):
    held, worker = Held(meeting), hire("frozen")
    async with running(project, nodes({"id": "deploy", "run": held.command}), **own) as run:
        await eventually(held.workers)
        worker.process.send_signal(signal.SIGSTOP)
        await run.idle()
        assert run.state.nodes["deploy"].awaits_retry and not held.has_ended()
        worker.process.send_signal(signal.SIGCONT)
        await eventually(held.has_ended)


async def test_sigterm_lets_a_worker_finish_and_take_no_more(project, own, hire, meeting):
    held, leaving = Held(meeting), hire("leaving")
    graph = nodes({"id": "first", "run": held.command}, {"id": "second", "needs": "first", "run": "true"})
    async with running(project, graph, **own) as run:
        await eventually(held.workers)
        leaving.process.send_signal(signal.SIGTERM)
        await eventually(lambda: "Draining: 1 under way" in leaving.said)
        held.release()
        await eventually(lambda: leaving.process.poll() is not None)
        await run.until(lambda state: state.queue_waits)
        assert run.statuses == {"first": "accepted", "second": "running"}
        assert leaving.process.returncode == 0 and run.state.nodes["second"].last.worker is None
        hire("next")
        await run.idle()
    assert run.state.status == "completed"


async def test_a_check_that_keeps_losing_its_worker_pauses_the_run(project, own, hire, monkeypatch):
    monkeypatch.setattr("flowboard.remote.sending.runner._CHECK_TRIES", 1)
    leaving, graph = hire("leaving"), nodes({"id": "n", "run": "true", "accept": {"run": "sleep 300"}})
    async with running(project, graph, **own) as run:
        await eventually(lambda: "(check): begun" in leaving.said)
        leaving.process.send_signal(signal.SIGTERM)
        await eventually(lambda: "Signal again" in leaving.said)
        leaving.process.send_signal(signal.SIGTERM)
        await run.idle()
    assert run.state.status == "paused" and "the last being leaving" in run.state.reason
    assert run.state.nodes["n"].last.check is None


async def test_the_queued_work_of_a_killed_engine_is_not_begun_and_frees_the_worker(
    project, own, hire, meeting
):
    held = Held(meeting)
    held.release()
    graph = nodes(*({"id": name, "run": held.command} for name in "abc"))
    async with engine_process(project, graph, own) as state:
        await eventually(lambda: state().queue_waits)
    hire("narrow", "--concurrency", 1)
    other = await finished(project, nodes({"id": "n", "run": "true"}), **own)
    assert other.state.status == "completed" and not held.workers()
    async with hosting(project, folder_of(project, "r")) as run:
        await run.idle()
    assert run.state.status == "completed" and len(held.workers()) == 3
