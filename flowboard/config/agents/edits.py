"""Putting a role on an outside agent, in settings.json. Pi would refuse the field in graph-models.json."""

import json
import re
from copy import deepcopy
from pathlib import Path

from flowboard.config.agents.builtin import built_in_agents
from flowboard.config.agents.catalogue import read_agents
from flowboard.config.agents.settings import NO_AGENT
from flowboard.config.links import require_trusted_link
from flowboard.config.parsing.json_file import read_json
from flowboard.config.paths import ConfigPaths, Scope
from flowboard.config.pi_settings import SettingsFile, read_settings
from flowboard.config.roles.discovery import read_roles
from flowboard.config.saving import bytes_of, save
from flowboard.config.trust import Trust
from flowboard.domain.errors import InputError, suggest


def set_role_agent(project: Path, scope: Scope, role: str, agent: str) -> Path:
    """`agent` may be `none`, for a role that would otherwise inherit one."""
    paths, trust = ConfigPaths(project), Trust(project)
    settings, agent = read_settings(paths, trust), agent.strip().lower()
    roles = [file.name for file in read_roles(paths, settings)]
    if role not in roles:
        raise InputError(f"there is no role '{role}'.{suggest(role, roles)}")
    if agent != NO_AGENT:
        catalogue = read_agents(paths, settings, trust)
        found = catalogue.find(agent)
        if isinstance(found, str):
            raise InputError(found)
        own = settings.files["global"].flowboard
        if scope == "global" and agent not in (*built_in_agents(), *(own.agents if own else ())):
            raise InputError(f"only this project defines the agent '{agent}', so choose it for the project.")
    # A project with no configuration of its own would otherwise get the file of a folder far above it.
    return _save(paths, paths.roles_folder(scope).parent / "settings.json", role, agent)


def clear_role_agent(project: Path, scope: Scope, role: str) -> Path:
    paths = ConfigPaths(project)
    return _save(paths, paths.settings_file(scope), role, None)


def _save(paths: ConfigPaths, path: Path, role: str, agent: str | None) -> Path:
    """The rest of the file is kept, and one that is invalid is never overwritten."""
    require_trusted_link(paths, path)
    seen, file = bytes_of(path), read_json(path)
    section = file.parse(SettingsFile).flowboard
    chosen = dict(section.role_agents if section else {})
    if chosen.get(role) == agent:
        return path
    if agent is None:
        del chosen[role]
    else:
        chosen[role] = agent
    data = deepcopy(file.data)
    data["flowboard"] = (data.get("flowboard") or {}) | {"roleAgents": chosen}
    if not chosen:
        del data["flowboard"]["roleAgents"]
    indent = re.search(r"\n([ \t]+)\S", file.text or "")
    save(path, json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n", seen)
    return path
