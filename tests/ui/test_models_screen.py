from textual.widgets import Input

from flowboard.config.approval import requests_of
from flowboard.screens.models import ModelsScreen
from tests.support.boards import seated
from tests.support.configs import as_editor, custom, declare, home_folder, models_file, saved, write
from tests.support.model_server import ModelServer, say
from tests.support.runs import cli

AWKWARD = "[/x][b]模型\x1b[31m"


def at_models(project):
    return seated(project, lambda app: app.push_screen(ModelsScreen(project)), size=(80, 24))


async def fill(seat, **values):
    for name, value in values.items():
        seat.screen.query_one(f"#{name}", Input).focus().value = value


async def test_a_model_a_level_and_ordered_fallbacks_are_picked_by_keys(project, monkeypatch):
    monkeypatch.setenv("KIMI_API_KEY", "a-key")
    declare("lab/one", "lab/two")
    async with at_models(project) as seat:
        await seat.shows("supervisor", "← the only key found")
        await seat.press("enter")
        await seat.shows("Pick the model", "Test the connection")
        await seat.press("enter")
        await seat.shows("Model of supervisor", "✓ present", "✗ missing")
        await seat.type("xai 4.7")
        await seat.shows("xai/grok-4.7", "500k", without=["lab/one"])
        await seat.press("enter")
        await seat.shows("← project", "needs $XAI_API_KEY")
        await seat.press("t")
        await seat.shows("xhigh", without=["minimal"])
        await seat.press("4")
        await seat.shows("thinking   xhigh")
        await seat.press("f")
        for number, name in enumerate(("lab/one", "lab/two"), 1):
            await seat.shows("Fallbacks of supervisor", without=["Add a fallback"])
            await seat.press("a")
            await seat.shows("Add a fallback")
            await seat.type(name)
            await seat.shows("1 of 1")
            await seat.press("enter")
            await seat.shows(f"{number}  {name}")
        await seat.press("K", "enter")
        await seat.shows("lab/two → lab/one")
    entry = {"model": "xai/grok-4.7", "thinking": "xhigh", "fallbackModels": ["lab/two", "lab/one"]}
    assert saved(project / ".pi")["roles"] == {"supervisor": entry}


async def test_cancel_saves_nothing_and_a_profile_goes_to_the_chosen_scope(project):
    declare("lab/one")
    async with at_models(project) as seat:
        await seat.shows("supervisor")
        for key, title in (("t", "Thinking of"), ("f", "Fallbacks of")):
            await seat.press(key)
            await seat.shows(title)
            await seat.press("escape")
            await seat.shows(without=[title])
        await seat.press("s", "2", "n")
        await seat.shows("Name of the new profile")
        await seat.press(*"cheap", "enter")
        await seat.shows("Model of cheap", "lab/one")
        await seat.press("enter")
        await seat.shows("all projects", "no role")
        await seat.press("1", "p")
        await seat.shows("Profile of supervisor")
        await seat.press("enter")
        await seat.shows("← global profile cheap")
    assert saved(home_folder())["profiles"] == {"cheap": {"model": "lab/one"}}
    assert not (project / ".pi").exists()


async def test_the_form_checks_as_you_type_tests_and_notices_an_outside_change(project):
    with ModelServer(lambda request: say(AWKWARD)) as server:
        async with at_models(project) as seat:
            await seat.shows("supervisor")
            await seat.press("3", "n")
            await seat.shows("New custom model")
            await fill(seat, id="m", baseUrl="http://localhost/?a=b")
            await seat.shows("✗ Address: should have no user name")
            await fill(seat, baseUrl=server.base_url("openai-completions"), maxTokens="999,999")
            await seat.shows("✗ Max output: should not be more")
            await fill(seat, maxTokens="900", name=AWKWARD)
            await seat.press("ctrl+s")
            await seat.shows("✗ Key name: should be a variable's name")
            await fill(seat, auth="NO_API_KEY")
            await seat.shows("✓ The definition is complete")
            await seat.press("ctrl+t")
            await seat.shows("answered: [/x][b]模型␛[31m")
            models_file(project / ".pi", {"scout": {"thinking": "off"}})
            await seat.press("ctrl+s")
            await seat.shows("changed outside this form")
            await seat.press("ctrl+s")
            await seat.shows("graph-custom/m", "not needed", "[/x][b]模型␛[31m", without=["Display name"])
            assert saved(project / ".pi")["roles"] == {"scout": {"thinking": "off"}}
            await seat.press("d")
            await seat.shows("Delete the project model graph-custom/m?")
            await seat.press("y")
            await seat.shows("n defines one")
    assert saved(project / ".pi")["models"] == {}


async def test_a_broken_edit_shows_as_a_banner_until_it_is_fixed(project, monkeypatch):
    declare("lab/one", "lab/two")
    async with at_models(project) as seat:
        await seat.shows("supervisor")
        path = models_file(project / ".pi", {"supervisor": {"model": "lab/one"}})
        await seat.shows("lab/one  ← project")
        as_editor(seat, monkeypatch, f"echo '{path.read_text().replace('one', 'two')}' > \"$1\"")
        write(path, '{\n"version": 1,,')
        await seat.shows(".pi/graph-models.json:2", "column 14", "lab/one")
        await seat.press("m", "o")
        await seat.shows("lab/two", without=["column 14", "Model of"])


async def test_renaming_a_model_changes_nothing_else(project):
    model = custom(input=["image"], baseUrl="http://127.0.0.1:1/v1")
    models_file(project / ".pi", models=[model])
    async with at_models(project) as seat:
        await seat.press("3")
        await seat.shows("graph-lab/m")
        await seat.press("e")
        await seat.shows("Display name")
        await fill(seat, name="Another")
        await seat.press("ctrl+s")
        await seat.told("Saved")
    assert saved(project / ".pi")["models"] == {"graph-lab/m": model | {"name": "Another"}}


async def test_a_cloned_model_is_not_even_tested_until_it_is_trusted(project, monkeypatch):
    asked = []

    async def probe(model, credential):
        asked.append(model.key)
        return "ready"

    monkeypatch.setattr("flowboard.llm.probe.probe", probe)
    monkeypatch.setenv("LAB_KEY", "a-key")
    models_file(project / ".pi", models=[custom()])
    assert all("✗ not trusted" in cli("models", verb).stdout for verb in ("list", "available"))
    assert "graph-lab" not in cli("models", "available", "--json").stdout
    async with at_models(project) as seat:
        await seat.shows("ask for your trust")
        await seat.press("m")
        await seat.shows("Model of")
        await seat.type("graph-lab")
        await seat.shows("1 of 1", "✗ not trusted")
        await seat.press("escape", "3")
        await seat.shows("✗ graph-lab/m", "✗ not trusted", without=["flowboard trust"])
        await seat.press("c")
        await seat.told("press T")
        await seat.press("e")
        await seat.shows("Display name")
        await seat.press("ctrl+t")
        await seat.shows("✗ this project is not trusted")
        await seat.press("escape")
        await seat.shows(without=["Display name"])
        await seat.press("T")
        await seat.shows("This project asks to:", "$LAB_KEY")
        assert asked == []
        await seat.press("y")
        await seat.shows("✓ graph-lab/m", without=["ask for your trust"])
        await seat.press("c")
        await seat.told("answered: ready")
    assert not requests_of(project).pending
