"""routing-policy.json: the user's own list of the models that certain roles may run on."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from flowboard.config.models.model_file import Distinct, Endpoint, ModelName, matching
from flowboard.config.models.model_labels import IdForm, labels_of
from flowboard.config.parsing.json_file import ConfigObject, JsonFile, StrictConfigObject, read_json
from flowboard.config.paths import agent_folder
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.model import Thinking
from flowboard.domain.snapshot import RoutedModel, RoutingProfile


def _date(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("should be a date, such as 2026-10-12") from None
    return text


Level = Annotated[str, matching(r"L[0-9]{1,3}", "should be a level, such as L1")]
Modality = Literal["text", "image"]


class MetadataSource(StrictConfigObject):
    urls: list[Annotated[Endpoint, matching(r"https://.*", "should be https")]] = Field(
        min_length=1, max_length=8
    )
    checked_at: Annotated[str, AfterValidator(_date)]
    validation_status: Literal["tool-protocol-verified", "declared-current-quota"]


class Capabilities(ConfigObject):
    input: list[Modality] | None = None
    tools: bool | None = None
    thinking_levels: list[Thinking] | None = None


class PolicyCandidate(ConfigObject):
    model: ModelName
    level: Level
    thinking: Thinking | None = None
    capabilities: Capabilities = Field(default_factory=Capabilities)
    family: str | None = None
    tier: str | None = None
    version: str | None = None
    release_status: Literal["stable"] | None = None
    metadata_source: MetadataSource | None = None


class Constraints(ConfigObject):
    required_input_modalities: list[Modality] = Field(default_factory=list)
    require_tool_calls: bool = False
    maximum_automatic_fallback: Level | None = None
    require_cross_family_from_producers: bool = False
    producer_source: Literal["accepted_manifests", "active_main"] = "accepted_manifests"


class SwitchBudget(ConfigObject):
    model_degradations: int = Field(default=0, ge=0, le=63)


class PolicyProfile(ConfigObject):
    candidates: list[PolicyCandidate] = Field(min_length=1, max_length=64)
    roles: list[str] = Field(default_factory=list)
    budget: SwitchBudget = Field(default_factory=SwitchBudget)
    candidate_pool: Literal["all-compatible"] | None = None
    constraints: Constraints = Field(default_factory=Constraints)
    latest_policy: Literal["latest-per-tier"] | None = None
    approved_latest_ids: Annotated[list[ModelName], Field(min_length=1, max_length=64), Distinct] | None = (
        None
    )


class ModelIdForm(StrictConfigObject):
    form: Annotated[str, matching(r"[\w.-]*\{N(-N)?\}[\w.-]*", "should be an id with {N} for its version")]
    family: str
    tier: str
    version: str = "{N}"


class PolicyFile(ConfigObject):
    schema_version: Literal[1]
    enforcement: Literal["graph-admission"]
    quarantined_provider_domains: list[str]
    profiles: dict[str, PolicyProfile]
    id_forms: list[ModelIdForm] = Field(default_factory=list)


class Capability(ConfigObject):
    capability_id: str
    agent: str
    routing_profile: str


class CompanionFile(ConfigObject):
    schema_version: Literal[1]
    capabilities: list[Capability] = Field(min_length=1)


@dataclass
class RoutingPolicy:
    profiles: dict[str, RoutingProfile] = field(default_factory=dict)
    of_role: dict[str, str] = field(default_factory=dict)


def policy_files() -> tuple[Path, Path]:
    return agent_folder() / "routing-policy.json", agent_folder() / "subagent-capabilities.json"


def read_policy() -> RoutingPolicy:
    file = read_json(policy_files()[0])
    if file.text is None:
        return RoutingPolicy()
    parsed = file.parse(PolicyFile)
    forms = [IdForm(**form.model_dump()) for form in parsed.id_forms]
    policy = RoutingPolicy(of_role=_companion_roles(parsed))
    listed: dict[str, str] = {}
    for name, profile in parsed.profiles.items():
        _check(file, name, profile, forms)
        policy.profiles[name] = _frozen(name, profile, parsed.quarantined_provider_domains)
        for role in profile.roles:
            if listed.setdefault(role, name) != name:
                raise file.error(["profiles", name, "roles"], f"'{role}' is already under '{listed[role]}'.")
    policy.of_role |= listed
    return policy


def _companion_roles(policy: PolicyFile) -> dict[str, str]:
    """Each role's profile in subagent-capabilities.json. A role with several profiles there gets none."""
    file = read_json(policy_files()[1])
    if file.text is None:
        return {}
    by_role: dict[str, set[str]] = {}
    ids: set[str] = set()
    for index, entry in enumerate(file.parse(CompanionFile).capabilities):
        if entry.capability_id in ids:
            raise file.error(["capabilities", index, "capabilityId"], "this id is used twice.")
        if entry.routing_profile not in policy.profiles:
            raise file.error(
                ["capabilities", index, "routingProfile"], "routing-policy.json has no such profile."
            )
        ids.add(entry.capability_id)
        by_role.setdefault(entry.agent, set()).add(entry.routing_profile)
    return {role: profiles.pop() for role, profiles in by_role.items() if len(profiles) == 1}


