"""What a person is told before a change is applied, and where their comments on it go."""

import json
import threading

import pytest

from flowboard.domain import commands as cmd
from flowboard.views.inbox import inbox
from flowboard.views.results.outcomes import node_warnings
from flowboard.views.text.node_page import node_page
from tests.support.boards import at_board, comment
from tests.support.model_server import ModelServer, call, say
from tests.support.rivals import THREE, graph, made_by, rivals
from tests.support.runs import running, swarm
from tests.support.supervisors import agent, is_supervisor, leading
from tests.support.workbench import commit_files

OUTDATED = "The check of b passed before another change was applied or undone."
WIDE = (200, 40)


def writes_its_file(request):
    if request.turn:
        return say("Done.")
    return say(calls=[call("write", path="a" if "Write a." in request.prompt else "b", content="x\n")])


def writer(name, **more):
    return {"id": name, "role": "worker", "task": f"Write {name}.", **more}


@pytest.fixture
def model(project):
    commit_files(project, {".gitignore": ".pi/\n"})
    with ModelServer(writes_its_file) as server:
        server.configure(project)
        yield server


async def test_a_check_of_older_files_is_named_before_and_after_the_verdict(project, model):
    nodes = [writer(name, accept={"run": "true", "then": "human"}) for name in "ab"]
    async with running(project, json.dumps({"nodes": nodes}), allow=("write",)) as run:
        await run.idle()
        assert not node_warnings(run.state, run.state.nodes["b"])
        async with at_board(project, run.folder, size=WIDE) as seat:
            await seat.shows("2 need you")
            await seat.press("ctrl+a", "a")
            await seat.shows("No check has run on these changes together")
            await seat.press("escape", "escape")
            await run.do(cmd.Accept(node="a"))
            await seat.shows("1 needs you")
            seat.screen.go_to("b")
            await seat.press("a")
            await seat.shows("Accept b?")
            assert "The check of b passed before" in "".join(seat.lines[15:25])
        assert OUTDATED in inbox(run.state, "terminal")[0].detail
        assert OUTDATED in node_page(run.state, run.state.nodes["b"], run.folder)
        await run.do(cmd.Accept(node="b"))
        assert "Nothing has tested them together" in node_page(run.state, run.state.nodes["b"], run.folder)


async def test_a_pick_warns_of_comments_and_they_reach_only_their_candidate(project):
    with rivals(project) as model:
        async with running(project, graph("human", best_of=THREE[:2]), allow=("write",)) as run:
            await run.idle()
            bravo, asked = made_by(run.state, "bravo").id, len(model.requests)
            async with at_board(project, run.folder, size=WIDE) as seat:
                await seat.shows("Pick one")
                board = seat.screen
                board.go_to(bravo)
                await seat.press("d")
                await comment(seat, "Too short.")
                await seat.press("q")
                board.go_to("fix")
                await seat.press("a")
                await seat.shows("Which candidate wins", f"Your comments on {bravo} are not sent.")
                await seat.press("escape")
                board.go_to(bravo)
                await seat.press("t")
                await seat.shows("Your comment on the change goes with it.")
                await seat.press("enter")
                await run.until(lambda state: len(state.nodes[bravo].attempts) == 2)
                await run.idle()
        assert {each.model for each in model.requests[asked:]} == {"bravo"}
        assert "Too short." in model.requests[asked].last


async def test_comments_on_an_applied_change_go_to_the_supervisor_while_the_run_goes_on(project, model):
    unfinished = threading.Event()

    def work(request):
        return say("Half", gate=unfinished) if "Do slow." in request.prompt else writes_its_file(request)

    model.script = leading([writer("a"), agent("slow")], "a", work)
    async with running(project, swarm("g"), allow=("write",)) as run:
        await run.until(lambda state: "a" in state.by_status["accepted"])
        async with at_board(project, run.folder, size=WIDE) as seat:
            await seat.shows("D diff")
            await seat.press("D")
            await comment(seat, "Name it better.")
            await seat.press("t")
            await seat.shows("Send 1 comment to the supervisor?")
            await seat.press("y")
            await seat.until(
                lambda: any(is_supervisor(each) and "Name it better." in each.text for each in model.requests)
            )
        unfinished.set()


async def test_of_several_writers_one_gets_its_comments_and_the_rest_are_kept(project, model, monkeypatch):
    started = []
    monkeypatch.setattr("flowboard.engine.turns.opening.start_engine", lambda *given: started.append(given))
    async with running(project, json.dumps({"nodes": [writer("a"), writer("b")]}), allow=("write",)) as run:
        await run.until(lambda state: state.status == "completed")
    async with at_board(project, run.folder, size=WIDE) as seat:
        await seat.shows("D diff")
        await seat.press("D")
        await comment(seat, "On the first.")
        await comment(seat, "On the second.", "n")
        await seat.press("t")
        await seat.shows("Who gets the comments?")
        await seat.press("2")
        await seat.shows("Follow up this run", "Your comment goes with it.")
        await seat.press("enter")
        await seat.until(lambda: started and len(getattr(seat.screen, "comments", ())) == 1)
        assert seat.screen.comments[0].text == "On the first."
        state = seat.screen.board.state
    assert "On the second." in state.request and "On the first." not in state.request
    assert "b-2" in state.nodes and "a-2" not in state.nodes
