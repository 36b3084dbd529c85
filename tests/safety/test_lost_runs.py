"""An engine that has lost its log, its lock or its folder stops, and starts nothing."""

import asyncio
import contextvars
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import flowboard
from flowboard.current_run import guarded_by
from flowboard.engine.starting.launch import create
from flowboard.engine.stopping.guard import RunGuard
from flowboard.files import write_atomically
from flowboard.llm.client import Clients
from flowboard.store.lock import engine_alive, take_lock
from flowboard.store.manifest import read_manifest
from flowboard.store.runs import read_state
from flowboard.worker.shell import confinement
from tests.support.kills import Lifeline, folder_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import PATIENCE, cli, prepared, wait_for, write_graph

AGENT = {"goal": "g", "nodes": [{"id": "a", "role": "scout", "task": "look"}]}


def replace_log(project, folder):
    shutil.copy(folder.events, project / "copy")
    (project / "copy").replace(folder.events)


def move(project, folder=None):
    return project.rename(project.with_name("moved"))


LOSSES = {
    "log deleted": ("run_deleted", lambda project, folder: folder.events.unlink()),
    "cleaned": ("run_deleted", lambda project, folder: shutil.rmtree(project / ".pi/agents-flow")),
    "truncated": ("log_replaced", lambda project, folder: os.truncate(folder.events, 0)),
    "replaced": ("log_replaced", replace_log),
    "moved": ("run_moved", move),
    "linked": ("run_moved", lambda project, folder: project.symlink_to(move(project))),
}


@pytest.fixture
def no_timer(monkeypatch):
    """Only the checks before each step are left to notice."""
    monkeypatch.setattr("flowboard.engine.stopping.halting.CHECK_SECONDS", 1000)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_ends_running_commands_and_is_explained(project, loss, monkeypatch):
    monkeypatch.setattr("flowboard.engine.stopping.halting.CHECK_SECONDS", 0.01)
    code, lose = LOSSES[loss]
    lifeline, folder = Lifeline(project / "line"), folder_of(project, "r")
    with ThreadPoolExecutor() as pool:
        graph = {"goal": "g", "nodes": [{"id": "a", "run": lifeline.command}]}
        hosted = pool.submit(flowboard.run, graph, id="r", project=project)
        lifeline.await_start()
        wait_for(folder.manifest.exists)
        lose(project, folder)
        left = folder.events.read_bytes() if code == "log_replaced" else None
        lifeline.await_end()
        assert hosted.exception(PATIENCE).code == code
    (listed,) = flowboard.ps()
    assert (listed.loss["code"], listed.live) == (code, False)
    assert left is None or folder.events.read_bytes() == left
    assert project.exists() == (loss != "moved")
    assert folder.path.exists() == (loss not in ("moved", "cleaned"))


@pytest.mark.parametrize(("fault", "exit_code"), [("rm -r .pi", 1), ("mv ../project ../moved", 3)])
def test_no_node_or_check_starts_after_a_loss(project, no_timer, fault, exit_code):
    mark = project.parent / "ran"
    nodes = (
        f"{{id: a, run: {fault}, accept: {{run: touch {mark}}}}}, {{id: b, needs: [a], run: touch {mark}}}"
    )
    write_graph(project, f"{{goal: g, nodes: [{nodes}]}}")
    printed = cli("run", "graph.yaml", "--notify", f"touch {mark}")
    assert printed.exit_code == exit_code and "so " in printed.stderr.splitlines()[-1]
    assert not mark.exists() and not (project / ".pi").exists()


def test_a_command_that_is_being_prepared_does_not_start(project, no_timer, monkeypatch):
    launch = confinement.Launch

    def lose_first(*arguments):
        folder_of(project, "r").events.unlink()
        return launch(*arguments)

    monkeypatch.setattr(confinement, "Launch", lose_first)
    with pytest.raises(flowboard.RunLostError):
        flowboard.run({"goal": "g", "nodes": [{"id": "a", "run": "touch ran"}]}, id="r")
    assert not (project / "ran").exists()


