"""What follows a person's command, a signal or a restart."""

import os
import signal
import threading

import pytest

from flowboard.domain.commands import Accept, AddNodes, Answer, Cancel, Reject, Retry, Stop
from flowboard.domain.graph.spec import DEFAULT_LIMITS, NodeSpec
from flowboard.store.lock import engine_alive
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from tests.safety.scripts import calling, graph, refused
from tests.support.kills import Lifeline, folder_of
from tests.support.model_server import call, say
from tests.support.runs import cli, finished, hosting, running, spawn, wait_for, write_graph
from tests.support.supervisors import agent
from tests.support.workbench import Tether, commit_files, eventually, git

WAITS = {"id": "waits", "run": "true", "accept": "human"}


async def test_a_stopped_run_cannot_be_opened_again(project):
    async with running(project, graph(WAITS, {"id": "fails", "run": "false"})) as run:
        await run.idle()
        await run.do(Stop())
        for command in (
            Retry(node="fails"),
            Accept(node="waits"),
            AddNodes(nodes=(NodeSpec(id="b", run=":"),)),
        ):
            assert await refused(run, command)


async def test_a_retry_gives_a_fresh_count_of_attempts(project, quick_retries):
    async with running(project, graph({"id": "a", "run": "echo >>tries; false", "attempts": 2})) as run:
        await run.idle()
        await run.do(Retry(node="a"))
    assert (project / "tries").read_text() == "\n" * 4


async def test_in_a_graph_files_run_a_question_comes_straight_to_the_person(project, model):
    model.script = calling(call("contact_supervisor", question="Which one?"))
    async with running(project, graph(agent("a"))) as run:
        await run.idle()
        assert [need.detail for need in inbox(run.state)] == ["Which one?"]
        await run.do(Answer(node="a", text="The new one."))
    assert model.requests[-1].last == "The new one."


async def test_a_change_is_not_applied_before_its_verdict_or_after_a_rejection(project, model):
    commit_files(project, {"code": "old"})
    model.script = calling(call("write", path="code", content="new"))
    async with running(
        project, graph(agent("a", role="worker", accept="human"), WAITS), allow=("write",)
    ) as run:
        await run.idle()
        assert run.state.nodes["a"].result.change.files == ("code",)
        assert (project / "code").read_text() == "old"
        await run.do(Reject(node="a"))
        assert git(project, "worktree", "list").count("\n") == 1
    assert (project / "code").read_text() == "old"


async def test_a_cancelled_command_gets_sigterm_and_time_to_tidy_up(project):
    tether = Tether(project)
    command = f"trap 'sleep 0.2; touch tidied; exit' TERM; {tether.tie} while :; do sleep 0.05; done"
    async with running(project, graph({"id": "a", "run": command})) as run:
        await tether.tied()
        await run.do(Cancel(node="a"))
        await tether.released()
    assert (project / "tidied").exists()


async def test_a_command_runs_in_bash_and_knows_the_projects_path(project):
    run = await finished(project, graph({"id": "a", "run": 'echo "${BASH##*/} $FLOWBOARD_PROJECT"'}))
    assert run.folder.final.read_text() == f"bash {project}\n"


async def test_a_command_is_not_held_to_an_agents_time_limit(project, monkeypatch):
    monkeypatch.setitem(vars(DEFAULT_LIMITS), "minutes", 0.0001)
    run = await finished(project, graph({"id": "a", "run": "sleep 0.1"}))
    assert run.statuses == {"a": "accepted"}


async def test_an_interrupted_agent_goes_on_and_has_used_no_attempt(project, model):
    def script(request):
        if request.turn == 0:
            return say(calls=[call("ls")])
        return say("Done.", gate=threading.Event() if len(model.requests) == 2 else None)

    model.script = script
    node = agent("a", attempts=2, accept={"run": "test -e checked || { touch checked; false; }"})
    async with running(project, graph(node)) as first:
        await eventually(lambda: len(model.requests) == 2)
    async with hosting(project, first.folder) as run:
        await run.idle()
    assert run.statuses == {"a": "accepted"} and [request.turn for request in model.requests] == [0, 1, 1, 2]


async def test_an_interrupted_check_is_done_again(project):
    check = {"run": "test -e begun || { touch begun; sleep 300; }"}
    async with running(project, graph({"id": "a", "run": "true", "accept": check})) as first:
        await eventually((project / "begun").exists)
    async with hosting(project, first.folder) as run:
        await run.idle()
    assert run.statuses == {"a": "accepted"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=["ctrl-c", "hang-up"])
def test_a_signal_pauses_a_headless_run(project, number):
    lifeline = Lifeline(project / "line")
    path = write_graph(project, graph({"id": "a", "run": lifeline.command}))
    inherited = signal.signal(number, signal.SIG_DFL)  # under nohup, the child would ignore it too
    with spawn("run", path, "--id", "r", "--headless", quiet=True) as process:
        signal.signal(number, inherited)
        lifeline.await_start()
        process.send_signal(number)
    lifeline.await_end()
    assert (process.returncode, read_state(folder_of(project, "r")).status) == (3, "paused")


def test_a_background_engine_has_left_the_terminal_and_ends_at_a_pause(project):
    folder = folder_of(project, "r")
    cli("run", write_graph(project, graph(WAITS)), "--id", "r", "--detach")
    try:
        wait_for(lambda: read_state(folder).nodes["waits"].status == "completed")
        assert os.getsid(int(folder.lock.read_text())) != os.getsid(0)
        assert cli("pause", "r").exit_code == 0
        wait_for(lambda: not engine_alive(folder))
    finally:
        cli("stop", "r")
