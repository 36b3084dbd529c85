"""What the engine does for a runner, when the runner repeats itself, overspends or is wrong."""

import asyncio
import hashlib
import os
import shutil

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.result import Failure, Result
from flowboard.domain.settings import Budget
from flowboard.domain.transcript import Note
from flowboard.domain.usage import Usage
from flowboard.engine.controller import Controller
from flowboard.engine.starting.launch import create
from flowboard.engine.starting.launcher import launch
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.ownership import mark_own
from flowboard.store.runs import read_state
from flowboard.worker.runner import LocalRunner
from tests.support.model_server import KEY, ModelServer, call, say
from tests.support.runs import finished, hosting, prepared, wait_for
from tests.support.workbench import write_files

AGENT = "{goal: g, nodes: [{id: a, role: scout, task: t}]}"
DONE = Result(summary="Done.")


@pytest.fixture
def model(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project)
        yield server


def playing(run=None, attach=None):
    class Played(LocalRunner):
        async def run(self, job, host):
            return await run(job, host)

        async def attach(self, job, host):
            return await attach(job, host)

    return Played


def started(project, attempt, graph=AGENT, **settings):
    return hosting(project, *create(prepared(project, graph, **settings)), runner=playing(attempt))


async def test_reported_usage_is_a_running_total_and_counts_against_the_budget(project, model):
    tokens = []

    async def attempt(job, host):
        tokens.append(job.resume_token)
        await host.checkpoint("session-1")
        for cost in (0.1, 0.3, 0.3, 0.2, 0.6):
            if spent := await host.report_usage("other/m", Usage(input=int(cost * 100), cost=cost)):
                return spent
        return DONE

    async with started(project, attempt, budget=Budget(cost=0.5)) as run:
        await run.idle()
        assert (run.state.status, run.state.cause, run.state.cap.name) == ("paused", "budget", "cost")
        assert run.state.usage.cost == pytest.approx(0.6) and run.state.usage_by_model["other/m"].input == 60
        await run.do(cmd.Resume(budget=Budget(cost=5)))
    state = read_state(run.folder)
    assert (state.status, tokens) == ("completed", [None, "session-1"])
    assert state.nodes["a"].usage.cost == pytest.approx(1.2)


async def test_an_attempt_that_went_wrong_passes_no_token_on(project, model):
    tokens = []

    async def attempt(job, host):
        tokens.append(job.resume_token)
        await host.checkpoint("session-1")
        return Failure(kind="loop", message="It went in circles.")

    async with started(project, attempt) as run:
        await run.idle()
        await run.do(cmd.Retry(node="a"))
    assert tokens == [None, None]


async def test_repeated_calls_take_effect_once(project, model):
    async def attempt(job, host):
        one, two = Note(text="one"), Note(text="two")
        for position, entries in [(0, [one]), (0, [one]), (0, [one, two]), (1, [two])]:
            await host.append_transcript(position, entries)
        await run.send(cmd.Steer(node="a", text="First."))
        (first,) = await host.messages()
        await run.send(cmd.Steer(node="a", text="Second."))
        await host.delivered(first.id)
        await host.delivered(first.id)
        seen = [*await host.read_transcript(1), *await host.messages()]
        return Result(summary=" ".join(each.text for each in seen))

    async with started(project, attempt) as run:
        await run.idle()
    assert run.state.output("a") == "one two Second."


async def test_a_reservation_that_the_runner_never_heard_of_holds_up_no_other(project, model):
    reserved = asyncio.Event()

    async def attempt(job, host):
        await host.checkpoint("job-1")
        await host.reserve(job.contract.chain[0], 100, 400)
        reserved.set()
        await asyncio.Event().wait()

    async def attach(job, host):
        reservation = await host.reserve(job.contract.chain[0], 100, 400)
        await host.settle(reservation, Usage(input=100, output=1))
        return Result(summary=job.resume_token)

    async with started(project, attempt, provider_concurrency=1) as run:
        await reserved.wait()
        killed = RunFolder(shutil.copytree(run.folder.path, run.folder.path.with_name("killed")))
        mark_own(killed)
    async with hosting(project, killed, runner=playing(attach=attach)) as run:
        await run.idle()
    assert (run.state.output("a"), run.state.usage.input, run.state.held.output) == ("job-1", 200, 400)


NAME = hashlib.sha256(b"data").hexdigest()[:24]


