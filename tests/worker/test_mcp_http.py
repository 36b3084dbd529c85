"""MCP over HTTP, and what is made of a server's entry, schemas and results."""

from dataclasses import replace

import jsonschema
import pytest

from flowboard.config.freeze import freeze
from flowboard.config.mcp import launch_settings
from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.worker.context import ToolError
from flowboard.worker.tools.guard import call_tool
from flowboard.worker.tools.mcp_client.schema import flattened
from flowboard.worker.tools.registry import tools_for
from tests.support.configs import home_folder, write
from tests.support.mcp_site import McpSite
from tests.support.workbench import context_of, site_of

TEXT = {"type": "string"}


def define(**entry):
    write(home_folder() / "mcp.json", {"mcpServers": {"desk": entry}})


@pytest.fixture
def server():
    with McpSite() as site:
        yield site


@pytest.fixture
async def context(project, server):
    define(type="http", url=server.url + "?team=${TEAM:-east}", headers={"X-Floor": "${FLOOR:-2}"})
    resources = replace(site_of(project), snapshot=freeze(project, model=None))
    yield context_of(resources, tools=("mcp:desk",))
    await resources.aclose()


async def test_a_forgotten_session_is_made_again_and_the_call_runs_once(server, context):
    _, erase = await tools_for(context)
    server.session = None
    assert (await call_tool(erase, context, {})).text == "ok"
    assert server.calls == ["erase"]
    path, headers = server.requests[-1]
    assert (path, headers["x-floor"], headers["user-agent"][:10]) == ("/mcp?team=east", "2", "flowboard/")


async def test_a_loopback_server_is_not_reached_through_a_proxy(server, context, monkeypatch):
    with McpSite() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/mcp"))
        await tools_for(context)
    assert server.requests and not proxy.requests


@pytest.mark.parametrize(("status", "remedy"), [(401, "`headers`"), (405, "SSE")])
async def test_a_refusal_has_its_status_and_remedy(server, context, status, remedy):
    server.status = status
    with pytest.raises(ToolError, match=f"HTTP {status}.*{remedy}"):
        await tools_for(context)


async def test_structured_content_is_kept_unless_the_text_repeats_it(server, context):
    look, _ = await tools_for(context)
    for text, structured, shown in [
        ("1 row", {"id": 7}, '1 row\n{"id": 7}'),
        ('{ "id":7 }', {"id": 7}, '{ "id":7 }'),
        ("7", {"result": 7}, "7"),
    ]:
        server.result = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
        assert (await call_tool(look, context, {})).text == shown


async def test_a_union_at_the_root_of_a_schema_becomes_one_object(server, context):
    by_id = {"properties": {"kind": {"const": "id"}, "id": TEXT}, "required": ["kind", "id"]}
    same = {"$ref": "#/anyOf/0/properties/id"}
    by_url = {"properties": {"kind": {"const": "url"}, "url": same}, "required": ["kind", "url"]}
    schema = {"type": "object", "anyOf": [by_id, {"$ref": "#/$defs/url"}], "$defs": {"url": by_url}}
    server.tools = [{"name": "get", "description": "Gets.", "inputSchema": schema}]
    (tool,) = await tools_for(context)
    assert "anyOf" not in tool.parameters and tool.parameters["required"] == ["kind"]
    assert tool.description == "Gets. It also needs one of: id; url."
    valid = jsonschema.Draft202012Validator(tool.parameters).is_valid
    assert valid({"kind": "id", "id": "1"}) and valid({"kind": "url", "url": "u"})
    assert not valid({"kind": "url", "url": 1}) and not valid({"kind": "other"})


def test_parts_add_up_and_a_circle_ends():
    part = {"properties": {"a": TEXT}, "required": ["a"], "allOf": [{"$ref": "#/$defs/part"}]}
    flat, _ = flattened({"allOf": [{"$ref": "#/$defs/part"}, True], "oneOf": 3, "$defs": {"part": part}})
    assert (flat["properties"], flat["required"]) == ({"a": TEXT}, ["a"])
    assert not {"allOf", "oneOf"} & flat.keys()


async def test_variables_in_arguments(project, monkeypatch):
    async def arguments(command, *args):
        define(command=command, args=args, env={"OWN": "mine"})
        return (await launch_settings(project, freeze(project, model=None), "desk")).args

    monkeypatch.setenv("DESK_TOKEN", "token-of-the-desk")
    given = ("-t=${DESK_TOKEN}", "${OWN}", "${ABSENT:-x}", "$OWN", "$${OWN}")
    assert await arguments("desk", *given) == ("-t=token-of-the-desk", "mine", "x", "$OWN", "${OWN}")
    assert "token-of" not in redact("token-of-the-desk", freeze(project, model=None))
    assert await arguments("/bin/sh", "-ec", "echo ${f}", "${OWN}") == ("-ec", "echo ${f}", "mine")
    with pytest.raises(InputError, match="export ABSENT"):
        await arguments("desk", "${ABSENT}")


def test_a_project_needs_trust_to_put_a_variable_into_an_address(project, server):
    write(project / ".mcp.json", {"mcpServers": {"desk": {"url": server.url + "/${OPENAI_API_KEY}"}}})
    assert not freeze(project, model=None).mcp
