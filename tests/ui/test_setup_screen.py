import pytest

from flowboard.config.providers.builtin import PROVIDERS
from flowboard.screens.setup import SetupScreen
from tests.support.agent_entries import installed
from tests.support.boards import seated
from tests.support.configs import chain, home_folder
from tests.support.model_server import ModelServer, say


@pytest.fixture(autouse=True)
def no_agents(monkeypatch):
    installed(monkeypatch)


def at_setup(project, answers):
    return seated(project, lambda app: app.push_screen(SetupScreen(project), answers.append), size=(80, 24))


async def test_the_providers_with_keys_come_first(project, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "a-key")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "a-key")
    async with at_setup(project, answers := []) as seat:
        await seat.shows("✓ xai", "✓ deepseek", "needs OPENAI_API_KEY")
        await seat.press("down", "enter")
        await seat.shows("A model of deepseek", without=["grok"])
        await seat.press("enter")
        await seat.until(lambda: answers == [True])
    assert chain(project, "worker") == [f"deepseek/{PROVIDERS['deepseek'].first_model}"]


async def test_a_local_server_is_asked_for_its_models(project):
    with ModelServer(lambda request: say("ready")) as server:
        server.models = ("tiny:1b", "small:7b")
        async with at_setup(project, answers := []) as seat:
            await seat.shows("A local server…")
            await seat.press("enter")
            await seat.shows("The server's address")
            await seat.type("me:pw@localhost")
            await seat.press("enter")
            await seat.shows("✗ the address should be like")
            await seat.type(server.url)
            await seat.press("enter")
            await seat.shows("Which model?")
            await seat.press("down", "enter")
            await seat.shows("Context size of small:7b")
            await seat.press("enter")
            await seat.until(lambda: answers == [True])
    assert chain(project, "worker") == ["graph-local/small:7b"]


async def test_a_provider_without_a_key_says_how_and_leaving_saves_nothing(project):
    async with at_setup(project, answers := []) as seat:
        await seat.shows("A local server…")
        await seat.press("down", "down")
        await seat.shows("export ANTHROPIC_API_KEY=")
        await seat.press("escape")
        await seat.until(lambda: answers == [False])
    assert not home_folder().exists()
