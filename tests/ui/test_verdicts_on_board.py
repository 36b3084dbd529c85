"""On the board, a verdict holds for the attempt that was on the screen, and its outcome is shown as it is."""

import asyncio

import pytest

from flowboard.config.parsing.yaml_text import load_yaml
from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.graph.spec import Check
from flowboard.screens.board.node_editor import as_yaml
from flowboard.views.board.inspector.blocks import as_plain_text
from flowboard.views.board.proposal import PlanDraft
from tests.support.boards import at_board, at_replay
from tests.support.model_server import ModelServer
from tests.support.reviewed import in_review, order_undo, two_writers
from tests.support.runs import cli, prepared, running, swarm
from tests.support.story import agent
from tests.support.workbench import git

WAITS = "{goal: g, nodes: [{id: a, run: echo hi, accept: human}]}"


@pytest.mark.parametrize(
    ("before", "after"),
    [(["x"], ["enter"]), (["space"], ["a"]), (["i"], ["enter", "a"]), ([], [",", "a"])],
    ids=["across a dialog", "marked", "from the inbox", "an earlier attempt"],
)
async def test_a_verdict_is_refused_if_the_node_was_retried_meanwhile(project, before, after):
    async with running(project, WAITS) as run, at_board(project, run.folder) as seat:
        await seat.shows("needs a verdict", "attempt 1", "a accept")
        board = seat.screen
        await asyncio.wait_for(board.inspector.current.wait(), 60)
        await seat.press(*before)
        await run.do(cmd.Retry(node="a"))
        await seat.until(lambda: board.inspector.on_screen == {"a": 2})
        await seat.press(*after)
        await seat.told("'a' is at attempt 2, and this verdict is on attempt 1.")
        assert run.statuses == {"a": "completed"}


async def test_a_review_is_listed_under_its_node_and_reported_on_its_page(project):
    story = in_review(project)
    story.finish("fix+review", "The sum is wrong.", verdict="fail")
    story.log(ev.ReviewFinished(node="fix", outcome="fail", report="It still subtracts."))
    story.log(ev.NodeStatusChanged(node="fix", to="accepted", by="person"))
    async with at_board(project, story.save(), size=(140, 40)) as seat:
        await seat.shows("✗ fix+review", "! fix")
        rows = [line.partition("││")[0] for line in seat.lines[4:7]]
        assert "! fix" in rows[0] and "fix+review" in rows[1] and "after" in rows[2]
        await seat.shows("Review  ✗ fail", "It still subtracts.", "Check  ✓ passed", "without a pass from")


@pytest.fixture
def applied(project):
    folder = two_writers(project)
    assert [cli("accept", "r", node).exit_code for node in "ab"] == [0, 0]
    return folder


async def test_a_change_is_undone_applied_again_and_shown_in_the_runs_diff(project, applied):
    order_undo(applied, "b")
    async with at_board(project, applied) as seat:
        await seat.shows("interrupted", "Undoing the change of b has not finished", without=["Completed"])
        await seat.press("r")
        await seat.shows("↶ b", "Completed. The change of b is undone.")
        await seat.press("D")
        await seat.shows("1 file changed", "a.txt", "+ new", "Undone, and left out: b.", without=["b.txt"])
        git(project, "switch", "-qc", "other")
        await seat.press("escape", "G", "a", "y")
        await seat.shows("Write it on another branch?", "The run was on branch", "'other'")
        await seat.press("y")
        await seat.shows("✓ b", without=["↶"])
        assert (project / "b.txt").read_text() == "new\n"
        (project / "a.txt").write_text("mine\n")
        git(project, "switch", "-q", "-")
        await seat.press("U", "y")
        await seat.told("The change of 'a' could not be undone")
    async with at_replay(project, applied) as seat:
        await seat.press("home", "D")
        await seat.shows("Nothing is changed")
        await seat.press("escape", "end", "D")
        await seat.shows("1 file changed", "a.txt")
        await seat.press("escape", "E", "6", "enter")
        await seat.told("r.patch")
    assert "-old\n+new\n" in (project / "r.patch").read_text()


async def test_a_check_that_cannot_start_is_corrected_from_the_inbox(project):
    graph = "{goal: g, nodes: [{id: a, run: echo hi, accept: {run: no-such-tool}}]}"
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        await seat.shows("could not start")
        await seat.press("i", "enter", "c")
        await seat.shows("The check of a")
        await seat.type("true")
        await seat.press("enter")
        await seat.shows("Completed.")
        assert len(run.state.nodes["a"].attempts) == 1


@pytest.mark.parametrize(
    "accept", [Check(review="reviewer"), Check(run="make", review="reviewer", then="human")]
)
def test_the_node_editor_keeps_every_stage(accept):
    spec = agent("a", accept=accept)
    assert parse_node(load_yaml(as_yaml(spec), "line")) == spec


async def test_an_item_that_was_retried_after_its_batch_was_marked_is_not_accepted(project):
    graph = "{goal: g, nodes: [{id: a, run: echo hi, for_each: [x, y], accept: human}]}"
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        await seat.shows("⚑ a.x", "⚑ a.y")
        await seat.press("g")
        await seat.shows("2 completed")
        await seat.press("space")
        await run.do(cmd.Retry(node="a.y"))
        await seat.shows("⚑ a.y ×2")
        await seat.press("a")
        await seat.told("'a.y' is at attempt 2")
        assert (run.statuses["a.x"], run.statuses["a.y"]) == ("accepted", "completed")


def test_plan_review_shows_the_reviewer_and_its_model(project):
    with ModelServer(None) as model:
        model.configure(project)
        state = prepared(project, swarm("A goal")).state
    state.proposal = (agent("a", accept=Check(review="reviewer")),)
    shown = as_plain_text(PlanDraft(state).details(0))
    assert "accept: if the role reviewer passes it\nreviewer: reviewer, on graph-test/m" in shown
