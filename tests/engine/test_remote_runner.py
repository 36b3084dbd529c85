"""The runner seam, proved by a runner in another process that cannot see the project or the run folder."""

import inspect
import os
import re
import shutil
import sys
import threading

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.runner import Host, Runner
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.starting.launch import create
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.runs import read_state
from flowboard.store.transcripts import read_transcript
from flowboard.worker.shell.sandbox import sandbox_problem
from tests.support import remote_runner
from tests.support.kills import Lifeline
from tests.support.model_server import KEY, KEY_VARIABLE, ModelServer, call, say
from tests.support.runs import hosting, prepared, swarm, wait_for
from tests.support.supervisors import agent, leading
from tests.support.workbench import commit_files, eventually, git

CODE = "def total(a, b):\n    return a - b  # subtracts where it should add\n"


@pytest.fixture
def clone(project, monkeypatch):
    problem = sandbox_problem() if sys.platform == "linux" else "hiding a folder needs bubblewrap"
    if problem:
        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)(problem)
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    commit_files(project, {"sum.py": CODE, ".gitignore": ".pi/\n"})
    git(project.parent, "clone", "-q", "project", "clone")
    return project.parent / "clone"


@pytest.fixture
def remote(project, clone):
    with remote_runner.worker(project, clone) as runner:
        yield runner


def created(project, graph, **settings):
    folder, lock = create(prepared(project, graph, **settings))
    os.close(lock)
    return folder


def kill_engine_when(condition, remote, project, folder):
    with remote_runner.engine(remote, project, folder) as engine:
        try:
            wait_for(lambda: engine.poll() is not None or condition())
            assert engine.poll() is None
        finally:
            engine.kill()


@pytest.mark.parametrize("protocol", [Host, Runner])
def test_every_call_across_the_seam_is_async(protocol):
    members = [getattr(protocol, name) for name in dir(protocol) if not name.startswith("_")]
    assert len(members) > 5 and all(map(inspect.iscoroutinefunction, members))


async def test_a_change_is_made_and_checked_remotely_and_applied_here(project, clone, remote):
    finding = {
        "claim": "It subtracts.",
        "evidence": [{"source": "sum.py", "quote": "return a - b  # subtracts"}],
    }
    turns = [
        [call("read", path="sum.py"), call("edit", path="sum.py", oldText="a - b", newText="a + b")],
        [call("submit_result", summary="Fixed \ud800 中文.", findings=[finding])],
    ]
    graph = f"""
        goal: Fix the sum
        nodes:
          - {{id: look, run: "ls -A {project} | wc -l"}}
          - id: fix
            role: worker
            task: Fix it.
            accept: {{run: "grep -F 'a + b' sum.py && printenv FLOWBOARD_PROJECT"}}
    """
    with ModelServer(lambda request: say("Working.", turns[request.turn])) as model:
        model.configure(project)
        folder = created(project, graph, allow=("write",))
        async with hosting(project, folder, runner=remote) as run:
            streamed = []
            run.controller.watchers.append(streamed.append)
            await run.idle()
    state, fix = read_state(folder), run.state.nodes["fix"]
    assert (state.status, state.output("look").strip()) == ("completed", "0")
    assert (project / "sum.py").read_text() == CODE.replace("a - b", "a + b")
    assert (clone / "sum.py").read_text() == CODE and git(clone, "worktree", "list").count("\n") == 1
    assert str(clone) in fix.last.check.output and git(project, "worktree", "list").count("\n") == 1
    assert fix.result.summary == "Fixed \ud800 中文." and state.usage.tokens == 30
    (evidence,) = fix.result.findings[0].evidence
    assert evidence.locator == "line 2" and SourceLibrary(folder.sources).text(evidence.sha256) == CODE
    entries, _ = read_transcript(folder.transcript("fix", 1))
    assert [entry.type for entry in entries] == ["prompt", "reply", "result", "result", "reply", "result"]
    assert all(entry.seq for entry in entries) and "Working." in "".join(each.text for each in streamed)


