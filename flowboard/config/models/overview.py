"""What each role would run with if a run began now, and why: for `models list`, `doctor` and the screens."""

from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.agents.choice import RunChoice, agent_of
from flowboard.config.freeze import snapshot_of
from flowboard.config.loaded import Config, load
from flowboard.config.models.precedence import default_model, resolve, role_origin
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.roles.ignored_keys import ignored_keys
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.saving import Seen, bytes_of
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.agent_routing import find_agent, scope_problem
from flowboard.domain.models.model import ModelDef, Thinking
from flowboard.domain.models.routing import Routing, notes_of, routing_of
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import FrozenRole, Snapshot
from flowboard.domain.value import Json
from flowboard.i18n import mark


@dataclass
class RoleView:
    file: RoleFile
    role: FrozenRole
    model: str | None = None
    thinking: Thinking | None = None
    fallbacks: list[str] = field(default_factory=list)
    profile: str | None = None
    origin: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # why it cannot start
    missing_key: str | None = None
    notes: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # the keys of its file that have no effect
    dropped: bool = False  # one of its fallbacks cannot be used
    agent: str | None = None  # the outside agent that it runs on; it then has no model

    @property
    def name(self) -> str:
        return self.role.name


@dataclass(frozen=True)
class Overview:
    config: Config
    snapshot: Snapshot
    roles: dict[str, RoleView]
    seen: dict[Scope, Seen]  # each graph-models.json as it was, for an edit that starts from this view

    @property
    def profiles(self) -> dict[str, dict[str, Json]]:
        """Profiles of the same name are merged field by field."""
        merged: dict[str, dict[str, Json]] = {}
        for scope in reversed(SCOPES):
            for name, profile in self.config.files[scope].profiles.items():
                values = profile.model_dump(by_alias=True, exclude_none=True)
                origin = merged.get(name, {}).get("origin", {}) | dict.fromkeys(values, scope)
                merged[name] = merged.get(name, {}) | values | {"origin": origin}
        return merged

    def missing_key(self, model: ModelDef) -> str | None:
        try:
            return self.config.catalogue.keys.missing(model)
        except InputError as error:
            return str(error)

    def as_json(self) -> dict[str, Json]:
        return {
            "roles": {name: _role_json(view) for name, view in self.roles.items()},
            "profiles": self.profiles,
            "models": {key: self.model_json(model) for key, model in self._listed_models().items()},
            "defaultModel": self.snapshot.default_model,
            "untrusted": [request.text for request in self.config.trust.pending],
            "notes": list(self.snapshot.notes),
        }

    def _listed_models(self) -> dict[str, ModelDef]:
        custom = {key: model.definition() for key, (_, model) in self.config.catalogue.custom.items()}
        return custom | self.snapshot.models

    def model_json(self, model: ModelDef) -> dict[str, Json]:
        catalogue, prices = self.config.catalogue, model.prices
        scope, custom = catalogue.custom.get(model.key, (None, None))
        return {
            "provider": model.provider,
            "id": model.id,
            "name": model.name,
            "api": model.api,
            "baseUrl": model.base_url,
            "contextWindow": model.context_window,
            "maxTokens": model.max_tokens,
            "reasoning": model.reasoning,
            "cost": {"input": prices.input, "output": prices.output} if prices else None,
            **(custom.model_dump(by_alias=True, exclude_defaults=True) if custom else {}),
            "origin": scope or ("models.json" if model.provider in catalogue.providers else "built-in"),
            "hasKey": not self.missing_key(model),
            "problem": self.snapshot.unavailable.get(model.key),
        }


