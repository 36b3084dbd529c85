"""Which model, thinking level and fallbacks a role gets, field by field, and where each came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flowboard.config.loaded import Config
from flowboard.config.models.model_aliases import means_default
from flowboard.config.models.model_file import RoleEntry
from flowboard.config.paths import SCOPES, Scope, agent_folder
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.roles.role_file import RoleFile, RoleScope
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import Preference
from flowboard.domain.value import Json
from flowboard.i18n import mark

_FIELDS = {"model": "model", "thinking": "thinking", "fallbackModels": "fallback_models"}


class Found(NamedTuple):
    """A setting's value, and where it was set."""

    value: Json = None
    origin: str = ""  # for display only
    scope: RoleScope | None = None  # None if it comes from no file


@dataclass(frozen=True)
class Resolved:
    preference: Preference
    origin: dict[str, str] = field(default_factory=dict)  # by the field's name in graph-models.json
    profile: str | None = None
    problem: str | None = None
    scopes: dict[str, RoleScope | None] = field(default_factory=dict)  # keyed like `origin`


def resolve(config: Config, file: RoleFile) -> Resolved:
    entries = {scope: config.files[scope].roles.get(file.name) or RoleEntry.empty() for scope in SCOPES}
    profile = entries["project"].profile or entries["global"].profile
    layers = [Found(entries["project"], "project", "project")]  # highest precedence first
    # If the project picks a profile, the user's global entry must not override that profile.
    if not entries["project"].profile:
        layers.append(Found(entries["global"], "global", "global"))
    problem = None
    if profile:
        defined_in = [scope for scope in SCOPES if profile in config.files[scope].profiles]
        for scope in defined_in:
            layers.append(
                Found(
                    config.files[scope].profiles[profile],
                    mark("{scope} profile {name}", scope=mark(scope, context="term"), name=profile),
                    scope,
                )
            )
        if not defined_in:
            hint = suggest(profile, [name for scope in SCOPES for name in config.files[scope].profiles])
            problem = mark(
                "its entry in graph-models.json names an unknown profile, '{profile}'.{hint}",
                profile=profile,
                hint=hint,
            )
    preference, sources = _with_defaults(config, file, _pinned(layers))
    origins = {name: found.origin for name, found in sources.items() if found.origin}
    scopes = {name: found.scope for name, found in sources.items()}
    return Resolved(preference, origins, profile, problem, scopes)


def _pinned(layers: list[Found]) -> dict[str, Found]:
    """The fields that graph-models.json sets, each from the first layer that has it."""
    pinned: dict[str, Found] = {}
    for name, attribute in _FIELDS.items():
        for layer in layers:
            value = getattr(layer.value, attribute)
            if value is not None:
                pinned.setdefault(name, layer._replace(value=value))
    return pinned


def _first_set(*candidates: Found) -> Found:
    return next((found for found in candidates if found.value), Found())


def _with_defaults(
    config: Config, file: RoleFile, pinned: dict[str, Found]
) -> tuple[Preference, dict[str, Found]]:
    model = pinned.get("model") or _own_model(config, file)
    fallbacks = pinned.get("fallbackModels") or _own_fallbacks(file)
    explicit = pinned.get("thinking", Found())
    suffix = model._replace(value=split_level(model.value or "")[1])
    required, preferred = _own_thinking(config, file)
    preference = Preference(
        model=model.value,
        provider=file.provider or _setting(config, "default_provider").value,
        fallbacks=tuple(fallbacks.value or ()),
        thinking=explicit.value,
        role_thinking=required.value,
        liked_thinking=preferred.value,
        pinned=tuple(pinned),
    )
    thinking = _first_set(explicit, suffix, required, preferred)
    return preference, {"model": model, "thinking": thinking, "fallbackModels": fallbacks}


def role_origin(file: RoleFile, key: str) -> str:
    return _from_role(file, key, None).origin


