"""The cost of a replay's checkpoints and seeks, counted in entries copied and events applied."""

import pytest

from flowboard.domain import events as ev
from flowboard.domain.apply import apply, fold
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.state import RunState
from flowboard.views.board import replay_log
from flowboard.views.board.replay_log import Cursor, ReplayLog
from tests.support.story import Story

EVERY = 10


def run_of(project, nodes, *, all_at_once):
    story = Story(project, id=f"n{nodes}")
    specs = [NodeSpec(id=f"n{number}", run="true") for number in range(nodes)]
    if all_at_once:
        story.add(*specs)
    for spec in specs:
        if not all_at_once:
            story.add(spec)
        story.start(spec.id)
        story.finish(spec.id)
    return story


@pytest.mark.parametrize("all_at_once", [True, False])
@pytest.mark.parametrize("nodes", [250, 1000])
def test_checkpoints_copy_a_bounded_number_of_nodes_for_each_event(project, monkeypatch, nodes, all_at_once):
    story = run_of(project, nodes, all_at_once=all_at_once)
    copied, copy = [], RunState.copy

    def counting_copy(state):
        copied.append(len(state.nodes))
        return copy(state)

    monkeypatch.setattr(RunState, "copy", counting_copy)
    ReplayLog(story.save(), every=EVERY).fold()
    assert nodes <= sum(copied) <= 10 * len(story.events)


def test_a_seek_applies_few_events_and_never_adds_a_large_batch_again(project, monkeypatch):
    story = run_of(project, 1000, all_at_once=True)
    log = ReplayLog(story.save(), every=EVERY)
    log.fold()
    applied = []

    def counting_apply(state, event):
        applied.append(event)
        apply(state, event)

    monkeypatch.setattr(replay_log, "apply", counting_apply)
    cursor = Cursor(log)
    for seq in range(len(story.events), 1, -97):
        applied.clear()
        cursor.seek(seq)
        assert len(applied) < 1000 / 8
        assert not any(isinstance(event, ev.NodesAdded) for event in applied)
    assert cursor.state == fold(story.events[:seq])
