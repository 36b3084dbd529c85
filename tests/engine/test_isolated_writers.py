"""A model fixes a bug in a real, dirty repository, through the real controller."""

import asyncio
import signal
import sys
from dataclasses import replace

import pytest

from flowboard.domain import commands as cmd
from flowboard.views.inbox import inbox
from flowboard.worker.shell import confinement
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, hosting, running
from tests.support.workbench import commit_files, files_in, git, git_state, write_files

CODE = "total = a - b\n\n\n\n\nlimit = 1\n"
DIRTY = CODE.replace("limit = 1", "limit = 2")
FIXED = DIRTY.replace("a - b", "a + b")
GRAPH = "goal: Fix the sum\nnodes:\n  - {id: fix, role: worker, task: Fix the sum., accept: %s}\n"
FIX = [
    call("edit", path="sum.py", oldText="a - b", newText="a + b"),
    call("write", path="test/sum.txt", content="3"),
]


@pytest.fixture
def model(project):
    """Give it the calls of each attempt. The repository has staged, unstaged, untracked and stashed work."""
    commit_files(project, {"sum.py": CODE, "README": "old", ".gitignore": ".pi/\n"})
    write_files(project, {"README": "stashed"})
    git(project, "stash", "-q")
    write_files(project, {"README": "staged", "sum.py": DIRTY, "notes.txt": "untracked"})
    git(project, "add", "README")
    state = git_state(project)

    def script(request):
        return say("Done.") if request.turn % 2 else say(calls=server.attempts[request.turn // 2])

    with ModelServer(script) as server:
        server.attempts = [FIX]
        server.configure(project)
        yield server
    assert git_state(project) == state


def worktrees(project):
    return git(project, "worktree", "list").count("\n") - 1


async def test_a_fix_reaches_the_project_only_when_accepted_and_can_be_undone(project, model):
    before = files_in(project)
    async with running(project, GRAPH % "human", allow=("write",)) as run:
        await run.idle()
        change = run.state.nodes["fix"].result.change
        assert (change.files, files_in(project)) == (("sum.py", "test/sum.txt"), before)
        assert "-total = a - b\n+total = a + b\n" in (run.folder.path / change.patch).read_text()
        await run.do(cmd.Accept(node="fix"))
        assert (run.state.status, (project / "sum.py").read_text()) == ("completed", FIXED)
        git(project, "prune", "--expire=now")
        await run.do(cmd.Undo(node="fix"))
    assert (files_in(project), worktrees(project)) == (before, 0)


async def test_a_rejected_fix_leaves_nothing(project, model):
    before = files_in(project)
    async with running(project, GRAPH % "human", allow=("write",)) as run:
        await run.idle()
        assert worktrees(project) == 0  # its change is saved
        await run.do(cmd.Reject(node="fix"))
    assert (files_in(project), worktrees(project)) == (before, 0)


async def test_a_failing_check_goes_back_to_the_agent(project, model):
    model.attempts = [
        [call("edit", path="sum.py", oldText="a - b", newText="a * b")],
        [call("edit", path="sum.py", oldText="a * b", newText="a + b")],
    ]
    write_files(
        project, {"check.sh": 'touch report.xml; grep -q "a + b" sum.py || { echo 2 is not 3; exit 1; }'}
    )
    run = await finished(project, GRAPH % "{run: sh check.sh}", allow=("write",))
    assert [attempt.check.passed for attempt in run.state.nodes["fix"].attempts] == [False, True]
    assert "2 is not 3" in model.requests[2].last
    assert ((project / "sum.py").read_text(), (project / "report.xml").exists()) == (FIXED, False)


@pytest.mark.parametrize("way_out", ["accept", "retry"])
async def test_a_clash_overwrites_nothing_and_waits_in_the_inbox(project, model, way_out):
    model.attempts = [FIX, [call("edit", path="sum.py", oldText="b - a", newText="a + b")]]
    async with running(project, GRAPH % "human", allow=("write",)) as run:
        await run.idle()
        write_files(project, {"sum.py": DIRTY.replace("a - b", "b - a")})
        mine = files_in(project)
        await run.do(cmd.Accept(node="fix"))
        (need,) = inbox(run.state)
        assert (files_in(project), run.statuses, need.node) == (mine, {"fix": "completed"}, "fix")
        assert "sum.py" in need.title + need.detail
        if way_out == "accept":
            write_files(project, {"sum.py": DIRTY})
        else:
            await run.do(cmd.Retry(node="fix", feedback="I changed that line too."))
        await run.do(cmd.Accept(node="fix"))
    assert (run.statuses, (project / "sum.py").read_text()) == ({"fix": "accepted"}, FIXED)


DYING_ENGINE = """
import asyncio, os, sys
from pathlib import Path
from flowboard.domain.commands import Accept
from flowboard.engine.controller import Controller
from flowboard.store.folder import RunFolder

def die_at_the_second_file(source, target, replace=os.replace):
    if str(target).endswith("sum.txt"):
        os.kill(os.getpid(), 9)
    replace(source, target)

async def main():
    controller = Controller(Path.cwd(), RunFolder(Path(sys.argv[1])), attended=True)
    await asyncio.gather(controller.run(until=lambda: False), controller.send(Accept(node="fix")))

os.replace = die_at_the_second_file
asyncio.run(main())
"""


@pytest.mark.parametrize("edited_meanwhile", [False, True])
async def test_after_a_kill_during_apply_the_project_gets_all_or_nothing(project, model, edited_meanwhile):
    before = files_in(project)
    folder = (await finished(project, GRAPH % "human", allow=("write",))).folder
    engine = await asyncio.create_subprocess_exec(sys.executable, "-c", DYING_ENGINE, str(folder.path))
    assert await engine.wait() == -signal.SIGKILL
    assert ((project / "sum.py").read_text(), (project / "test/sum.txt").exists()) == (FIXED, False)
    if edited_meanwhile:
        write_files(project, {"test/sum.txt": "mine"})
    async with hosting(project, folder, attended=True) as run:
        await run.idle()
    found = [run.statuses["fix"], *((project / name).read_text() for name in ("sum.py", "test/sum.txt"))]
    assert found == (["completed", DIRTY, "mine"] if edited_meanwhile else ["accepted", FIXED, "3"])
    assert files_in(project).keys() - before.keys() == {"test", "test/sum.txt"}
    assert len(model.requests) == 2


async def test_outside_git_writers_go_one_at_a_time(project):
    write_files(project, {"log": "end"})
    graph = "goal: Sign\nnodes:\n  - {id: sign, role: worker, task: '<{{ item }}>', for_each: [a, b, c]}\n"

    def script(request):
        name = next(name for name in "abc" if f"<{name}>" in request.prompt)
        signing = call("edit", path="log", oldText="end", newText=f"{name} end")
        return say("Done.") if request.turn else say(calls=[signing])

    with ModelServer(script) as server:
        server.configure(project)
        await finished(project, graph, allow=("write",))
    assert [request.turn for request in server.requests] == [0, 1] * 3
    assert sorted((project / "log").read_text().split()) == ["a", "b", "c", "end"]


async def test_with_no_sandbox_a_yes_covers_one_command_even_if_call_ids_repeat(project, monkeypatch):
    monkeypatch.setattr(confinement, "sandbox_problem", lambda: "bubblewrap is not installed.")

    def script(request):
        touch = replace(call("bash", command=f"touch file{request.turn}"), id="call_0")
        return say(calls=[touch]) if request.turn < 2 else say("Done.")

    with ModelServer(script) as server:
        server.configure(project)
        async with running(project, GRAPH % "auto", allow=("write", "shell")) as run:
            await run.idle()
            for name, answer in (("file0", "yes"), ("file1", "no")):
                (need,) = inbox(run.state)
                assert f"touch {name}" in need.title + need.detail
                await run.do(cmd.Answer(node="fix", text=answer))
    assert (run.state.status, list(files_in(project))) == ("completed", ["file0"])
