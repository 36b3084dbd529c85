import json

import pytest

from flowboard.config.models.model_file import is_loopback, read_models
from flowboard.domain.errors import InputError
from tests.support.configs import custom, models_file, write

SECRET = "sk-written-by-mistake"


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_models(path)
    assert caught.value.file == path
    return caught.value


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"model": "k3"}, "roles.reader.model: should be a full name"),
        ({"model": None}, "roles.reader.model: should not be null"),
        ({"thinking": False}, "roles.reader.thinking: should be 'off', 'minimal'"),
        ({"fallbackModel": []}, "no such field. Did you mean 'fallbackModels'?"),
        ({"fallbackModels": "a/b"}, "should be a list"),
        ({"fallbackModels": ["a/b", "a/b"]}, "twice"),
        ({"fallbackModels": [f"a/{n}" for n in range(64)]}, "at most 63"),
        ({"profile": "Cheap"}, "roles.reader.profile: a name has only lower-case"),
    ],
)
def test_a_bad_role_entry_is_named_with_its_line(project, entry, said):
    error = refusal(models_file(project, {"reader": entry}))
    assert said in error.message
    assert error.line == 5


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"provider": "openai"}, "provider: should be graph-"),
        ({"id": "two words"}, "id: should be an id"),
        ({"name": " "}, "name: should not be blank"),
        ({"api": "chat"}, "api: should be 'openai-completions'"),
        ({"baseUrl": "ftp://lab.example"}, "baseUrl: should be an address"),
        ({"baseUrl": f"https://me:{SECRET}@lab.example"}, "no user name"),
        ({"baseUrl": f"https://lab.example/?key={SECRET}"}, "query"),
        ({"input": []}, "input: should have at least 1"),
        ({"maxTokens": 64_001}, "maxTokens: should not be more than contextWindow"),
        ({"contextWindow": True}, "contextWindow: should be a valid integer"),
        ({"cost": {"input": 1, "output": 1}}, "cost.cacheRead: this field is required"),
        ({"apiKey": SECRET}, "apiKey: there is no such field"),
        ({"auth": {"type": "env", "key": SECRET}}, "never holds a key"),
        ({"auth": {"type": "env", "variable": SECRET}}, "never the key"),
        ({"auth": {"type": "env"}}, "takes a variable"),
        ({"auth": {"type": "pi", "provider": "xai"}}, "never go to a custom endpoint"),
        ({"auth": {"type": "env", "variable": "KIMI_API_KEY"}}, "never go to a custom endpoint"),
    ],
)
def test_a_bad_model_is_named_and_no_key_is_repeated(project, fields, said):
    error = refusal(models_file(project, models=[custom(**fields)]))
    assert error.message.startswith("models.")
    assert said in error.message
    assert SECRET not in str(error)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('{"version": 1,\n"roles": {},\n"profiles": {},}', 3, "no comma after the last"),
        ('{\n// mine\n"version": 1}', 2, "no comments"),
        ("{\n“version”: 1}", 2, "double quotes"),
        ("", 1, "not valid JSON"),
        ("[]", 1, "one JSON object"),
        ('{"version": 2, "roles": {}, "profiles": {}}', 1, "version"),
        ('{"version": 1, "roles": {}}', 1, "profiles: this field is required"),
        ('{"version": 1, "profiles": {},\n"roles": {},\n"roles": {}}', 3, "already on line 2"),
        (
            json.dumps({"version": 1, "roles": {}, "profiles": {}, "models": {"m": custom()}}),
            1,
            "'graph-lab/m'",
        ),
    ],
)
def test_a_broken_file_says_where_and_why(project, text, line, said):
    error = refusal(write(project / "graph-models.json", text))
    assert (error.line, said in error.message) == (line, True)


def test_a_file_from_windows_reads_the_same(project):
    path = models_file(project, {"资料员": {"model": "a/b/c:7b"}}, models=[custom(source="by hand")])
    clean = read_models(path)
    write(path, "\ufeff" + path.read_text().replace("\n", "\r\n").replace("64000", "64000.0"))
    assert read_models(path) == clean
    assert clean.roles["资料员"].model == "a/b/c:7b"


def test_reading_makes_no_file_and_a_dead_link_is_no_absence(project):
    path = project / "graph-models.json"
    assert read_models(path).roles == {}
    assert not list(project.iterdir())
    path.symlink_to("gone.json")
    assert "link to nothing" in refusal(path).message


def test_only_this_machine_is_loopback():
    assert all(map(is_loopback, ["http://localhost:1/v1", "http://127.0.0.2", "http://[::1]:8/v1"]))
    lookalikes = ["http://localhost.example", "http://127.0.0.1.example", "http://127.0.0.1@lab.example"]
    assert not any(map(is_loopback, [*lookalikes, "http://lab.example\\@localhost", "http://10.0.0.1"]))
