"""Merge conflicts go back to their writers, and nothing is run or written on a branch unasked."""

import json
import threading

import pytest

from flowboard.domain import commands as cmd
from flowboard.engine.project.checkout import checkout_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, running
from tests.support.supervisors import is_supervisor
from tests.support.workbench import commit_files, eventually, git


def writers(*names, **more):
    return json.dumps(
        {"nodes": [{"id": name, "role": "worker", "task": f"I am {name}.", **more} for name in names]}
    )


@pytest.fixture
def model(project):
    """Each writer changes the same line. Told of a conflict, it keeps both."""
    both_started = threading.Barrier(2)

    def script(request):
        if request.turn % 2:
            return say("Done.")
        name = request.prompt.partition("I am ")[2][0]
        if server.together and not request.turn:
            both_started.wait(60)
        content = "a and b\n" if "could not be applied" in request.last else f"{name}{request.turn}\n"
        return say(calls=[call("write", path="line.txt", content=content)], gate=server.gate)

    commit_files(project, {".gitignore": ".pi/\n", "line.txt": "old\n"})
    with ModelServer(script) as server:
        server.together, server.gate = False, None
        server.configure(project)
        yield server


async def test_two_unattended_writers_that_conflict_settle_it_themselves(project, model):
    model.together = True
    run = await finished(project, writers("a", "b"), allow=("write",))
    assert (run.state.status, (project / "line.txt").read_text()) == ("completed", "a and b\n")
    assert "a0" in model.requests[-2].last and "b0" in model.requests[-2].last


async def test_a_retry_after_a_conflict_has_the_hunks_the_conversation_and_all_feedback(project, model):
    async with running(project, writers("a", accept="human"), allow=("write",)) as run:
        await run.idle()
        await run.do(cmd.Retry(node="a", feedback="Keep the zero."))
        (project / "line.txt").write_text("mine\n")
        await run.do(cmd.Accept(node="a"))
        assert run.state.nodes["a"].judge == "person"
        await run.do(cmd.Retry(node="a"))
    told = model.requests[-2]
    assert told.turn == 4 and "Keep the zero." in told.text and "mine" in told.last and "a2" in told.last


async def test_a_new_conversation_is_told_the_earlier_feedback(project, model):
    async with running(project, writers("a", accept="human"), allow=("write",)) as run:
        await run.idle()
        await run.do(cmd.Retry(node="a", feedback="Keep the zero."))
        await run.do(cmd.Retry(node="a"))
    assert model.requests[-2].turn == 0 and "Keep the zero." in model.requests[-2].prompt


async def test_the_supervisor_is_told_when_the_writers_that_it_accepted_conflict(project, model):
    writer, model.together = model.script, True

    def script(request):
        if not is_supervisor(request):
            return writer(request)
        if request.turn:  # it ends its round after each call, so that the conflict must wake it
            return say("Later.")
        node = next(node for node in run.state.having("completed") if node.judge == "supervisor")
        if node.change:
            return say(calls=[call("retry", node=node.id, feedback="Keep both.")])
        return say(calls=[call("accept", node=node.id, reason="Fine.")])

    model.script = script
    async with running(project, writers("a", "b", accept="supervisor"), allow=("write",)) as run:
        await run.idle()
    assert (run.state.status, (project / "line.txt").read_text()) == ("completed", "a and b\n")
    assert any("was not applied" in request.last for request in model.requests)


async def test_all_is_undone_latest_first_and_can_be_applied_again(project, model):
    nodes = json.loads(writers("a", "b"))
    nodes["nodes"][1]["needs"] = "a"
    async with running(project, json.dumps(nodes), allow=("write",)) as run:
        await run.idle()
        assert (await run.send(cmd.UndoAll(by="supervisor"))).code == "person_only"
        (project / "line.txt").write_text("mine\n")
        await run.do(cmd.UndoAll())  # both fail, which must not change their order
        (project / "line.txt").write_text("b0\n")
        await run.do(cmd.UndoAll())
        assert (project / "line.txt").read_text() == "old\n"
        await run.do(cmd.Accept(node="b"))  # it builds on the other
        assert run.state.nodes["b"].undone and (project / "line.txt").read_text() == "old\n"
        await run.do(cmd.Accept(node="a"))
        await run.do(cmd.Accept(node="b"))
    assert (run.state.status, (project / "line.txt").read_text()) == ("completed", "b0\n")


