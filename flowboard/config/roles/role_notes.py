"""Entries that name a role which does not exist, and other notes that belong to no one role."""

from collections.abc import Iterator
from pathlib import Path

from flowboard.config.loaded import Config
from flowboard.config.models.policy_file import policy_files
from flowboard.config.paths import SCOPES
from flowboard.domain.validation import did_you_mean


def configuration_notes(config: Config) -> tuple[str, ...]:
    """What is wrong with the roles' configuration, but with no one role."""
    return (*_stray_entries(config), *config.discovery_notes)


def _stray_entries(config: Config) -> Iterator[str]:
    for path, name in dict.fromkeys(_entries(config)):
        if name in config.roles:
            continue
        start = f"{config.paths.shown(path)} sets '{name}', but"
        if name in config.switched_off:
            yield f"{start} disableBuiltins switches that role off."
        else:
            hint = did_you_mean(name, config.roles) or " Create or remove it."
            yield f"{start} there is no such role.{hint}"


def _entries(config: Config) -> Iterator[tuple[Path, str]]:
    for scope in SCOPES:
        yield from ((config.paths.models_file(scope), name) for name in config.files[scope].roles)
        section = config.settings.files[scope].section
        names = [
            *(section.agent_overrides or ()),
            *(section.model_scope.agents if section.model_scope else ()),
        ]
        if own := config.settings.files[scope].flowboard:
            names += own.role_agents
        yield from ((config.paths.settings_file(scope), name) for name in names)
    yield from ((policy_files()[0], name) for name in config.policy.of_role)
