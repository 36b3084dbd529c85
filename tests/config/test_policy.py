import json
import re

import pytest

from flowboard.bundled import MANUAL
from flowboard.config.freeze import denied_now, freeze
from flowboard.config.models.model_labels import labels_of
from flowboard.domain.errors import InputError
from flowboard.domain.models.routing import denied_families
from tests.support.configs import chain, declare, home_folder, models_file, settings_file, write

GPT, GLM, FLASH, KIMI, GROK = "hub/gpt-5", "hub/glm-5.3", "hub/glm-5.3-flash", "plan/k3", "hub/grok-4.7"
SOURCE = {
    "urls": ["https://docs.example/m"],
    "checkedAt": "2026-11-02",
    "validationStatus": "tool-protocol-verified",
}


@pytest.fixture(autouse=True)
def known(project):
    declare(GPT, GLM, FLASH, KIMI, GROK, "hub/glm-5.2", "other/glm-5.3")


def test_denials_are_a_union_that_nothing_shrinks(project):
    def scope(*families, **more):
        return {"modelScope": {"denyFamilies": families, **more}}

    write(home_folder() / "settings.json", {"subagents": scope("GPT"), "graphAgents": scope("grok")})
    own = scope(enforce=False, allow=[GPT], agents={"scout": {"denyFamilies": ["kimi"]}})
    write(project / ".pi/settings.json", {"subagents": scope("mimo"), "graphAgents": own})
    snapshot = freeze(project, model=None)
    assert (
        denied_families(snapshot, "scout") == denied_now(project, "scout") == ("gpt", "grok", "kimi", "mimo")
    )
    assert denied_families(snapshot, "worker") == ("gpt", "grok", "mimo")


@pytest.mark.parametrize("spelling", [GPT, "gpt-5", "HUB/GPT-5:high", "inherit", None])
def test_a_denied_model_is_refused_however_it_is_reached(project, spelling):
    settings_file(home_folder(), modelScope={"denyFamilies": ["gpt"]})
    with pytest.raises(InputError, match="denyFamilies"):
        chain(project, "scout", GPT, model=spelling)


def test_a_denied_fallback_is_dropped_and_the_supervisor_is_exempt(project):
    settings_file(home_folder(), modelScope={"denyFamilies": ["gpt"]})
    models_file(project / ".pi", {"scout": {"model": GLM, "fallbackModels": [GPT, KIMI]}})
    assert chain(project, "scout") == [GLM, KIMI]
    assert chain(project, "supervisor", GPT) == [GPT]


def test_a_denial_outlasts_a_broken_edit(project):
    path = settings_file(home_folder(), modelScope={"denyFamilies": ["gpt"]})
    assert denied_now(project, "scout") == ("gpt",)
    write(path, "{")
    assert denied_now(project, "scout") == ("gpt",)
    settings_file(home_folder(), modelScope={"denyFamilies": ["gpt*"]})
    with pytest.raises(InputError, match=r"denyFamilies\.0"):
        freeze(project, model=None)


def test_allow_lists_bind_when_enforced_and_inherit_adds_no_fallback(project):
    scope = {"allow": ["hub/GLM-*", "inherit"], "agents": {"writer": {"allow": [FLASH]}}}
    settings_file(home_folder(), modelScope=scope)
    assert chain(project, "scout", KIMI, model=GROK) == [GROK]
    settings_file(home_folder(), modelScope=scope | {"enforce": True})
    assert chain(project, "scout", KIMI) == [KIMI]
    assert chain(project, "scout", KIMI, model=GLM) == [GLM]
    for role, model in (("scout", GROK), ("writer", GLM)):
        with pytest.raises(InputError, match=r"outside modelScope\.allow"):
            chain(project, role, KIMI, model=model)


