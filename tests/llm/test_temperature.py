import pytest
from pydantic_ai.profiles.anthropic import anthropic_model_profile

from flowboard.config.models.builtin_models import builtin_model, builtin_models
from flowboard.config.models.overview import load_overview
from flowboard.domain.models.model import Candidate
from flowboard.domain.models.temperature import why_no_temperature
from tests.support.configs import role_file
from tests.support.model_server import APIS, ModelServer, fail, say
from tests.support.runs import finished

GRAPH = "goal: g\nnodes: [{id: n, role: r, task: t}]"


@pytest.mark.parametrize("api", APIS)
async def test_it_reaches_each_api(project, api):
    role_file(project / ".pi", "r", "temperature: 0")
    with ModelServer(lambda _: say("done")) as server:
        server.configure(project, api, roles={"r": {}})
        await finished(project, GRAPH)
    (request,) = server.requests
    assert request.body.get("generationConfig", request.body)["temperature"] == 0
    assert request.headers.get("anthropic-version", "2023-06-01") == "2023-06-01"


async def test_each_model_of_a_chain_gets_it_only_if_it_takes_it(project):
    role_file(project / ".pi", "r", "temperature: 0.2")
    with ModelServer(
        lambda asked: say("done") if asked.model == "m" else fail(404, "no such model")
    ) as server:
        server.configure(project, models=("kimi-k3", "m"), roles={"r": {"fallbackModels": ["graph-test/m"]}})
        await finished(project, GRAPH)
    assert [request.body.get("temperature") for request in server.requests] == [None, 0.2]
    note = "its temperature is left out for graph-test/kimi-k3, which takes none."
    assert load_overview(project).roles["r"].notes == [note]


@pytest.mark.parametrize(
    ("key", "thinking", "temperature", "sent"),
    [
        ("anthropic/claude-sonnet-4-6", None, 0.2, True),
        ("anthropic/claude-sonnet-4-6", "low", 0.2, False),
        ("anthropic/claude-sonnet-4-6", "off", 1.5, False),
        ("openrouter/anthropic/claude-opus-4.8", "off", 0.2, False),
        ("openai/gpt-6-sol", None, 0.2, False),
        ("openai/gpt-6-sol", "off", 0.2, True),
        ("openai/o3", None, 0.2, False),
        ("openai/gpt-4o", None, 1.5, True),
        ("groq/openai/gpt-oss-120b", "high", 0.2, True),
        ("kimi-coding/k3", None, 0.2, False),
    ],
)
def test_which_models_take_it(key, thinking, temperature, sent):
    candidate = Candidate(model=builtin_model(*key.split("/", 1)), thinking=thinking)
    assert (why_no_temperature(candidate, temperature) is None) == sent


def test_the_model_library_drops_none_that_is_shown_as_sent():
    for model in builtin_models("anthropic"):
        if anthropic_model_profile(model.id).get("anthropic_disallows_sampling_settings"):
            assert why_no_temperature(Candidate(model=model), 0.2), model.id


@pytest.mark.parametrize("value", ["warm", "0,2", "-1", "3", "true", "[1]"])
def test_a_value_that_is_no_temperature_is_named(project, value):
    role_file(project / ".pi", "r", f"temperature: {value}")
    view = load_overview(project).roles["r"]
    assert view.role.temperature is None and "from 0 to 2" in view.notes[0]
