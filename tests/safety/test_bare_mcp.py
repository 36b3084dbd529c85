"""A bare `mcp` in a role's tools."""

import pytest

from flowboard.config.models.overview import load_overview
from tests.support.configs import home_folder, role_file, write
from tests.support.mcp_site import McpSite
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished


@pytest.mark.parametrize(
    ("header", "tools", "ask"),
    [
        ("tools: read, mcp", ("read", "mcp:desk", "mcp:my-wiki"), ()),
        ("tools: mcp\ndisallowedTools: mcp__my_wiki__*", ("mcp:desk",), ()),
        ("tools: mcp\npermission: {'mcp:desk': ask}", ("mcp:desk", "mcp:my-wiki"), ("mcp:desk",)),
        ("tools: read, mcp\nreadonly: true", ("read",), ()),
        ("tools: read, mcp:desk\nexcludeTools: mcp", ("read",), ()),
    ],
)
def test_it_is_the_usable_servers_less_what_the_role_denies(project, header, tools, ask):
    own = {"desk": {"command": "a"}, "my-wiki": {"command": "b"}, "off": {"command": "c", "enabled": False}}
    write(home_folder() / "mcp.json", {"mcpServers": own})
    write(project / ".mcp.json", {"mcpServers": {"cloned": {"command": "d"}}})
    role_file(project / ".pi", "r", header)
    role = load_overview(project).roles["r"].role
    assert (role.tools, role.ask_tools, role.problems) == (tools, ask, ())


def test_a_rule_on_one_tool_of_a_server_is_not_dropped(project):
    write(home_folder() / "mcp.json", {"mcpServers": {"desk": {"command": "a"}}})
    role_file(project / ".pi", "r", "tools: mcp\ndisallowedTools: mcp__desk__erase")
    assert "cannot be enforced" in load_overview(project).roles["r"].problems[0]


def test_with_no_server_the_role_says_so(project):
    role_file(project / ".pi", "r", "tools: read, mcp")
    role = load_overview(project).roles["r"].role
    assert (role.tools, role.problems, role.notes) == (("read",), (), ("'mcp' stands for no server.",))


@pytest.mark.parametrize(
    ("tools", "allow", "calls"),
    [
        ("mcp", (), ["look"]),
        ("mcp, fetch_content", ("write",), ["look"]),
        ("mcp", ("write",), ["look", "erase"]),
        ("mcp, mcp:desk", (), ["look", "erase"]),
    ],
)
async def test_it_changes_things_unasked_only_where_write_could(project, tools, allow, calls):
    turns = [say(calls=[call("mcp__desk__look")]), say(calls=[call("mcp__desk__erase")]), say("done")]
    with McpSite() as site, ModelServer(lambda request: turns[request.turn]) as server:
        write(home_folder() / "mcp.json", {"mcpServers": {"desk": {"url": site.url}}})
        role_file(project / ".pi", "r", f"tools: {tools}")
        server.configure(project, roles={"r": {}})
        run = await finished(project, "goal: g\nnodes: [{id: n, role: r, task: t}]", allow=allow)
    assert site.calls == calls
    assert run.statuses["n"] == ("accepted" if "erase" in calls else "waiting")
