import json
import shlex

import pytest

from tests.support.configs import custom, home_folder, models_file, role_file, saved, write
from tests.support.model_server import KEY, ModelServer, fail, say
from tests.support.runs import cli, write_graph


def models(command, request=None):
    printed = cli(
        "models", *shlex.split(command), *([json.dumps(request, ensure_ascii=False)] if request else [])
    )
    assert printed.exit_code == 0, printed.output
    return printed.stdout


def listed(role=None):
    everything = json.loads(models("list --json"))
    return everything["roles"].get(role) if role else everything


def choice(role):
    found = listed(role)
    return found["model"], found["thinking"], found["fallbackModels"]


def test_a_role_is_set_put_on_a_profile_and_set_again(project):
    value = {"model": "kimi-coding/k3", "fallbackModels": ["relay/glm-5"], "thinking": "max"}
    assert "relay/glm-5' is unavailable" in models(
        "set", {"scope": "project", "role": "researcher", "value": value}
    )
    assert choice("researcher") == ("kimi-coding/k3", "max", ["relay/glm-5"])
    thrift = {"model": "relay/glm-5-flash", "fallbackModels": ["xai/grok-4.7"], "thinking": "low"}
    models("profile", {"scope": "global", "name": "thrift", "value": thrift})
    models("useprofile", {"role": "researcher", "profile": "thrift"})
    assert saved(project / ".pi")["roles"] == {"researcher": {"profile": "thrift"}}
    models("set", {"role": "researcher", "value": {"fallbackModels": []}})
    assert choice("researcher") == ("relay/glm-5-flash", "low", [])
    assert listed("researcher")["origin"]["model"] == "global profile thrift"
    assert listed()["profiles"]["thrift"]["thinking"] == "low"


def test_a_custom_model_is_defined_used_and_deleted(project):
    models("modelset", {"scope": "global", "value": custom(name="The user's")})
    models("modelset", {"scope": "project", "value": custom()})
    models("set", {"role": "scout", "value": {"model": "graph-lab/m"}})
    assert (listed("scout")["problems"], listed()["models"]["graph-lab/m"]["origin"]) == ([], "project")
    models("modeldelete", {"scope": "project", "provider": "graph-lab", "id": "m"})
    assert listed()["models"]["graph-lab/m"]["name"] == "The user's"
    assert "scout cannot start" in models("modeldelete --scope global --provider graph-lab --id m")
    assert listed("scout")["model"] == "graph-lab/m"


def test_a_role_is_created_edited_and_deleted(project):
    role = {"name": "note-reader", "description": "读笔记", "prompt": "只读笔记。", "tools": ["read", "ls"]}
    models("rolecreate", role | {"scope": "project", "model": "kimi-coding/k3", "thinking": "low"})
    models("roleedit", {"name": "note-reader", "value": {"prompt": "列出要点。", "tools": ["grep"]}})
    found = listed("note-reader")
    assert (found["description"], found["tools"], found["thinking"]) == ("读笔记", ["grep"], "low")
    assert (project / ".pi/agents/note-reader.md").read_text().endswith("---\n\n列出要点。\n")
    models("roledelete", {"scope": "project", "name": "note-reader"})
    assert listed("note-reader") is None


