"""Acceptance checks on the run's clock, and verdicts that wait for a change to be written."""

import asyncio
import json

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.settings import Budget
from flowboard.engine.starting.launch import create
from flowboard.store.runs import read_events, read_state
from flowboard.worker.runner import LocalRunner
from tests.support.kills import folder_of, kill_when
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, finished, hosting, prepared, running, write_graph
from tests.support.workbench import commit_files, eventually

# The check hangs until the file `quick` exists.
HANGING = "{goal: g, nodes: [{id: a, run: echo, accept: {run: 'echo >> ran; test -e quick || sleep 300'}}]}"


async def test_time_in_a_check_is_the_runs_time(project):
    run = await finished(project, "{goal: g, nodes: [{id: a, run: echo, accept: {run: sleep 0.3}}]}")
    assert read_state(run.folder).busy_seconds >= 0.3


async def test_the_minutes_cap_stops_a_check_which_runs_again_once_the_cap_is_raised(project):
    async with running(project, HANGING, budget=Budget(minutes=0.01)) as run:
        await run.idle()
        assert (run.state.status, run.state.cause, run.state.cap.name) == ("paused", "budget", "minutes")
        assert (run.state.nodes["a"].status, run.state.busy) == ("completed", False)
        (project / "quick").touch()
        await run.do(cmd.Resume(budget=Budget(minutes=5)))
    assert (run.state.status, len(run.state.nodes["a"].attempts)) == ("completed", 1)


async def test_no_check_starts_past_the_minutes_cap(project):
    graph = "{goal: g, nodes: [{id: a, run: sleep 0.2, accept: {run: touch ran}}]}"
    run = await finished(project, graph, budget=Budget(minutes=0.001))
    assert (run.state.cause, (project / "ran").exists()) == ("budget", False)


@pytest.mark.parametrize("ending", [cmd.Stop(), cmd.Reject(node="a"), None])
async def test_a_check_that_is_cut_short_stops_the_clock(project, ending):
    async with running(project, HANGING) as run:
        await run.until(lambda state: state.checking)
        if ending:
            await run.do(ending)
    assert not read_state(run.folder).busy


def test_the_time_after_a_kill_during_a_check_is_not_counted(project):
    write_graph(project, HANGING)
    assert kill_when((project / "ran").exists, "run", "graph.yaml", "--id", "r")
    before = read_state(folder_of(project, "r"))
    assert cli("pause", "r").exit_code == 0
    after = read_state(folder_of(project, "r"))
    recovered = read_events(folder_of(project, "r"))[before.seq]
    assert (before.busy, recovered.type, after.busy) == (True, "run.recovered", False)
    assert after.busy_seconds - before.busy_seconds <= after.at - recovered.at + 1e-6


async def test_a_check_that_cancels_itself_fails_instead_of_running_for_ever(project):
    class Cancelling(LocalRunner):
        async def check(self, job, host):
            raise asyncio.CancelledError

    async with hosting(project, *create(prepared(project, HANGING)), runner=Cancelling) as run:
        await run.idle()
    assert run.statuses == {"a": "rejected"}


async def test_keep_holds_for_a_result_that_also_has_a_change(project):
    commit_files(project, {".gitignore": ".pi/\n"})
    findings = [{"claim": "First."}, {"claim": "Second."}]
    turns = [
        call("write", path="new.txt", content="x"),
        call("submit_result", summary="s", findings=findings),
    ]
    graph = "{goal: g, nodes: [{id: a, role: worker, task: t, accept: pick}]}"
    with ModelServer(lambda request: say(calls=[turns[request.turn]])) as model:
        model.configure(project)
        async with running(project, graph, allow=("write",)) as run:
            await run.idle()
            (project / "new.txt").write_text("mine")
            await run.do(cmd.Accept(node="a", keep=(2,)))
            assert run.state.nodes["a"].change.to == "clashed"
            (project / "new.txt").unlink()
            await run.do(cmd.Accept(node="a"))
    node = read_state(run.folder).nodes["a"]
    assert (node.status, [found.claim for found in node.result.findings]) == ("accepted", ["Second."])
    assert (project / "new.txt").exists() and "First." not in run.folder.final.read_text()


async def test_a_command_gets_a_shell_that_starts_with_it(project):
    graph = """
        goal: g
        nodes:
          - {id: first, run: sleep 2.1}
          - {id: second, run: "echo ${SECONDS:-0}", needs: first}
    """
    assert int((await finished(project, graph)).state.output("second")) <= 1


async def test_the_minutes_cap_stops_a_check_in_a_paused_run_too(project):
    async with running(project, HANGING, budget=Budget(minutes=0.01)) as run:
        await run.until(lambda state: state.checking)
        await run.do(cmd.Pause())
    assert run.state.nodes["a"].last.check_interrupted and run.state.busy_seconds < 30


@pytest.mark.parametrize("cut_by", ["restart", "retry"])
async def test_what_an_interrupted_check_wrote_is_gone_before_anything_else_runs(project, tmp_path, cut_by):
    commit_files(project, {".gitignore": ".pi/\n"})
    once = tmp_path / "once"
    check = f"test ! -e stamp && touch stamp && {{ test -e {once} || {{ touch {once}; sleep 300; }}; }}"
    graph = json.dumps({"nodes": [{"id": "a", "role": "worker", "task": "t", "accept": {"run": check}}]})
    write = call("write", path="new.txt", content="x")
    with ModelServer(lambda request: say("Done.") if request.turn else say(calls=[write])) as model:
        model.configure(project)
        async with running(project, graph, allow=("write",)) as run:
            await eventually(once.exists)
            if cut_by == "retry":
                await run.do(cmd.Retry(node="a", feedback="Again."))
        async with hosting(project, run.folder) as run:
            await run.idle()
    node = run.state.nodes["a"]
    assert (node.status, node.result.change.files) == ("accepted", ("new.txt",))
    assert not any(attempt.check and not attempt.check.passed for attempt in node.attempts)
