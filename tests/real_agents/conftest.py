import os
import socket

import pytest

from tests.real_agents.agents import AGENTS
from tests.real_agents.model import AgentModel
from tests.support import runs
from tests.support.agent_entries import own_settings
from tests.support.workbench import commit_files


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine, an agent's start alone can take most of the usual wait."""
    monkeypatch.setattr(runs, "PATIENCE", 400)


@pytest.fixture(autouse=True)
def only_loopback(isolated, monkeypatch):
    """A real agent must reach no real service, and find no login of the developer's."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("there is a network here. Run these tests with: make test-agents", pytrace=False)
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "CLAUDE", "OPENAI", "CODEX", "OPENCODE", "XDG_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def agent(request, project):
    """Each real agent, in a repository with the file `a.txt`."""
    commit_files(project, {"a.txt": "old\n"})
    return request.param


@pytest.fixture
def model(agent, monkeypatch):
    """The agent's own model. A test sets its `script`."""
    with AgentModel(None) as server:
        variables = agent.point_at(server.url)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        own_settings(agents={agent.name: {"passEnv": list(variables)}})
        yield server
