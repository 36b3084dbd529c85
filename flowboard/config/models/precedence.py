"""Which model, thinking level and fallbacks a role gets, field by field, and where each came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flowboard.config.loaded import Config
from flowboard.config.models.model_file import Profile, RoleEntry
from flowboard.config.paths import SCOPES, agent_folder
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.roles.role_file import RoleFile
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import Preference
from flowboard.domain.value import Json

_FIELDS = {"model": "model", "thinking": "thinking", "fallbackModels": "fallback_models"}


class Found(NamedTuple):
    value: Json = None
    origin: str = ""


@dataclass(frozen=True)
class Resolved:
    preference: Preference
    origin: dict[str, str] = field(default_factory=dict)  # by the field's name in graph-models.json
    profile: str | None = None
    problem: str | None = None


def resolve(config: Config, file: RoleFile) -> Resolved:
    entries = {scope: config.files[scope].roles.get(file.name) or RoleEntry.empty() for scope in SCOPES}
    profile = entries["project"].profile or entries["global"].profile
    layers: dict[str, Profile] = {"project": entries["project"]}
    # A project that picks a profile means that profile, not the user's own choices laid over it.
    if not entries["project"].profile:
        layers["global"] = entries["global"]
    defined = [scope for scope in SCOPES if profile in config.files[scope].profiles]
    layers |= {f"{scope} profile {profile}": config.files[scope].profiles[profile or ""] for scope in defined}
    pinned = {name: found for name, attribute in _FIELDS.items() if (found := _first(layers, attribute))}
    problem = None
    if profile and not defined:
        known = [name for scope in SCOPES for name in config.files[scope].profiles]
        problem = (
            f"its entry in graph-models.json names an unknown profile, '{profile}'.{suggest(profile, known)}"
        )
    return Resolved(*_with_defaults(config, file, pinned), profile, problem)


def _first(layers: dict[str, Profile], attribute: str) -> Found | None:
    values = (Found(getattr(layer, attribute), origin) for origin, layer in layers.items())
    return next((found for found in values if found.value is not None), None)


def _with_defaults(
    config: Config, file: RoleFile, pinned: dict[str, Found]
) -> tuple[Preference, dict[str, str]]:
    model = pinned.get("model") or _own_model(config, file)
    fallbacks = pinned.get("fallbackModels") or _own_fallbacks(file)
    stated = pinned.get("thinking", Found())
    suffix = Found(split_level(model.value or "")[1], model.origin)
    own, liked = _own_thinking(config, file)
    preference = Preference(
        model=model.value,
        provider=file.provider or _setting(config, "default_provider").value,
        fallbacks=tuple(fallbacks.value or ()),
        thinking=stated.value,
        role_thinking=own.value,
        liked_thinking=liked.value,
        pinned=tuple(pinned),
    )
    thinking = next((found for found in (stated, suffix, own, liked) if found.value), Found())
    origins = {"model": model.origin, "thinking": thinking.origin, "fallbackModels": fallbacks.origin}
    return preference, {name: origin for name, origin in origins.items() if origin}


def role_origin(file: RoleFile, key: str) -> str:
    written = file.fields.written.get(key)
    if written and written.file != file.path:
        return f"{'global' if written.file.parent == agent_folder() else 'project'} settings"
    return f"{file.scope} role"


def _setting(config: Config, key: str) -> Found:
    return next((Found(value, f"{scope} settings") for scope, value in config.settings.found(key)), Found())


def _own_model(config: Config, file: RoleFile) -> Found:
    if file.models:
        return Found() if file.models[0] == "inherit" else Found(file.models[0], role_origin(file, "model"))
    return Found() if file.name == SUPERVISOR else _setting(config, "default_model")


def _own_fallbacks(file: RoleFile) -> Found:
    if file.fallbacks is not None:
        return Found((*file.models[1:], *file.fallbacks), role_origin(file, "fallbackModels"))
    return Found(file.models[1:], role_origin(file, "model")) if file.models[1:] else Found()


def _own_thinking(config: Config, file: RoleFile) -> tuple[Found, Found]:
    """The level that someone insists on, and the one that is merely liked."""
    own = Found(file.thinking, role_origin(file, "thinking"))
    default = Found() if file.name == SUPERVISOR else _setting(config, "default_thinking")
    default = Found("off" if default.value is False else default.value, default.origin)
    general = config.settings.top("default_thinking_level")
    liked = [Found(file.effort, role_origin(file, "effort"))]
    liked += [Found(general[1], f"{general[0]} settings")] if general else []
    # A built-in role has to work on whatever model a newcomer has.
    if own.origin == "built-in role":
        own, liked = Found(), [own, *liked]
    return own if own.value else default, next((found for found in liked if found.value), Found())


def default_model(config: Config, given: str | None) -> Found:
    """The supervisor's model, which is also that of every role that resolves to none."""
    return next((found for found in _defaults(config, given) if found.value), Found())


def _defaults(config: Config, given: str | None) -> Iterator[Found]:
    yield Found(given, "--model")
    if supervisor := config.roles.get(SUPERVISOR):
        resolved = resolve(config, supervisor)
        yield Found(resolved.preference.model, resolved.origin.get("model", ""))
    if model := config.settings.top("default_model"):
        provider = config.settings.top("default_provider")
        yield Found(f"{provider[1]}/{model[1]}" if provider else model[1], f"{model[0]} settings")
    # With several keys, which company is sent the project's files is for the person to say.
    if len(ready := ready_providers(config)) == 1:
        yield Found(f"{ready[0]}/{PROVIDERS[ready[0]].first_model}", "the only key found")


def ready_providers(config: Config) -> list[str]:
    try:
        return config.catalogue.keys.ready_providers()
    except InputError:
        return []  # auth.json is broken, which is reported when a key is wanted from it


def no_model_advice(config: Config) -> str:
    ready = [f"{name}/{PROVIDERS[name].first_model}" for name in ready_providers(config)]
    if choices := [*ready, *config.catalogue.declared]:
        return (
            f"no model is chosen. Run `flowboard models use {choices[0]}`, or add `--model {choices[0]}`. "
            "`flowboard models available` lists the others."
        )
    return (
        "no model is set up. Run `export ANTHROPIC_API_KEY=…` (or OPENAI_API_KEY, GEMINI_API_KEY, "
        "DEEPSEEK_API_KEY and others), or for a local server `flowboard models local http://localhost:11434/v1`."
    )
