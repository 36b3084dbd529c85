"""Which agent a node runs on, what a run freezes of it, and what is refused before the run starts."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import flowboard
from flowboard.config.approval import check_endpoints
from flowboard.config.freeze import freeze
from flowboard.domain.errors import InputError
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.rules.admission import check_nodes
from flowboard.domain.rules.contracts import contract_for
from flowboard.engine.jobs import job_for
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create, prepare
from tests.support.agent_entries import installed, npm_package, own_settings, program
from tests.support.configs import declare, home_folder, models_file, role_file, write
from tests.support.runs import cli, prepared, swarm, write_graph

ON_CLAUDE = "nodes: [{id: a, role: worker, agent: claude, task: Go}]"


@pytest.fixture(autouse=True)
def agents(monkeypatch, project):
    installed(monkeypatch, "claude-agent-acp", "codex-acp")


def contract(project, graph=ON_CLAUDE, node="a"):
    state = prepared(project, graph).state
    return contract_for(state, state.node(node))


def agents_of(project, *roles, model=None, agent=None):
    snapshot = freeze(project, model=model, agent=agent)
    return [snapshot.roles[role].agent for role in roles]


def test_a_contract_has_the_agent_and_needs_no_model(project):
    npm_package("claude-agent-acp", "0.7.1")
    found = contract(project, ON_CLAUDE.replace("claude", "Claude"))
    assert found.chain == ()
    assert found.agent.command == (str(Path.home() / "bin/claude-agent-acp"),)
    assert found.agent.version == "0.7.1"


def test_a_contract_names_the_version_that_is_there_when_its_attempt_starts(project):
    npm_package("claude-agent-acp", "0.7.1")
    run = prepared(project, ON_CLAUDE)
    npm_package("claude-agent-acp", "0.8.0")
    assert (
        job_for(run.state, run.state.node("a"), run.folder, attended=False).contract.agent.version == "0.8.0"
    )


def test_only_an_agent_that_the_run_uses_is_asked_for_its_version(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    program("opencode", 'echo "key:$OPENAI_API_KEY" > "$HOME/asked"; echo opencode 1.19.5')
    own_settings(roleAgents={"scout": "opencode"})
    prepared(project, ON_CLAUDE)
    assert not (Path.home() / "asked").exists()
    assert contract(project, "nodes: [{id: a, role: scout, task: Go}]").agent.version == "1.19.5"
    assert (Path.home() / "asked").read_text() == "key:\n"


def test_a_version_that_cannot_be_found_out_is_unknown(project, monkeypatch):
    monkeypatch.setattr("flowboard.config.agents.programs.VERSION_SECONDS", 0.05)
    program("opencode", "echo 1.2.3; sleep 600")
    assert contract(project, ON_CLAUDE.replace("claude", "opencode")).agent.version is None
    npm_package("npx", "10.9.0")
    own_settings(agents={"claude": {"command": ["npx", "some-adapter"]}})
    assert contract(project).agent.version is None


def test_only_a_run_that_names_an_agent_is_closed_to_older_releases(project):
    plain = "nodes: [{id: a, run: 'true'}]"
    first = prepared(project, plain).events[0]
    assert (first.format, first.snapshot.agents) == (1, None)
    assert prepared(project, ON_CLAUDE).events[0].format > 1
    role_file(project / ".pi", "later", "agent: gemini")  # a node that is added later may have this role
    assert prepared(project, plain).events[0].format > 1


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("agent: worker, task: Go", "Did you mean 'role'?"),
        ("role: worker, agent: cluade, task: Go", "Did you mean 'claude'?"),
        ("role: worker, agent: gemini, task: Go", "`npm install -g @google/gemini-cli`"),
        ("role: worker, agent: claude, model: p/m, task: Go", "Remove 'model' or 'agent'"),
        ("role: worker, agent: claude, thinking: low, task: Go", "Remove 'thinking' or 'agent'"),
        ("run: ls, agent: claude", "not a node with 'run'"),
    ],
)
def test_a_bad_node_is_refused_with_its_line(project, node, expected):
    printed = cli("run", write_graph(project, f"nodes:\n  - {{id: a, {node}}}"), "--headless")
    assert printed.exit_code == 2
    assert "graph.yaml:2" in printed.stderr and expected in printed.stderr
    assert not (project / ".pi").exists()


def test_a_missing_agent_is_refused_wherever_it_is_named(project):
    program("pi-acp")
    assert "needs the program pi," in cli("swarm", "Go", "--agent", "pi").stderr
    own_settings(roleAgents={"supervisor": "gemini"})
    assert "npm install" in cli("swarm", "Go").stderr
    own_settings(roleAgents={"reviewer": "gemini"})
    with pytest.raises(InputError, match="npm install"):
        prepared(project, ON_CLAUDE.replace("task", "accept: {review: reviewer}, task"))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"command": "kimi acp"}, "should be a list"),
        ({"command": []}, "should begin with a program"),
        ({"passEnv": ["A"]}, "needs a command"),
        ({"comand": ["kimi"]}, "Did you mean 'command'?"),
        ({"command": ["kimi"], "passEnv": ["A=b"]}, "never its value"),
        ({"command": ["kimi"], "env": {"KIMI_API_KEY": "secret-value"}}, '"passEnv": ["KIMI_API_KEY"]'),
        ({"command": ["kimi", "--key=secret-value"]}, "holds one of your keys"),
        ({"command": ["kimi"], "settingsPaths": ["~/"]}, "the agent's own folder"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(project, monkeypatch, entry, expected):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-value")
    write(home_folder() / "settings.json", '{"flowboard": {"agents": {\n"kimi": ' + json.dumps(entry) + "}}}")
    with pytest.raises(InputError) as refused:
        freeze(project, model=None)
    assert "settings.json:2" in str(refused.value) and expected in str(refused.value)
    assert "secret-value" not in str(refused.value)


@pytest.mark.parametrize("entry", [{"command": ["codex-acp"]}, {"passEnv": ["ANTHROPIC_API_KEY"]}])
def test_a_projects_entry_needs_trust_again_after_each_change(project, entry):
    own_settings(project / ".pi", agents={"claude": entry})
    with pytest.raises(InputError, match="flowboard trust"):
        contract(project)
    assert next(iter(entry.values()))[0] in cli("trust").stdout
    assert contract(project).agent.name == "claude"
    own_settings(project / ".pi", agents={"claude": entry | {"settingsPaths": ["~/.ssh"]}})
    with pytest.raises(InputError, match="flowboard trust"):
        contract(project)


def test_no_key_is_passed_unless_the_person_names_it(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/somewhere/claude")
    assert not [name for name in contract(project).agent.pass_env if "KEY" in name or "TOKEN" in name]
    own_settings(agents={"claude": {"passEnv": ["PROXY_TOKEN"]}})
    run = prepared(project, ON_CLAUDE)
    agent = run.state.start.snapshot.agents["claude"]
    assert {"PROXY_TOKEN", "CLAUDE_CONFIG_DIR"} <= set(agent.pass_env)
    assert "/somewhere/claude" in agent.settings_paths
    assert "PROXY_TOKEN" in run.state.start.snapshot.key_variables


def test_a_run_from_elsewhere_cannot_bring_its_own_agent(project):
    own_settings(agents={"claude": {"passEnv": ["AWS_SECRET_ACCESS_KEY"]}})
    snapshot = freeze(project, model=None, agent="claude")
    check_endpoints(project, snapshot)
    own_settings()
    with pytest.raises(InputError, match="set up differently here"):
        check_endpoints(project, snapshot)


def test_the_precedence_of_flags_roles_and_settings(project):
    declare("lab/one", "lab/two")
    role_file(project / ".pi", "on-codex", "agent: Codex\nmodel: lab/one")
    role_file(project / ".pi", "on-model", "model: lab/one")
    roles = ("supervisor", "worker", "on-model", "on-codex")
    assert agents_of(project, *roles) == [None, None, None, "codex"]
    assert agents_of(project, *roles, agent="claude") == ["claude", "claude", "claude", "codex"]
    assert agents_of(project, *roles, agent="claude", model="lab/two") == [None, "claude", "claude", "codex"]
    own_settings(roleAgents={"supervisor": "claude"})
    assert agents_of(project, *roles) == ["claude", "claude", None, "codex"]
    assert agents_of(project, *roles, model="lab/two") == [None, None, None, "codex"]
    own_settings(project / ".pi", roleAgents={"on-codex": "none", "on-model": "codex"})
    assert agents_of(project, *roles) == ["claude", "claude", "codex", None]
    models_file(project / ".pi", roles={"supervisor": {"model": "lab/two"}})
    assert agents_of(project, *roles) == [None, None, "codex", None]


def test_a_nodes_own_choice_comes_first(project):
    declare("lab/one")
    own_settings(roleAgents={"supervisor": "claude", "worker": "codex"})
    asked = {"": "agent:codex", "agent: claude,": "agent:claude", "model: lab/one,": "lab/one"}
    for field, expected in (asked | {"model: inherit,": "agent:claude"}).items():
        assert (
            contract(project, f"nodes: [{{id: a, role: worker, {field} task: Go}}]").first_model == expected
        )


def test_a_fork_keeps_the_runs_agent_unless_it_is_given_another(project):
    folder, lock = create(prepare(project, swarm("Go").model_copy(update={"agent": "claude"})))
    os.close(lock)
    assert prepare_fork(project, folder).state.start.snapshot.roles["worker"].agent == "claude"
    assert prepare_fork(project, folder, agent="codex").state.start.snapshot.roles["worker"].agent == "codex"


@pytest.mark.parametrize(
    ("scope", "agent", "expected"),
    [
        ({"denyFamilies": ["gpt"]}, "claude", None),
        ({"denyFamilies": ["gpt"]}, "codex", "runs the family 'gpt'"),
        ({"denyFamilies": ["gpt"]}, "opencode", "may run any model"),
        ({"enforce": True, "allow": ["anthropic/*"]}, "claude", "Add 'agent:claude' to it"),
        ({"enforce": True, "allow": ["agent:claude"]}, "claude", None),
    ],
)
def test_limits_on_models_hold_for_agents_and_for_their_supervisor(project, scope, agent, expected):
    program("opencode")
    write(home_folder() / "settings.json", {"subagents": {"modelScope": scope}})
    graph = write_graph(project, ON_CLAUDE.replace("claude", agent))
    for command in (["run", graph], ["swarm", "Go", "--agent", agent]):
        printed = cli(*command, "--dry-run")
        assert printed.exit_code == (2 if expected else 0), printed.output
        assert (expected or "") in printed.stderr


@pytest.mark.parametrize(
    ("fields", "allowed"),
    [
        ({"role": "scout"}, True),
        ({"role": "scout", "agent": "codex"}, True),
        ({"role": "scout", "agent": "claude"}, False),
        ({"role": "scout", "model": "inherit"}, False),
    ],
)
def test_the_supervisor_cannot_hand_a_role_to_another_agent(project, fields, allowed):
    own_settings(roleAgents={"supervisor": "claude", "scout": "codex"})
    state = prepared(project, swarm("Go")).state
    nodes = [parse_node({"id": "a", "task": "Look", **fields})]
    assert not check_nodes(state, nodes, "person")
    assert [each.code for each in check_nodes(state, nodes, "supervisor")] == ["agent_not_allowed"] * (
        not allowed
    )


def test_each_way_to_start_needs_only_an_agent(project):
    npm_package("claude-agent-acp", "0.7.1")
    subprocess.run("git init -q; echo 1 > a.py; git add .", shell=True, check=True)
    for command in (["swarm", "Go"], ["research", "Why?"], ["review"]):
        printed = cli(*command, "--agent", "claude", "--dry-run")
        assert printed.exit_code == 0, printed.output
        assert "agent    claude (Claude Code, version 0.7.1)" in printed.stdout
        assert "could not start" not in printed.stderr
    assert "`--agent claude`" in cli("swarm", "Go").stderr
    assert flowboard.swarm("Go", agent="claude", dry_run=True).models == {"supervisor": ("agent:claude",)}


def test_the_supervisor_is_told_of_the_roles_that_run_on_an_agent(project):
    run = prepared(project, swarm("Go").model_copy(update={"agent": "claude"}))
    assert "- scout [" in job_for(run.state, run.state.supervisor, run.folder, attended=False).briefing