def policy(*candidates, switches=5, top=None, **profile):
    entries = [
        {"level": "L1", **(each if isinstance(each, dict) else {"model": each})} for each in candidates
    ]
    profile = {
        "roles": ["reviewer"],
        "candidates": entries,
        "budget": {"modelDegradations": switches},
        **profile,
    }
    fixed = {"schemaVersion": 1, "enforcement": "graph-admission", "quarantinedProviderDomains": []}
    write(home_folder() / "routing-policy.json", fixed | {"profiles": {"checks": profile}} | (top or {}))


def labelled(model, **changes):
    labels = labels_of(model)._asdict()
    return {"model": model, **labels, "releaseStatus": "stable", "metadataSource": SOURCE, **changes}


def latest(*candidates, approved=None, **more):
    approved = approved or [each["model"] for each in candidates]
    policy(*candidates, latestPolicy="latest-per-tier", approvedLatestIds=approved, **more)


def test_the_first_fit_candidate_leads_and_the_budget_cuts_the_chain(project):
    quarantine = {"quarantinedProviderDomains": ["plan"], "modelLifecycleAudit": {"pending": [GPT]}}
    policy(KIMI, "hub/absent", {"model": GLM, "thinking": "high"}, FLASH, GROK, switches=1, top=quarantine)
    assert chain(project, "reviewer") == [f"{GLM}:high", FLASH]
    assert chain(project, "reviewer", model=FLASH) == [FLASH, GROK]
    with pytest.raises(InputError, match="not a candidate"):
        chain(project, "reviewer", model=GPT)
    with pytest.raises(InputError, match="at thinking 'high', not 'low'"):
        chain(project, "reviewer", model=GLM, thinking="low")


def test_constraints_and_the_whole_pool(project):
    able = {"capabilities": {"tools": True}}
    candidates = [
        {"model": GLM, **able},
        KIMI,
        {"model": GROK, "level": "L3", **able},
        {"model": FLASH, **able},
    ]
    policy(*candidates, candidatePool="all-compatible", constraints={"maximumAutomaticFallback": "L2"})
    assert chain(project, "reviewer", model=FLASH) == [FLASH, GLM]
    policy(GLM, constraints={"requiredInputModalities": ["image"]})
    with pytest.raises(InputError, match="does not take image"):
        chain(project, "reviewer")


def test_the_companion_file_gives_roles_their_profile(project):
    policy(GLM, roles=[])
    capability = {"capabilityId": "look", "agent": "scout", "routingProfile": "checks"}
    write(home_folder() / "subagent-capabilities.json", {"schemaVersion": 1, "capabilities": [capability]})
    assert [chain(project, role, KIMI) for role in ("scout", "reviewer")] == [[GLM], [KIMI]]


def test_a_reviewer_is_of_another_family_than_its_producers(project):
    policy(GLM, KIMI, FLASH, GROK, constraints={"requireCrossFamilyFromProducers": True})
    assert chain(project, "reviewer", producers=["other/GLM-4"]) == [KIMI, GROK]
    assert chain(project, "reviewer", producers=["x/kimi-k2"]) == [GLM, FLASH, GROK]
    assert chain(project, "reviewer", GPT) == [GPT]
    with pytest.raises(InputError, match="same family"):
        chain(project, "reviewer", producers=[GLM, KIMI, GROK])
    policy(GLM, KIMI, constraints={"requireCrossFamilyFromProducers": True, "producerSource": "active_main"})
    assert chain(project, "reviewer", FLASH) == [KIMI]


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        ("k3", ("kimi", "coding", "k3")),
        ("mimo-v2.5-pro-ultraspeed", ("mimo", "ultraspeed", "2.5")),
        ("gemini-3.5-flash-lite", ("gemini", "flash-lite", "3.5")),
        ("claude-opus-4-6", ("claude", "opus", "4.6")),
        ("deepseek-r2-pro", ("deepseek", "pro", "2")),
        *((moving, None) for moving in ("grok-latest", "gemini-3-pro-preview", "grok-build-0.1", "k3.1-pro")),
    ],
)
def test_labels(model, labels):
    assert labels_of(f"p/{model}") == labels


