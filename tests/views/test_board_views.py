"""Rows, columns, the timeline, costs and text, with no screen."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import Item
from flowboard.domain.usage import Usage
from flowboard.views.board.gutter import COLUMNS, Gutter
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import Outline
from flowboard.views.board.timeline import Timeline, critical_path
from flowboard.views.event_lines import describe
from flowboard.views.spans import fitted, said, text_of, width_of, wrapped
from flowboard.views.spending.amounts import amount, whole
from flowboard.views.spending.costs import spending
from tests.support.story import Story, agent, audit


def drawn(*needs):
    gutter = Gutter(needs)
    return [text_of(gutter.line(row)).rstrip() for row in range(len(needs))]


def scene_of(story):
    return BoardModel(story.state, story.folder, story.now, alive=True)


def test_the_gutter_draws_chains_joins_and_crossings():
    assert drawn([], [0], [1]) == ["◆", "●", "●"]
    assert drawn([], [0], [0], [1, 2]) == ["◆", "├─●", "●▸┤", "  ●"]
    assert drawn([], [], None, [0], [1]) == ["◆", "│ ◆", "│ │", "● │", "  ●"]
    assert drawn([], [], [0], [0, 1]) == ["◆", "│ ◆", "├─│─●", "●─╯"]
    assert drawn([], []) == ["", ""]


def test_a_wide_fan_takes_three_columns_and_a_tangle_no_more_than_the_cap():
    assert Gutter([[], *[[0]] * 500, range(1, 501)]).width == 6
    tangle = [[] for _ in range(40)] + [[row] for row in range(40)]
    assert Gutter(tangle).width == COLUMNS * 2
    assert "┊" in drawn(*tangle)[41]


@given(st.data())
def test_rows_follow_their_needs_and_light_exactly_their_kin(tmp_path_factory, data):
    ids = [f"n{number}" for number in range(data.draw(st.integers(1, 12)))]
    needs = {
        name: data.draw(st.sets(st.sampled_from(ids[:at]))) if at else set() for at, name in enumerate(ids)
    }
    groups = {name: data.draw(st.sampled_from([None, "A", "B"])) for name in ids}
    story = Story(tmp_path_factory.getbasetemp())
    story.add(
        *(
            agent(name, needs=sorted(needs[name]), group=groups[name])
            for name in data.draw(st.permutations(ids))
        )
    )
    outline = Outline(story.state)
    rows = outline.rows({})
    at = {row.key: position for position, row in enumerate(rows) if row.task is None}
    assert sorted(at) == sorted(ids)
    assert all(at[need] < at[name] for name in ids for need in needs[name])
    assert all(
        (rows[[row.key for row in rows].index(row.under)].task if row.under else None) == groups[row.key]
        for row in rows
        if row.task is None
    )

    ancestors = {}
    for name in ids:
        ancestors[name] = {name}.union(*(ancestors[need] for need in needs[name]))
    gutter, chosen = outline.gutter(rows), data.draw(st.sampled_from(ids))
    gutter.highlight(at[chosen])
    assert gutter.ancestors == {at[name] for name in ancestors[chosen]}
    assert gutter.descendants == {at[name] for name in ids if chosen in ancestors[name]}
    assert {width_of(gutter.line(row)) for row in range(len(rows))} == {gutter.width}


def test_tasks_stay_whole_and_fold_and_a_big_batch_starts_folded(project):
    story = Story(project)
    items = tuple(Item(id=str(number)) for number in range(20))
    story.add(
        agent("a", group="A"), agent("b", group="B", needs=["a"], for_each=items), agent("c", group="A")
    )
    story.log(ev.NodeExpanded(node="b", items=items))
    outline = Outline(story.state)
    assert [row.task or row.key for row in outline.rows({})] == ["A", "a", "c", "B", "b"]
    assert len(outline.rows({"b": False})) == 25
    assert [row.task or row.key for row in outline.rows({}, lambda node_id: node_id == "b.7")] == [
        "B",
        "b",
        "b.7",
    ]
    folded = outline.rows({outline.rows({})[0].key: True})
    assert [text_of(outline.gutter(folded).line(row)) for row in range(3)] == ["◆ ", "│ ", "● "]


def test_the_timeline_follows_the_slowest_need_and_cuts_out_a_night(project):
    story = Story(project)
    story.add(agent("quick"), agent("slow"), agent("join", needs=["quick", "slow"]))
    story.start("slow")
    story.start("quick", queued=4)
    story.finish("quick", after=2)
    story.finish("slow", after=4)
    story.now += 36_000
    story.start("join")
    story.finish("join", after=10)
    timeline = Timeline(scene_of(story))
    assert critical_path(story.state) == ["slow", "join"]
    assert (timeline.length, timeline.running, timeline.queued) == (20, 22, 4)
    assert text_of(timeline.bar([story.state.nodes["quick"]], 10)) == "┄┄▬▬      "
    assert text_of(timeline.bar([story.state.nodes["join"]], 10)) == "     ▇▇▇▇▇"
    assert "≈" in text_of(timeline.axis(20))


def test_a_batch_projects_its_time_left_from_its_finished_items(project):
    story = Story(project)
    items = tuple(Item(id=str(number)) for number in range(11))
    story.add(agent("rows", for_each=items))
    story.log(ev.NodeExpanded(node="rows", items=items))
    for number in range(3):
        assert scene_of(story).progress.seconds_left is None
        story.start(f"rows.{number}")
        story.finish(f"rows.{number}", after=10)
    assert scene_of(story).progress == (3, 12, 20)  # eight items, four at a time


def test_costs_by_model_role_and_node_each_add_up_to_the_runs(project):
    state = audit(project).state
    sums = []
    for row in spending(state):
        sums = [*sums, 0] if row.usage is None else [*sums[:-1], sums[-1] + row.usage.cost]
    assert sums == pytest.approx([state.usage.cost] * 3)


def test_every_type_of_event_has_words(project):
    spec = agent("a")
    fields = {
        "node": "a",
        "to": "failed",
        "nodes": (spec,),
        "items": (),
        "output": "",
        "approved": True,
        "text": "",
        "by": "person",
    }
    known = {type(event): event for event in audit(project).events}
    for kind in get_args(get_args(ev.Event)[0]):
        extra = {
            "seconds": 1.0,
            "until": 1.0,
            "error": "",
            "passed": True,
            "run": "",
            "reviewer": spec,
            "entries": (),
            "judge": "person",
            "shown": {},
            "candidate": "a+b",
            "outcome": "pass",
            "report": "",
            "target": "",
            "kind": "",
            "reason": "",
            "model": "m",
            "queue": "q",
            "worker": "w",
            "measures": (),
            "usage": Usage(),
            "settings": known[ev.RunStarted].settings,
        }
        event = known.get(kind) or kind.model_construct(**fields, **extra)
        assert describe(event)[0] != event.type


@given(st.text(st.sampled_from("ab 宽。🙂\x1b\t\n\u0301"), max_size=60), st.integers(2, 20))
def test_text_is_measured_in_cells_and_wrapping_loses_nothing(text, width):
    assert width_of(fitted([said(text), said(text, "muted")], width)) == width
    lines = wrapped(text, width)
    assert all(cell_len(line) <= width for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.replace("\x1b", "␛").split())


@pytest.mark.parametrize(
    ("typed", "value"),
    [("", None), ("$5", 5), ("2,000,000", 2e6), ("500K", 5e5), ("1.5m", 1.5e6), ("５０万", 5e5)],
)
def test_caps_are_read_as_people_type_them(typed, value):
    assert whole(typed, "Tokens") == value


@pytest.mark.parametrize("typed", ["0", "-1", "1,5", "0,500", "nan", "1e999", "30m", "$", "9" * 400])
def test_an_ambiguous_or_impossible_cap_is_refused(typed):
    with pytest.raises(InputError, match="Minutes"):
        amount(typed, "Minutes")