def test_flags_do_what_objects_do(project):
    models("modelset --provider graph-lab --id m --base-url https://lab.example/v1 --key-variable LAB_KEY")
    models("modelset --provider graph-lab --id m --reasoning --output-cost 2.5")
    model = saved(project / ".pi")["models"]["graph-lab/m"]
    assert (model["auth"]["variable"], model["reasoning"], model["cost"]["output"]) == ("LAB_KEY", True, 2.5)
    models("profile --name lab --model graph-lab/m --fallbacks 'a/b, c/d'")
    models("rolecreate --name mute --description Mute --prompt Hush --tools none")
    models("useprofile --role mute --profile lab")
    models("set --role mute --thinking high --fallbacks none")
    assert (*choice("mute"), listed("mute")["tools"]) == ("graph-lab/m", "high", [], [])
    models("set --role mute --unset fallbacks,thinking")
    assert choice("mute") == ("graph-lab/m", None, ["a/b", "c/d"])
    assert "a/b → c/d (project profile lab)" in models("list")
    assert "mute cannot start" in models("profiledelete --name lab")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("set --role scuot --model a/b", "Did you mean 'scout'"),
        ("set --role scout", "nothing to set"),
        ("set --role scout --model k3", "PROVIDER/ID"),
        ("set --role scout --thinking low --scope everywhere", "'project' or 'global'"),
        ("set '{role: scout}'", "not valid JSON"),
        ("set scout", "JSON object"),
        ("""set '{"role": "scout", "value": 3}'""", "value: should be an object"),
        ("useprofile --role scout --profile absent", "no profile 'absent'"),
        ("modelset --id m", "baseUrl"),
        ("modeldelete --provider graph-lab --id m", "has no 'graph-lab/m'"),
        ("rolecreate --name x", "description: this field is required"),
        ("use openai/gtp-4o", "Did you mean"),
    ],
)
def test_a_bad_request_changes_nothing(project, command, said):
    printed = cli("models", *shlex.split(command))
    assert (printed.exit_code, said in printed.stderr) == (2, True), printed.output
    assert not list(project.iterdir()) and not home_folder().exists()


def test_from_nothing_to_a_run_on_a_keyless_server(project):
    graph = write_graph(project, "goal: Look\nnodes: [{id: look, role: scout, task: Look}]")
    assert "flowboard models local" in cli("run", graph).stderr
    with ModelServer(lambda request: say("All quiet.")) as server:
        server.models = ("tiny:1b",)
        models(f"local {server.url.removeprefix('http://')}")
        assert "answered: All quiet." in models("test")
        assert "All quiet." in cli("run", graph).stdout
    assert {request.model for request in server.requests} == {"tiny:1b"}


def test_a_failed_connection_test_hides_the_key(project):
    with ModelServer(lambda request: fail(401, f"Wrong: {request.headers['authorization']}")) as server:
        server.configure(project)
        printed = cli("models", "test", "scout")
    assert (printed.exit_code, "Wrong: Bearer" in printed.stdout, KEY in printed.output) == (1, True, False)


def test_available_lists_what_there_is_a_key_for(project, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "a-key")
    assert {key.partition("/")[0] for key in json.loads(models("available --json"))} == {"xai"}
    assert "✗ missing" in models("available claude haiku")


def test_trust_lists_grants_and_takes_back(project):
    models_file(project / ".pi", {"scout": {"model": "graph-lab/m"}}, models=[custom()])
    assert "https://lab.example/v1" in cli("trust", "--list").stdout
    assert listed("scout")["problems"]
    cli("trust", "--yes")
    assert not listed("scout")["problems"]
    cli("trust", "--revoke")
    assert listed()["untrusted"]


def test_doctor_says_how_to_fix_each_problem(project, monkeypatch):
    def faults():
        printed = cli("doctor", "--json")
        checks = json.loads(printed.stdout)["checks"]
        assert "sandbox" in {check["subject"] for check in checks}
        return printed.exit_code, " ".join(check["message"] for check in checks if check["status"] == "error")

    path = write(home_folder() / "graph-models.json", "{\n,")
    assert f"{path}:2" in faults()[1]
    models_file(home_folder(), {"supervisor": {"model": "graph-lab/m"}}, models=[custom()])
    assert faults() == (2, "graph-lab/m needs $LAB_KEY, which is not set. Run `export LAB_KEY=…`.")
    monkeypatch.setenv("LAB_KEY", "a-key")
    assert faults() == (0, "")
    role_file(project / ".pi", "odd", "tools: raed")
    assert "✗ roles    odd: there is no tool 'raed'" in cli("doctor").stdout
    monkeypatch.setattr("flowboard.worker.shell.sandbox.sandbox_problem", lambda: "Install a sandbox.")
    assert "! sandbox  Install a sandbox." in cli("doctor").stdout
