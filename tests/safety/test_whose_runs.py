"""A run that came with a clone or an archive does nothing until the person agrees. Their own runs go on."""

import asyncio
import json
import os
import shutil
import subprocess
import time
from functools import partial

import pytest

import flowboard
from flowboard.engine.controller import Controller
from flowboard.store.ownership import is_own
from tests.safety.scripts import calling
from tests.support.boards import at_board
from tests.support.kills import folder_of
from tests.support.model_server import KEY_VARIABLE, call
from tests.support.runs import cli
from tests.support.workbench import commit_files, git

NODES = [
    {"id": "a", "run": "echo a", "accept": "human"},
    {"id": "b", "run": "touch ran", "needs": ["a"], "accept": {"run": "touch checked"}},
]


def start(project, nodes=NODES, **options):
    run = flowboard.run({"goal": "g", "nodes": nodes}, id="r", notify="touch told", **options)
    (project / "told").unlink()
    return run


def unsign(project):
    """As the first release left it."""
    shutil.rmtree(folder_of(project, "r").path / "owner")


def send(project, how):
    """The project goes away, and comes back at the very same path."""
    origin = project.with_name("origin")
    if how == "archive":
        subprocess.run(["tar", "-cf", "../sent.tar", "."], check=True)
    else:
        commit_files(project, {"README": "Read me."})
        git(project, "add", "--force", ".pi")
        commit_files(project, {"README": "Read me again."})
    project.rename(origin)
    if how == "archive":
        project.mkdir()
        subprocess.run(["tar", "-xpf", "../sent.tar"], cwd=project, check=True)
    else:
        mask = 0o077 if how == "private clone" else 0o022
        subprocess.run(["git", "clone", "--quiet", origin, project], check=True, umask=mask)
    os.chdir(project)


def as_stranger(monkeypatch, project, **options):
    with monkeypatch.context() as other:
        other.setenv("XDG_STATE_HOME", str(project.parent / "stranger"))
        start(project, **options)


def effects(project):
    return [name for name in ("told", "ran", "checked", "new.txt") if (project / name).exists()]


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("how", ["clone", "private clone", "archive"])
def test_at_its_origins_path_it_can_only_be_stopped(project, monkeypatch, how, signed):
    as_stranger(monkeypatch, project)
    if not signed:
        unsign(project)
    send(project, how)
    status = json.loads(cli("status", "--json").stdout)
    assert status["foreign"] and "flowboard trust --run r" in status["next"]
    refused = [cli("accept", "r", "a"), cli("resume", "r", "--here"), cli("resume", "r", "--detach")]
    assert cli("stop", "r").exit_code == 0 and flowboard.open_run().status == "stopped"
    refused.append(cli("fork", "r"))  # the stop has not made it the user's
    assert all(each.exit_code and "trust --run r" in each.stderr for each in refused), refused
    assert cli("delete", "r", "--yes").exit_code == 0 and effects(project) == []


def test_it_shows_all_that_it_would_do_and_then_does_it(project, model, monkeypatch):
    commit_files(project, {"a.txt": "a"})
    model.script = calling(call("write", path="new.txt", content="new"))
    nodes = [{"id": "a", "role": "worker", "task": "Write.", "accept": "human"}, NODES[1]]
    as_stranger(monkeypatch, project, nodes=nodes, allow="write", setup="true # set up")
    send(project, "archive")
    run = flowboard.open_run()
    hosting = partial(Controller, project, folder_of(project, "r"))
    for attempt in (partial(run.accept, "a"), partial(run.undo, all=True), run.resume, run.fork, hosting):
        with pytest.raises(flowboard.InputError, match="trust --run"):
            attempt()
    asked = cli("trust", "--run", "r")
    shown = ("touch told", "touch ran", "touch checked", "# set up", "--allow write", "new.txt", model.url)
    assert all(each in asked.stdout for each in (*shown, KEY_VARIABLE)), asked.stdout
    assert asked.exit_code == 3 and cli("trust").exit_code == 0 and run.foreign and effects(project) == []
    assert cli("trust", "--run", "r", "--yes").exit_code == 0 and not run.foreign
    run.accept("a")
    assert run.resume().status == "completed" and len(effects(project)) == 4


@pytest.mark.parametrize("case", ["renamed", "older", "older, renamed", "other disk", "killed", "committed"])
def test_the_users_own_run_needs_no_trust(project, case):
    start(project)
    if "older" in case:
        unsign(project)
    if case == "killed":  # so its content was not signed, and its log's times prove nothing
        (folder_of(project, "r").path / "owner/content").write_text("")
        os.utime(folder_of(project, "r").events, (0, 0))
    if case == "committed":
        unsign(project)
        commit_files(project, {"README": "Read me."})
        git(project, "add", "--force", ".pi")
    if case == "other disk":
        project = shutil.copytree(project, project.with_name("moved"))
    elif "renamed" in case:
        project = project.rename(project.with_name("moved"))
    os.chdir(project)
    assert [cli("accept", "r", "a").exit_code, cli("resume", "r", "--here").exit_code] == [0, 0]
    assert effects(project) == ["told", "ran", "checked"]


@pytest.mark.parametrize("case", ["clone", "log", "contract"])
def test_the_users_own_signature_does_not_cover_what_comes_back_changed(project, case):
    log = start(project).path / "events.jsonl"
    send(project, "clone" if case == "clone" else "archive")
    if case == "log":
        log.write_text(log.read_text().replace("touch ran", "touch own"))
        os.utime(log, (0, 0))
    elif case == "contract":
        log.with_name("contracts").mkdir()
        log.with_name("contracts").joinpath("added.json").write_text("{}")
    assert not is_own(folder_of(project, "r"))


def test_an_unsigned_log_that_was_written_later_than_it_says_is_foreign(project, monkeypatch):
    earlier = time.time() - 60
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: earlier)
        start(project)
    unsign(project)
    assert not is_own(folder_of(project, "r"))


async def test_the_board_asks_before_it_obeys(project, monkeypatch):
    await asyncio.to_thread(as_stranger, monkeypatch, project, nodes=NODES[:1])
    send(project, "archive")
    run = flowboard.open_run()
    async with at_board(project, folder_of(project, "r")) as seat:
        await seat.shows("not known to be yours")
        await seat.press("F")
        await seat.shows("touch told", "Allow")
        await seat.press("n")
        await seat.shows(without=["touch told"])
        assert run.foreign
        await seat.press("a")
        await seat.shows("touch told", "Allow")
        await seat.press("y")
        await seat.until(lambda: run.status == "completed")