def _check(file: JsonFile, name: str, profile: PolicyProfile, forms: list[IdForm]) -> None:
    approved = profile.approved_latest_ids
    if bool(approved) != bool(profile.latest_policy):
        raise file.error(["profiles", name], "latestPolicy and approvedLatestIds go together.")
    for index, model in enumerate(approved or ()):
        if is_denied(model, ("gpt", "codex")) or not labels_of(model, forms):
            message = (
                f"'{model}' is not a fixed id of a form that can be approved. See idForms in the manual."
            )
            raise file.error(["profiles", name, "approvedLatestIds", index], message)
    taken: dict[object, str] = {}
    for index, entry in enumerate(profile.candidates):
        slot = (entry.family, entry.tier) if approved else entry.model
        problem = _candidate_problem(entry, approved, forms)
        if problem or slot in taken:
            message = problem or f"'{taken[slot]}' already has this place; keep one of a family and tier."
            raise file.error(["profiles", name, "candidates", index], message)
        taken[slot] = entry.model


def _candidate_problem(entry: PolicyCandidate, approved: list[str] | None, forms: list[IdForm]) -> str | None:
    given = (entry.family, entry.tier, entry.version)
    if approved and entry.model not in approved:
        return f"'{entry.model}' is not in approvedLatestIds."
    if approved and not all((*given, entry.release_status, entry.metadata_source)):
        return "latest-per-tier needs family, tier, version, releaseStatus and metadataSource."
    levels = entry.capabilities.thinking_levels
    if entry.thinking and levels is not None and entry.thinking not in levels:
        return f"thinking '{entry.thinking}' is not among its capabilities.thinkingLevels."
    if not any(given):
        return None
    labels = labels_of(entry.model, forms)
    if not labels:
        return f"'{entry.model}' is not a fixed id of a known form, so it can have no labels."
    if any(label and label != right for label, right in zip(given, labels, strict=True)):
        return (
            f"'{entry.model}' is family '{labels.family}', tier '{labels.tier}', version '{labels.version}'."
        )
    return None


def _frozen(name: str, profile: PolicyProfile, quarantined: list[str]) -> RoutingProfile:
    rules = profile.constraints
    other: Literal["supervisor", "producers"] = (
        "supervisor" if rules.producer_source == "active_main" else "producers"
    )
    return RoutingProfile(
        name=name,
        candidates=tuple(map(_routed, profile.candidates)),
        switches=profile.budget.model_degradations,
        whole_pool=bool(profile.candidate_pool),
        approved=tuple(profile.approved_latest_ids) if profile.approved_latest_ids else None,
        quarantined=tuple(quarantined),
        inputs=tuple(rules.required_input_modalities),
        needs_tools=rules.require_tool_calls,
        max_level=int(rules.maximum_automatic_fallback[1:]) if rules.maximum_automatic_fallback else None,
        other_family_than=other if rules.require_cross_family_from_producers else None,
    )


def _routed(entry: PolicyCandidate) -> RoutedModel:
    capabilities = entry.capabilities
    return RoutedModel(
        model=entry.model,
        level=int(entry.level[1:]),
        thinking=entry.thinking,
        tools=capabilities.tools,
        inputs=tuple(capabilities.input) if capabilities.input else None,
    )
