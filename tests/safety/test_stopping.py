"""`pause`, `stop`, `ps` and `stop --all`, for engines that have no socket, or do not answer."""

import asyncio
import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from rich.cells import cell_len

import flowboard
from flowboard.domain import commands as cmd
from flowboard.engine.ipc.address import socket_path
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.starting.launch import create
from flowboard.locations import registry_folder
from flowboard.store import registry
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive, release_lock, take_lock
from flowboard.store.orders import leave_order
from flowboard.store.runs import read_state
from flowboard.worker.protected import credentials
from tests.support.kills import Lifeline, folder_of, hung
from tests.support.runs import PATIENCE, cli, prepared, running, wait_for, write_graph

WAITS = "{goal: g, nodes: [{id: a, run: 'true', accept: human}]}"


@pytest.fixture
def impatient(monkeypatch):
    for name in ("escalation.ANSWER", "escalation.ORDER", "owner._GRACE"):
        monkeypatch.setattr(f"flowboard.engine.ipc.{name}_SECONDS", 0.05)


@pytest.fixture
def gives_up_soon(impatient, monkeypatch):
    monkeypatch.setattr("flowboard.engine.ipc.escalation.RELEASE_SECONDS", 0.05)


@pytest.fixture
def patient(monkeypatch):
    """However loaded the machine is, an engine that works is not taken for a hung one."""
    monkeypatch.setattr("flowboard.engine.ipc.escalation.ANSWER_SECONDS", 0.05)
    monkeypatch.setattr("flowboard.engine.ipc.escalation.ORDER_SECONDS", PATIENCE)


def unstarted(project):
    folder, lock = create(prepared(project, WAITS))
    release_lock(lock)
    return folder


def waiting(project, run_id, goal="g"):
    project.mkdir(exist_ok=True)
    nodes = [{"id": "a", "run": "true", "accept": "human"}]
    return flowboard.run({"goal": goal, "nodes": nodes}, id=run_id, project=project)


async def test_a_removed_socket_and_its_folder_are_put_back(project, monkeypatch, tmp_path_factory):
    sockets = tmp_path_factory.mktemp("s") / "s"
    monkeypatch.setattr("flowboard.engine.ipc.address.socket_folder", lambda: sockets)
    monkeypatch.setattr("flowboard.engine.ipc.server.CHECK_SECONDS", 0.01)
    async with running(project, WAITS) as run:
        await run.idle()
        shutil.rmtree(sockets)
        assert await RunLink(project, run.folder).send(cmd.Accept(node="a")) is None
        assert run.statuses == {"a": "accepted"}


async def test_an_engine_with_no_socket_is_paused_and_stopped(project, patient, monkeypatch):
    monkeypatch.setattr("flowboard.engine.ipc.server.CHECK_SECONDS", 1000)
    lifeline = Lifeline(project / "line")
    async with running(project, f"{{goal: g, nodes: [{{id: a, run: '{lifeline.command}'}}]}}") as run:
        await asyncio.to_thread(lifeline.await_start)
        socket_path(run.folder).unlink()
        link = RunLink(project, run.folder)
        assert await link.send(cmd.Pause()) is None
        assert (run.state.status, run.statuses) == ("paused", {"a": "running"})
        assert await link.send(cmd.Stop()) is None
        await asyncio.to_thread(lifeline.await_end)
    assert read_state(run.folder).status == "stopped"


def test_a_suspended_engine_whose_project_was_moved_is_found_and_stopped(project, patient, monkeypatch):
    monkeypatch.setattr("flowboard.engine.stopping.stop_all._EXIT_SECONDS", PATIENCE)
    lifeline = Lifeline(project / "line")
    write_graph(project, f"{{goal: g, nodes: [{{id: a, run: '{lifeline.command}'}}]}}")
    cli("run", "graph.yaml", "--id", "r", "--detach")
    (starting,) = flowboard.ps()
    lifeline.await_start()
    os.kill(starting.pid, signal.SIGSTOP)
    moved = project.rename(project.with_name("moved"))
    monkeypatch.chdir(project.parent)
    seen = [(run.status, run.live, run.pid) for run in flowboard.ps()]
    assert cli("stop", "--all").exit_code == 0
    lifeline.await_end()
    assert seen == [("lost", True, starting.pid)]
    assert read_state(folder_of(moved, "r")).status == "stopped"
    assert flowboard.ps() == [] and not project.exists()


@pytest.mark.parametrize(("command", "status"), [("pause", "paused"), ("stop", "stopped")])
def test_a_hung_engine_is_killed_and_the_person_is_told(project, tmp_path, impatient, command, status):
    folder = unstarted(project)
    with hung(tmp_path, folder.lock) as engine:
        printed = cli(command)
        assert printed.exit_code == 0 and f"(process {engine.pid}) did not answer" in printed.stderr
        assert engine.wait(PATIENCE) == -signal.SIGKILL
    assert read_state(folder).status == status


