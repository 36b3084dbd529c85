"""For `flowboard doctor`: every file that the configuration was read from, and every key that was ignored."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import AliasChoices, BaseModel

from flowboard.config.loaded import Config
from flowboard.config.mcp import ServersFile, server_files
from flowboard.config.models.policy_file import CompanionFile, PolicyFile, policy_files
from flowboard.config.parsing.json_file import ConfigObject, read_json
from flowboard.config.paths import SCOPES, is_plain_file
from flowboard.config.pi_settings import SettingsFile
from flowboard.config.providers.pi_providers import ProvidersFile, logins_file, providers_file
from flowboard.config.roles.context_files import context_paths
from flowboard.config.roles.ignored_keys import ignored_keys
from flowboard.config.roles.packages import packages_with_roles
from flowboard.config.trust import trust_file
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json


def files_read(config: Config) -> list[list[Path]]:
    """In groups: the settings, then the instructions, then the roles of each folder."""
    paths = config.paths
    settings = [*map(paths.models_file, SCOPES), *map(paths.settings_file, SCOPES), providers_file()]
    settings += [logins_file(), trust_file(), *server_files(paths)]
    if is_plain_file(policy_files()[0]):
        settings += policy_files()
    settings += [package.manifest for package in packages_with_roles(paths, config.settings)]
    skills = (
        skill for each in (config.skills, *config.own_skills.values()) for skill in each.usable.values()
    )
    instructions = [*context_paths(paths), *(Path(skill.path) for skill in skills)]
    roles: dict[Path, list[Path]] = {}
    for file in config.role_files:
        if file.scope != "built-in":
            roles.setdefault(file.path.parent, []).append(file.path)
    groups = (list(dict.fromkeys(filter(is_plain_file, each))) for each in (settings, instructions))
    return [group for group in (*groups, *roles.values()) if group]


def ignored_in_roles(config: Config) -> dict[str, list[str]]:
    """By key, each place as `FILE:LINE`."""
    places: dict[str, list[str]] = {}
    for file in config.roles.values():
        for key, _, path, line in ignored_keys(file.fields):
            shown = config.paths.shown(path)
            places.setdefault(key, []).append(f"{shown}:{line}" if line else f"{shown} ({file.name})")
    return places


def ignored_in_settings(config: Config) -> dict[Path, list[str]]:
    """By file. Only keys are named, since a value could be a secret."""
    shapes: dict[Path, type[ConfigObject]] = dict.fromkeys(
        map(config.paths.settings_file, SCOPES), SettingsFile
    )
    shapes |= dict.fromkeys(server_files(config.paths), ServersFile)
    shapes |= {
        providers_file(): ProvidersFile,
        policy_files()[0]: PolicyFile,
        policy_files()[1]: CompanionFile,
    }
    found = {path: _ignored_in(path, shape) for path, shape in shapes.items()}
    return {path: keys for path, keys in found.items() if keys}


def _ignored_in(path: Path, shape: type[ConfigObject]) -> list[str]:
    try:
        file = read_json(path, comments=shape is ProvidersFile)
        parsed = file.parse(shape)
    except InputError:
        return []  # a broken file is reported by what needs it
    keys = list(_unread(file.data, parsed, ""))
    if not isinstance(parsed, SettingsFile):
        return keys
    # The `flowboard` object has several readers, and an unknown key in it is an error.
    keys = [key for key in keys if not key.startswith("flowboard.")]
    if parsed.graph_agents and parsed.subagents:
        keys.append("subagents (graphAgents hides all of it but denyFamilies)")
    return keys


def _unread(data: Json, parsed: object, prefix: str) -> Iterator[str]:
    """The keys of `data` that did not reach `parsed`, which was validated from it."""
    if isinstance(parsed, BaseModel):
        parsed = _by_written_name(parsed)
    if isinstance(data, dict) and isinstance(parsed, dict):
        for key, value in data.items():
            if key in parsed:
                yield from _unread(value, parsed[key], f"{prefix}{key}.")
            elif key != "$schema":
                yield f"{prefix}{key}"
    elif isinstance(data, list) and isinstance(parsed, list):
        for index, (value, item) in enumerate(zip(data, parsed, strict=False)):
            yield from _unread(value, item, f"{prefix}{index}.")


def _by_written_name(model: BaseModel) -> dict[str, object]:
    values: dict[str, object] = {}
    for name, field in type(model).model_fields.items():
        alias = field.validation_alias or name
        for spelling in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            values[str(spelling)] = getattr(model, name)
    return values
