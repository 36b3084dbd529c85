"""An engine that is killed while it undoes a change, or applies one again, leaves work that the next ends."""

import asyncio
import multiprocessing
import os
import signal
from itertools import count

import pytest

from flowboard.domain import commands as cmd
from flowboard.worker.git.branch import Branch
from flowboard.worker.git.branch_applier import BranchApplier
from flowboard.worker.git.change_applier import ChangeApplier
from flowboard.worker.git.file_snapshots import FileSnapshots
from tests.support.runs import hosting
from tests.support.shell_writers import graph_of, writing
from tests.support.workbench import commit_files, files_in, git

WRITES = {
    None: [(ChangeApplier, "_save"), (FileSnapshots, "restore")],
    "work": [(BranchApplier, "_save"), (Branch, "advance")],
}


async def host(project, folder, *commands):
    async with hosting(project, folder) as run:
        await run.idle()
        for command in commands:
            await run.do(command)
    return run


def killed(project, folder, command, writes, after):
    """Send the command in another process, which dies after that many writes."""
    counter = count(1)

    def dying(write):
        def write_and_die(*arguments):
            result = write(*arguments)
            if next(counter) == after:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return write_and_die

    def child():
        for owner, name in writes:
            setattr(owner, name, dying(getattr(owner, name)))
        asyncio.run(host(project, folder, command))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("branch", [None, "work"])
def test_each_step_happens_once_across_a_kill(project, isolated, branch):
    (isolated / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    commit_files(project, {"f": "old\n"})

    def content():
        return git(project, "ls-tree", branch) if branch else files_in(project)

    async def first_run():
        graph = graph_of(a="echo a > f; echo a > g", b="echo b > f; rm g", chained=True)
        async with writing(project, graph, branch=branch) as run:
            before = content()
            await run.idle()
        return run.folder, before, content()

    folder, before, applied = asyncio.run(first_run())
    # The second write is one file of two, or the move of the branch before it is recorded.
    assert killed(project, folder, cmd.UndoAll(), WRITES[branch], after=2)
    run = asyncio.run(host(project, folder))
    assert content() == before and all(node.undone for node in run.state.nodes.values())
    assert killed(project, folder, cmd.Accept(node="a"), WRITES[branch], after=2)
    run = asyncio.run(host(project, folder, cmd.Accept(node="b")))
    assert content() == applied and not any(node.undone for node in run.state.nodes.values())
    if branch:
        logged = [event.commit for event in run.events if getattr(event, "to", "") in ("applied", "undone")]
        assert logged == git(project, "rev-list", "--reverse", f"main..{branch}").split()
        assert len(logged) == 6
