"""Comments on a change reach its writer, and only as comments on what the person saw."""

import pytest

from flowboard.domain import commands as cmd
from flowboard.locations import comments_folder
from flowboard.store.lock import engine_alive
from flowboard.worker.protected import credentials
from tests.support.boards import at_board, at_replay, comment
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running, wait_for
from tests.support.shell_writers import graph_of, lines, set_line, writing
from tests.support.workbench import commit_files

OLD = "".join(f"value_{number} = {number}\n" for number in range(1, 31))
NEW = OLD.replace("= 2\n", "= 'two'\n").replace("= 25\n", "= '二十五'\n")
GRAPH = "{goal: g, nodes: [{id: fix, role: worker, task: Fix it., accept: human}]}"


@pytest.fixture
def model(project):
    def script(request):
        if request.turn:
            return say("Done.")
        return say(
            calls=[call("write", path="a.py", content=NEW), call("write", path="b.md", content="# B\n")]
        )

    commit_files(project, {"a.py": OLD, ".gitignore": ".pi/\n"})
    with ModelServer(script) as server:
        server.configure(project)
        yield server


def last_sent(model):
    return model.requests[-1].last


async def test_comments_outlive_esc_and_the_app_and_reach_the_writer_once(project, model):
    async with running(project, GRAPH, allow=("write",)) as run:
        async with at_board(project, run.folder) as seat:
            await seat.shows("d review")
            await seat.press("d")
            await seat.shows("attempt 1", "2 files changed", "M a.py", "A b.md")
            await seat.press("]", "]", *"jjjjj", "c")
            await seat.type("用数字 [b]")
            await seat.press("escape")
            await seat.shows("Discard what you have typed?")
            await seat.press("escape", "enter")
            await seat.shows("┃ 用数字 [b]", "hunk 2/3")
            await comment(seat, "Not needed.", "n")
            await seat.press("a")
            await seat.shows("2 comments on it are not sent")
            await seat.press("escape", "escape")
        (draft,) = comments_folder().iterdir()
        assert draft.parent in credentials()  # or an agent could write the user's comments
        async with at_board(project, run.folder) as seat:
            await seat.shows("t retry")
            await seat.press("t")
            await seat.shows("Your 2 comments on the change go with it.")
            await seat.press("enter")
            await seat.until(lambda: len(model.requests) == 3)
            assert "a.py, line 25:\n> +value_25 = '二十五'\n用数字 [b]" in last_sent(model)
            assert "b.md as a whole:\nNot needed." in last_sent(model)
            await seat.until(lambda: not list(comments_folder().iterdir()))
        async with at_replay(project, run.folder) as seat:
            await seat.press("end", "d", "c")
            await seat.told("A replay only looks")


async def test_nothing_on_the_screen_of_one_attempt_acts_on_the_next(project, model):
    async with running(project, GRAPH, allow=("write",)) as run, at_board(project, run.folder) as seat:
        await seat.shows("d review")
        await seat.press("d")
        await comment(seat, "About the first.")
        await run.do(cmd.Retry(node="fix", feedback="From elsewhere."))
        board = seat.screen.board
        await seat.until(lambda: board.inspector.on_screen == {"fix": 2})
        await seat.shows("The node is at attempt 2 now", without=["a apply"])
        for key in "ta":
            seat.app.clear_notifications()
            await seat.press(key)
            await seat.told("this verdict is on attempt 1")
        await seat.press("q", "d")
        await seat.shows("attempt 2", "Comments on attempt 1 were never sent", without=["About the first."])
        assert (project / "a.py").read_text() == OLD and len(model.requests) == 3


async def test_a_comment_on_the_runs_diff_follows_up_its_writer(project, model):
    async with running(project, GRAPH.replace("human", "auto"), allow=("write",)) as run:
        await run.until(lambda state: state.status == "completed")
    async with at_board(project, run.folder) as seat:
        await seat.shows("D diff")
        await seat.press("D")
        await comment(seat, "Keep {{ both }}.", "]", "j", "j", "v", "j")
        await seat.press("t")
        await seat.shows("Follow up this run", "Your comment goes with it.")
        await seat.press("enter")
        await seat.shows("fix-2", "✓ completed")
        assert "a.py, line 2:\n> -value_2 = 2\n> +value_2 = 'two'\nKeep {{ both }}." in last_sent(model)
        assert not list(comments_folder().iterdir())
    wait_for(lambda: not engine_alive(run.folder))


async def test_a_comment_on_lines_that_change_again_is_not_moved_to_the_new_ones(project):
    commit_files(project, {"f": lines(), "g": lines(n1="other") * 2})
    graph = graph_of(
        chained=True, accept="human", a=f"{set_line(9, 'first')} && mv g h", b=set_line(2, "second")
    )
    async with writing(project, graph) as run, at_board(project, run.folder) as seat:
        await run.idle()
        await run.do(cmd.Accept(node="a"))
        await seat.shows("D diff")
        await seat.press("D")
        await seat.shows("Renamed from g")
        await comment(seat, "Too early.", "]", *"jjjjj")
        await seat.press("t")
        await seat.told("The comments are kept")
        await run.do(cmd.Accept(node="b"))
        await seat.shows("+ second")
        await seat.press("C")
        await seat.shows("The file has changed since", "┃ +first", "┃ Too early.")
