"""graph-models.json: custom models, profiles, and the models of each role."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from flowboard.config.parsing.json_file import JsonFile, StrictConfigObject, read_json
from flowboard.config.providers.builtin import OWN_ENDPOINT_ONLY, PROVIDERS
from flowboard.domain.models.model import Api, AuthRef, ModelDef, Thinking
from flowboard.domain.usage import Prices
from flowboard.domain.value import Json

# Pi requires a variable for every custom model. This name means that the server needs no key.
NO_KEY = "NO_API_KEY"
EMPTY: dict[str, Json] = {"version": 1, "roles": {}, "profiles": {}}


def matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


def _distinct(values: list[str]) -> list[str]:
    if len(set(values)) < len(values):
        raise ValueError("should not name anything twice")
    return values


def check_endpoint(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be an address that starts with http:// or https://")
    if re.search(r"[?#\\\s]", url) or "@" in parts.netloc or not url.isprintable():
        raise ValueError("should have no user name, password, query, fragment or space")
    return url


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(check_endpoint(url)).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


Distinct = AfterValidator(_distinct)
Name = Annotated[
    str, matching(r"(?!.*[A-Z])[^\W_][\w.-]{0,127}", "a name has only lower-case letters, digits and . _ -")
]
ModelName = Annotated[
    str, matching(r"[^\s/]+/\S+", "should be a full name, PROVIDER/ID, such as kimi-coding/k3")
]
Endpoint = Annotated[str, AfterValidator(check_endpoint)]
Price = Annotated[float, Field(ge=0)]
WholeNumber = BeforeValidator(
    lambda value: int(value) if isinstance(value, float) and value.is_integer() else value
)
Size = Annotated[int, Field(gt=0), WholeNumber]


class Profile(StrictConfigObject):
    model: ModelName | None = None
    fallback_models: Annotated[list[ModelName], Field(max_length=63), Distinct] | None = None
    thinking: Thinking | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _not_null(cls, value: Json) -> Json:
        if value is None:
            raise ValueError("should not be null; leave the field out")
        return value


class RoleEntry(Profile):
    profile: Name | None = None


class _Rates(StrictConfigObject):
    input: Price
    output: Price
    cache_read: Price
    cache_write: Price


class Tier(_Rates):
    input_tokens_above: Annotated[int, Field(ge=0), WholeNumber]


def _distinct_thresholds(tiers: list[Tier]) -> list[Tier]:
    if len({tier.input_tokens_above for tier in tiers}) < len(tiers):
        raise ValueError("should not have the same inputTokensAbove twice")
    return tiers


class Cost(_Rates):
    tiers: Annotated[list[Tier], AfterValidator(_distinct_thresholds)] | None = None


class Auth(StrictConfigObject):
    type: Literal["env", "pi", "none"]
    variable: Annotated[str, matching(r"[A-Za-z_]\w*", "should be a variable's name, never the key")] = ""
    provider: Annotated[str, matching(r"\S+", "should be a provider's id")] = ""

    @model_validator(mode="before")
    @classmethod
    def _holds_no_key(cls, value: Json) -> Json:
        if isinstance(value, str) or (isinstance(value, dict) and {"key", "apiKey"} & value.keys()):
            raise ValueError('never holds a key. Write {"type": "env", "variable": "NAME"}')
        return value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (bool(self.variable), bool(self.provider)) != (self.type == "env", self.type == "pi"):
            raise ValueError("type 'env' takes a variable, and type 'pi' a provider")
        for provider in OWN_ENDPOINT_ONLY:
            if self.provider.lower() == provider or self.variable == PROVIDERS[provider].variable:
                raise ValueError(f"the credentials of {provider} never go to a custom endpoint")
        return self

    @property
    def reference(self) -> AuthRef:
        if self.variable == NO_KEY:
            return AuthRef(type="none")
        return AuthRef(type=self.type, name=self.variable or self.provider)


class CustomModel(StrictConfigObject):
    provider: Annotated[
        str,
        matching(r"graph-[a-z0-9][a-z0-9._-]*", "should be graph- and a lower-case name, as in graph-local"),
    ]
    id: Annotated[str, matching(r"[^\s\\\x00-\x1f\x7f-\x9f]+", "should be an id, with no space or backslash")]
    name: Annotated[str, matching(r"(?s)\s*\S.*", "should not be blank")]
    api: Api
    base_url: Endpoint
    input: Annotated[list[Literal["text", "image"]], Field(min_length=1), Distinct]
    context_window: Size
    max_tokens: Size
    reasoning: bool
    cost: Cost
    auth: Auth
    source: Json = None

    @field_validator("max_tokens")
    @classmethod
    def _fits_window(cls, value: int, info: ValidationInfo) -> int:
        if value > info.data.get("context_window", value):
            raise ValueError("should not be more than contextWindow")
        return value

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}"

    def definition(self) -> ModelDef:
        same = {"provider", "id", "name", "api", "base_url", "reasoning", "context_window", "max_tokens"}
        return ModelDef(
            **self.model_dump(include=same),
            auth=self.auth.reference,
            images="image" in self.input,
            prices=Prices(**self.cost.model_dump()),
        )


class ModelsFile(StrictConfigObject):
    version: Annotated[int, Field(ge=1, le=1), WholeNumber]
    roles: dict[Name, RoleEntry]
    profiles: dict[Name, Profile]
    models: dict[str, CustomModel] = Field(default_factory=dict)


def parse_models(file: JsonFile) -> ModelsFile:
    parsed = file.parse(ModelsFile)
    for key, model in parsed.models.items():
        if key != model.key:
            raise file.error(["models", key], f"the key should be the provider and the id: '{model.key}'.")
    return parsed


def read_models(path: Path) -> ModelsFile:
    file = read_json(path)
    if file.text is None:
        return ModelsFile.model_construct(version=1, roles={}, profiles={})
    return parse_models(file)
