"""Changes to role files. Commands and menus both make them here, from the same JSON objects."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from flowboard.config.agents.settings import ChosenName
from flowboard.config.models.model_edits import Given, Scoped, as_request
from flowboard.config.models.model_file import ModelName, Name, matching
from flowboard.config.parsing import front_matter
from flowboard.config.parsing.json_file import StrictConfigObject
from flowboard.config.parsing.yaml_text import read_text
from flowboard.config.paths import ConfigPaths, Scope
from flowboard.config.pi_settings import read_settings
from flowboard.config.roles.discovery import is_role_name, read_roles, role_request
from flowboard.config.roles.role_fields import RoleFields, Written, canonical, is_setting
from flowboard.config.roles.role_file import RoleFile, parse_role
from flowboard.config.roles.role_tools import toolset
from flowboard.config.saving import Seen, bytes_of, save
from flowboard.config.trust import Trust
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.model import Thinking
from flowboard.domain.value import Json

NonBlank = Annotated[str, matching(r"(?s)\s*\S.*", "should not be blank")]
# Spelled out in a new file, because Pi's extensions disagree on what their absence means.
NEW_ROLE: dict[str, Json] = {
    "tools": ["read", "grep", "find", "ls"],
    "systemPromptMode": "replace",
    "inheritProjectContext": True,
    "inheritGlobalContext": False,
    "inheritSkills": False,
}


class _Fields(StrictConfigObject):
    """In an edit, null removes a field."""

    description: str | None = None
    prompt: NonBlank = ""
    tools: list[str] = Field(default_factory=list)
    model: Annotated[str, matching(r"inherit|[^\s/]+/\S+", "should be PROVIDER/ID, or inherit")] | None = None
    agent: ChosenName | None = None
    thinking: Thinking | None = None
    fallback_models: list[ModelName] | None = None
    system_prompt_mode: Literal["replace", "append"] | None = None
    inherit_project_context: bool | None = None
    inherit_global_context: bool | None = None
    inherit_skills: bool | None = None
    default_context: Literal["fresh", "fork"] | None = None
    skills: list[str] | None = None


class _Create(Scoped, _Fields):
    name: Name
    description: NonBlank
    prompt: NonBlank


class _Existing(Scoped):
    name: str


class _Edit(_Existing):
    value: _Fields


class _Copy(_Existing):
    to: Name | None = None


def create_role(project: Path, given: Given) -> Path:
    request = as_request(given).parse(_Create)
    path = _free_path(project, request.scope, request.name)
    fields = {"name": request.name, "description": request.description} | NEW_ROLE | _header(given)
    return _save(path, "---\n---\n", fields, request.prompt, Seen(None))


def edit_role(project: Path, given: Given, seen: Seen | None = None) -> Path:
    """Only the lines of the fields that are given change."""
    request = as_request(given).parse(_Edit)
    if not given["value"]:
        raise InputError("there is nothing to change. Give a prompt, tools or another field.")
    path = _own_file(project, request.scope, request.name).path
    _require_trusted(project, request.scope, path)
    seen = seen or bytes_of(path)
    text = read_text(path, front_matter.MAX_BYTES)
    return _save(path, text, _header(given["value"]), request.value.prompt or None, seen)


def copy_role(project: Path, given: Given) -> Path:
    """A copy with the same name overrides the role that it was made from."""
    request = as_request(given).parse(_Copy)
    roles = {file.name: file for file in _role_files(project)}
    if request.name not in roles:
        raise InputError(f"there is no role '{request.name}'.{suggest(request.name, roles)}")
    name = as_request({"to": request.to or request.name, "name": request.name}).parse(_Copy).to or ""
    _require_trusted(project, roles[request.name].scope, roles[request.name].path)
    text = read_text(roles[request.name].path, front_matter.MAX_BYTES)
    fields = {"name": name, "package": None, "aliases": None}
    return _save(_free_path(project, request.scope, name), text, fields, None, Seen(None))


def delete_role(project: Path, given: Given) -> Path:
    """If the file is a link, only the link is deleted."""
    request = as_request(given).parse(_Existing)
    path = _own_file(project, request.scope, request.name).path
    _require_trusted(project, request.scope, path.parent)
    try:
        path.unlink()
    except OSError as error:
        raise InputError(f"it cannot be deleted: {error.strerror}.", file=path) from None
    return path


def _require_trusted(project: Path, scope: str, path: Path) -> None:
    request = role_request(ConfigPaths(project), path) if scope == "project" else None
    if request and not Trust(project).allows(request):
        raise InputError(request.refusal)


def _header(given: Given) -> dict[str, Json]:
    return {key: value for key, value in given.items() if key not in ("scope", "prompt")}


def _role_files(project: Path) -> list[RoleFile]:
    paths = ConfigPaths(project)
    return read_roles(paths, read_settings(paths, Trust(project)))


def _free_path(project: Path, scope: Scope, name: str) -> Path:
    path = ConfigPaths(project).roles_folder(scope) / f"{name}.md"
    _require_trusted(project, scope, path)
    for file in _role_files(project):
        if file.path == path or (file.scope, file.name, file.source) == (scope, name, None):
            message = (
                "this role already exists. Change it with `flowboard models roleedit`, or pick another name."
            )
            raise InputError(message, file=file.path)
    if not is_role_name(path.name):
        raise InputError(f"a file named {path.name} is not read as a role. Pick another name.")
    return path


def _own_file(project: Path, scope: Scope, name: str) -> RoleFile:
    """Searches the discovered roles, so that no name can lead to any other file."""
    files = _role_files(project)
    own = [file for file in reversed(files) if file.scope == scope and not file.source]
    matches = [file for file in own if file.name == name] or [file for file in own if file.path.stem == name]
    if matches:
        return matches[0]
    named = [file for file in files if file.name == name]
    if named and named[-1].source:
        message = (
            f"it is another program's. `flowboard models rolecopy --name {name}` makes a copy to change."
        )
        raise InputError(message, file=named[-1].path)
    scopes = [file.scope for file in named if not file.source]
    if scopes == ["built-in"]:
        raise InputError(
            f"'{name}' is built in. `flowboard models rolecopy --name {name}` makes a copy to change."
        )
    hint = f" There is a {scopes[-1]} one." if scopes else suggest(name, [file.name for file in own])
    raise InputError(f"there is no {scope} role '{name}'.{hint}")


def _save(path: Path, text: str, fields: dict[str, Json], prompt: str | None, seen: Seen) -> Path:
    if "tools" in fields:
        named = RoleFields({"tools": Written("tools", fields["tools"], path)})
        if problems := toolset(named, supervises=path.stem == SUPERVISOR).problems:
            raise InputError(f"tools: {problems[0]}")
    text = front_matter.split(text, path, is_setting).edited(fields, prompt, canonical)
    if len(text.encode(errors="replace")) > front_matter.MAX_BYTES:
        raise InputError(f"a role may be at most {front_matter.MAX_BYTES // 1024} KB. Shorten its prompt.")
    parse_role(text, path, "project")
    save(path, text, seen)
    return path
