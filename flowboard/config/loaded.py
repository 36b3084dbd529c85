"""All of the configuration, read once. Runs, commands and screens start from here."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flowboard.config.agents.catalogue import AgentCatalogue, read_agents
from flowboard.config.links import require_trusted_link
from flowboard.config.mcp import Servers, read_servers
from flowboard.config.models.catalogue import Catalogue
from flowboard.config.models.model_aliases import ModelAliases
from flowboard.config.models.model_file import ModelsFile, read_models
from flowboard.config.models.policy_file import RoutingPolicy, read_policy
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.pi_settings import PiSettings, read_settings
from flowboard.config.research import trust_entries
from flowboard.config.roles.context_files import Contexts, read_contexts
from flowboard.config.roles.discovery import discover
from flowboard.config.roles.imported import claude_homes
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.roles.skills import Skills, read_skills
from flowboard.config.trust import Trust, TrustRequest

_SKILL_NAME = re.compile(r"[\w-]{1,64}")


@dataclass(frozen=True)
class Config:
    paths: ConfigPaths
    trust: Trust
    files: dict[Scope, ModelsFile]
    settings: PiSettings
    catalogue: Catalogue
    policy: RoutingPolicy
    role_files: list[RoleFile]  # including those that another of the same name hides
    roles: dict[str, RoleFile]  # those in effect, with the settings' overrides
    contexts: Contexts
    skills: Skills
    own_skills: dict[str, Skills]  # from each role's `skillPath`
    servers: Servers
    agents: AgentCatalogue
    research_requests: list[TrustRequest]  # those that are not trusted
    switched_off: list[str] = field(default_factory=list)  # the built-in roles that are left out of `roles`
    discovery_notes: list[str] = field(default_factory=list)

    @cached_property
    def aliases(self) -> ModelAliases:
        return ModelAliases(self.catalogue)


def load(project: Path) -> Config:
    """A broken file that every role depends on is an InputError. A broken role is that role's problem."""
    paths, trust = ConfigPaths(project.absolute()), Trust(project)
    require_trusted_link(paths, paths.models_file("project"), trust)
    files = {scope: read_models(paths.models_file(scope)) for scope in SCOPES}
    settings = read_settings(paths, trust)
    found = discover(paths, settings, trust)
    roles = {file.name: _overridden(file, paths, settings) for file in found.files}
    off = [name for name, file in roles.items() if file.scope == "built-in" and settings.switches_off(name)]
    roles = {name: file for name, file in roles.items() if name not in off}
    return Config(
        paths=paths,
        trust=trust,
        files=files,
        settings=settings,
        catalogue=Catalogue(files, trust),
        policy=read_policy(),
        role_files=found.files,
        roles=dict(sorted(roles.items())),
        contexts=read_contexts(paths, trust),
        skills=read_skills(paths, settings, trust),
        own_skills={name: _own_skills(file, paths, trust) for name, file in roles.items()},
        servers=read_servers(paths, trust),
        agents=read_agents(paths, settings, trust),
        research_requests=[
            each for each in map(TrustRequest, trust_entries(project)) if not trust.allows(each)
        ],
        switched_off=off,
        discovery_notes=found.notes,
    )


def _overridden(file: RoleFile, paths: ConfigPaths, settings: PiSettings) -> RoleFile:
    overrides = settings.overrides(file.name)
    return file.overridden([(paths.settings_file(scope), values) for scope, values in overrides])


def _own_skills(file: RoleFile, paths: ConfigPaths, trust: Trust) -> Skills:
    skills = Skills(paths, trust)
    if file.source == "claude":
        for home, scope in claude_homes(paths).items():
            for name in filter(_SKILL_NAME.fullmatch, file.skills):
                skills.add_from(home / "skills" / name, by_project=scope == "project")
    for name in file.skill_paths:
        set_in = file.fields.written["skillPath"].file
        by_project = file.scope == "project" or set_in == paths.settings_file("project")
        skills.add_from(paths.named(name, file.path.parent), by_project=by_project)
    return skills
