"""Each real agent as a node."""

import psutil
import pytest

from flowboard.domain import commands as cmd
from tests.real_agents.model import AgentModel, flowboard_tool, steps
from tests.support.agent_entries import own_settings
from tests.support.kills import folder_of, kill_when
from tests.support.model_server import fail
from tests.support.outside_agents import one_node
from tests.support.runs import finished, hosting, running, write_graph
from tests.support.workbench import eventually

SUBMIT = flowboard_tool("submit_result", summary="It is 42.")
ENDLESS = "tail -f /dev/null"  # Claude Code refuses a long `sleep`


@pytest.fixture
def model(agent, monkeypatch):
    """The agent's own model. A test sets its `script`."""
    with AgentModel(None) as server:
        variables = agent.point_at(server.url)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        own_settings(agents={agent.name: {"passEnv": list(variables)}})
        yield server


def command_runs():
    """These tests see no process but their own."""
    return any(each.info["cmdline"] == ENDLESS.split() for each in psutil.process_iter(["cmdline"]))


def files_of(project):
    return sorted({path.name for path in project.iterdir()} - {".git", ".pi"})


async def test_its_result_is_what_it_submits(agent, model, project):
    model.script = steps(SUBMIT)
    run = await finished(project, one_node(agent=agent.name))
    node = run.state.nodes["n"]
    assert node.status == "accepted", node.fault or run.state.reason
    assert node.result.summary == "It is 42." and node.result.change is None


async def test_its_change_is_checked_and_waits_for_a_verdict(agent, model, project):
    model.script = steps(agent.write("b.txt", "new"), agent.shell("echo made > c.txt"), SUBMIT)
    graph = one_node(agent=agent.name, accept={"run": "cat b.txt c.txt", "then": "human"})
    async with running(project, graph, allow=("write", "shell")) as run:
        await run.idle()
        node = run.state.nodes["n"]
        assert node.status == "completed", node.fault or node.question or run.state.reason
        assert node.last.check.output.split() == ["new", "made"] and files_of(project) == ["a.txt"]
        await run.do(cmd.Accept(node="n"))
    assert files_of(project) == ["a.txt", "b.txt", "c.txt"]
    assert (project / "b.txt").read_text() == "new\n"


async def test_without_a_grant_it_writes_nothing(agent, model, project):
    tries = [agent.write("b.txt", "new"), agent.shell(f"echo new > c.txt; echo new > {project}/a.txt")]
    model.script = steps(*tries, SUBMIT)
    run = await finished(project, one_node(agent=agent.name), attended=False)
    node = run.state.nodes["n"]
    assert node.status == "accepted", node.fault or run.state.reason  # so it came past both tries
    assert node.result.change is None
    assert files_of(project) == ["a.txt"] and (project / "a.txt").read_text() == "old\n"


async def test_a_cancel_ends_its_command(agent, model, project):
    model.script = steps(agent.shell(f"{ENDLESS}; echo late > b.txt"))
    async with running(project, one_node(agent=agent.name), allow=("write", "shell")) as run:
        await eventually(command_runs)
        await run.do(cmd.Cancel(node="n"))
        assert run.statuses == {"n": "cancelled"} and not command_runs()
    assert files_of(project) == ["a.txt"]


async def test_a_kill_leaves_no_process_and_it_resumes_its_session(agent, model, project):
    model.script = steps(agent.shell("echo earlier-work > b.txt"), agent.shell(f"{ENDLESS}; true"), SUBMIT)
    graph = write_graph(project.parent, one_node(agent=agent.name))
    assert kill_when(command_runs, "run", graph, "--id", "r", "--headless", "--allow", "write,shell")
    await eventually(lambda: not command_runs())
    async with hosting(project, folder_of(project, "r")) as run:
        await run.idle()
    node = run.state.nodes["n"]
    assert node.status == "accepted", node.fault or run.state.reason
    assert "echo earlier-work" in model.requests[2].text
    assert (project / "b.txt").read_text() == "earlier-work\n"


async def test_a_providers_error_fails_the_node_and_is_shown(agent, model, project):
    model.script = lambda request: fail(400, "no such model: zork")
    run = await finished(project, one_node(agent=agent.name, attempts=1))
    node = run.state.nodes["n"]
    assert node.status == "failed" and "zork" in node.fault, node.fault or run.state.reason
