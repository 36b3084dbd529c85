"""A model as a run freezes it: everything needed to call it, except the key."""

from typing import Literal

from flowboard.domain.usage import Prices
from flowboard.domain.value import Json, Value

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
Api = Literal[
    "openai-completions",
    "openai-responses",
    "anthropic-messages",
    "google-generative-ai",
    "google-vertex",
    "bedrock-converse-stream",
    "azure-openai-responses",
]


class AuthRef(Value):
    """Where a key is found: an environment variable, or a provider's entry in Pi's files."""

    type: Literal["env", "pi", "none"]
    name: str = ""


class ModelDef(Value):
    provider: str
    id: str
    name: str = ""
    api: Api
    base_url: str
    auth: AuthRef
    images: bool = False
    reasoning: bool = False
    context_window: int = 128_000
    max_tokens: int = 16_384
    prices: Prices | None = None
    # A level's value on the wire; an empty string means that the model lacks the level.
    thinking_map: dict[str, str] = {}
    compat: dict[str, Json] = {}  # Pi's `compat` flags, under Pi's names
    sampling: dict[str, Json] = {}
    idle_seconds: float | None = None  # how long a response may be silent, if not the default

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}"


class Candidate(Value):
    """One entry of a fallback chain."""

    model: ModelDef
    thinking: Thinking | None = None  # None leaves it to the provider
    temperature: float | None = None
