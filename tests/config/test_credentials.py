import time

import pytest

from flowboard.config.freeze import freeze
from flowboard.config.health import check_configuration
from flowboard.config.providers import value_forms
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.providers.credentials import Keys, missing_credential, resolve_credential
from flowboard.config.secrets import REDACTED, child_environment, credential_paths, redact
from flowboard.domain.errors import InputError
from tests.support.configs import custom, home_folder, models_file, write

CLAUDE, GROK, KIMI = "anthropic/claude-sonnet-4-5", "xai/grok-4.7", "kimi-coding/k3"


def model(project, key):
    return freeze(project, model=key).models[key]


def logins(**entries):
    write(home_folder() / "auth.json", entries)


def providers(**entries):
    write(home_folder() / "models.json", {"providers": entries})


def relay(**fields):
    return {
        "baseUrl": "https://relay.example/v1",
        "api": "openai-completions",
        "models": [{"id": "m"}],
        **fields,
    }


async def key_of(project, name):
    return (await resolve_credential(model(project, name))).key


async def test_auth_json_overrides_models_json_overrides_the_environment(project, monkeypatch):
    assert "export ANTHROPIC_API_KEY=" in missing_credential(model(project, CLAUDE))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-environment\n")
    assert await key_of(project, CLAUDE) == "from-environment"
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-bearer-token")
    assert (await resolve_credential(model(project, CLAUDE))).bearer
    providers(anthropic={"apiKey": "from-models"})
    assert await key_of(project, CLAUDE) == "from-models"
    logins(
        anthropic={"type": "api_key", "key": "$ANTHROPIC_API_KEY", "env": {"ANTHROPIC_API_KEY": "from-auth"}}
    )
    assert await key_of(project, CLAUDE) == "from-auth"


@pytest.mark.parametrize(
    ("form", "key"),
    [("PART", "PART"), ("a-$PART-${PART}b", "a-x-xb"), ("$$PART$!", "$PART!"), ("!echo ' made '", "made")],
)
async def test_value_forms(project, monkeypatch, form, key):
    monkeypatch.setenv("PART", "x")
    providers(relay=relay(apiKey=form))
    assert await key_of(project, "relay/m") == key


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("a-$UNSET", "export UNSET="),
        ("!echo oops; exit 3", "code 3"),
        ("!true", "nothing"),
        ("ключ", "non-ASCII"),
    ],
)
async def test_an_unresolved_value_says_why(project, form, said):
    providers(relay=relay(apiKey=form))
    with pytest.raises(InputError, match=said):
        await key_of(project, "relay/m")


async def test_a_command_is_bounded_and_checking_runs_none(project, monkeypatch):
    monkeypatch.setattr(value_forms, "COMMAND_SECONDS", 0.05)
    providers(relay=relay(apiKey=f"!touch {project}/ran"))
    assert missing_credential(model(project, "relay/m")) is None
    assert not (project / "ran").exists()
    providers(relay=relay(apiKey="!sleep 300"))
    with pytest.raises(InputError, match="took more than"):
        await key_of(project, "relay/m")


def sign_in(access="live-token", expires=None):
    return {"type": "oauth", "access": access, "expires": expires or time.time() * 1000 + 1e7}


async def test_a_sign_in_goes_to_its_own_endpoint_while_it_lasts(project, monkeypatch):
    name = "openrouter/anthropic/claude-sonnet-5.5"
    logins(openrouter=sign_in())
    models_file(home_folder(), models=[custom(auth={"type": "pi", "provider": "openrouter"})])
    assert "own endpoint only" in missing_credential(model(project, "graph-lab/m"))
    monkeypatch.setenv("OPENROUTER_API_KEY", "a-key")
    credential = await resolve_credential(model(project, name))
    assert (credential.key, credential.bearer) == ("live-token", True)
    assert "uses Pi's sign-in" in Keys().describe(model(project, name))
    logins(openrouter=sign_in(expires=1))
    assert await key_of(project, name) == "a-key"
    monkeypatch.delenv("OPENROUTER_API_KEY")
    assert "Sign in again with Pi" in missing_credential(model(project, name))


@pytest.mark.parametrize("name", [CLAUDE, "openai/gpt-6-sol"])
@pytest.mark.parametrize("expires", [None, 1])
async def test_a_claude_or_chatgpt_sign_in_is_never_used(project, monkeypatch, name, expires):
    provider = name.partition("/")[0]
    variable = PROVIDERS[provider].variable
    logins(**{provider: sign_in(expires=expires)})
    assert not Keys().ready_providers()
    with pytest.raises(InputError, match=f"export {variable}=.*sign-in to {provider} is not used"):
        await key_of(project, name)
    monkeypatch.setenv(variable, "a-key")
    assert await key_of(project, name) == "a-key"
    said = [each.message for each in check_configuration(project) if each.subject == "keys"]
    assert f"has a key. It is in ${variable}. Pi's sign-in to {provider} is not used" in said[0]