def test_a_persons_own_program_is_killed_only_with_force(project, tmp_path, gives_up_soon, monkeypatch):
    folder = unstarted(project)
    with hung(tmp_path, folder.lock, "notebook.py") as program:
        refused = cli("stop")
        assert refused.exit_code == 2 and "--force" in refused.stderr and program.poll() is None
        assert (folder.path / "engine.stop").exists()
        monkeypatch.setattr("flowboard.engine.ipc.escalation.RELEASE_SECONDS", PATIENCE)
        forced = cli("stop", "--force")
        assert forced.exit_code == 0 and "was killed" in forced.stderr
    assert read_state(folder).status == "stopped"


def test_a_process_that_the_lock_only_names_is_never_signalled(project, tmp_path, gives_up_soon):
    folder = unstarted(project)
    with hung(tmp_path, tmp_path / "another.lock") as bystander:
        lock = take_lock(folder)
        folder.lock.write_text(f"{bystander.pid}\n")
        with pytest.raises(flowboard.RefusedError) as refused:
            flowboard.open_run().stop(force=True)
        release_lock(lock)
        assert refused.value.code == "engine_unidentified"
        assert cli("stop").exit_code == 0 and bystander.poll() is None


def test_an_order_for_an_earlier_engine_is_not_obeyed(project):
    run = waiting(project, "r")
    leave_order(RunFolder(run.path), "stop")
    run.accept("a")
    assert run.status == "completed"


def test_ps_lists_every_folder_in_80_columns_and_drops_what_has_ended(project, tmp_path):
    far = tmp_path / ("项目" * 30)
    runs = [waiting(project, "a"), waiting(far, "x" * 64, "目标\x1b[2J " * 40), waiting(far, "gone")]
    shutil.rmtree(runs.pop().path)
    (registry_folder() / "torn.json").write_text("{")
    listed = json.loads(cli("ps", "--json").stdout)
    assert [(each["path"], each["status"]) for each in listed[::-1]] == [
        (str(run.path), "paused") for run in runs
    ]
    assert listed[0]["inbox"][0]["kind"] == "verdict" and listed[0]["usage"]["cost"] == 0
    text = cli("ps").stdout
    assert max(map(cell_len, text.splitlines())) <= 80 and "x" * 64 in text and "\x1b" not in text
    for run in runs:
        run.accept("a")
    assert list(registry_folder().iterdir()) == []


def test_the_registry_is_private_and_hidden_from_agents(project):
    waiting(project, "r")
    assert {path.stat().st_mode & 0o077 for path in (registry_folder(), *registry_folder().iterdir())} == {0}
    assert registry_folder() in credentials()


def test_a_run_goes_on_with_a_warning_if_it_cannot_be_listed(project):
    registry_folder().parent.mkdir(parents=True)
    registry_folder().touch()
    write_graph(project, "{goal: g, nodes: [{id: a, run: 'true'}]}")
    printed = cli("run", "graph.yaml")
    assert printed.exit_code == 0 and "cannot see this run" in printed.stderr
    assert cli("stop", "--all").exit_code == 2


def test_stop_all_goes_on_past_a_failure_and_its_exit_code_says_so(project, tmp_path, patient):
    paused, damaged = waiting(tmp_path / "one", "paused"), waiting(tmp_path / "two", "damaged")
    with RunFolder(damaged.path).events.open("a") as log:
        log.write("damage\n")
    lifeline = Lifeline(project / "line")
    with ThreadPoolExecutor() as pool:
        live = pool.submit(flowboard.run, {"goal": "g", "nodes": [{"id": "a", "run": lifeline.command}]})
        lifeline.await_start()
        printed = cli("stop", "--all")
        lifeline.await_end()
    assert (printed.exit_code, live.result().status, paused.status) == (1, "stopped", "stopped")
    assert printed.stdout.count(": Stopped.") == 2 and "two: NOT stopped." in printed.stdout
    shutil.rmtree(damaged.path)
    assert cli("stop", "--all").exit_code == 0 and cli("stop", "r", "--all").exit_code == 2


def test_stop_all_ends_a_hung_engine_whose_run_is_gone(project, tmp_path, impatient, monkeypatch):
    monkeypatch.setattr("flowboard.engine.stopping.stop_all._EXIT_SECONDS", 1.0)
    run = waiting(project, "r")
    with hung(tmp_path, registry.entries()[0].lock) as engine:
        shutil.rmtree(run.path)
        (result,) = flowboard.stop_all()
        assert result.stopped and engine.wait(PATIENCE) == -signal.SIGKILL


def test_an_unlisted_engine_is_found_from_its_project(project, tmp_path, impatient):
    folder = unstarted(project)
    with hung(tmp_path, folder.lock) as engine:
        assert [run.pid for run in flowboard.ps()] == [engine.pid]
        assert [result.stopped for result in flowboard.stop_all()] == [True]
    wait_for(lambda: not engine_alive(folder))
    assert read_state(folder).status == "stopped"
