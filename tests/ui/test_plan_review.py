from flowboard.domain import commands as cmd
from tests.support.boards import at_board
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running, swarm
from tests.support.story import agent
from tests.support.supervisors import leading

PLAN = [
    {"id": "scan", "role": "scout", "task": "Scan it.", "tools": ["read", "grep"]},
    {"id": "spare", "role": "scout", "task": "Not needed."},
    {"id": "write", "role": "writer", "task": "Write it.", "needs": ["scan", "spare"]},
]


def planner(*plans):
    waiting = list(plans)

    def script(request):
        if "add_nodes" not in request.tools:
            return say("Done.")
        if waiting and request.turn == 0:
            return say("Here is my plan.", calls=[call("add_nodes", nodes=waiting.pop(0))])
        return say("Waiting.")

    return script


async def test_a_plan_is_sent_back_then_trimmed_edited_and_approved(project):
    with ModelServer(planner(PLAN[:1], PLAN)) as server:
        server.configure(project)
        async with (
            running(project, swarm("Audit"), plan_review=True) as run,
            at_board(project, run.folder) as seat,
        ):
            await seat.shows("⚑ supervisor", "Here is my plan.", "a review plan")
            await seat.press("a")
            await seat.shows("Plan review", "Scan it.")
            assert all(part in seat.line("[x] scan") for part in ("scout", "graph-test/m", "read, grep"))
            await seat.press("m", *"add a writer", "enter")
            await seat.shows("a plan of 3 nodes")
            assert "add a writer" in server.requests[-1].text

            await seat.press("i", "enter", "j", "space", "j", "e")
            await seat.shows("Edit write", "This node can run")
            await seat.type("label: 报告")
            await seat.press("ctrl+s")
            await seat.shows("[ ] spare", "报告 (edited)", "approve 2")
            assert not run.state.nodes
            await seat.press("A")
            await seat.shows("报告", "⚑ scan", without=["Plan review"])
            assert {node.id: node.spec.needs for node in run.state.nodes.values()} == {
                "scan": (),
                "write": ("scan",),
            }
            assert not run.state.settings.plan_review

            await seat.press("M", *"hurry", "enter")
            await run.until(lambda state: "hurry" in state.user_messages)


async def test_nodes_proposed_during_the_review_are_not_approved_unseen(project):
    with ModelServer(planner(PLAN[:1])) as server:
        server.configure(project)
        async with (
            running(project, swarm("Audit"), plan_review=True) as run,
            at_board(project, run.folder) as seat,
        ):
            await seat.shows("a review plan")
            board = seat.screen
            await seat.press("a", "space", "a")
            await seat.shows("Every node is dropped")
            await run.send(cmd.AddNodes(nodes=(agent("late"),), by="supervisor"))
            await seat.until(lambda: len(board.history.state.proposal) == 2)
            await seat.press("a")
            await seat.shows("changed the plan meanwhile", "[ ] scan", "[x] late")
            assert not run.state.nodes


async def test_a_narrow_review_shows_who_writes_and_the_board_then_follows_the_work(project):
    plan = [{"id": "fix", "role": "worker", "task": "Fix it.", "accept": "human"}]
    with ModelServer(leading(plan, "fix")) as server:
        server.configure(project)
        async with (
            running(project, swarm("Fix"), plan_review=True, allow=("write",)) as run,
            at_board(project, run.folder, size=(80, 24)) as seat,
        ):
            await seat.shows("a review plan", without=["0/0"])
            await seat.press("a")
            await seat.shows("Plan review", "[x] fix")
            assert "write, edit" in seat.line("[x] fix")
            await seat.press("a")
            await seat.shows("⚑ fix  needs a verdict", "a accept")
