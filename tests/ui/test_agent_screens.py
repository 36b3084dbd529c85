"""Choosing an outside agent in set-up, in the Models screen and in a role's form."""

import json

import pytest

from flowboard.config.freeze import has_model
from flowboard.config.models.overview import load_overview
from flowboard.screens.models import ModelsScreen
from flowboard.screens.roles import RolesScreen
from flowboard.screens.setup import SetupScreen
from tests.support.agent_entries import installed
from tests.support.boards import seated
from tests.support.configs import home_folder, role_file, write


@pytest.fixture(autouse=True)
def agents(monkeypatch):
    installed(monkeypatch, "codex-acp", "claude")


def agent_of(project, role):
    return load_overview(project).roles[role].agent


async def test_set_up_offers_the_agents_that_are_installed_and_keeps_the_rest_of_the_settings(project):
    path = write(home_folder() / "settings.json", {"theme": "dark", "flowboard": {"setup": "make"}})
    answers = []
    async with seated(project, lambda app: app.push_screen(SetupScreen(project), answers.append)) as seat:
        await seat.shows("✓ Codex", "codex login", without=["Gemini"])
        await seat.press("down")
        await seat.shows("Claude Code", "needs its adapter", "npm install")
        await seat.press("up", "enter")
        await seat.until(lambda: answers == [True])
    assert has_model(project) and agent_of(project, "reviewer") == "codex"
    own = {"setup": "make", "roleAgents": {"supervisor": "codex"}}
    assert json.loads(path.read_text()) == {"theme": "dark", "flowboard": own}


async def test_the_models_screen_sets_and_clears_an_agent_and_refuses_a_missing_one(project):
    async with seated(project, lambda app: app.push_screen(ModelsScreen(project)), size=(80, 24)) as seat:
        await seat.shows("supervisor")
        await seat.press("a")
        await seat.shows("Coding agent of supervisor", "not installed")
        await seat.press("down", "enter")
        await seat.told("npm install -g")
        await seat.press("a")
        await seat.shows("Coding agent of supervisor")
        await seat.press("enter")
        await seat.shows("agent:codex")
        assert agent_of(project, "worker") == "codex"
        await seat.press("x")
        await seat.shows("Delete the project settings")
        await seat.press("y")
        await seat.shows(without=["agent:codex"])
    assert agent_of(project, "worker") is None


async def test_a_roles_form_writes_and_removes_its_agent(project):
    path = role_file(project / ".pi", "aide")
    async with seated(project, lambda app: app.push_screen(RolesScreen(project)), size=(80, 24)) as seat:
        await seat.shows("aide")
        await seat.press(*["down"] * [row.key for row in seat.screen.table.rows].index("aide"))
        for name, shown in (("codex", "agent      codex"), ("", "no model is set up")):
            await seat.press("e")
            await seat.shows("Runs on")
            seat.screen.query_one("#agent").value = name
            await seat.press("ctrl+s")
            await seat.shows(shown, without=["Runs on"])
            assert ("agent:" in path.read_text()) == bool(name)
