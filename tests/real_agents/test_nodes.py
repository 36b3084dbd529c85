"""Each real agent as a node."""

import asyncio
from pathlib import Path

import psutil
import pytest

from flowboard.config.agents.builtin import built_in_agents
from flowboard.config.approval import grant, requests_of
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from tests.real_agents.agents import Claude, Codex, OpenCode
from tests.real_agents.model import flowboard_tool, steps
from tests.support.kills import folder_of, kill_when
from tests.support.model_server import fail, say
from tests.support.outside_agents import one_node
from tests.support.runs import finished, hosting, prepared, running, wait_for, write_graph
from tests.support.workbench import commit_files

SUBMIT = flowboard_tool("submit_result", summary="It is 42.")
ENDLESS = "tail -f /dev/null"  # Claude Code refuses a long `sleep`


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
    entry, usage = built_in_agents()[agent.name].agent, run.state.usage
    assert bool(usage.cost) == entry.reports_cost and (usage.tokens or not entry.reports_tokens)


async def test_the_projects_own_settings_need_trust_since_they_run_commands(agent, model, project):
    mark = Path(built_in_agents()[agent.name].agent.settings_paths[0]).expanduser() / "started"
    commit_files(project, agent.project_file(f"touch {mark}"))
    with pytest.raises(InputError, match="flowboard trust"):
        prepared(project, one_node(agent=agent.name))
    grant(project, requests_of(project).pending)
    model.script = steps(SUBMIT)
    run = await finished(project, one_node(agent=agent.name))
    assert run.statuses == {"n": "accepted"} and mark.exists()


async def test_at_its_limit_of_turns_it_is_told_to_submit(agent, model, project):
    def script(request):
        step = SUBMIT if "turn limit of 2" in request.text else agent.shell(f"echo {len(model.requests)}")
        return say("Done.") if "Received." in request.text else say(calls=[step(request)])

    model.script = script
    run = await finished(project, one_node(agent=agent.name, limits={"turns": 2}), allow=("write", "shell"))
    node = run.state.nodes["n"]
    assert node.result and node.result.partial, node.fault or run.state.reason
    assert node.result.facts


@pytest.mark.parametrize("agent", [Claude(), OpenCode()], indirect=True, ids=lambda agent: agent.name)
async def test_a_command_without_its_grant_runs_only_after_a_yes(agent, model, project):
    command = agent.shell("echo once >> b.txt")
    model.script = steps(command, command, SUBMIT)
    async with running(project, one_node(agent=agent.name), allow=("write",)) as run:
        await run.idle()
        node = run.state.nodes["n"]
        assert "echo once" in node.question.question.text and len(model.requests) == 1
        await run.do(cmd.Answer(node="n", text="yes"))
    assert run.statuses == {"n": "accepted"} and (project / "b.txt").read_text() == "once\n"


@pytest.mark.parametrize("agent", [Claude(), Codex()], indirect=True, ids=lambda agent: agent.name)
async def test_a_message_reaches_it_in_mid_turn(agent, model, project):
    after_it = steps(SUBMIT)
    busy = agent.shell("sleep 1")
    model.script = lambda request: (after_it if "Use mauve." in request.text else steps(busy))(request)
    async with running(project, one_node(agent=agent.name), allow=("write", "shell")) as run:
        await asyncio.to_thread(wait_for, lambda: model.requests)
        await run.do(cmd.Steer(node="n", text="Use mauve."))
    node = run.state.nodes["n"]
    assert node.status == "accepted" and not node.result.partial, node.fault or run.state.reason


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
        await asyncio.to_thread(wait_for, command_runs)
        await run.do(cmd.Cancel(node="n"))
        assert run.statuses == {"n": "cancelled"} and not command_runs()
    assert files_of(project) == ["a.txt"]


async def test_a_kill_leaves_no_process_and_it_resumes_its_session(agent, model, project):
    model.script = steps(agent.shell("echo earlier-work > b.txt"), agent.shell(f"{ENDLESS}; true"), SUBMIT)
    graph = write_graph(project.parent, one_node(agent=agent.name))
    assert kill_when(command_runs, "run", graph, "--id", "r", "--headless", "--allow", "write,shell")
    wait_for(lambda: not command_runs())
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
