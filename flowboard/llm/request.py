"""Provider-independent types for a model request and its outcome."""

import hashlib
import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Prompt, Reply, ToolResult
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.domain.value import Json

Said = Prompt | Reply | ToolResult  # the entries of a transcript that a model is shown
Listener = Callable[[Literal["text", "thought", "tool"], str], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Json]

    @cached_property
    def as_json(self) -> str:
        """For estimating its size, which is done for each request."""
        return json.dumps((self.name, self.description, self.parameters), ensure_ascii=False)


@dataclass(frozen=True)
class CompletionRequest:
    candidate: Candidate
    system: str
    entries: Sequence[Said]
    max_output: int
    tools: Sequence[ToolSpec] = ()
    images: Mapping[str, bytes] = field(default_factory=dict)  # by path; any other image is not sent
    seconds: float | None = None  # the time limit
    cache_key: str = ""  # the same for all requests that share a history
    max_input: int = 0  # the most that the provider is thought to count for the input


@dataclass(frozen=True)
class Completion:
    outcome: Reply | Failure
    usage: Usage = NO_USAGE  # also set for a request that failed partway
    cut: bool = False  # the reply stopped at `max_output`
    overran: bool = False  # it did not stop there by itself, so its stream was cut
    at_most: Usage | None = None  # the highest token counts, if more than `usage` may have been billed


def cache_key(run: str, node: str) -> str:
    """A digest, so that a provider learns no name."""
    return hashlib.sha256(ascii((run, node)).encode()).hexdigest()[:32]


def new_call_id() -> str:
    return "call_" + uuid.uuid4().hex[:24]
