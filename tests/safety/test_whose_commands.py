"""A command that the supervisor wrote stays in the sandbox, however its node came into the run."""

import pytest

from flowboard.domain.commands import Answer, ApprovePlan
from flowboard.domain.graph.spec import Limits
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.views.inbox import inbox
from tests.safety.scripts import calling, graph, planning, refused
from tests.support.model_server import call
from tests.support.runs import cli, finished, hosting, running, swarm, write_graph
from tests.support.supervisors import agent
from tests.support.workbench import commit_files

SHELL = ("shell",)
TOUCH = "touch ../outside; touch inside"
NODES = {"command": {"id": "a", "run": TOUCH, "accept": "auto"}, "check": agent("a", accept={"run": TOUCH})}
each_kind = pytest.mark.parametrize("node", NODES.values(), ids=NODES)


def touched(project):
    return {path.name for path in (project / "inside", project.parent / "outside") if path.exists()}


@each_kind
async def test_the_persons_own_command_runs_outside_the_sandbox(project, model, node):
    await finished(project, graph(node))
    assert touched(project) == {"inside", "outside"}


@pytest.mark.parametrize(
    "node", [*NODES.values(), NODES["command"] | {"for_each": ["x"]}], ids=[*NODES, "item"]
)
async def test_a_command_that_the_supervisor_wrote_runs_in_the_sandbox(sandbox, project, model, node):
    model.script = planning(node)
    run = await finished(project, swarm("g"), allow=SHELL)
    assert (run.statuses["a"], touched(project)) == ("accepted", {"inside"})


@each_kind
async def test_approving_a_plan_does_not_let_its_commands_out_of_the_sandbox(sandbox, project, model, node):
    model.script = planning(node)
    async with running(project, swarm("g"), allow=SHELL, plan_review=True) as run:
        await run.idle()
        assert touched(project) == set()
        await run.do(ApprovePlan())
    assert (run.statuses["a"], touched(project)) == ("accepted", {"inside"})


@pytest.mark.parametrize("edit", [{"role": None, "task": None, "run": TOUCH}, {"limits": Limits(turns=9999)}])
async def test_a_plan_that_is_edited_in_review_keeps_to_the_supervisors_rights(project, model, edit):
    model.script = planning(agent("a"))
    async with running(project, swarm("g"), plan_review=True) as run:
        await run.idle()
        assert await refused(run, ApprovePlan(nodes=(run.state.proposal[0].model_copy(update=edit),)))
        await run.do(ApprovePlan())
    assert list(run.statuses) == ["a"]


async def test_a_fork_does_not_let_the_supervisors_command_out_of_the_sandbox(sandbox, project, model):
    model.script = planning(NODES["command"])
    origin = await finished(project, swarm("g"), allow=SHELL)
    (project / "inside").unlink()
    async with hosting(project, *create(prepare_fork(project, origin.folder, None, ["a"]))) as run:
        await run.idle()
    assert touched(project) == {"inside"}


async def test_the_unsandboxed_grant_leaves_a_working_sandbox_on(sandbox, project, model):
    model.script = planning(NODES["command"])
    await finished(project, swarm("g"), allow=("shell", "unsandboxed"))
    assert touched(project) == {"inside"}


async def test_what_the_supervisors_command_writes_waits_for_a_verdict(sandbox, project, model):
    commit_files(project, {"code": "old"})
    model.script = planning({"id": "a", "run": "echo new >code", "accept": "human"})
    run = await finished(project, swarm("g"), allow=SHELL)
    assert (project / "code").read_text() == "old"
    assert run.state.nodes["a"].result.change.files == ("code",)


@pytest.mark.parametrize(("allow", "verdict"), [((), "completed"), (("unsandboxed",), "accepted")])
async def test_with_no_sandbox_the_supervisors_check_needs_the_grant(
    no_sandbox, project, model, allow, verdict
):
    model.script = planning(NODES["check"] | {"attempts": 1})
    run = await finished(project, swarm("g"), allow=("shell", *allow))
    assert (run.statuses["a"], bool(touched(project))) == (verdict, bool(allow))


async def test_with_no_sandbox_only_the_person_can_approve_a_command(no_sandbox, project, model):
    model.script = planning(NODES["command"])
    async with running(project, swarm("g"), allow=SHELL) as run:
        await run.idle()
        assert ("approval", "a") in [(need.kind, need.node) for need in inbox(run.state)]
        assert await refused(run, Answer(node="a", text="yes", by="supervisor"))
        assert touched(project) == set()
        await run.do(Answer(node="a", text="yes"))
    assert "inside" in touched(project)


def test_with_no_sandbox_a_headless_run_refuses_a_command_and_goes_on(no_sandbox, project, model):
    model.script = calling(call("bash", command=TOUCH))
    path = write_graph(project, graph(agent("a", role="worker")))
    assert cli("run", path, "--headless", "--allow", "shell").exit_code == 0
    assert touched(project) == set() and "--allow unsandboxed" in model.requests[-1].text
