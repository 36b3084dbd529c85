"""A replay's cursor against the states that a real run went through."""

from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain import commands as cmd
from flowboard.domain.apply import apply, fold
from flowboard.engine import log_writer
from flowboard.views.board.replay_log import Cursor, ReplayLog
from flowboard.views.board.scrubber import LONGEST_WAIT, Playback
from tests.support.runs import running
from tests.support.story import audit

GRAPH = """
goal: A bit of everything
nodes:
  - {id: rows, for_each: [a, b, c], run: "test {{ item }} != b -o -e mended"}
  - {id: judged, run: echo one, accept: human}
  - {id: skipped, run: echo two, when: {node: judged, status: failed}}
  - {id: last, run: echo three, needs: [rows, judged], accept: {run: "true"}}
"""


async def test_the_cursor_stands_where_the_live_run_stood_at_every_event(project, monkeypatch):
    live = {}

    def noting(state, event):
        live[state.seq] = deepcopy(state)
        return apply(state, event)

    monkeypatch.setattr(log_writer, "apply", noting)
    async with running(project, GRAPH) as run:
        await run.idle()
        (project / "mended").touch()
        for command in (
            cmd.Pause(),
            cmd.Retry(node="judged"),
            cmd.RetryFailed(),
            cmd.Resume(),
            cmd.Accept(node="judged"),
        ):
            await run.do(command)
    assert run.state.status == "completed"
    live[run.state.seq] = run.state
    history = ReplayLog(run.folder, every=7)
    history.fold()
    assert sorted(live) == list(range(2, len(history.events) + 1))

    @given(st.permutations(sorted(live)))
    def in_any_order(seqs):
        cursor = Cursor(history)
        for seq in seqs:
            cursor.seek(seq)
            assert cursor.state == live[seq]

    in_any_order()


def test_the_cursor_equals_the_folded_log_and_stops_at_its_ends(project):
    story = audit(project)
    history = ReplayLog(story.save(), every=5)
    history.fold()
    last = len(story.events)

    @given(st.lists(st.integers(-3, last + 3)))
    def after_any_seeks(seqs):
        cursor = Cursor(history)
        for seq in seqs:
            cursor.seek(seq)
            assert cursor.state == fold(story.events[: max(1, seq)])

    after_any_seeks()


def test_playback_keeps_the_runs_pace_but_cuts_long_waits(project):
    events = [
        event.model_copy(update={"at": at})
        for event, at in zip(audit(project).events, (0, 1, 1, 3, 9000), strict=False)
    ]
    playback = Playback(events, 1, now=0)
    assert [playback.reached(tick / 4, speed=2) for tick in range(1, 7)] == [1, 3, 3, 3, 3, 4]
    assert playback.reached(1.75, speed=LONGEST_WAIT * 4) == 5
