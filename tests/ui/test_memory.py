"""A closed replay's events and checkpoints are freed."""

import gc
import weakref
from functools import partialmethod

from flowboard import app as app_module
from flowboard.app import FlowboardApp
from flowboard.screens.board.replay import ReplayBoard
from tests.support.boards import Seat, at_home
from tests.support.story import audit


def data_of(board):
    return [weakref.ref(each) for each in (board.history, board.history.events[-1], board.cursor.state)]


def alive(references):
    gc.collect()
    return [type(reference()).__name__ for reference in references if reference() is not None]


async def test_a_closed_replay_is_freed_while_the_app_goes_on(project):
    folder = audit(project).save()
    async with at_home(project) as seat:
        await seat.app.show_replay(folder)
        await seat.press("end", "3", "1", "enter", "escape")
        await seat.shows("REPLAY", "paused")
        references = data_of(seat.screen)
        await seat.press("q")
        await seat.shows("Audit the parser", without=["REPLAY"])
        await seat.until(lambda: not alive(references), "the replay to be freed")


def test_opening_a_replay_leaves_the_garbage_collector_alone(project, monkeypatch):
    seen = []

    async def look_and_leave(pilot):
        seat = Seat(pilot.app, pilot)
        await seat.until(lambda: isinstance(seat.screen, ReplayBoard))
        await seat.shows("REPLAY")
        seen.append((gc.isenabled(), gc.get_freeze_count()))
        pilot.app.exit()

    before = gc.get_freeze_count()
    run = partialmethod(FlowboardApp.run, headless=True, auto_pilot=look_and_leave)
    monkeypatch.setattr(FlowboardApp, "run", run)
    app_module.open_replay(project, audit(project).save())
    ((enabled, frozen),) = seen
    assert enabled and frozen <= before  # the test run has frozen some objects, which may since have died