def _from_role(file: RoleFile, key: str, value: Json) -> Found:
    """A role's field is set in its own file, or by `agentOverrides` in settings.json."""
    written = file.fields.written.get(key)
    if written and written.file != file.path:
        return _from_settings("global" if written.file.parent == agent_folder() else "project", value)
    return Found(value, mark("{scope} role", scope=mark(file.origin, context="term")), file.scope)


def _from_settings(scope: Scope, value: Json) -> Found:
    return Found(value, mark("{scope} settings", scope=mark(scope, context="term")), scope)


def _setting(config: Config, key: str) -> Found:
    values = config.settings.found(key)
    return _from_settings(*values[0]) if values else Found()


def _own_model(config: Config, file: RoleFile) -> Found:
    if not file.models:
        return Found() if file.name == SUPERVISOR else _setting(config, "default_model")
    if means_default(file.models[0]):
        return Found()
    return _from_role(file, "model", file.models[0])


def _own_fallbacks(file: RoleFile) -> Found:
    later_models = file.models[1:]
    if file.fallbacks is not None:
        return _from_role(file, "fallbackModels", (*later_models, *file.fallbacks))
    return _from_role(file, "model", later_models) if later_models else Found()


def _own_thinking(config: Config, file: RoleFile) -> tuple[Found, Found]:
    """The required level, and the preferred one, which applies only if the model has it."""
    own = _from_role(file, "thinking", file.thinking)
    default = Found() if file.name == SUPERVISOR else _setting(config, "default_thinking")
    if default.value is False:
        default = default._replace(value="off")
    preferred = [_from_role(file, "effort", file.effort)]
    if general := config.settings.top("default_thinking_level"):
        preferred.append(_from_settings(*general))
    # A built-in role has to work on whatever model a new user has, so its level is only preferred.
    if own.scope == "built-in":
        return default, _first_set(own, *preferred)
    return _first_set(own, default), _first_set(*preferred)


def default_model(config: Config, given: str | None) -> Found:
    """The supervisor's model, which is also used by every role that has none of its own."""
    for found in _defaults(config, given):
        if found.value and (name := config.aliases.resolve(found.value)):
            return found._replace(value=name)
        if given:
            return found  # it is refused as an unknown model, since the person asked for this one
    return Found()


def _defaults(config: Config, given: str | None) -> Iterator[Found]:
    yield Found(given, "--model")
    if supervisor := config.roles.get(SUPERVISOR):
        resolved = resolve(config, supervisor)
        yield Found(resolved.preference.model, resolved.origin.get("model", ""), resolved.scopes["model"])
    if setting := config.settings.top("default_model"):
        scope, model = setting
        if provider := config.settings.top("default_provider"):
            model = f"{provider[1]}/{model}"
        yield _from_settings(scope, model)
    # With several keys, the user must choose which company receives the project's files.
    if len(ready := ready_providers(config)) == 1:
        yield Found(f"{ready[0]}/{PROVIDERS[ready[0]].first_model}", mark("the only key found"))


def ready_providers(config: Config) -> list[str]:
    try:
        return config.catalogue.keys.ready_providers()
    except InputError:
        return []  # auth.json is broken, which is reported when a key from it is needed


def no_model_advice(config: Config) -> str:
    advice = _how_to_choose_a_model(config)
    if installed := config.agents.installed():
        name = installed[0].name
        advice += mark(
            " Or use a coding agent: run `flowboard models use agent:{name}`, or add `--agent {name}`.",
            name=name,
        )
    return advice


def _how_to_choose_a_model(config: Config) -> str:
    ready = [f"{name}/{PROVIDERS[name].first_model}" for name in ready_providers(config)]
    if choices := [*ready, *config.catalogue.declared]:
        return mark(
            "no model is chosen. Run `flowboard models use {model}`, or add `--model "
            "{model}`. `flowboard models available` lists the others.",
            model=choices[0],
        )
    return mark(
        "no model is set up. Run `export ANTHROPIC_API_KEY=…` (or OPENAI_API_KEY, "
        "GEMINI_API_KEY, DEEPSEEK_API_KEY and others), or for a local server `flowboard "
        "models local http://localhost:11434/v1`."
    )
