"""Every model that can be named: custom ones, those in Pi's models.json, and the built-in providers'."""

from difflib import get_close_matches
from functools import cached_property
from typing import get_args

from flowboard.config.models.builtin_models import builtin_model, builtin_models
from flowboard.config.models.model_file import CustomModel, ModelsFile, check_endpoint, is_loopback
from flowboard.config.paths import SCOPES, Scope
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.providers.credentials import Keys
from flowboard.config.providers.pi_providers import (
    PiModel,
    PiOverride,
    PiProvider,
    providers_file,
    read_providers,
)
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.models.model import Api, AuthRef, ModelDef
from flowboard.domain.usage import Prices
from flowboard.domain.validation import did_you_mean
from flowboard.domain.value import Json
from flowboard.i18n import mark


def endpoint_request(model: CustomModel) -> TrustRequest | None:
    """The trust that a project needs in order to define this model."""
    if is_loopback(model.base_url):
        return None
    auth = model.auth.reference
    login = mark("your cloud login and ") if model.api in ("google-vertex", "bedrock-converse-stream") else ""
    keys = {
        "env": mark("the key in ${name} and ", name=auth.name),
        "pi": mark("your key for {name} and ", name=auth.name),
        "none": login,
    }
    text = mark(
        "send {key}your files to {url} as the model {model}",
        key=keys[auth.type],
        url=model.base_url,
        model=model.key,
    )
    return TrustRequest(text, model.model_dump())


class Catalogue:
    def __init__(self, files: dict[Scope, ModelsFile], trust: Trust) -> None:
        self.providers = read_providers()
        self.custom: dict[str, tuple[Scope, CustomModel]] = {
            key: (scope, model) for scope in reversed(SCOPES) for key, model in files[scope].models.items()
        }
        self._untrusted = {
            key: request
            for key, model in files["project"].models.items()
            if (request := endpoint_request(model)) and not trust.allows(request)
        }

    @cached_property
    def keys(self) -> Keys:
        return Keys()

    @property
    def declared(self) -> list[str]:
        """The models that are defined in graph-models.json or Pi's models.json."""
        from_pi = (f"{name}/{model.id}" for name, entry in self.providers.items() for model in entry.models)
        return list(dict.fromkeys([*self.custom, *from_pi]))

    @property
    def untrusted(self) -> list[ModelDef]:
        """The project's own models that cannot be called until it is trusted."""
        return [self.custom[key][1].definition() for key in self._untrusted]

    def offered(self, providers: list[str]) -> list[ModelDef]:
        """The declared models that are usable, then those of these built-in providers."""
        builtin = (model for provider in providers for model in builtin_models(provider))
        found = {key: self.find(key) for key in self.declared}
        for model in builtin:
            found.setdefault(model.key, self.find(model.key) if model.provider in self.providers else model)
        return [model for model in found.values() if isinstance(model, ModelDef)]

    def find(self, key: str) -> ModelDef | str:
        """The model, or why it cannot be used."""
        provider, _, model_id = key.partition("/")
        if key in self._untrusted:
            return self._untrusted[key].refusal
        if key in self.custom:
            if provider in self.providers:
                return f"'{provider}' is a custom provider, and is also in {providers_file()}. Rename one."
            return self.custom[key][1].definition()
        base = builtin_model(provider, model_id) if provider in PROVIDERS else None
        entry = self.providers.get(provider)
        if entry and (base or any(model.id == model_id for model in entry.models)):
            return _from_pi(provider, model_id, base, entry)
        return base or self._unknown(key, provider)

    def require(self, key: str) -> ModelDef:
        if isinstance(model := self.find(key), str):
            raise InputError(model)
        return model

    def _unknown(self, key: str, provider: str) -> str:
        own = [model.key for model in builtin_models(provider)] if provider in PROVIDERS else []
        hint = did_you_mean(key, [*self.declared, *own])
        if provider.startswith("graph-"):
            remedy = "Define it with `flowboard models modelset`."
        elif provider in PROVIDERS or provider in self.providers:
            remedy = f"If it is new, add it under '{provider}' in {providers_file()}."
        else:
            close = get_close_matches(provider.lower(), [*PROVIDERS, *self.providers], 1, 0.8)
            hint = did_you_mean(provider, close) or hint
            remedy = f"Its provider is not built in: declare it in {providers_file()}."
        return f"the model '{key}' is unavailable.{hint} {remedy}"

    def full_names(self, name: str, providers: list[str]) -> list[str]:
        """The full names that a bare one could stand for."""
        return [model.key for model in self.offered(providers) if model.id == name]

    def not_a_model(self, name: str, providers: list[str]) -> str:
        in_use = {model.provider for model in self.offered(providers)}
        models = [model for model in self.offered(list(PROVIDERS)) if name.lower() in model.key.lower()]
        models.sort(key=lambda model: (model.provider not in in_use, "/" in model.id))
        similar = [model.key for model in models]
        hint = f" Nearest: {listed(similar, 3)}." if similar else suggest(name, self.declared)
        return f"'{name}' is not a model's name; write it in full, as PROVIDER/ID.{hint}"


def _from_pi(provider: str, model_id: str, base: ModelDef | None, entry: PiProvider) -> ModelDef | str:
    fields: dict[str, Json] = {
        "provider": provider,
        "id": model_id,
        "auth": AuthRef(type="pi", name=provider),
    }
    if row := PROVIDERS.get(provider):
        fields |= {"api": row.api, "base_url": row.base_url, "compat": row.compat}
    fields |= dict(base or {})
    provider_wide = PiOverride.model_construct(api=entry.api, base_url=entry.base_url, compat=entry.compat)
    for layer in (provider_wide, *entry.layers(model_id)):
        _apply(layer, fields)
    if problem := _definition_problem(fields):
        return f"{providers_file()}: '{provider}/{model_id}' cannot be used: {problem}."
    return ModelDef(**fields)


def _definition_problem(fields: dict[str, Json]) -> str | None:
    if fields.get("api") not in get_args(Api):
        return f"its api is '{fields.get('api', '')}', and should be one of {listed(get_args(Api), 7)}"
    try:
        check_endpoint(fields.get("base_url", ""))
    except ValueError as error:
        return f"its baseUrl {error}"
    return None


def _apply(layer: PiOverride, fields: dict[str, Json]) -> None:
    for name in ("name", "api", "base_url", "reasoning", "context_window", "max_tokens"):
        if (value := getattr(layer, name)) is not None:
            fields[name] = value
    if layer.input is not None:
        fields["images"] = "image" in layer.input
    if layer.cost:
        known = (fields.get("prices") or Prices(input=0, output=0)).model_dump()
        if isinstance(layer, PiModel):  # as in Pi: only an override inherits tiers
            known["tiers"] = None
        fields["prices"] = Prices(**known | layer.cost.model_dump(exclude_none=True))
    levels = {level: wire or "" for level, wire in layer.thinking_level_map.items()}
    for name, values in (
        ("thinking_map", levels),
        ("compat", layer.compat),
        ("sampling", layer.sampling_params),
    ):
        fields[name] = fields.get(name, {}) | {
            key: value for key, value in values.items() if value is not None
        }