async def test_one_worker_reads_the_artifacts_and_continues_the_transcript_of_another(project, clone):
    def script(request):
        if request.turn == 0:
            return say("First answer.")
        if request.turn == 1:
            path = re.search(r"/\S+/artifacts/\w+\.txt", request.text)[0]
            return say(calls=[call("read", path=path, offset=2, limit=1)])
        return say(request.last)

    graph = """
        goal: g
        nodes:
          - {id: big, run: "seq -f 'row %g' 60000"}
          - {id: reader, role: scout, task: Read it., needs: big, accept: human}
    """
    with ModelServer(script) as model:
        model.configure(project)
        folder = created(project, graph)
        with remote_runner.worker(project, clone) as first:
            async with hosting(project, folder, runner=first) as run:
                await run.idle()
        for scratch in clone.parent.glob("tmp*"):
            shutil.rmtree(scratch)
        with remote_runner.worker(project, clone) as second:
            async with hosting(project, folder, runner=second) as run:
                await run.do(cmd.Retry(node="reader", feedback="Which is the second row?"))
    assert run.state.output("reader").startswith("2\trow 2\n")
    (artifact,) = run.state.nodes["big"].result.artifacts
    assert (folder.path / artifact.path).read_text().count("\n") == 59_999


async def test_a_supervisor_plans_and_judges_through_the_seam(project, remote):
    with ModelServer(leading([agent("a")], "a")) as model:
        model.configure(project)
        async with hosting(project, created(project, swarm("Find out.")), runner=remote) as run:
            await run.idle()
    assert (run.state.status, run.state.nodes["a"].moved_by) == ("completed", "supervisor")


async def test_recovery_attaches_to_work_that_outlived_its_engine(project, clone, remote):
    go_on = threading.Event()
    os.mkfifo(clone / "go")
    graph = """
        goal: g
        nodes:
          - {id: deploy, run: "echo started >> count; cat go"}
          - {id: ask, role: scout, task: Think.}
    """
    with ModelServer(lambda request: say("An answer.", gate=go_on)) as model:
        model.configure(project)
        folder = created(project, graph)
        kill_engine_when(lambda: model.requests and (clone / "count").exists(), remote, project, folder)
        go_on.set()
        (clone / "go").write_text("deployed")
        # A command that needs no engine must not give the attempts up, and a pause does not end them.
        assert await RunLink(project, folder, wakes=False).send(cmd.Pause()) is None
        assert len(read_state(folder).by_status["running"]) == 2
        async with hosting(project, folder, runner=remote) as run:
            await run.idle()
            await run.do(cmd.Resume())
    assert run.state.status == "completed"
    assert [len(node.attempts) for node in run.state.nodes.values()] == [1, 1]
    assert (run.state.output("deploy"), (clone / "count").read_text()) == ("deployed", "started\n")
    assert (len(model.requests), run.state.usage.tokens, run.state.held.tokens) == (1, 15, 0)
    assert [entry.type for entry in read_transcript(folder.transcript("ask", 1))[0]] == ["prompt", "reply"]


@pytest.mark.parametrize("next_runner", ["another worker", "local"])
async def test_an_attempt_that_cannot_be_found_again_is_interrupted(project, clone, next_runner):
    folder = created(project, "{goal: g, nodes: [{id: deploy, run: 'touch started; sleep 300'}]}")
    with remote_runner.worker(project, clone) as lost:
        kill_engine_when((clone / "started").exists, lost, project, folder)
    with remote_runner.worker(project, clone) as other:
        options = {} if next_runner == "local" else {"runner": other}
        async with hosting(project, folder, **options) as run:
            await run.idle()
    node = run.state.nodes["deploy"]
    assert node.awaits_retry and len(node.attempts) == 1


@pytest.mark.parametrize("attached", [True, False])
async def test_stopping_ends_work_that_outlived_its_engine(project, clone, remote, attached):
    lifeline = Lifeline(clone / "line")
    folder = created(project, f"{{goal: g, nodes: [{{id: a, run: '{lifeline.command}'}}]}}")
    kill_engine_when(lambda: lifeline.await_start() or True, remote, project, folder)
    if attached:
        async with hosting(project, folder, runner=remote) as run:
            await eventually(lambda: not run.controller._tasks.detached)
            await run.do(cmd.Stop())
    else:
        controller = Controller(project, folder, runner=remote, works=False)
        controller.submit(cmd.Stop())
        await controller.run(until=lambda: controller.idle)
        await controller.close()
    lifeline.await_end()
    assert read_state(folder).nodes["a"].status == "cancelled"
