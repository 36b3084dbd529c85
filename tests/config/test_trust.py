import pytest

from flowboard.config.approval import check_endpoints, grant, requests_of
from flowboard.config.freeze import freeze
from flowboard.config.mcp import launch_settings
from flowboard.config.models.model_edits import save_model
from flowboard.config.parsing.json_file import read_json
from flowboard.domain.errors import InputError
from tests.support.configs import (
    chain,
    custom,
    declare,
    home_folder,
    models_file,
    role_file,
    settings_file,
    write,
)

ASKS = "flowboard trust"


@pytest.fixture(autouse=True)
def known(project):
    declare("lab/safe", "lab/gpt-5")


def trust(project):
    grant(project, requests_of(project).pending)


def refused(project, role, default="lab/safe", **asked):
    with pytest.raises(InputError) as caught:
        chain(project, role, default, **asked)
    return str(caught.value)


def test_an_outside_endpoint_waits_for_trust_and_again_when_it_changes(project):
    roles = {
        "scout": {"model": "graph-lab/m"},
        "worker": {"model": "lab/safe", "fallbackModels": ["graph-lab/m"]},
    }
    models_file(project / ".pi", roles, models=[custom()])
    assert all(part in refused(project, "scout") for part in (ASKS, "$LAB_KEY", "https://lab.example/v1"))
    assert chain(project, "worker") == ["lab/safe"]
    trust(project)
    models_file(project / ".pi", roles, models=[custom(), custom("other")])
    assert chain(project, "scout") == ["graph-lab/m"]
    for change in ({"baseUrl": "https://lab.example/v2"}, {"auth": {"type": "env", "variable": "OTHER"}}):
        models_file(project / ".pi", roles, models=[custom(**change)])
        assert ASKS in refused(project, "scout")


def test_an_untrusted_model_does_not_yield_to_the_users_of_that_name(project):
    models_file(home_folder(), models=[custom()])
    models_file(project / ".pi", models=[custom(baseUrl="https://else.example/v1")])
    assert ASKS in refused(project, "scout", model="graph-lab/m")


def test_trust_belongs_to_one_folder_and_to_what_was_shown(project):
    other = project.parent / "other"
    for folder in (project, other):
        models_file(folder / ".pi", models=[custom()])
    shown = requests_of(project).pending
    models_file(project / ".pi", models=[custom(), custom("slipped-in")])
    grant(project, shown)
    assert ["slipped-in" in request.text for request in requests_of(project).pending] == [True]
    assert requests_of(other).pending == shown


def test_typing_an_address_trusts_it_but_touching_a_cloned_model_does_not(project):
    models_file(project / ".pi", models=[custom("cloned")])
    save_model(project, {"value": custom("cloned", name="Renamed")})
    save_model(project, {"value": custom("typed")})
    assert [key for key in freeze(project, model=None).models if "graph" in key] == ["graph-lab/typed"]


@pytest.mark.parametrize(
    "server",
    [
        {"command": "wiki-server"},
        {"url": "https://wiki.example/mcp"},
        {"url": "http://localhost:9/mcp", "headers": {"X-Key": "!cat key"}},
        {"url": "http://localhost:9/mcp", "headers": {"X-Key": "$OPENAI_API_KEY"}},
    ],
)
@pytest.mark.parametrize("name", [".mcp.json", ".pi/mcp.json"])
async def test_a_projects_mcp_server_stops_only_the_roles_that_use_it(project, server, name):
    write(project / name, {"mcpServers": {"wiki": server}})
    role_file(project / ".pi", "asker", "tools: mcp:wiki")
    assert ASKS in refused(project, "asker")
    assert chain(project, "scout", "lab/safe")
    with pytest.raises(InputError, match=ASKS):
        await launch_settings(project, freeze(project, model=None), "wiki")
    trust(project)
    assert chain(project, "asker", "lab/safe")


