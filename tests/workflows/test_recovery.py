"""Sub-graphs and loops after a kill, in a fork and in exports."""

import csv
import io
import shutil

from flowboard.domain.apply import fold
from flowboard.domain.events import AttemptStarted
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.store.runs import read_events
from flowboard.views.board.outline import Outline
from flowboard.views.export.spreadsheet import as_csv
from flowboard.views.results.delivery import final_text
from flowboard.views.text.dry_run import plan_text
from tests.support.runs import finished, hosting

# It needs no file, so that it gives the same results however often a command runs.
GROWING = """
    concurrency: 1
    nodes:
      - {id: seed, run: printf x}
      - id: loop
        needs: [seed]
        repeat: {until: {node: last}, max: 5}
        deliver: grow
        nodes:
          - {id: grow, run: "printf %s%s {{ previous.grow.output }} {{ nodes.seed.output }}"}
          - {id: test, needs: [grow], run: "test {{ nodes.grow.output }} = xxx"}
          - {id: last, needs: [test], run: "true"}
      - {id: after, needs: [loop], run: "printf '<%s>' {{ nodes.loop.output }}"}
"""


def ran(run):
    return [event.node for event in run.events if isinstance(event, AttemptStarted)]


async def forked(project, run, **options):
    async with hosting(project, *create(prepare_fork(project, run.folder, **options))) as fork:
        await fork.idle()
    return fork


async def test_a_log_that_is_cut_between_attempts_ends_the_same(project):
    whole = await finished(project, GROWING)
    lines = whole.folder.events.read_bytes().splitlines(keepends=True)
    events = read_events(whole.folder)
    cuts = [count for count in range(2, len(events) - 1) if not fold(events[:count]).busy]
    assert len(cuts) > 30
    for count in cuts[::2]:
        whole.folder.events.write_bytes(b"".join(lines[:count]))
        shutil.rmtree(whole.folder.final.parent, ignore_errors=True)
        async with hosting(project, whole.folder) as again:
            await again.idle()
        assert (again.statuses, again.state.output("after")) == (whole.statuses, "<xxx>"), count
        assert ran(again) == [event.node for event in events if isinstance(event, AttemptStarted)], count


async def test_a_fork_keeps_every_round(project):
    run = await finished(project, GROWING)
    fork = await forked(project, run)
    assert (fork.state.status, fork.statuses, ran(fork)) == ("completed", run.statuses, [])
    assert fork.state.nodes["loop.1.test"].fault == run.state.nodes["loop.1.test"].fault


async def test_a_fork_that_redoes_a_round_keeps_those_before_and_makes_the_later_ones_anew(project):
    fork = await forked(project, await finished(project, GROWING), redo=["loop.2.grow"])
    assert ran(fork) == ["loop.2.grow", "loop.2.test", "loop.3.grow", "loop.3.test", "loop.3.last", "after"]
    assert fork.state.output("after") == "<xxx>"


async def test_a_fork_that_redoes_what_a_loop_needs_keeps_nothing_of_it(project):
    run = await finished(project, GROWING)
    assert ran(await forked(project, run, redo=["seed"])) == ran(run)


async def test_a_fork_in_mid_run_goes_on_from_there(project):
    run = await finished(project, GROWING)
    at = next(event.seq for event in run.events if getattr(event, "node", "") == "loop.2.test")
    fork = await forked(project, run, at=at)
    assert (ran(fork)[0], fork.state.output("after")) == ("loop.2.test", "<xxx>")


ROWS = """
    nodes:
      - id: each
        for_each: [{name: a}, {name: b}]
        nodes:
          - {id: one, run: "printf {{ item.name }}1"}
          - id: two
            needs: [one]
            run: "test -e ok -o {{ item.name }} = a && printf {{ nodes.one.output }}2"
"""


async def test_a_fork_runs_only_the_step_that_failed(project):
    run = await finished(project, ROWS)
    rows = list(csv.DictReader(io.StringIO(as_csv(run.state).removeprefix("\ufeff"))))
    assert [(row["name"], row["status"], row["output"], row["attempts"]) for row in rows] == [
        ("a", "accepted", "a12", "2"),
        ("b", "failed", "", "2"),
    ]
    plan = prepare_fork(project, run.folder)
    assert "kept     each.a.one, each.a.two, each.b.one, at no cost" in plan_text(plan.state, {})
    (project / "ok").touch()
    fork = await forked(project, run)
    assert (ran(fork), fork.state.output("each")) == (["each.b.two"], ["a12", "b12"])
    assert "a12" in final_text(fork.state) and "a1\n" not in final_text(fork.state)


async def test_past_rounds_start_folded_and_a_node_can_be_found_inside_them(project):
    state = (await finished(project, GROWING)).state
    outline = Outline(state)
    rows = [(row.key, row.depth) for row in outline.rows({})]
    assert rows[1:5] == [("loop", 0), ("loop.1", 1), ("loop.2", 1), ("loop.3", 1)]
    assert rows[5:] == [("loop.3.grow", 2), ("loop.3.test", 2), ("loop.3.last", 2), ("after", 0)]
    opened = dict.fromkeys(outline.enclosing_rows(state.nodes["loop.1.test"]), False)
    assert "loop.1.test" in [row.key for row in outline.rows(opened)]
