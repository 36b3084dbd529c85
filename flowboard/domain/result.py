"""How an attempt ends: a result or a failure."""

import json
import re
from typing import Literal

from flowboard.domain.caps import HigherCap
from flowboard.domain.value import Json, Value

Confidence = Literal["low", "medium", "high"]
Severity = Literal["low", "medium", "high"]


class Evidence(Value):
    source: str  # a URL or a project path
    quote: str
    # The engine sets these two when it has found the quote in the saved source.
    locator: str | None = None  # "line 12", "lines 12-14" or "page 3"
    sha256: str | None = None


class Finding(Value):
    claim: str
    confidence: Confidence = "medium"
    evidence: tuple[Evidence, ...] = ()
    severity: Severity | None = None  # of a defect: how much harm it does


class Artifact(Value):
    name: str
    path: str  # inside the run folder


class Fact(Value):
    """An action of a tool. The tool records it, never the model."""

    kind: Literal["opened", "open_failed", "searched", "search_failed", "found", "ran", "changed"]
    subject: str  # the source, query, command or path
    detail: str = ""  # the saved text's hash, the exit code, or the reason


class Change(Value):
    """The edits that a writer made in its own worktree."""

    base: str  # git object that the worktree started from
    head: str  # git object of the worktree when the attempt ended
    patch: str  # path of the diff inside the run folder
    files: tuple[str, ...]


class Result(Value):
    type: Literal["result"] = "result"
    summary: str
    output: Json = None
    findings: tuple[Finding, ...] = ()
    gaps: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    verdict: str | None = None
    # The engine measures the remaining fields.
    partial: bool = False  # a limit ended the work early
    dropped: tuple[Evidence, ...] = ()  # quotes that were not in their source
    facts: tuple[Fact, ...] = ()
    tool_calls: int = 0
    artifacts: tuple[Artifact, ...] = ()
    change: Change | None = None

    @property
    def text(self) -> str:
        return self.summary if self.output is None else as_text(self.output)


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


FailureKind = Literal[
    "rate_limit",
    "quota",
    "auth",
    "unavailable",  # the provider is down or overloaded
    "model_missing",
    "connection",
    "stream",  # truncated, silent or malformed
    "overflow",
    "bad_request",
    "refused",  # by the model or a content filter
    "denied",  # by policy or configuration, before any request
    "invalid_result",
    "loop",
    "limit",
    "timeout",
    "exit_code",
    "check",
    "interrupted",
    "cancelled",
    "budget",
    "disk",
    "setup",  # the node's copy could not be made ready
    "internal",
]
_RETRYABLE = {"rate_limit", "unavailable", "connection", "stream", "invalid_result", "interrupted", "check"}
_PAUSING = {"quota", "auth", "budget", "disk", "setup"}


class Failure(Value):
    type: Literal["failure"] = "failure"
    kind: FailureKind
    message: str
    cap: HigherCap | None = None
    retry_after: float | None = None  # seconds that the provider asked for
    code: str | None = None  # with `params`: the catalogue entry that `message` was made from, if any
    params: dict[str, Json] | None = None

    @property
    def retryable(self) -> bool:
        return self.kind in _RETRYABLE

    @property
    def pauses_run(self) -> bool:
        """No node can get past it without a person, so it uses up no attempt."""
        return self.kind in _PAUSING

    @property
    def cause(self) -> str:
        """The failure without its ids and long numbers, so that similar failures group together."""
        first_line = self.message.partition("\n")[0]
        return f"{self.kind}: " + re.sub(r"\b(?=[\w-]*\d)[\w-]{4,}", "…", first_line[:160])