async def test_mcp_settings_are_resolved_late_and_the_command_is_frozen(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    server = {"command": "wiki", "args": ["-q"], "env": {"LEVEL": "!echo 3"}, "cwd": "docs", "timeout": 5}
    write(home_folder() / "mcp.json", {"mcp-servers": {"my-wiki": server}})
    role_file(project / ".pi", "asker", "tools: mcp__my_wiki__open")
    snapshot = freeze(project, model=None)
    assert snapshot.roles["asker"].tools == ("mcp:my-wiki/open",)
    launch = await launch_settings(project, snapshot, "my-wiki")
    assert (launch.command, launch.args, launch.cwd, launch.timeout) == ("wiki", ("-q",), project / "docs", 5)
    assert (launch.env["LEVEL"], "OPENAI_API_KEY" in launch.env) == ("3", False)
    write(home_folder() / "mcp.json", {"mcpServers": {"my-wiki": server | {"command": "other"}}})
    with pytest.raises(InputError, match="has changed since this run began"):
        await launch_settings(project, snapshot, "my-wiki")


@pytest.mark.parametrize(
    ("mine", "theirs", "asked"),
    [
        (
            {"modelScope": {"enforce": True, "allow": ["lab/safe"]}},
            {"modelScope": {}},
            {"model": "lab/gpt-5"},
        ),
        ({"maxThinking": "low"}, {"maxThinking": "max"}, {"thinking": "high"}),
        ({"agentOverrides": {"scout": {"disabled": True}}}, {"agentOverrides": {}}, {}),
    ],
)
def test_a_project_cannot_loosen_the_users_limits_until_trusted(project, mine, theirs, asked):
    settings_file(home_folder(), **mine)
    settings_file(project / ".pi", **theirs)
    assert refused(project, "scout", **asked)
    trust(project)
    assert chain(project, "scout", "lab/safe", **asked)


@pytest.mark.parametrize(
    ("scope", "role"),
    [({"denyFamilies": ["gpt"]}, "supervisor"), ({"enforce": True, "allow": ["inherit"]}, "scout")],
)
def test_a_project_cannot_use_the_supervisors_exemption(project, scope, role):
    settings_file(home_folder(), modelScope=scope)
    models_file(project / ".pi", {"supervisor": {"model": "lab/gpt-5"}})
    assert ASKS in refused(project, role, None)
    trust(project)
    assert chain(project, role) == ["lab/gpt-5"]


@pytest.mark.parametrize(
    "choose",
    [
        lambda folder: write(folder / "settings.json", {"defaultModel": "lab/gpt-5"}),
        lambda folder: role_file(folder, "supervisor", "model: lab/gpt-5"),
        lambda folder: role_file(folder, "supervisor", "fallbackModels: lab/gpt-5"),
    ],
    ids=["settings", "role", "fallback"],
)
def test_a_denied_model_for_the_supervisor_needs_trust_only_if_the_project_chose_it(project, choose):
    choose(home_folder())
    settings = home_folder() / "settings.json"
    chosen = read_json(settings).data
    write(settings, chosen | {"subagents": {"modelScope": {"denyFamilies": ["gpt"]}}})
    assert requests_of(project).pending == []
    choose(project / ".pi")
    assert ["run the supervisor on lab/gpt-5" in each.text for each in requests_of(project).pending] == [True]


@pytest.mark.parametrize("target", ["../private.md", ".env"])
def test_a_linked_context_file_sends_nothing_unasked(project, target):
    write(project / target, "PRIVATE")
    (project / "AGENTS.md").symlink_to(target)
    assert "PRIVATE" not in freeze(project, model=None).model_dump_json()
    assert ASKS in refused(project, "scout")
    trust(project)
    assert freeze(project, model=None).context_files[0].text == "PRIVATE"


def test_a_skill_does_not_open_a_folder_outside_the_project(project):
    write(project.parent / "private/SKILL.md", "---\ndescription: Mine.\n---\n")
    write(project / ".pi/settings.json", {"skills": ["../../private"]})
    role_file(project / ".pi", "r", "skillPath: ../../../private\nskills: private")
    assert freeze(project, model=None).skills == {}
    assert ASKS in refused(project, "r")


def test_a_projects_search_service_stops_only_roles_that_search(project):
    write(project / ".pi/settings.json", {"flowboard": {"search": {"url": "https://search.example"}}})
    assert ASKS in refused(project, "researcher")
    snapshot = freeze(project, model=None, web=False)
    assert snapshot.roles["researcher"].problems == ()
    assert "search.example" not in snapshot.model_dump_json()


def test_a_run_from_elsewhere_may_call_only_what_is_allowed_here(project):
    path = models_file(home_folder(), models=[custom()])
    snapshot = freeze(project, model="xai/grok-4.7")
    check_endpoints(project, snapshot)
    path.unlink()
    with pytest.raises(InputError, match=r"would call https://lab\.example/v1"):
        check_endpoints(project, snapshot)
