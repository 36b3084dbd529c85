"""The tour, by the keys that its hints name."""

import os
from contextlib import AsyncExitStack

from tests.support.boards import at_home, host_runs
from tests.support.workbench import write_files


async def test_the_hints_lead_through_a_verdict_a_retry_and_a_replay(project, monkeypatch):
    gate = project.parent / "go"
    write_files(project.parent, {"bin/sleep": f"#!/bin/sh\nuntil [ -e {gate} ]; do /bin/sleep 0.05; done\n"})
    (project.parent / "bin/sleep").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.parent / 'bin'}:{os.environ['PATH']}")
    async with AsyncExitStack() as stack, at_home(project, size=(80, 24)) as seat:
        host_runs(seat, project, stack)
        await seat.press("e", "enter")
        await seat.shows("Run tour.yaml")
        await seat.press("enter")
        await seat.shows(" 1/6  Nodes run side by side", "esc returns.")
        gate.touch()
        await seat.shows(" 2/6 ", "press a to accept.", without=["◐"])
        gate.unlink()
        await seat.press("n")
        await seat.press("a")
        await seat.shows("Accept Count files by extension?", "may then start: Fail once", "Accept (y)")
        await seat.press("y")
        await seat.shows(" 3/6  Accepted")
        gate.touch()
        await seat.shows(" 3/6  A node failed", "press t to retry.")
        gate.unlink()
        await seat.press("n")
        await seat.shows("Fail once, on purpose  failed")
        await seat.press("t")
        await seat.shows(" 4/6 ")
        gate.touch()
        await seat.shows(" 5/6 ", "✓ completed", "press H to replay.")
        await seat.press("H")
        await seat.shows("REPLAY", " 6/6  This is a replay")
        await seat.press("end")
        await seat.shows("That is the whole tour")
        await seat.press("?", "end")
        await seat.shows("├◂●", "the selected node waits for this one")