@pytest.mark.parametrize(
    "wrong",
    [
        lambda host: host.save_artifact("events.jsonl", b"data"),
        lambda host: host.save_artifact(f"artifacts/../{NAME}.txt", b"data"),
        lambda host: host.save_artifact(f"artifacts/{NAME}.txt", b"other data"),
        lambda host: host.read_artifact("artifacts/../events.jsonl"),
        lambda host: host.append_transcript(3, [Note(text="after a gap")]),
    ],
)
async def test_a_wrong_call_fails_the_attempt_and_stores_nothing(project, model, wrong):
    async def attempt(job, host):
        await wrong(host)
        return DONE

    async with started(project, attempt) as run:
        await run.idle()
    assert read_state(run.folder).nodes["a"].failure.kind == "internal"
    assert not [*run.folder.path.rglob("*.txt"), *run.folder.path.glob("transcripts/*")]


async def test_only_the_supervisor_reads_other_results(project, model):
    async def attempt(job, host):
        return Result(summary=(await host.describe("a", 0)).reason)

    async with started(project, attempt) as run:
        await run.idle()
    assert "Only the supervisor" in run.state.output("a")


async def test_an_internal_error_leaves_its_traceback_in_the_log_without_keys(project, model):
    async def broken_attempt(job, host):
        raise KeyError(f"no header for {KEY}")

    async with started(project, broken_attempt) as run:
        await run.idle()
    logged = run.folder.engine_log.read_text()
    assert "error in node a" in logged and "in broken_attempt" in logged and "KeyError" in logged
    assert str(run.folder.engine_log) in run.state.nodes["a"].failure.message
    assert KEY not in logged + run.folder.events.read_text()


async def test_so_does_an_internal_error_in_a_tool(project, model, monkeypatch):
    def broken_listing(*arguments):
        raise IndexError(KEY)

    monkeypatch.setattr("flowboard.worker.tools.filesystem.searching.entries", broken_listing)
    model.script = lambda request: say("Done.") if request.turn else say(calls=[call("ls")])
    run = await finished(project, AGENT)
    logged = run.folder.engine_log.read_text()
    assert "in broken_listing" in logged and KEY not in logged and run.state.status == "completed"


async def test_so_does_an_error_that_ends_the_engine(project, model, monkeypatch):
    def broken_conclusion(state):
        raise RuntimeError(KEY)

    monkeypatch.setattr("flowboard.engine.completion.conclusion", broken_conclusion)
    folder, lock = create(prepared(project, AGENT))
    with pytest.raises(RuntimeError):
        async with hosting(project, folder, lock) as run:
            await run.idle()
    logged = folder.engine_log.read_text()
    assert "in broken_conclusion" in logged and KEY not in logged


BREAK_THE_ENGINE = """
import asyncio, os
from flowboard.engine import completion

def broken_conclusion(state):
    key = os.environ["GRAPH_TEST_API_KEY"]
    context = {"message": "from a callback", "exception": KeyError(key)}
    asyncio.get_running_loop().call_exception_handler(context)
    raise RuntimeError(key)

completion.conclusion = broken_conclusion
"""


def test_a_background_engine_that_crashes_logs_it_once_and_without_keys(
    project, model, tmp_path, monkeypatch
):
    write_files(tmp_path, {"patches/sitecustomize.py": BREAK_THE_ENGINE})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "patches"), prepend=os.pathsep)
    folder = launch(project, prepared(project, AGENT))
    wait_for(lambda: not engine_alive(folder))
    logged = folder.engine_log.read_text()
    assert (
        logged.count("RuntimeError: [key hidden]") == 1 and "from a callback" in logged and KEY not in logged
    )


async def test_a_runner_that_lacks_a_method_is_refused_rather_than_bypassed(project, model):
    class Partial:
        def __init__(self, resources): ...
        async def run(self, job, host): ...
        async def check(self, job, host): ...

    with pytest.raises(TypeError, match="abandon"):
        Controller(project, create(prepared(project, AGENT))[0], runner=Partial)


async def test_work_that_cannot_be_attached_to_is_abandoned(project, model):
    saved, abandoned = asyncio.Event(), []

    async def attempt(job, host):
        await host.checkpoint("job-1")
        saved.set()
        await asyncio.Event().wait()

    class Unreachable(LocalRunner):
        async def attach(self, job, host):
            raise ConnectionError

        async def abandon(self, token):
            abandoned.append(token)

    async with started(project, attempt) as run:
        await saved.wait()
        killed = RunFolder(shutil.copytree(run.folder.path, run.folder.path.with_name("killed")))
        mark_own(killed)
    async with hosting(project, killed, runner=Unreachable) as run:
        await run.idle()
    assert (run.statuses, abandoned) == ({"a": "failed"}, ["job-1"])
