"""What `models` and `doctor` do with outside agents."""

import json

import pytest

from tests.support.agent_entries import installed, own_settings
from tests.support.configs import declare
from tests.support.runs import cli


@pytest.fixture(autouse=True)
def agents(monkeypatch, project):
    installed(monkeypatch, "codex-acp")


def runs_on(role):
    shown = json.loads(cli("models", "list", "--json").stdout)["roles"][role]
    return shown["agent"] or shown["model"]


def test_the_last_choice_of_an_agent_or_a_model_holds():
    declare("lab/one")
    cli("models", "use", "lab/one")
    assert "agent:codex" in cli("models", "use", "agent:codex").stdout
    assert runs_on("worker") == "codex"
    assert "no model to test" in cli("models", "test").stderr
    cli("models", "set", "--role", "worker", "--agent", "none")
    assert (runs_on("worker"), runs_on("scout")) == ("lab/one", "codex")
    cli("models", "set", "--role", "worker", "--unset", "agent")
    assert runs_on("worker") == "codex"
    cli("models", "use", "lab/one")
    assert runs_on("worker") == "lab/one"


def test_an_agent_that_cannot_be_used_is_not_saved(project):
    assert "npm install" in cli("models", "use", "agent:claude").stderr
    own_settings(project / ".pi", agents={"local": {"command": ["codex-acp"]}})
    cli("trust")
    assert "only this project" in cli("models", "use", "agent:local").stderr
    assert "Did you mean 'worker'" in cli("models", "set", "--role", "wroker", "--agent", "codex").stderr
    assert runs_on("worker") is None


def test_doctor_says_what_is_installed_what_to_install_and_what_is_not_confined(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setattr("flowboard.worker.shell.sandbox.sandbox_problem", lambda: "bwrap is missing.")
    own_settings(roleAgents={"supervisor": "codex"}, agents={"codex": {"passEnv": ["OPENAI_API_KEY"]}})
    printed = cli("doctor")
    assert printed.exit_code == 0, printed.output
    for expected in (
        "codex (Codex, version unknown) is installed",
        "npm install -g opencode-ai",
        "inherits OPENAI_API_KEY",
        "nothing confines an outside agent",
    ):
        assert expected in printed.stdout
    own_settings(roleAgents={"reviewer": "claude", "supervisor": "codex"})
    printed = cli("doctor")
    assert printed.exit_code == 2 and "reviewer: the agent 'claude' needs the program" in printed.stdout