@pytest.mark.parametrize(
    ("candidates", "approved", "said"),
    [
        ([labelled(GLM, tier="flash")], None, "tier 'standard'"),
        ([labelled(GLM), labelled("hub/glm-5.2")], None, "already has this place"),
        ([labelled(GLM), labelled("other/glm-5.3")], None, "already has this place"),
        ([labelled(GLM)], [FLASH], "not in approvedLatestIds"),
        ([labelled(GLM)], [GLM, GPT], "not a fixed id"),
        ([labelled(GLM)], [GLM, "hub/glm-latest"], "not a fixed id"),
        ([{"model": GLM}], None, "needs family"),
        ([labelled(GLM, releaseStatus="preview")], None, "releaseStatus"),
        ([labelled(GLM, metadataSource=SOURCE | {"urls": ["http://docs.example"]})], None, "https"),
        ([labelled(GLM, metadataSource=SOURCE | {"checkedAt": "lately"})], None, "a date"),
    ],
)
def test_a_wrong_latest_policy_is_an_error_in_its_file(project, candidates, approved, said):
    latest(*candidates, approved=approved)
    with pytest.raises(InputError, match=rf"routing-policy\.json:\d+: profiles\.checks.*{said}"):
        freeze(project, model=None)


def test_the_list_decides_and_not_the_numbers(project):
    latest(labelled("hub/glm-5.2"), labelled(KIMI))
    assert chain(project, "reviewer") == ["hub/glm-5.2", KIMI]
    for entry in ({"model": GLM}, {"fallbackModels": [GLM]}):
        models_file(project / ".pi", {"reviewer": entry})
        with pytest.raises(InputError, match="not an approved candidate"):
            chain(project, "reviewer")


def test_explicit_fallbacks_set_the_budget_unless_latest_keeps_it_at_zero(project):
    models_file(project / ".pi", {"reviewer": {"fallbackModels": [KIMI]}})
    policy(GLM, KIMI, switches=0)
    assert chain(project, "reviewer") == [GLM, KIMI]
    latest(labelled(GLM), labelled(KIMI), switches=0)
    assert chain(project, "reviewer") == [GLM]
    latest(labelled(GLM), labelled(KIMI))
    models_file(project / ".pi", {"reviewer": {"fallbackModels": []}})
    assert chain(project, "reviewer") == [GLM]


def test_the_file_can_add_an_id_form(project):
    declare("hub/orca-2.1-max")
    forms = {"idForms": [{"form": "orca-{N}-max", "family": "orca", "tier": "max"}]}
    latest(
        labelled(GLM) | {"model": "hub/orca-2.1-max", "family": "orca", "tier": "max", "version": "2.1"},
        top=forms,
    )
    assert chain(project, "reviewer") == ["hub/orca-2.1-max"]


def test_the_manuals_examples_work_as_written(project):
    def examples(page):
        return re.findall(r"```json\n(.*?)```", (MANUAL / page).read_text("utf-8"), re.DOTALL)

    settings, routing, candidate = examples("model-policy.md")
    files = [*examples("models-and-roles.md"), *examples("roles.md")]
    for name, text in zip(("graph-models.json", "mcp.json"), files, strict=True):
        write(home_folder() / name, text)
    assert chain(project, "reviewer") == ["xai/grok-4.7:high", "kimi-coding/k3:high"]
    assert list(freeze(project, model=None).mcp) == ["wiki", "tracker"]
    models_file(home_folder())
    write(home_folder() / "routing-policy.json", routing)
    assert chain(project, "reviewer", producers=[GROK]) == ["kimi-coding/k3", "google/gemini-3.8-flash"]
    write(home_folder() / "settings.json", settings)
    assert chain(project, "reviewer", producers=[GLM]) == ["kimi-coding/k3"]
    latest(json.loads(candidate))
    assert freeze(project, model=None).routing["checks"].approved == ("zai/glm-5.3",)
