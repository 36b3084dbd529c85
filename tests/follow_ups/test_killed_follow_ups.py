"""A kill at each point where a follow-up writes leaves the old turn whole, or the new one ready to go on."""

import multiprocessing
import os
import signal

import pytest

import flowboard
from flowboard.engine import completion
from flowboard.engine.controller import Controller
from flowboard.engine.turns import results
from flowboard.store.lines import Appender
from tests.support.follow_ups import status
from tests.support.kills import folder_of
from tests.support.runs import cli
from tests.support.workbench import write_files

POINTS = {  # the call after which the process dies, and the turn that the run is then in
    "the old result is set aside": (results, "set_aside", 1),
    "the follow-up is logged": (Appender, "append", 2),
    "its first controller has closed": (Controller, "close", 2),
    "the new result is written": (completion, "deliver", 2),
}


def killed_after(owner, name, *arguments):
    real = getattr(owner, name)

    def die(*given):
        real(*given)
        os.kill(os.getpid(), signal.SIGKILL)

    async def die_later(*given):
        await real(*given)
        os.kill(os.getpid(), signal.SIGKILL)

    def child():
        setattr(owner, name, die_later if name == "close" else die)
        cli(*arguments)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("point", [*POINTS, "the follow-up's line is torn"])
def test_a_kill(project, point):
    write_files(project, {"notes/a.md": "The valve closes at nine.", "notes/b.md": "The pump moves water."})
    old = cli("research", "When does the valve close?", "--sources", "notes", "--id", "r").stdout
    folder, run = folder_of(project, "r"), flowboard.open_run("r")
    before = folder.events.stat().st_size
    owner, name, turn = POINTS.get(point, (Appender, "append", 1))
    assert killed_after(owner, name, "continue", "What does the pump move?")
    if point not in POINTS:
        os.truncate(folder.events, before + 100)

    assert status()["turn"] == turn
    if turn == 1:
        assert (run.status, run.output) == ("completed", old)
        assert cli("resume")[:2] == (0, old)
        printed = cli("continue", "What does the pump move?")
    else:
        assert (run.status, run.output) == ("interrupted", None)
        assert not folder.final.exists() or "valve" not in folder.final.read_text()
        printed = cli("resume")
    assert printed.exit_code == 0 and "The pump moves water." in printed.stdout
    assert [each.output for each in run.turns] == [old, printed.stdout]
    assert folder.turn_result(1).read_text() == old
