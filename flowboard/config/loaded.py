"""All of the configuration, read once. Runs, commands and screens start from here."""

from dataclasses import dataclass
from pathlib import Path

from flowboard.config.mcp import Servers, read_servers
from flowboard.config.models.catalogue import Catalogue
from flowboard.config.models.model_file import ModelsFile, read_models
from flowboard.config.models.policy_file import RoutingPolicy, read_policy
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.pi_settings import PiSettings, read_settings
from flowboard.config.research import trust_entries
from flowboard.config.roles.context_files import Contexts, read_contexts
from flowboard.config.roles.discovery import read_roles
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.roles.skills import Skills, read_skills
from flowboard.config.trust import Trust, TrustRequest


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
    research_requests: list[TrustRequest]  # those that are not trusted


def load(project: Path) -> Config:
    """A broken file that every role depends on is an InputError. A broken role is that role's problem."""
    paths, trust = ConfigPaths(project.absolute()), Trust(project)
    files = {scope: read_models(paths.models_file(scope)) for scope in SCOPES}
    settings = read_settings(paths, trust)
    role_files = read_roles(paths, settings)
    roles = {file.name: _overridden(file, paths, settings) for file in role_files}
    return Config(
        paths=paths,
        trust=trust,
        files=files,
        settings=settings,
        catalogue=Catalogue(files, trust),
        policy=read_policy(),
        role_files=role_files,
        roles=dict(sorted(roles.items())),
        contexts=read_contexts(paths, trust),
        skills=read_skills(paths, settings, trust),
        own_skills={name: _own_skills(file, paths, trust) for name, file in roles.items()},
        servers=read_servers(paths, trust),
        research_requests=[
            each for each in map(TrustRequest, trust_entries(project)) if not trust.allows(each)
        ],
    )


def _overridden(file: RoleFile, paths: ConfigPaths, settings: PiSettings) -> RoleFile:
    overrides = settings.overrides(file.name)
    return file.overridden([(paths.settings_file(scope), values) for scope, values in overrides])


def _own_skills(file: RoleFile, paths: ConfigPaths, trust: Trust) -> Skills:
    skills = Skills(paths, trust)
    for name in file.skill_paths:
        set_in = file.fields.written["skillPath"].file
        by_project = file.scope == "project" or set_in == paths.settings_file("project")
        skills.add_from(paths.named(name, file.path.parent), by_project=by_project)
    return skills
