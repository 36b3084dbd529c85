import pytest

from flowboard.config.freeze import freeze
from flowboard.config.models.overview import load_overview
from flowboard.domain.errors import InputError
from tests.support.configs import chain, declare, home_folder, models_file, role_file, write
from tests.support.runs import cli, write_graph


def settings(**subagents):
    chosen = {"defaultProvider": "lab", "defaultModel": "small", "subagents": subagents}
    write(home_folder() / "settings.json", chosen)


@pytest.fixture
def view(project):
    declare("lab/small", "lab/large")
    settings()

    def of(header):
        role_file(project / ".pi", "r", header)
        return load_overview(project).roles["r"]

    return of


@pytest.mark.parametrize("alias", ["opus", "Opus", "opus[1m]", "opusplan", "relay/opus"])
def test_an_alias_is_the_newest_of_its_line(view, alias):
    ids = ("claude-3-opus", "claude-opus-4-20250514", "claude-opus-4-10-fast", "claude-opus-4-10")
    declare(*(f"relay/{each}" for each in (*ids, "claude-opus-4-9", "claude-sonnet-9")))
    role = view(f"model: {alias}:high")
    assert (role.model, role.thinking, role.problems) == ("relay/claude-opus-4-10", "high", [])
    assert role.notes == [f"'{alias}:high' stands for relay/claude-opus-4-10:high."]


def test_only_a_provider_with_a_key_counts(view, project, monkeypatch):
    role = view("model: sonnet\nfallbackModels: haiku, lab/large")
    assert (role.model, role.fallbacks, role.problems) == ("lab/small", ["lab/large"], [])
    assert role.origin["model"] == "the supervisor's"
    assert "so it runs on the supervisor's model, lab/small" in role.notes[0]
    assert role.notes[1].startswith("not a fallback: 'haiku'")
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-0123456789")
    assert chain(project, "r")[0].startswith("openrouter/anthropic/claude-sonnet-")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789")
    assert chain(project, "r")[0].startswith("anthropic/claude-sonnet-")


def test_the_supervisors_provider_is_preferred_and_a_declared_name_is_no_alias(view):
    declare(
        "early/claude-opus-9", "zoo/claude-opus-9", "lab/claude-opus-4", "zoo/haiku", "zoo/claude-haiku-4"
    )
    assert view("model: opus").model == "lab/claude-opus-4"
    assert view("model: opus\nmodelProvider: zoo").model == "zoo/claude-opus-9"
    assert view("model: haiku").model == "zoo/haiku"


@pytest.mark.parametrize("scope", [{"denyFamilies": ["claude"]}, {"enforce": True, "allow": ["lab/*"]}])
def test_an_alias_never_leads_to_a_forbidden_model(view, scope):
    declare("relay/claude-opus-4")
    settings(modelScope=scope)
    role = view("model: opus, lab/large")
    assert (role.model, role.problems) == ("lab/large", [])
    assert "so it runs on lab/large" in role.notes[0]


def test_a_project_needs_trust_to_give_the_supervisor_a_denied_family_by_alias(view, project):
    declare("relay/claude-opus-4")
    settings(modelScope={"denyFamilies": ["claude"]})
    role_file(project / ".pi", "supervisor", "fallbackModels: opus")
    assert chain(project, "supervisor") == ["lab/small"]


def test_a_person_who_asks_for_an_alias_gets_it_or_an_error(view, project):
    with pytest.raises(InputError, match="'opus' is not a model's name"):
        freeze(project, model="opus")
    declare("relay/claude-opus-4")
    assert chain(project, "supervisor", "opus:low") == ["relay/claude-opus-4:low"]
    assert chain(project, "writer", model="opus:low") == ["relay/claude-opus-4:low"]


def test_what_is_left_out_shows_in_the_listing_its_json_and_a_dry_run(view, project):
    view("model: opus\nfallbackModels: lab/gone")
    models_file(
        project / ".pi", {"scuot": {"model": "lab/large"}, "writer": {"fallbackModels": ["lab/lost"]}}
    )
    settings(agentOverrides={"nobody": {}})
    graph = write_graph(project, "goal: g\nnodes: [{id: n, role: r, task: t}]")
    for command in (
        ["models", "list"],
        ["models", "list", "--json"],
        ["run", graph, "--dry-run"],
        ["doctor"],
    ):
        printed = cli(*command)
        assert printed.exit_code == 0 and "'lab/lost' is unavailable" in printed.stdout
        for words in ("'lab/gone' is unavailable", "sets 'scuot'", "sets 'nobody'", "'opus' stands for no"):
            assert words in printed.stdout, command