def _role_json(view: RoleView) -> dict[str, Json]:
    return {
        "description": view.role.description,
        "agent": view.agent,
        "model": view.model,
        "thinking": view.thinking,
        "fallbackModels": view.fallbacks,
        "profile": view.profile,
        "tools": list(view.role.tools),
        "askTools": list(view.role.ask_tools),
        "origin": view.origin,
        "file": str(view.file.path),
        "problems": view.problems,
        "notes": [*filter(None, [view.missing_key]), *view.notes],
        "source": view.file.source,
        "temperature": view.role.temperature,
        "ignoredKeys": view.ignored,
    }


def load_overview(project: Path) -> Overview:
    seen = {scope: bytes_of(ConfigPaths(project).models_file(scope)) for scope in SCOPES}
    config = load(project)
    result = Overview(config, snapshot_of(config), {}, seen)
    for name in sorted(config.roles, key=lambda name: (name != SUPERVISOR, bool(config.roles[name].source))):
        if result.snapshot.roles[name].name == name:  # else another role has this name as an alias
            result.roles[name] = _view(result, config.roles[name])
    return result


def _view(overview: Overview, file: RoleFile) -> RoleView:
    role = overview.snapshot.roles[file.name]
    view = RoleView(file, role, origin={"role": file.scope}, problems=list(role.problems))
    if file.broken:
        return view
    if role.agent:
        _show_agent(overview, view)
    else:
        _show_models(overview, view)
    view.ignored = [written.key for written in ignored_keys(file.fields)]
    for other in overview.config.role_files:
        if other.name != file.name or other.path == file.path:
            continue
        if other.scope != "built-in":
            view.notes.append(f"it hides {overview.config.paths.shown(other.path)}.")
        elif file.source:
            view.notes.append(f"{overview.config.paths.shown(file.path)} replaces the built-in role.")
    return view


def _show_agent(overview: Overview, view: RoleView) -> None:
    view.agent = view.role.agent
    view.origin["agent"] = agent_of(overview.config, view.file, view.role, RunChoice()).origin
    view.origin["tools"] = role_origin(view.file, "tools")
    view.notes += view.role.notes
    try:
        problem = scope_problem(view.role, find_agent(overview.snapshot, view.agent or ""))
    except InputError as error:
        problem = str(error)
    view.problems += filter(None, [problem])


def _show_models(overview: Overview, view: RoleView) -> None:
    routing = routing_of(overview.snapshot, view.role)
    _show_configured(overview, view)
    if routing.chain:
        _show_routed(view, routing)
        view.missing_key = overview.missing_key(routing.chain[0].model)
    view.problems += filter(None, [routing.error])
    view.notes += notes_of(view.role, routing)
    view.dropped = bool(routing.dropped)


def _show_configured(overview: Overview, view: RoleView) -> None:
    """Fill in the configured values. They are shown even if the model is unavailable, to help fix that."""
    resolved, preference = resolve(overview.config, view.file), view.role.preference
    view.profile = resolved.profile
    view.origin |= {"tools": role_origin(view.file, "tools"), **resolved.origin}
    if not preference.model:
        view.origin.pop("model", None)  # its alias stands for no model
    name, level = split_level(preference.model or overview.snapshot.default_model or "")
    if name and "model" not in view.origin:
        source = default_model(overview.config, None).origin
        view.origin["model"] = source if view.name == SUPERVISOR else mark("the supervisor's")
    view.model = name or None
    view.thinking = preference.thinking or level or preference.role_thinking
    view.fallbacks = [each for each in preference.fallbacks if split_level(each)[0] != name]


def _show_routed(view: RoleView, routing: Routing) -> None:
    first, pinned = routing.chain[0], view.role.preference.pinned
    if view.role.routing:
        view.fallbacks = [candidate.model.key for candidate in routing.chain[1:]]
        routed = ["model", "fallbackModels"]
        if first.thinking != view.thinking:
            routed.append("thinking")
        view.origin |= {
            name: mark("routing profile {name}", name=view.role.routing)
            for name in routed
            if name not in pinned
        }
    view.model, view.thinking = first.model.key, first.thinking
    if not first.thinking:
        view.origin.pop("thinking", None)
