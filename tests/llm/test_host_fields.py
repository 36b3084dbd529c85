"""Fields that only some hosts take, the built-in models' limits, and the clouds' addresses."""

import json
from contextlib import aclosing, contextmanager

import pytest
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.credentials import Credentials
from pydantic_ai.profiles.anthropic import anthropic_model_profile

from flowboard.config.models.builtin_models import builtin_model, builtin_models
from flowboard.config.models.first_model import local_model
from flowboard.config.models.model_file import CustomModel
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Candidate
from flowboard.domain.models.thinking import levels_of
from flowboard.llm import transport
from flowboard.llm.apis import anthropic, cache_routing, google, openai_compat
from flowboard.llm.client import Clients
from flowboard.llm.request import CompletionRequest
from tests.support.asking import HELLO, ask, model_at
from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import ModelServer, call, say

NEW_FIELDS = ("prompt_cache_key", "x-session-id", "eager_input_streaming", "summarized", "tool_stream")


@pytest.fixture
def server():
    with ModelServer(lambda _: say("ok")) as server:
        yield server


@contextmanager
def taken_for(host):
    """Requests still go to loopback, but are made as for `host`."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (anthropic, cache_routing, google, openai_compat, transport):
            patch.setattr(module, "host_of", lambda _: host)
        yield


async def sent(server, model, **fields):
    assert (await ask(model, **fields)).outcome.text == "ok"
    return server.requests[-1]


@pytest.mark.parametrize(
    ("host", "api", "fields"),
    [
        ("api.openai.com", "openai-responses", ["prompt_cache_key"]),
        ("api.openai.com", "openai-completions", ["prompt_cache_key"]),
        ("api.x.ai", "openai-responses", ["prompt_cache_key"]),
        ("openrouter.ai", "openai-completions", ["x-session-id"]),
        ("openrouter.ai", "anthropic-messages", ["x-session-id"]),
        ("api.anthropic.com", "anthropic-messages", ["eager_input_streaming", "summarized"]),
        ("api.z.ai", "openai-completions", ["tool_stream"]),
        ("api.z.ai", "anthropic-messages", []),
        ("relay.test", "openai-completions", []),
        ("relay.test", "openai-responses", []),
    ],
)
async def test_each_host_gets_only_the_fields_that_it_takes(server, host, api, fields):
    with taken_for(host):
        request = await sent(
            server, model_at(server, api, id="claude-sonnet-5-5", reasoning=True), cache_key="k"
        )
    text = f"{json.dumps(request.body)} {request.headers}"
    assert [name for name in NEW_FIELDS if name in text] == fields


async def test_no_summary_is_asked_of_thinking_that_is_off(server):
    model = model_at(server, "anthropic-messages", id="claude-sonnet-5-5", reasoning=True)
    with taken_for("api.anthropic.com"):
        assert (await sent(server, model, thinking="off")).body["thinking"] == {"type": "between_tools"}


async def test_the_cache_key_lasts_through_turns_and_attempts_and_names_nothing(project):
    script = in_turn(say(calls=[call("ls")]), say("done"))
    with Attempts(project, script, compat={"promptCacheKeyMode": "enabled"}) as server:
        await server.run()
        await server.run(2)
    [key] = {request.body["prompt_cache_key"] for request in server.requests}
    assert len(server.requests) == 3 and len(bytes.fromhex(key)) == 16


async def test_a_local_server_is_sent_the_limit_that_ollama_reads(server):
    local = CustomModel.model_validate(local_model(server.base_url(""), "m")).definition()
    body = (await sent(server, local)).body
    assert body["max_tokens"] == 4096 and "max_completion_tokens" not in body
    assert "max_tokens" not in (await sent(server, model_at(server))).body


async def test_together_gets_a_switch_and_no_effort(server):
    model = builtin_model("together", "moonshotai/Kimi-K3").model_copy(update={"base_url": server.url})
    for level in ("off", "high"):
        body = (await sent(server, model, thinking=level)).body
        assert body["reasoning"] == {"enabled": level != "off"} and "reasoning_effort" not in body


def test_built_in_limits_and_levels():
    assert builtin_model("xai", "grok-4.3").max_tokens == 30_000
    assert {builtin_model("google", f"gemini-4-{name}").max_tokens for name in ("argon", "carbon")} == {
        32_768
    }
    assert "off" not in levels_of(builtin_model("openrouter", "anthropic/claude-sonnet-5.5"))
    plan, paid = (builtin_model(provider, "glm-5.3").base_url for provider in ("zai", "zai-api"))
    assert paid == plan.replace("/coding", "") != plan


def test_claudes_abilities_agree_with_pydantic_ais_profiles():
    for model in builtin_models("anthropic"):
        profile = anthropic_model_profile(model.id)
        assert model.max_tokens <= (profile.get("anthropic_max_output_tokens") or 32_000), model.id
        assert not (profile.get("thinking_always_enabled") and "off" in levels_of(model)), model.id


@pytest.mark.parametrize(
    "path",
    ["", "/openai/", "/openai/v1", "/openai/responses", "/openai/v1/responses", "/openai/deployments/d"],
)
async def test_azure_takes_the_addresses_that_its_portal_shows(server, path):
    request = await sent(server, model_at(server, "azure-openai-responses", base_url=server.url + path))
    assert (request.path, request.model) == ("/openai/v1/responses", "m")


@pytest.mark.parametrize(
    ("host", "path", "place"),
    [
        ("europe-west4-aiplatform.googleapis.com", "", "projects/own/locations/europe-west4"),
        ("aiplatform.googleapis.com", "/v1", "projects/own/locations/global"),
        ("aiplatform.googleapis.com", "/v1/projects/p/locations/us", "projects/p/locations/us"),
    ],
)
async def test_vertex_uses_the_login_with_its_project_and_the_hosts_region(
    server, monkeypatch, host, path, place
):
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("made-up-token"), "own"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("GEMINI_API_KEY", "for-another-service")
    for name in ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"):
        monkeypatch.delenv(name, raising=False)
    with taken_for(host):
        model = model_at(server, "google-vertex", base_url=server.url + path)
        request = await sent(server, model, credential=Credential())
    assert request.path.startswith(f"/v1/{place}/publishers/google/models/m:streamGenerateContent")
    assert request.headers["authorization"] == "Bearer made-up-token"
    assert "x-goog-api-key" not in request.headers


async def test_a_missing_or_revoked_google_login_pauses_until_it_is_put_right(server, monkeypatch):
    logins = []

    def find_login(**_):
        if not logins:
            raise DefaultCredentialsError
        return logins[0], "own"

    monkeypatch.setattr("google.auth.default", find_login)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    request = CompletionRequest(Candidate(model=model_at(server, "google-vertex")), "", HELLO, 100)
    with taken_for("aiplatform.googleapis.com"):
        async with aclosing(Clients()) as clients:
            missing = (await clients.ask(request, Credential(), print)).outcome
            logins.append(Credentials(None))  # it has nothing to get a token with
            revoked = (await clients.ask(request, Credential(), print)).outcome
    assert (missing.kind, revoked.kind) == ("auth", "auth")
    assert "gcloud auth" in missing.message and "was refused" in revoked.message
