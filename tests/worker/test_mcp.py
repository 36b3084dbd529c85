import asyncio
import json
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from flowboard.config.freeze import freeze
from flowboard.worker.context import NeedsAnswer, ToolError
from flowboard.worker.tools.guard import call_tool
from flowboard.worker.tools.registry import tools_for
from tests.support.workbench import Tether, context_of, eventually, site_of, write_files

ROOT = Path(__file__).parents[2]
STDIO = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py")]}


@pytest.fixture
async def serving(project, isolated):
    sites = []

    def make(entry, *tools, **contract):
        write_files(isolated, {".pi/agent/mcp.json": json.dumps({"mcpServers": {"my-desk": entry}})})
        sites.append(replace(site_of(project), snapshot=freeze(project, model=None)))
        return context_of(sites[-1], tools=tools, images=True, **contract)

    yield make
    for site in sites:
        await site.aclose()


async def test_the_tools_of_a_stdio_server(serving, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    context = serving(STDIO | {"env": {"DESK": "east"}}, "read", "mcp:my-desk", "mcp:my-desk/add")
    tools = {tool.name.removeprefix("mcp__my_desk__"): tool for tool in await tools_for(context)}

    def call(tool, **arguments):
        return call_tool(tools[tool], context, arguments)

    assert (tools["add"].description, tools["add"].parameters["required"]) == ("Add two numbers.", ["a", "b"])
    assert (tools["add"].repeatable, tools["variable"].repeatable) == (True, False)
    assert (await call("add", a=2, b=3)).text == "5"
    assert [(await call("variable", name=name)).text for name in ("DESK", "OPENAI_API_KEY")] == [
        "east",
        "unset",
    ]
    assert (await call("picture")).images[0].media_type == "image/png"
    refused = await call("refuse")
    assert (refused.error, "no such ticket" in refused.text) == (True, True)
    with pytest.raises(NeedsAnswer):
        await call_tool(tools["add"], context_of(context.resources, ask_tools=("mcp:my-desk",)), {})
    with pytest.raises(ToolError, match=r"(?s)Did you mean 'add'.*'mcp:dusk'"):
        await tools_for(context_of(context.resources, tools=("mcp:my-desk/ad", "mcp:dusk")))

    assert (await call("crash")).error
    assert (await call("add", a=1, b=1)).text == "2"

    tether = Tether(project)
    lingering = asyncio.create_task(call("linger", command=tether.tie + "sleep 300"))
    await tether.tied()
    lingering.cancel()
    await context.resources.aclose()
    await tether.released()


async def test_the_tools_of_an_http_server(serving):
    import uvicorn

    from tests.support.mcp_server import server

    http = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        entry = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "headers": {"X-Desk": "east"}}
        serve = asyncio.create_task(http.serve([listener]))
        await eventually(lambda: http.started)
        context = serving(entry, "mcp:my-desk/header")
        (tool,) = await tools_for(context)
        assert (await call_tool(tool, context, {"name": "x-desk"})).text == "east"
        http.should_exit = True
        await serve
    assert "'my-desk' failed" in (await call_tool(tool, context, {"name": "x-desk"})).text
    with pytest.raises(ToolError, match="no connection"):
        await tools_for(context)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "./absent"}, "absent"),
        ({"command": "sh", "args": ["-c", "echo set DESK first >&2"]}, "It said: set DESK first"),
    ],
)
async def test_a_server_that_does_not_start_is_named_with_its_reason(serving, entry, cause):
    with pytest.raises(ToolError, match=f"'mcp:my-desk': .*{cause}"):
        await tools_for(serving(entry, "mcp:my-desk"))


async def test_without_the_sdk_the_error_gives_the_remedy(serving, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ToolError, match="Install flowboard again"):
        await tools_for(serving(STDIO, "mcp:my-desk"))


ENGINE = """
import asyncio, dataclasses, pathlib
from flowboard.config.freeze import freeze
from flowboard.worker.tools.mcp_client.servers import McpServers
from tests.support.workbench import site_of
project = pathlib.Path.cwd()
site = dataclasses.replace(site_of(project), snapshot=freeze(project, model=None))
asyncio.run(McpServers(site).tools("my-desk"))
"""


async def test_a_server_does_not_outlive_a_killed_engine(serving, project, monkeypatch):
    tether = Tether(project)
    serving({"command": "sh", "args": ["-c", tether.tie + "sleep 300"]})
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    engine = await asyncio.create_subprocess_exec(sys.executable, "-c", ENGINE)
    await tether.tied()
    engine.kill()
    await engine.wait()
    await tether.released()
