"""Changes to graph-models.json. Commands and menus both make them here, from the same JSON objects."""

import json
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Literal

from pydantic import Field

from flowboard.config.agents.edits import clear_role_agent
from flowboard.config.links import require_trusted_link
from flowboard.config.models.catalogue import endpoint_request
from flowboard.config.models.model_file import (
    EMPTY,
    CustomModel,
    Name,
    Profile,
    RoleEntry,
    parse_models,
    read_models,
)
from flowboard.config.parsing.json_file import JsonFile, StrictConfigObject, read_json
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.pi_settings import read_settings
from flowboard.config.roles.discovery import read_roles
from flowboard.config.saving import Seen, bytes_of, save
from flowboard.config.trust import Trust, add_trusted
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.value import Json

Given = Mapping[str, Json]


class Scoped(StrictConfigObject):
    scope: Scope = "project"


class _Set(Scoped):
    role: Name
    value: RoleEntry = Field(default_factory=RoleEntry)
    unset: list[Literal["model", "thinking", "fallbackModels", "profile"]] = Field(default_factory=list)


class _Named(Scoped):
    name: Name


class _SaveProfile(_Named):
    value: Profile


class _UseProfile(Scoped):
    role: Name
    profile: Name


class _SaveModel(Scoped):
    value: CustomModel


class _DeleteModel(Scoped):
    provider: str
    id: str


def as_request(given: Given) -> JsonFile:
    """Wrap an edit request, so that it is validated as a file is."""
    return JsonFile(None, dict(given))


def set_role(project: Path, given: Given, seen: Seen | None = None) -> Path:
    """Merge fields into the role's entry."""
    request = as_request(given).parse(_Set)
    if not (given.get("value") or request.unset):
        raise InputError("there is nothing to set. Give a model, thinking, fallbackModels or profile.")
    if given.get("value"):
        _require_role(project, request.role)
    if request.value.profile:
        _require_profile(project, request.value.profile, request.scope)

    def change(data: dict[str, Json]) -> None:
        entry = data["roles"].get(request.role, {}) | given.get("value", {})
        data["roles"][request.role] = {key: value for key, value in entry.items() if key not in request.unset}
        if not data["roles"][request.role]:
            del data["roles"][request.role]

    path = _edit(project, request.scope, change, seen)
    if request.value.model or request.value.profile:  # the agent would hide the model that was just chosen
        clear_role_agent(project, request.scope, request.role)
    return path


def use_profile(project: Path, given: Given, seen: Seen | None = None) -> Path:
    """Removes the role's own fields in that scope, so that the profile takes effect."""
    request = as_request(given).parse(_UseProfile)
    _require_role(project, request.role)
    _require_profile(project, request.profile, request.scope)
    entry = {request.role: {"profile": request.profile}}
    path = _edit(project, request.scope, lambda data: data["roles"].update(entry), seen)
    clear_role_agent(project, request.scope, request.role)
    return path


def save_profile(project: Path, given: Given, seen: Seen | None = None) -> Path:
    request = as_request(given).parse(_SaveProfile)
    return _edit(
        project, request.scope, lambda data: data["profiles"].update({request.name: given["value"]}), seen
    )


def delete_profile(project: Path, given: Given, seen: Seen | None = None) -> Path:
    request = as_request(given).parse(_Named)
    return _edit(
        project, request.scope, lambda data: _remove(data, "profiles", request.name, request.scope), seen
    )


def save_model(project: Path, given: Given, seen: Seen | None = None) -> Path:
    request = as_request(given).parse(_SaveModel)
    model, trust = request.value, Trust(project)
    before = read_models(ConfigPaths(project).models_file(request.scope)).models.get(model.key)

    def change(data: dict[str, Json]) -> None:
        models = data.setdefault("models", {})
        new = models.get(model.key, {}) | given["value"]
        # Neither the form nor the flags give tiers, and without them long requests would be priced too low.
        if before and before.cost.tiers and "tiers" not in new["cost"]:
            new["cost"] = new["cost"] | {"tiers": before.cost.model_dump(by_alias=True)["tiers"]}
        models[model.key] = new

    path = _edit(project, request.scope, change, seen)
    # Typing an address grants trust in it. Changing the price of a model that came with a clone does not.
    earlier = endpoint_request(before) if before and before.base_url == model.base_url else None
    if request.scope == "project" and (not earlier or trust.allows(earlier)):
        add_trusted(project, endpoint_request(read_models(path).models[model.key]))
    return path


def delete_model(project: Path, given: Given, seen: Seen | None = None) -> Path:
    request = as_request(given).parse(_DeleteModel)
    key = f"{request.provider}/{request.id}"
    return _edit(project, request.scope, lambda data: _remove(data, "models", key, request.scope), seen)


def _remove(data: dict[str, Json], section: str, key: str, scope: Scope) -> None:
    if key not in data.get(section, {}):
        raise InputError(
            f"the {scope} file has no '{key}' in {section}.{suggest(key, data.get(section, {}))}"
        )
    del data[section][key]


def _require_role(project: Path, name: str) -> None:
    paths = ConfigPaths(project)
    known = [file.name for file in read_roles(paths, read_settings(paths, Trust(project)))]
    if name not in known:
        raise InputError(f"there is no role '{name}'.{suggest(name, known)}")


def _require_profile(project: Path, name: str, scope: Scope) -> None:
    """A global entry that named a project's profile would fail in every other project."""
    scopes = SCOPES if scope == "project" else (scope,)
    known = [
        each for scope in scopes for each in read_models(ConfigPaths(project).models_file(scope)).profiles
    ]
    if name not in known:
        hint = suggest(name, known) or " Make one with `flowboard models profile`."
        kind = "global profile" if scope == "global" else "profile"
        raise InputError(f"there is no {kind} '{name}'.{hint}")


def _edit(project: Path, scope: Scope, change: Callable[[dict[str, Json]], None], seen: Seen | None) -> Path:
    """Apply a change and save. A file that is invalid is never overwritten."""
    path = ConfigPaths(project).models_file(scope)
    require_trusted_link(ConfigPaths(project), path)
    seen = seen or bytes_of(path)
    file = read_json(path)
    if file.text is not None:
        parse_models(file)
    data = deepcopy(file.data or EMPTY)
    change(data)
    indent = re.search(r"\n([ \t]+)\S", file.text or "")
    save(path, json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n", seen)
    return path
