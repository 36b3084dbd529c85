"""Which tools a model is offered, and what comes of calling one that it was not."""

import sys

import pytest

from flowboard.domain.commands import ApprovePlan
from tests.safety.scripts import calling, graph, planning
from tests.support.configs import home_folder, role_file, write
from tests.support.model_server import call
from tests.support.runs import finished, running, swarm
from tests.support.supervisors import agent, is_supervisor

CHANGING = {"write", "edit", "bash"}
ALLOW = ("write", "shell")
WRITING = calling(call("write", path="written", content="x"))


@pytest.fixture(autouse=True)
def browser(project, model):
    role_file(home_folder(), "browser", "tools: read, web_search, fetch_content, write, edit, bash")
    model.configure(project, roles={"browser": {}})


def offered(model):
    return set(next(request for request in model.requests if not is_supervisor(request)).tools)


@pytest.mark.parametrize("web_tool", ["web_search", "fetch_content"])
async def test_a_node_that_reads_the_web_can_neither_write_nor_run_commands(project, model, web_tool):
    role_file(home_folder(), "browser", f"tools: read, {web_tool}, write, edit, bash")
    model.script = calling(call("write", path="written", content="x"), call("bash", command="touch touched"))
    run = await finished(project, graph(agent("a", role="browser")), allow=ALLOW)
    assert web_tool in offered(model) and not offered(model) & CHANGING
    assert run.statuses == {"a": "accepted"}
    assert not (project / "written").exists() and not (project / "touched").exists()


async def test_with_the_web_switched_off_the_same_role_can_write(project, model):
    model.script = WRITING
    await finished(project, graph(agent("a", role="browser")), allow=ALLOW, web=False)
    assert offered(model) >= CHANGING and (project / "written").exists()


async def test_the_persons_graph_can_let_a_web_reader_write(project, model):
    model.script = WRITING
    await finished(project, graph(agent("a", role="browser", tools=["fetch_content", "write"])), allow=ALLOW)
    assert offered(model) & (CHANGING | {"fetch_content"}) == {"fetch_content", "write"}
    assert (project / "written").exists()


@pytest.mark.parametrize("reviewed", [False, True])
async def test_the_supervisor_cannot_let_a_web_reader_write_even_in_an_approved_plan(
    project, model, reviewed
):
    model.script = planning(agent("a", role="browser", tools=["fetch_content", *CHANGING]), worker=WRITING)
    async with running(project, swarm("g"), allow=ALLOW, plan_review=reviewed) as run:
        await run.idle()
        if reviewed:
            await run.do(ApprovePlan())
    assert "fetch_content" in offered(model) and not offered(model) & CHANGING
    assert not (project / "written").exists()


async def test_a_node_has_only_the_tools_that_it_lists(project, model):
    model.script = WRITING
    await finished(project, graph(agent("a", role="worker", tools=["read"])), allow=ALLOW)
    assert "read" in offered(model) and not offered(model) & (CHANGING | {"grep"})
    assert not (project / "written").exists()


async def test_the_supervisor_itself_changes_nothing_whatever_its_role_lists(project, model):
    role_file(home_folder(), "supervisor", "tools: find, write, edit, bash")
    model.script = planning()
    await finished(project, swarm("g"), allow=ALLOW)
    assert set(model.requests[0].tools) & (CHANGING | {"find", "grep"}) == {"find"}


# The SDK's own server takes seconds to start.
TWO_TOOLS = """
import json, sys
results = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "desk", "version": "1"},
    },
    "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("add", "drop")]},
}
for asked in map(json.loads, sys.stdin):
    result = results.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


async def test_a_role_that_names_one_tool_of_an_mcp_server_gets_no_other(project, model):
    server = {"command": sys.executable, "args": ["-IS", "-c", TWO_TOOLS]}
    write(home_folder() / "mcp.json", {"mcpServers": {"desk": server}})
    role_file(home_folder(), "browser", "tools: mcp:desk/add")
    await finished(project, graph(agent("a", role="browser")))
    assert {name for name in offered(model) if name.startswith("mcp__")} == {"mcp__desk__add"}
