"""What a later attempt is told, and work that must neither be lost nor be done twice."""

import asyncio
import errno
import shutil
import threading

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.settings import Budget
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.starting.fork import prepare_fork
from flowboard.views.inbox import inbox
from flowboard.worker.git.change_applier import ChangeApplier
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.runner import LocalRunner
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import finished, running
from tests.support.supervisors import is_supervisor, unjudged
from tests.support.workbench import commit_files

ONE = "{goal: g, nodes: [{id: a, role: scout, task: Look., accept: human}]}"
WRITES = "{goal: g, nodes: [{id: a, role: worker, task: Write.}]}"


@pytest.fixture
def model(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project, contextWindow=16_000, maxTokens=500)
        yield server


def writing(request):
    return say("Done.") if request.turn else say(calls=[call("write", path="new.txt", content="x")])


async def test_an_agent_starts_afresh_when_its_need_has_a_new_result(project, model):
    graph = "{goal: g, nodes: [{id: a, run: cat fact}, {id: b, role: scout, task: Use it., needs: a}]}"
    (project / "fact").write_text("OLD")
    model.script = lambda request: fail(401, "bad key")
    async with running(project, graph) as run:
        await run.idle()
        (project / "fact").write_text("NEW")
        model.script = lambda request: say("Done.")
        await run.do(cmd.Retry(node="a"))
        await run.do(cmd.Resume())
    assert "NEW" in model.requests[-1].text and "OLD" not in model.requests[-1].text


async def test_messages_and_feedback_outlive_a_failed_attempt(project, model):
    async with running(project, ONE) as run:
        assert await run.send(cmd.Steer(node="a", text="In French.")) is None
        await run.idle()
        model.script = lambda request: fail(400, "no")
        await run.do(cmd.Retry(node="a", feedback="Name the file."))
        await run.do(cmd.Retry(node="a"))
    assert model.requests[-1].turn == 0
    assert "In French." in model.requests[-1].text and "Name the file." in model.requests[-1].text


async def test_a_message_that_comes_as_a_change_is_captured_is_read(project, model, monkeypatch):
    commit_files(project, {".gitignore": ".pi/\n"})
    model.script, capture, messages = writing, Worktrees.capture, [cmd.Steer(node="a", text="One more.")]

    async def steered(self, *arguments):
        if messages:
            await run.send(messages.pop())
        return await capture(self, *arguments)

    monkeypatch.setattr(Worktrees, "capture", steered)
    async with running(project, WRITES, allow=("write",)) as run:
        await run.idle()
    assert model.requests[-1].last.endswith("One more.") and (project / "new.txt").exists()


async def test_a_change_that_lands_as_the_run_is_stopped_can_be_undone(project, model, monkeypatch):
    commit_files(project, {".gitignore": ".pi/\n"})
    model.script, move, loop = writing, ChangeApplier.move, asyncio.get_running_loop()

    def stopped(self, stage):
        asyncio.run_coroutine_threadsafe(run.send(cmd.Stop()), loop).result()
        move(self, stage)

    monkeypatch.setattr(ChangeApplier, "move", stopped)
    async with running(project, WRITES, allow=("write",)) as run:
        await run.idle()
        assert (project / "new.txt").exists()
        await run.do(cmd.Undo(node="a"))
    assert not (project / "new.txt").exists()


async def test_an_item_that_the_task_names_is_sent_once(project, model):
    await finished(
        project, "{goal: g, nodes: [{id: a, role: scout, task: 'See {{ item }}', for_each: [zebra]}]}"
    )
    assert model.requests[0].prompt.count("zebra") == 1


@pytest.mark.parametrize(
    ("error", "status", "needs"),
    [(OSError(errno.ENOSPC, "full"), "paused", ["pause", "retry"]), (asyncio.CancelledError(), "failed", [])],
)
async def test_a_command_whose_result_is_lost_is_neither_rerun_nor_left_running(
    project, monkeypatch, error, status, needs
):
    async def broken(self, job, host):
        raise error

    monkeypatch.setattr(LocalRunner, "run", broken)
    run = await finished(project, "{goal: g, nodes: [{id: a, run: deploy}]}")
    assert (run.state.status, [need.kind for need in inbox(run.state)]) == (status, needs)


async def test_a_cost_cap_given_on_resume_must_be_able_to_bite(project, model):
    model.configure(project, cost={"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0})
    async with running(project, ONE) as run:
        await run.send(cmd.Pause())
        assert "--max-tokens" in (await run.send(cmd.Resume(budget=Budget(cost=1)))).reason


async def test_results_beyond_one_briefing_are_judged_while_another_node_runs(project, model):
    def script(request):
        assert is_supervisor(request)
        all_in.wait(60)
        calls = [call("accept", node=node, reason="Fine.") for node in unjudged(request)]
        return say("Done.") if request.turn else say(calls=calls)

    all_in, model.script = threading.Event(), script
    many = f"{{id: n, run: echo, accept: supervisor, for_each: {list(range(9))}}}"
    async with running(project, f"{{goal: g, nodes: [{{id: slow, run: sleep 300}}, {many}]}}") as run:
        await run.until(lambda state: len(state.by_status["completed"]) == 9)
        all_in.set()
        await run.until(lambda state: state.nodes["n"].status == "accepted")


async def test_a_check_that_passes_after_a_round_wakes_the_supervisor(project, model):
    model.script = lambda request: say("Later.")
    checked = "{id: c, run: echo, accept: {run: 'until [ -e go ]; do sleep 0.01; done', then: supervisor}}"
    async with running(project, f"{{goal: g, nodes: [{{id: slow, run: sleep 300}}, {checked}]}}") as run:
        await run.until(lambda state: state.nodes["c"].status == "completed")
        await run.send(cmd.Steer(node="supervisor", text="Hello."))
        await run.until(lambda state: state.last_seen_seq)
        (project / "go").touch()
        await run.until(lambda state: len(state.supervisor.attempts) == 2)


async def test_a_fork_from_before_an_undo_does_the_undone_node_again(project, model):
    commit_files(project, {".gitignore": ".pi/\n"})
    model.script = writing
    async with running(project, WRITES, allow=("write",)) as run:
        await run.idle()
        before = run.state.seq
        await run.do(cmd.Undo(node="a"))
    assert prepare_fork(project, run.folder, before).state.nodes["a"].status == "pending"


async def test_stopping_a_cloned_run_writes_no_change_that_its_log_has_ordered(project, model):
    commit_files(project, {".gitignore": ".pi/\n"})
    model.script, clone = writing, project.parent / "clone"

    def cloned(self, stage):
        shutil.copytree(project, clone)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(ChangeApplier, "move", cloned)
        run = await finished(project, WRITES, allow=("write",))
    assert await RunLink(clone, folder_of(clone, run.folder.id)).send(cmd.Stop()) is None
    assert not (clone / "new.txt").exists()


async def test_a_fork_does_again_what_made_do_without_a_failed_item(project):
    batch = "{id: n, run: 'test {{ item }} = 1', for_each: [1, 2]}"
    async with running(project, f"{{goal: g, nodes: [{batch}, {{id: sum, run: echo, needs: n}}]}}") as run:
        await run.idle()
        await run.do(cmd.Accept(node="n"))
    assert run.statuses["sum"] == "accepted"
    assert list(prepare_fork(project, run.folder).state.by_status["accepted"]) == ["n.1"]
