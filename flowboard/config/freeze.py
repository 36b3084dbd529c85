"""Freezing the configuration for one run. Nothing that happens to the files afterwards loosens it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flowboard.config.agents.frozen_agents import with_agents
from flowboard.config.fingerprint import contents_digest, source_files
from flowboard.config.loaded import Config, load
from flowboard.config.models.precedence import default_model, no_model_advice, ready_providers
from flowboard.config.paths import ConfigPaths
from flowboard.config.pi_settings import denied_in_files
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.providers.pi_providers import read_logins
from flowboard.config.providers.value_forms import variables_in
from flowboard.config.research import research_settings
from flowboard.config.roles.discovery import BASE_PROMPT
from flowboard.config.roles.frozen_roles import frozen_roles
from flowboard.config.roles.role_notes import configuration_notes
from flowboard.domain.errors import InputError
from flowboard.domain.models.agent_routing import find_agent
from flowboard.domain.models.model import ModelDef
from flowboard.domain.models.routing_checks import find_model
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import FrozenRole, Snapshot


def freeze(
    project: Path,
    *,
    model: str | None,
    wanted: Iterable[str] = (),
    web: bool = True,
    agent: str | None = None,
    wanted_agents: Iterable[str] = (),
) -> Snapshot:
    """`model` and `agent` are the flags; `wanted` and `wanted_agents` are those that the graph names.

    A role's problems are raised when it is used.
    """
    before = fingerprint(project)
    config = load(project)
    if not web:
        config = replace(config, research_requests=[])
    snapshot = snapshot_of(config, model, wanted, agent, wanted_agents)
    if agent:
        find_agent(snapshot, agent)
    if model:
        find_model(snapshot, snapshot.default_model or "")
    return snapshot.model_copy(update={"fingerprint": before, "research": research_settings(project)})


def snapshot_of(
    config: Config,
    model: str | None = None,
    wanted: Iterable[str] = (),
    agent: str | None = None,
    wanted_agents: Iterable[str] = (),
) -> Snapshot:
    default = default_model(config, model).value
    roles = frozen_roles(config, model, agent)
    routing = {role.routing: config.policy.profiles[role.routing] for role in roles.values() if role.routing}
    plain = (split_level(name)[0] for name in wanted)
    full_names = {name: config.aliases.resolve(name, beside=default) or name for name in plain}
    names = [*config.catalogue.declared, *filter(None, [default]), *full_names.values()]
    names += [name for role in roles.values() if role.origin != "imported" for name in _named_by(role)]
    names += [entry.model for profile in routing.values() for entry in profile.candidates]
    own_names = {split_level(name)[0] for name in names}
    names += [name for role in roles.values() for name in _named_by(role)]
    found = _look_up(config, names, [role.preference.provider or "" for role in roles.values()])
    idle = {"idle_seconds": config.settings.idle_seconds}
    models = {key: each.model_copy(update=idle) for key, each in found.items() if isinstance(each, ModelDef)}
    scopes = {scope for role in roles.values() for scope in role.context_scopes}
    snapshot = Snapshot(
        roles=roles,
        models=models,
        unavailable={key: reason for key, reason in found.items() if isinstance(reason, str)},
        default_model=_full_name(split_level(default)[0], models) if default else None,
        no_model="" if default else no_model_advice(config),
        routing=routing,
        base_prompt=BASE_PROMPT.read_text("utf-8").strip(),
        context_files=tuple(file for file in config.contexts.files if file.scope in scopes),
        skills=config.skills.usable,
        mcp={name: server.identity for name, server in config.servers.usable.items()},
        key_variables=_key_variables(config),
        setup=config.settings.setup,
        unoffered=_unoffered(config, models, own_names),
        model_aliases={alias: name for alias, name in full_names.items() if alias != name},
        notes=configuration_notes(config),
    )
    return with_agents(snapshot, config.agents, [*filter(None, [agent]), *wanted_agents])


def _unoffered(config: Config, models: dict[str, ModelDef], own_names: set[str]) -> tuple[str, ...]:
    """A supervisor that chose one of these would pause the run for want of a key."""
    others = [model for model in models.values() if not {model.key, model.id} & own_names]
    try:
        return tuple(model.key for model in others if config.catalogue.keys.missing(model))
    except InputError:  # auth.json is broken
        return tuple(model.key for model in others)


def _named_by(role: FrozenRole) -> list[str]:
    return [*filter(None, [role.preference.model]), *role.preference.fallbacks]


def _look_up(config: Config, names: list[str], role_providers: list[str]) -> dict[str, ModelDef | str]:
    """Each model, or why it is unavailable. A name without a provider adds every model that it could mean."""
    catalogue = config.catalogue
    plain = list(dict.fromkeys(split_level(name)[0] for name in names))
    found = {name: catalogue.find(name) for name in plain if "/" in name}
    if bare := [name for name in plain if "/" not in name]:
        in_use = {*role_providers, *ready_providers(config), *(key.partition("/")[0] for key in found)}
        providers = [name for name in PROVIDERS if name in in_use]
        for name in bare:
            keys = catalogue.full_names(name, providers) or catalogue.full_names(name, list(PROVIDERS))
            found |= {key: catalogue.find(key) for key in keys}
            found[name] = catalogue.not_a_model(name, providers)
    return found


def _full_name(name: str, models: dict[str, ModelDef]) -> str:
    full_names = [key for key, model in models.items() if model.id == name]
    return full_names[0] if name not in models and len(full_names) == 1 else name


def _key_variables(config: Config) -> tuple[str, ...]:
    forms = [form for provider in config.catalogue.providers.values() for form in provider.values()]
    forms += [form for server in config.servers.usable.values() for form in server.headers.values()]
    with suppress(InputError):  # reported when a key from that file is needed
        forms += [login.key for login in read_logins().values()]
    custom = (model for file in config.files.values() for model in file.models.values())
    names = {model.auth.variable for model in custom if model.auth.reference.type == "env"}
    names |= config.agents.key_variables
    return tuple(sorted(names.union(*map(variables_in, forms))))


def fingerprint(project: Path) -> str:
    """Changes when any file of the configuration does. It never fails, however broken they are."""
    return contents_digest(source_files(ConfigPaths(project.absolute())))


def denied_now(project: Path, role: str) -> tuple[str, ...]:
    """The families that the files deny now. They are added to the frozen ones."""
    return denied_in_files(ConfigPaths(project.absolute()), role)


def has_model(project: Path) -> bool:
    """Whether a model or an agent is chosen for any role, or follows from the only key."""
    try:
        config = load(project)
    except InputError:
        return True  # set-up cannot fix a broken file, and starting a run reports it
    own = (role for role in frozen_roles(config, None).values() if role.origin != "imported")
    chosen = (role.preference.model or role.routing or role.agent for role in own)
    return bool(default_model(config, None).value or any(chosen))
