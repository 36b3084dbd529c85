"""How an attempt ends: a result or a failure."""

import json
import re
from typing import TYPE_CHECKING, Literal

from flowboard.domain.caps import HigherCap
from flowboard.domain.draft_check import DraftCheck
from flowboard.domain.value import Json, Value

if TYPE_CHECKING:
    from flowboard.domain.messages.message import Message

Confidence = Literal["low", "medium", "high"]
Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")

# The words that models use for each severity and verdict.
_SEVERITY_WORDS: dict[Severity, str] = {
    "high": "high, critical, blocker, blocking, severe, major, serious, error",
    "medium": "medium, med, moderate, normal, warning",
    "low": "low, minor, trivial, nit, info, informational, note",
}
_VERDICT_WORDS = {
    "pass": "pass, passed, passes, approve, approved, accept, accepted, ok, lgtm, clean",
    "fail": "fail, failed, fails, reject, rejected, revise, block, request changes, changes requested, "
    "needs changes, needs work",
}


class TableRow(Value):
    """What shows the column of each cell in a quote."""

    header: str
    whole: str | None = None  # the row, if the quote has only a part of it


class Evidence(Value):
    source: str  # a URL or a project path
    quote: str
    # The engine sets these two when it has found the quote in the saved source.
    locator: str | None = None  # such as "lines 12-14", "removed line 12", "page 3" or "slide 2, notes"
    sha256: str | None = None
    removed_at: int | None = None  # of lines that a change removes: the nearest line of the new file
    row: TableRow | None = None  # of a quote from a table


class Finding(Value):
    claim: str
    confidence: Confidence = "medium"
    evidence: tuple[Evidence, ...] = ()
    severity: Severity | None = None  # of a defect: how much harm it does
    # The engine sets these two.
    unmatched: tuple[Evidence, ...] | None = None  # its quotes, if none of them was found
    also: tuple[str, ...] | None = None  # the claims of the findings that were merged into it

    @property
    def counts_as(self) -> Severity:
        """A defect that nobody rated is not taken for a harmless one."""
        return self.severity or "high"


class Artifact(Value):
    name: str
    path: str  # inside the run folder


class Fact(Value):
    """An action of a tool. The tool records it, never the model."""

    kind: Literal["opened", "open_failed", "searched", "search_failed", "found", "ran", "changed"]
    subject: str  # the source, query, command or path
    detail: str = ""  # the saved text's hash, the exit code, or the reason
    in_part: bool | None = None  # with "open_failed": it was opened, and `detail` says what its text lacks
    # With "searched": the web's search service or, for the user's files, "words" or "meaning:MODEL".
    by: str | None = None


class Unread(Value):
    source: str
    reason: str  # or, of a source that was read in part, what its text lacks
    in_part: bool = False


class Coverage(Value):
    """How much of `--sources` could be read. Files that are left out on purpose do not count."""

    files: int = 0
    whole: int = 0
    unread: tuple[Unread, ...] = ()  # the others, or the first of them if there are very many
    media: int = 0  # how many of the others are images, sound or video


class Change(Value):
    """The edits that a writer made in its own worktree."""

    base: str  # git object that the worktree started from
    head: str  # git object of the worktree when the attempt ended
    patch: str  # path of the diff inside the run folder
    files: tuple[str, ...]
    lines: tuple[int, int] | None = None  # added and removed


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
    not_kept: tuple[str, ...] | None = (
        None  # files that it wrote and no change holds, apart from build output
    )
    output_repeats: bool | None = None  # the output is only the summary and the findings, laid out to read
    coverage: Coverage | None = None  # of a researcher
    draft_check: DraftCheck | None = None  # of a research writer
    cleared: dict[str, str] | None = None  # of its reviewer: by flag id, the reasons that count
    cleared_by: dict[str, str] | None = None  # and the words of a source that bear each out

    @property
    def text(self) -> str:
        return self.summary if self.output is None else as_text(self.output)


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def read_severity(value: Json) -> Severity | None:
    word = _plain_words(value)
    return next((name for name, words in _SEVERITY_WORDS.items() if word in words.split(", ")), None)


def read_verdict(value: Json) -> str | None:
    """`pass` or `fail`. None for anything else, such as "pass, but"."""
    word = _plain_words(value)
    return next((name for name, words in _VERDICT_WORDS.items() if word in words.split(", ")), None)


def _plain_words(value: Json) -> str:
    return re.sub(r"[\W_]+", " ", as_text(value)).strip().casefold()


FailureKind = Literal[
    "rate_limit",
    "quota",
    "auth",
    "unavailable",  # the provider is down or overloaded
    "model_missing",
    "connection",
    "stream",  # truncated, silent or malformed
    "overflow",
    "input_dropped",  # the server read only a part of the request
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
    "worker",  # no worker will do it as things are, and nothing was run
    "internal",
]
_RETRYABLE = {"rate_limit", "unavailable", "connection", "stream", "invalid_result", "interrupted", "check"}
_PAUSING = {"quota", "auth", "budget", "disk", "setup", "input_dropped", "worker"}


class Failure(Value):
    type: Literal["failure"] = "failure"
    kind: FailureKind
    message: str
    cap: HigherCap | None = None
    retry_after: float | None = None  # seconds that the provider asked for
    code: str | None = None  # with `params`: the catalogue entry that `message` was made from, if any
    params: dict[str, Json] | None = None
    final: bool | None = None  # another attempt would fail in the same way, whatever the kind

    @staticmethod
    def of(kind: FailureKind, message: "Message", cap: HigherCap | None = None) -> "Failure":
        return Failure(kind=kind, message=message.reason, code=message.code, params=message.params, cap=cap)

    @property
    def retryable(self) -> bool:
        return self.kind in _RETRYABLE and not self.final

    @property
    def pauses_run(self) -> bool:
        """No node can get past it without a person, so it uses up no attempt."""
        return self.kind in _PAUSING

    @property
    def cause(self) -> str:
        """The failure without its ids and long numbers, so that similar failures group together."""
        first_line = self.message.partition("\n")[0]
        return f"{self.kind}: " + re.sub(r"\b(?=[\w-]*\d)[\w-]{4,}", "…", first_line[:160])