@pytest.mark.parametrize("how", ["switch back", "here"])
async def test_after_a_switch_of_branch_nothing_is_applied_or_run_until_asked(project, model, how):
    nodes = json.loads(writers("a"))
    nodes["nodes"].append({"id": "then", "run": "touch ran", "needs": "a"})
    model.gate = threading.Event()
    async with running(project, json.dumps(nodes), allow=("write",)) as run:
        await eventually(lambda: model.requests)
        git(project, "switch", "-qc", "other")
        model.gate.set()
        await run.idle()
        await run.do(cmd.Resume())
        assert (run.state.cause, (project / "line.txt").read_text()) == ("checkout", "old\n")
        if how == "switch back":
            git(project, "switch", "-q", "main")
        await run.do(cmd.Resume(place=checkout_of(project) if how == "here" else None))
    assert (project / "line.txt").read_text() == "a0\n" and (project / "ran").exists()


async def test_a_verdict_writes_to_another_branch_only_when_told_to(project, model):
    async with running(project, writers("a", accept="human"), allow=("write",)) as run:
        await run.idle()
        git(project, "switch", "-q", "--detach")
        assert (await run.send(cmd.Accept(node="a"))).code == "change_on_other_branch"
        await run.do(cmd.Accept(node="a", here=True))
        assert (await run.send(cmd.Undo(node="a"))).code == "change_on_other_branch"
    assert (run.state.status, (project / "line.txt").read_text()) == ("completed", "a0\n")


async def test_a_graph_may_switch_branch_by_its_own_command(project, model):
    run = await finished(project, "{nodes: [{id: a, run: git switch -c fix}, {id: b, run: echo, needs: a}]}")
    assert (run.state.status, run.state.place.branch) == ("completed", "fix")


async def test_a_check_that_cannot_start_pauses_uses_no_attempt_and_can_be_corrected(project, model):
    async with running(project, writers("a", accept={"run": "./no-such-tool"}), allow=("write",)) as run:
        await run.idle()
        await run.do(cmd.Resume())
        assert (run.state.cause, run.statuses) == ("setup", {"a": "completed"})
        assert (await run.send(cmd.SetCheck(node="a", run="echo {{ nope }}"))).code == "check_invalid"
        assert (await run.send(cmd.SetCheck(node="a", run="true", by="supervisor"))).code == "person_only"
        await run.do(cmd.SetCheck(node="a", run="grep a0 line.txt"))
        await run.do(cmd.Resume())
    assert (run.state.status, len(run.state.nodes["a"].attempts)) == ("completed", 1)


async def test_two_changes_that_each_pass_alone_are_not_both_applied_if_they_fail_together(
    project, model, tmp_path
):
    def script(request):
        name = request.prompt.partition("I am ")[2][0]
        return say("Done.") if request.turn else say(calls=[call("write", path=f"{name}.new", content="x")])

    model.script = script
    # Each check waits until both have begun, and passes only with one new file.
    meet = f"touch {tmp_path}/$(ls *.new | head -1).met; "
    meet += f"until [ $(ls {tmp_path}/*.met | wc -l) = 2 ]; do sleep 0.01; done"
    accept = {"run": meet + "; [ $(ls *.new | wc -l) = 1 ]"}
    run = await finished(project, writers("a", "b", accept=accept, attempts=1), allow=("write",))
    assert sorted(run.statuses.values()) == ["accepted", "rejected"] and len(list(project.glob("*.new"))) == 1
