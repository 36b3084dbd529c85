"""What the board keeps when its lines are short."""

import pytest

from flowboard.domain import events as ev
from flowboard.domain.settings import Budget, Settings
from flowboard.views.board.graph_lines import columns, graph_line, longest
from flowboard.views.board.header import status_line
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import OutlineRow
from flowboard.views.spans import text_of, width_of
from tests.support.story import Story, agent


@pytest.mark.parametrize("budget", [Budget(cost=5), Budget(cost=5, tokens=900_000)])
def test_money_and_its_soft_cap_outlast_the_branch_and_the_goal(project, monkeypatch, budget):
    monkeypatch.setattr("flowboard.views.board.header.has_soft_caps", lambda state: True)
    story = Story(project, "A long goal " * 9, settings=Settings(budget=budget, branch="agents/a-long-name"))
    story.add(agent("a", accept="human"))
    story.start("a")
    story.spend("a", 400_000)
    story.finish("a", accept=False)
    story.log(ev.RunStatusChanged(to="paused", by="person", cause="asked"))
    line = status_line(BoardModel(story.state, story.folder, story.now, False), 80)
    assert "$1.20 / $5.00 soft" in text_of(line) and "need" in text_of(line) and width_of(line) <= 80


@pytest.mark.parametrize("folded", [False, True])
def test_a_long_heading_ends_in_an_ellipsis_and_keeps_its_counts(project, folded):
    story = Story(project)
    story.add(agent("a"))
    story.start("a")
    story.fail("a", "loop", "It went round.")
    board_model = BoardModel(story.state, story.folder, story.now, False)
    row = OutlineRow("task", "turn", task="Turn 2: " + "再做一点 " * 30, members=("a",), folded=folded)
    line = graph_line(board_model, row, columns(board_model, longest(board_model, [row]), 78))
    assert "… 0/1 ✗ 1" in " ".join(text_of(line).split()) and width_of(line) <= 78