def test_a_request_that_is_reserved_already_is_not_sent(project, no_timer, monkeypatch):
    async def lose_meanwhile(self):
        folder_of(project, "r").events.unlink()

    monkeypatch.setattr(Clients, "_stagger", lose_meanwhile)
    with ModelServer(lambda request: say("done")) as model, pytest.raises(flowboard.RunLostError):
        model.configure(project)
        flowboard.run(AGENT, id="r")
    assert model.requests == []


def test_a_moved_run_is_whole_at_its_new_place_and_resumes_there(project, no_timer):
    moved = project.with_name("moved")

    def script(request):
        if request.turn == 0:
            return say(calls=(call("ls"),))
        if not moved.exists():
            move(project)
        return say("done")

    with ModelServer(script) as model:
        model.configure(project)
        with pytest.raises(flowboard.RunLostError, match="moved"):
            flowboard.run(AGENT, id="r", max_attempts=1)
        (listed,) = flowboard.ps()
        run = flowboard.open_run(listed.path, project=listed.project)
        assert (listed.project, run.reason.code, len(model.requests)) == (moved, "run_moved", 2)
        assert run.resume(here=True).status == "completed"
    assert [request.turn for request in model.requests] == [0, 1, 1]
    assert not project.exists() and flowboard.ps() == []


def test_a_removed_lock_file_pauses_the_run(project, no_timer):
    nodes = [{"id": "a", "run": "rm .pi/*/runs/r/engine.lock"}, {"id": "b", "run": "touch ran", "needs": "a"}]
    run = flowboard.run({"goal": "g", "nodes": nodes}, id="r")
    assert (run.status, run.reason.code) == ("paused", "lock_removed") and not (project / "ran").exists()


def test_a_removed_lock_file_lets_no_second_engine_in(project, no_timer):
    lifeline, folder = Lifeline(project / "line"), folder_of(project, "r")
    with ThreadPoolExecutor() as pool:
        pool.submit(flowboard.run, {"goal": "g", "nodes": [{"id": "a", "run": lifeline.command}]}, id="r")
        lifeline.await_start()
        wait_for(lambda: read_manifest(folder))
        folder.lock.unlink()
        seen = engine_alive(folder), take_lock(folder)
        flowboard.open_run("r").stop()
        lifeline.await_end()
    assert seen == (True, None) and read_state(folder).status == "stopped"


@pytest.mark.parametrize("then", ["nothing", "a new project", "between check and write"])
async def test_a_thread_that_outlives_its_engine_makes_no_folder(project, then, monkeypatch):
    folder, lock = create(prepared(project, "{goal: g, nodes: [{id: a, run: 'true'}]}"))
    os.close(lock)
    guard = RunGuard(project, folder, works=False)
    with guarded_by(guard):
        context = contextvars.copy_context()
    guard.close()
    move(project)
    if then == "a new project":
        project.mkdir()
    if then == "between check and write":
        monkeypatch.setattr(guard, "check_write", lambda folder: None)
    for path in (folder.artifacts / "late.txt", project / "src" / "late.py"):
        with pytest.raises(FileNotFoundError):
            await asyncio.to_thread(context.run, write_atomically, path, "late")
    assert list(project.iterdir()) == [] if then == "a new project" else not project.exists()


def test_a_follower_does_not_take_over_a_log_that_was_cut_short(project, monkeypatch):
    monkeypatch.setattr("flowboard.engine.stopping.halting.CHECK_SECONDS", 0.01)
    lifeline, folder = Lifeline(project / "line"), folder_of(project, "r")
    following = threading.Event()
    monkeypatch.setattr("flowboard.api.hosting._only_a_person_can_help", lambda state: following.set())
    with ThreadPoolExecutor() as pool:
        pool.submit(flowboard.run, {"goal": "g", "nodes": [{"id": "a", "run": lifeline.command}]}, id="r")
        lifeline.await_start()
        follower = pool.submit(flowboard.open_run("r").resume)
        assert following.wait(PATIENCE)
        os.truncate(folder.events, folder.events.read_bytes().index(b"\n") + 1)
        assert follower.exception(PATIENCE).code == "log_replaced"
    assert read_state(folder).seq == 1
