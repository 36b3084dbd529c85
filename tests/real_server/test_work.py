"""Each kind of work, done on a worker."""

import json

from flowboard.domain import commands as cmd
from flowboard.views.status import status_of
from tests.support.model_server import call, say
from tests.support.runs import finished, running

FIX = call("edit", path="sum.py", oldText="a - b", newText="a + b")


def nodes(*each):
    return json.dumps({"nodes": each})


def in_turns(*turns):
    return lambda request: say(calls=turns[request.turn])


async def test_a_command_runs_on_a_worker_that_cannot_see_the_project(project, build):
    look = f"test ! -e {project} && echo $WORKER_NAME && cat sum.py"
    graph = nodes({"id": "far", "run": look}, {"id": "near", "run": "pwd", "queue": "local"})
    run = await finished(project, graph, **build)
    assert run.statuses == {"far": "accepted", "near": "accepted"}, run.state.nodes["far"].failure
    name, _, code = run.state.nodes["far"].result.output.partition("\n")
    assert "return a - b" in code and name in ("a", "b")
    assert run.state.nodes["near"].result.output.strip() == str(project)
    shown = status_of(run.state)
    assert shown["nodes"]["far"]["attempts"][0]["worker"] == name
    assert "worker" not in shown["nodes"]["near"]["attempts"][0]
    assert shown["temporal"]["open_workflows"] == []


async def test_a_change_is_made_and_checked_on_workers_and_waits_for_its_verdict(project, build, model):
    model.script = in_turns(
        [FIX, call("bash", command="echo $WORKER_NAME > who")], [call("submit_result", summary="Fixed.")]
    )
    check = f"test ! -e {project} && grep 'a + b' sum.py"
    graph = nodes(
        {"id": "fix", "role": "worker", "task": "Fix it.", "accept": {"run": check, "then": "human"}}
    )
    async with running(project, graph, allow=("write", "shell"), **build) as run:
        await run.idle()
        node = run.state.nodes["fix"]
        assert (node.status, node.judge) == ("completed", "person"), node.failure
        assert node.last.check_worker in ("a", "b")
        assert "+    return a + b" in (run.folder.path / node.result.change.patch).read_text()
        assert "a - b" in (project / "sum.py").read_text()
        await run.do(cmd.Accept(node="fix"))
        assert "a + b" in (project / "sum.py").read_text()
        assert (project / "who").read_text().strip() == node.last.worker
        await run.do(cmd.Undo(node="fix"))
    assert "a - b" in (project / "sum.py").read_text() and not (project / "who").exists()
