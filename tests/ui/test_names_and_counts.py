"""A node has one name, and a run one count, on every screen."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Result
from flowboard.engine.completion import conclusion
from flowboard.views.names import name_of
from flowboard.views.todo import todo
from tests.support.boards import at_board, at_home
from tests.support.runs import cli, finished
from tests.support.story import Story, agent


def failed_story(project):
    story = Story(project)
    story.add(
        agent("n1", label="梳理入口"),
        agent("n2", label="Read history"),
        agent("n3", needs=["n2"], label="Sum up"),
    )
    story.start("n1")
    story.finish("n1")
    story.start("n2")
    story.fail("n2", "invalid_result", "The result is unusable:\n- It has no verdict.\n- It is empty.")
    story.log(conclusion(story.state))
    return story


async def test_a_failed_run_reads_the_same_on_home_and_on_its_board(project):
    folder = failed_story(project).save()
    assert "Failed: n2: " in cli("status", folder.id).stdout  # commands take ids
    async with at_home(project, size=(160, 36)) as seat:
        await seat.shows("✗ failed", "1/3")
        await seat.press("enter")
        await seat.shows("Failed: Read history: The result is unusable: It has no verdict. Blocked: Sum up.")
        assert "1/3" in seat.lines[0] and "to retry Read history" in " ".join(seat.lines[1:3])
        await seat.press("G")
        await seat.shows("retried and accepted: Read history")
        await seat.press("t")
        await seat.told("'Sum up' is")
        await seat.press("3")
        await seat.shows("3 added by you 梳理入口,")


def test_nodes_with_one_label_are_told_apart(project):
    story = Story(project)
    story.add(agent("a", label="Fix"), agent("b", label="c"))
    assert [name_of(story.state, each) for each in "ab"] == ["Fix", "c"]
    story.add(agent("c"), agent("d", label="Fix"))
    assert [name_of(story.state, each) for each in "abcd"] == ["Fix (a)", "c (b)", "c", "Fix (d)"]


def test_nothing_is_blocked_in_a_completed_run(project):
    story = Story(project)
    story.add(NodeSpec(id="a", run="true"))
    story.start("a")
    story.finish("a", accept=False)
    story.log(ev.NodeStatusChanged(node="a", to="rejected"))
    assert todo(story.state)["phases"][0]["status"] == "blocked"
    story.log(ev.RunStatusChanged(to="completed"))
    assert todo(story.state)["phases"][0]["status"] == "closed"


async def test_only_an_agent_that_has_tools_is_flagged_for_calling_none(project):
    story = Story(project)
    story.add(agent("bare", tools=()), agent("idle", tools=("read",)))
    for node in ("bare", "idle"):
        story.log(ev.NodeStatusChanged(node=node, to="ready"))
        story.log(ev.AttemptStarted(node=node, attempt=1, contract="0" * 16))
        story.log(ev.AttemptFinished(node=node, result=Result(summary="Done.", output=f"Text of {node}.")))
        story.log(ev.NodeStatusChanged(node=node, to="accepted"))
    async with at_board(project, story.save()) as seat:
        await seat.press("G")
        await seat.shows("Text of idle.", "No tool was called")
        await seat.press("k")
        await seat.shows("Text of bare.", without=["No tool was called"])


async def test_a_task_with_a_batch_has_one_count_in_the_graph_and_in_the_todo(project):
    graph = """
    goal: g
    nodes:
      - {id: rows, group: Survey, for_each: [a, b, c], run: "test {{ item }} != c", attempts: 1}
      - {id: other, group: Survey, run: "true"}
      - {id: last, group: Sum, needs: [rows], run: "true"}
    """
    run = await finished(project, graph)
    async with at_board(project, run.folder, size=(160, 36)) as seat:
        await seat.shows("Survey 3/4")
        await seat.press("5")
        await seat.shows("[x]", "Survey 3/4")