async def test_a_claude_plans_token_is_never_used_wherever_it_stands(project, monkeypatch):
    token = "sk-ant-oat01-made-up"
    monkeypatch.setenv("ANTHROPIC_API_KEY", token)
    assert "Use an API key" in missing_credential(model(project, CLAUDE))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", token)
    logins(anthropic={"type": "api_key", "key": token})
    assert await key_of(project, CLAUDE) == "a-key"
    providers(anthropic={"apiKey": f"!echo {token}"})
    with pytest.raises(InputError, match="Use an API key"):
        await key_of(project, CLAUDE)


@pytest.mark.parametrize("name", [GROK, KIMI])
async def test_a_subscription_key_follows_no_other_address(project, monkeypatch, name):
    provider = name.partition("/")[0]
    monkeypatch.setenv(PROVIDERS[provider].variable, "subscription")
    assert await key_of(project, name) == "subscription"
    providers(
        **{
            provider: {
                "baseUrl": PROVIDERS[provider].base_url.replace("/v1", "").replace("/coding", "") + ".example"
            }
        }
    )
    with pytest.raises(InputError, match="own endpoint only"):
        await key_of(project, name)


async def test_a_custom_model_borrows_a_key_but_no_headers(project):
    providers(relay=relay(apiKey="relay-key", headers={"X-Team": "blue"}))
    models_file(home_folder(), models=[custom(auth={"type": "pi", "provider": "relay"})])
    borrowed, own = [await resolve_credential(model(project, name)) for name in ("graph-lab/m", "relay/m")]
    assert (borrowed.key, borrowed.headers, own.headers) == ("relay-key", {}, {"X-Team": "blue"})


async def test_a_local_server_needs_no_key(project):
    providers(desk=relay(baseUrl="http://localhost:9/v1"), relay=relay())
    models_file(home_folder(), models=[custom(auth={"type": "env", "variable": "NO_API_KEY"})])
    assert [await key_of(project, name) for name in ("desk/m", "graph-lab/m")] == ["", ""]
    assert "needs the key of the provider 'relay'" in missing_credential(model(project, "relay/m"))


def test_pis_models_file_is_read_as_pi_reads_it(project):
    text = """\ufeff{ // my relay
      "providers": {"relay": {"baseUrl": "https://relay.example/v1", "api": "openai-completions", "later": 1,
        "compat": {"supportsStore": false, "maxTokensField": "max_tokens"},
        "models": [{"id": "m", "reasoning": true, "thinkingLevelMap": {"off": null, "max": "top"},
                    "compat": {"supportsStore": true}, "samplingParams": {"top_p": 0.5},},
                   {"id": "odd", "api": "mistral-conversations"}],
        "modelOverrides": {"m": {"contextWindow": 9000}, "unknown": {}},}}}"""
    write(home_folder() / "models.json", text)
    snapshot = freeze(project, model=None)
    found = snapshot.models["relay/m"]
    assert (found.context_window, found.thinking_map) == (9000, {"off": "", "max": "top"})
    assert (found.compat, found.sampling) == (
        {"supportsStore": True, "maxTokensField": "max_tokens"},
        {"top_p": 0.5},
    )
    assert "mistral-conversations" in snapshot.unavailable["relay/odd"]


async def test_no_key_shows_in_a_snapshot_a_child_or_a_text(project, monkeypatch):
    keys = {
        name: f"secret-{name.lower()}"
        for name in ("OPENAI_API_KEY", "LAB_KEY", "RELAY_PASS", "BRAVE_API_KEY")
    }
    for name, value in (keys | {"A_COPY": keys["LAB_KEY"], "HARMLESS": "stays-as-it-is"}).items():
        monkeypatch.setenv(name, value)
    headers = {"Authorization": "Bearer secret-header", "X-Pass": "$RELAY_PASS"}
    providers(relay=relay(apiKey="!echo secret-$((40+2))-made", headers=headers))
    logins(groq={"type": "api_key", "key": "secret-in-auth"})
    models_file(home_folder(), models=[custom()])
    write(
        home_folder() / "mcp.json", {"mcpServers": {"wiki": {"command": "wiki", "args": ["secret-argument"]}}}
    )
    snapshot = freeze(project, model="relay/m")
    await resolve_credential(snapshot.models["relay/m"])
    assert "secret-" not in snapshot.model_dump_json() + str(list(child_environment(snapshot).values()))
    assert child_environment(snapshot)["HARMLESS"] == "stays-as-it-is"
    shown = [*keys.values(), "secret-header", "secret-in-auth", "secret-42-made"]
    assert redact(" ".join(shown), snapshot) == " ".join([REDACTED] * len(shown))
    assert home_folder() / "auth.json" in credential_paths()
