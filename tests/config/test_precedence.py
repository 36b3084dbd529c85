import pytest

from flowboard.config.models.overview import load_overview
from flowboard.domain.errors import InputError
from tests.support.configs import (
    chain,
    custom,
    declare,
    home_folder,
    models_file,
    role_file,
    settings_file,
    write,
)

OWN, USER, SPARE, TEAM, TASK = "file/own", "user/pick", "spare/one", "team/pick", "task/pick"
THRIFT, THRIFT_2, LARGE = "thrift/one", "thrift/two", "large/one"


@pytest.fixture(autouse=True)
def reader(project):
    declare(OWN, USER, SPARE, TEAM, TASK, THRIFT, THRIFT_2, LARGE)
    role_file(project / ".pi", "reader", f"model: {OWN}\nthinking: medium")


def entry(model=None, thinking=None, fallbacks=None, profile=None):
    fields = {"model": model, "thinking": thinking, "fallbackModels": fallbacks, "profile": profile}
    return {name: value for name, value in fields.items() if value is not None}


def file(role=None, **profiles):
    return {"roles": {} if role is None else {"reader": role}, "profiles": profiles}


ON_THRIFT, LOW_THRIFT = entry(profile="thrift"), entry(THRIFT, "low")
CASES = {
    "the role file alone": (file(), file(), {}, [OWN], "medium"),
    "each field on its own, and an empty list is a value": (
        file(entry(USER, "high", [SPARE])), file(entry(TEAM, fallbacks=[])), {}, [TEAM], "high"),
    "a field beats its profile": (
        file(thrift=LOW_THRIFT), file(entry(thinking="high", profile="thrift")), {}, [THRIFT], "high"),
    "the project's profile beats the user's fields": (
        file(entry(USER, "high"), thrift=LOW_THRIFT), file(ON_THRIFT), {}, [THRIFT], "low"),
    "also those that the profile leaves unset": (
        file(entry(USER, "high", [SPARE]), thrift=entry(THRIFT)), file(ON_THRIFT), {}, [THRIFT], "medium"),
    "the user's field beats the user's profile": (
        file(entry(USER, profile="thrift"), thrift=LOW_THRIFT), file(), {}, [USER], "low"),
    "profiles of one name merge": (
        file(ON_THRIFT, thrift=LOW_THRIFT), file(thrift=entry(THRIFT_2)), {}, [THRIFT_2], "low"),
    "defining a profile is not picking it": (
        file(entry(USER, profile="thrift")), file(thrift=entry(THRIFT_2, "high")), {}, [USER], "high"),
    "a project field over the user's profile": (
        file(ON_THRIFT, thrift=entry(THRIFT, "low", [SPARE])), file(entry(thinking="high")), {},
        [THRIFT, SPARE], "high"),
    "one profile takes the other's place": (
        file(ON_THRIFT, thrift=LOW_THRIFT), file(entry(profile="large"), large=entry(LARGE)), {},
        [LARGE], "medium"),
    "an empty entry changes nothing": (file(entry(USER)), file({}), {}, [USER], "medium"),
    "the node's model keeps the fallbacks": (
        file(), file(entry(TEAM, "low", [SPARE])), {"model": TASK}, [TASK, SPARE], "low"),
    "the node's level, and no repeats": (
        file(), file(entry(TEAM, "low", [TEAM, SPARE])), {"thinking": "high"}, [TEAM, SPARE], "high"),
    "a suffix beats the role file": (file(), file(entry(f"{TEAM}:high")), {}, [TEAM], "high"),
    "a stated level beats a suffix": (
        file(), file(entry(TEAM, "low")), {"model": f"{TASK}:high"}, [TASK], "low"),
    "fallbacks alone follow the role file's model": (
        file(), file(entry(fallbacks=[SPARE])), {}, [OWN, SPARE], "medium"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_precedence(project, case):
    user, own, asked, models, level = CASES[case]
    models_file(home_folder(), **user)
    models_file(project / ".pi", **own)
    assert chain(project, "reader", **asked) == [f"{model}:{level}" for model in models]
    if not asked:
        view = load_overview(project).roles["reader"]
        assert ([view.model, *view.fallbacks], view.thinking) == (models, level)


def test_an_unknown_profile_stops_only_its_role(project):
    models_file(project / ".pi", **file(entry(profile="thrfit"), thrift=LOW_THRIFT))
    with pytest.raises(InputError, match=r"unknown profile, 'thrfit'\. Did you mean 'thrift'"):
        chain(project, "reader")
    assert chain(project, "scout", USER) == [USER]


def test_no_fallback_steps_in_for_an_unavailable_model(project):
    models_file(project / ".pi", **file(entry("graph-lab/gone", fallbacks=[SPARE])))
    with pytest.raises(InputError, match="'graph-lab/gone' is unavailable"):
        chain(project, "reader")


def test_a_broken_file_is_not_an_empty_one(project):
    path = write(project / ".pi/graph-models.json", '{"version": 1,\n "roles": {"reader": }}')
    with pytest.raises(InputError, match="column 22") as caught:
        chain(project, "reader")
    assert (caught.value.file, caught.value.line) == (path, 2)


def test_each_value_has_its_origin(project):
    models_file(home_folder(), **file(entry(profile="thrift"), thrift=entry(fallbacks=[SPARE])))
    models_file(project / ".pi", **file(entry(TEAM)))
    assert load_overview(project).roles["reader"].origin == {
        "role": "project",
        "tools": "project role",
        "model": "project",
        "thinking": "project role",
        "fallbackModels": "global profile thrift",
    }


def test_fallbacks_keep_their_own_suffix_and_the_unusable_are_dropped(project):
    declare("seeing/one", "seeing/two", "seeing/three", input=["text", "image"])
    fallbacks = ["gone/x", SPARE, "seeing/two:low", "seeing/two:max", "seeing/three"]
    models_file(project / ".pi", **file(entry("seeing/one:high", fallbacks=fallbacks)))
    assert chain(project, "reader") == ["seeing/one:high", "seeing/two:low", "seeing/three:medium"]
    assert len(load_overview(project).roles["reader"].notes) == 3


def test_the_supervisors_model_is_a_default_and_never_a_fallback(project):
    role_file(project / ".pi", "reader", f"model: {OWN}\nfallbackModels: {SPARE}")
    role_file(project / ".pi", "heir", "model: inherit")
    models_file(home_folder(), {"supervisor": entry(USER, "high")})
    assert [chain(project, role) for role in ("supervisor", "scout")] == [[f"{USER}:high"], [USER]]
    assert chain(project, "reader", TASK) == [OWN, SPARE]
    assert chain(project, "heir", TASK) == [TASK]


def test_the_model_flag_is_the_supervisors_outright(project):
    declare("plain/one", reasoning=False)
    models_file(home_folder(), {"supervisor": entry(USER, "high")})
    assert chain(project, "supervisor", "plain/one") == ["plain/one"]
    assert chain(project, "supervisor", f"{TASK}:low") == [f"{TASK}:low"]


def test_settings_come_after_the_models_file_and_around_the_role_file(project):
    sections = {"subagents": {"defaultModel": LARGE}, "graphAgents": {"defaultModel": THRIFT}}
    sections["graphAgents"] |= {"defaultThinking": "low", "agentOverrides": {"reader": {"model": USER}}}
    write(home_folder() / "settings.json", {"defaultProvider": "team", "defaultModel": "pick", **sections})
    assert chain(project, "reader") == [f"{USER}:medium"]
    assert chain(project, "scout") == [f"{THRIFT}:low"]
    assert chain(project, "supervisor") == [TEAM]


def test_a_bare_name_is_sought_under_a_provider_and_must_be_unique(project):
    assert chain(project, "scout", USER, model="two") == [THRIFT_2]
    assert chain(project, "scout", USER, model="pick") == [USER]
    role_file(project / ".pi", "reader", "model: pick\nmodelProvider: team")
    assert chain(project, "reader", USER) == [TEAM]
    with pytest.raises(InputError, match="could be spare/one, thrift/one, large/one"):
        chain(project, "scout", USER, model="one")


def test_a_level_that_the_model_lacks_is_an_error_unless_nobody_stated_it(project):
    declare("plain/one", reasoning=False)
    write(home_folder() / "settings.json", {"defaultThinkingLevel": "high"})
    assert chain(project, "scout", "plain/one") == ["plain/one"]
    assert chain(project, "scout", USER) == [f"{USER}:high"]
    with pytest.raises(InputError, match="no thinking level 'medium'; it has off"):
        chain(project, "reader", model="plain/one")
    with pytest.raises(InputError, match="no thinking level 'xhigh'"):
        chain(project, "reader", thinking="xhigh")
    settings_file(home_folder(), maxThinking="low")
    with pytest.raises(InputError, match="above maxThinking"):
        chain(project, "reader")


def test_a_projects_model_replaces_the_users_whole(project):
    models_file(home_folder(), models=[custom(input=["text", "image"])])
    models_file(project / ".pi", models=[custom(baseUrl="http://localhost:9/v1", auth={"type": "none"})])
    model = load_overview(project).snapshot.models["graph-lab/m"]
    assert (model.base_url, model.auth.type, model.images) == ("http://localhost:9/v1", "none", False)


def test_the_agent_folder_can_be_moved(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "elsewhere"))
    models_file(tmp_path / "elsewhere", {"reader": {"model": "graph-lab/m"}}, models=[custom()])
    assert chain(project, "reader") == ["graph-lab/m:medium"]
