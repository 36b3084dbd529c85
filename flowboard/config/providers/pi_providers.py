"""Pi's models.json and auth.json. Both are the user's own, are only ever read, and may hold keys."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from flowboard.config.models.model_file import Price, Size, WholeNumber
from flowboard.config.parsing.json_file import ConfigObject, read_json
from flowboard.config.paths import agent_folder
from flowboard.domain.value import Json


class PiTier(ConfigObject):
    input_tokens_above: Annotated[int, Field(ge=0), WholeNumber]
    input: Price
    output: Price
    cache_read: Price = 0.0
    cache_write: Price = 0.0


class PiCost(ConfigObject):
    input: Price | None = None
    output: Price | None = None
    cache_read: Price | None = None
    cache_write: Price | None = None
    tiers: list[PiTier] | None = None


class PiOverride(ConfigObject):
    name: str | None = None
    api: str | None = None
    base_url: str | None = None
    reasoning: bool | None = None
    thinking_level_map: dict[str, str | None] = Field(default_factory=dict)
    input: list[str] | None = None
    context_window: Size | None = None
    max_tokens: Size | None = None
    cost: PiCost | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    sampling_params: dict[str, Json] = Field(default_factory=dict)
    compat: dict[str, Json] = Field(default_factory=dict)


class PiModel(PiOverride):
    id: str


class PiProvider(ConfigObject):
    base_url: str | None = None
    api: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    auth_header: bool = False
    compat: dict[str, Json] = Field(default_factory=dict)
    models: list[PiModel] = Field(default_factory=list)
    model_overrides: dict[str, PiOverride] = Field(default_factory=dict)

    def layers(self, model_id: str) -> list[PiOverride]:
        """The file's entries for one model, lowest precedence first."""
        declared = [model for model in self.models if model.id == model_id]
        override = self.model_overrides.get(model_id)
        return [*declared, override] if override else [*declared]

    def values(self) -> list[str]:
        """Every key and header, unresolved."""
        parts: list[PiProvider | PiOverride] = [self, *self.models, *self.model_overrides.values()]
        return [self.api_key or "", *(value for part in parts for value in part.headers.values())]


class ProvidersFile(ConfigObject):
    providers: dict[str, PiProvider] = Field(default_factory=dict)


class Login(ConfigObject):
    type: str
    key: str = Field(default="", repr=False)
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    access: str = Field(default="", repr=False)
    refresh: str = Field(default="", repr=False)
    expires: float = 0  # epoch milliseconds


class _Logins(ConfigObject, extra="allow"):
    __pydantic_extra__: dict[str, Login]


def providers_file() -> Path:
    return agent_folder() / "models.json"


def logins_file() -> Path:
    return agent_folder() / "auth.json"


def read_providers() -> dict[str, PiProvider]:
    file = read_json(providers_file(), comments=True)
    return file.parse(ProvidersFile).providers if file.data else {}


def read_logins() -> dict[str, Login]:
    file = read_json(logins_file())
    return file.parse(_Logins).__pydantic_extra__ if file.data else {}
