import json

import pytest

from flowboard.config.research import research_settings, trust_entries
from flowboard.config.trust import TrustRequest, set_trusted
from flowboard.domain.errors import InputError


def write(folder, **research):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps({"theme": "dark", "flowboard": research}, indent=2))


@pytest.mark.parametrize(
    ("environment", "provider", "url"),
    [
        ({}, "ddgs", ""),
        ({"TAVILY_API_KEY": "the-key"}, "tavily", "https://api.tavily.com"),
        ({"BRAVE_API_KEY": "the-key", "SEARXNG_URL": "http://s.test"}, "searxng", "http://s.test"),
        (
            {"FLOWBOARD_SEARCH": "Brave", "SEARXNG_URL": "http://s.test"},
            "brave",
            "https://api.search.brave.com",
        ),
    ],
)
def test_the_environment_picks_the_service_and_no_key_is_kept(
    project, monkeypatch, environment, provider, url
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    settings = research_settings(project)
    assert (settings["search"]["provider"], settings["search"]["url"]) == (provider, url)
    assert "the-key" not in json.dumps(settings)


def test_the_project_overlays_the_global_file(project, isolated, monkeypatch):
    checks = {"evidence": {"min": 2}}
    write(
        isolated / ".pi/agent",
        search={"url": "http://s.test"},
        allowedHosts=["a.test"],
        quality={"checks": checks},
    )
    write(
        project / ".pi",
        search={"provider": "tavily", "perMinute": 5},
        quality={"checks": {"review": {"min": 0}}},
    )
    monkeypatch.setenv("FLOWBOARD_ALLOWED_HOSTS", "b.test:81, 10.0.0.0/8")
    assert research_settings(project) == {
        "search": {
            "provider": "tavily",
            "url": "https://api.tavily.com",
            "key_variable": "TAVILY_API_KEY",
            "per_minute": 5,
        },
        "encoding": None,
        "allowed_hosts": ["b.test:81", "10.0.0.0/8", "a.test"],
        "quality": [
            [str(isolated / ".pi/agent/settings.json"), {"checks": checks}],
            [str(project / ".pi/settings.json"), {"checks": {"review": {"min": 0}}}],
        ],
    }


@pytest.mark.parametrize(
    ("asked", "changed"),
    [
        ({"allowedHosts": ["a.test"]}, {"allowedHosts": ["a.test", "b.test"]}),
        ({"search": {"url": "http://s.test"}}, {"search": {"url": "http://s.test", "provider": "brave"}}),
    ],
)
def test_a_projects_hosts_and_search_url_need_trust_and_again_when_they_change(project, asked, changed):
    write(project / ".pi", **asked)
    assert ".test" not in json.dumps(research_settings(project))
    set_trusted(project, map(TrustRequest, trust_entries(project)))
    assert ".test" in json.dumps(research_settings(project))
    write(project / ".pi", **changed)
    assert ".test" not in json.dumps(research_settings(project))


@pytest.mark.parametrize(
    ("research", "complaint"),
    [
        ({"search": {"provider": "searx"}}, r":5: .*Did you mean 'searxng'"),
        ({"search": {"provider": "searxng"}}, "SEARXNG_URL"),
        ({"search": {"url": "localhost:8888"}}, "such as http://"),
        ({"search": {"url": "http://me:word@s.test"}}, "no password"),
        ({"allowedHosts": ["*"]}, "is not a host"),
        ({"allowedhosts": []}, "Did you mean 'allowedHosts'"),
    ],
)
def test_a_mistake_is_named(project, isolated, research, complaint):
    write(isolated / ".pi/agent", **research)
    with pytest.raises(InputError, match=complaint):
        research_settings(project)
