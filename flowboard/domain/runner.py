"""The seam between the engine and whatever does the work.

The engine calls a Runner, and the runner calls back through a Host. Every method is async, and every
argument and result can be sent as JSON, so a runner may live in another process or on another machine.
"""

from typing import Protocol, runtime_checkable

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.job import (
    CheckJob,
    CheckOutcome,
    Job,
    LiveKind,
    Outcome,
    PendingMessage,
    Redirect,
    RequestTerms,
    Reservation,
    RetryAdvice,
    SavedSource,
)
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Change, Failure
from flowboard.domain.transcript import Entry
from flowboard.domain.usage import Usage


class SourceStore(Protocol):
    """The run's saved sources, against which quotes are checked."""

    async def save_source(self, source: str, text: str, aliases: list[str]) -> str:
        """Returns the text's hash. `aliases` are other names, such as a URL that redirected here."""

    async def save_source_failure(self, source: str, reason: str) -> None: ...

    async def find_source(self, source: str) -> SavedSource: ...

    async def read_source(self, sha256: str) -> str: ...


class Host(SourceStore, Protocol):
    """What the engine does for one attempt.

    A runner that lost the answer to a call, because the engine restarted, may repeat it. Only `command`
    and `switched` would then take effect twice.
    """

    async def reserve(
        self, candidate: Candidate, input_tokens: int, max_output: int, terms: RequestTerms | None = None
    ) -> Reservation | Redirect | Failure:
        """Wait for the provider's turn and for room in the budget. A failure ends the attempt.

        An attempt makes one request at a time: it settles each before it reserves the next.
        A Redirect comes only if `terms` has alternatives.
        """

    async def settle(
        self,
        reservation: Reservation,
        usage: Usage,
        at_most: Usage | None = None,
        failure: Failure | None = None,
    ) -> RetryAdvice:
        """Record what a request used, also when it failed. On cancellation the engine does it.

        If more than `usage` may have been billed, `at_most` has the highest token counts.
        """

    async def report_usage(self, model: str, total: Usage) -> Failure | None:
        """Record usage that was not reserved, as this attempt's running total for the model.

        A failure says that the budget is spent, and ends the attempt.
        """

    async def back_off(self, provider: str, seconds: float) -> None:
        """Hold every request of the run to this provider."""

    async def switched(self, model: str, reason: str) -> None:
        """Record that a fallback model has taken over."""

    async def checkpoint(self, token: str) -> None:
        """Record how to find this attempt's work again. It is written to the log, so it holds no key."""

    async def messages(self) -> list[PendingMessage]: ...

    async def delivered(self, last_id: int) -> None:
        """The messages up to this one are now in the transcript."""

    async def live(self, kind: LiveKind, text: str = "") -> None:
        """Show output as it streams. It is not stored."""

    async def read_transcript(self, attempt: int) -> list[Entry]:
        """The transcript of this attempt, or of an earlier one of the same node, or `job.INHERITED`."""

    async def append_transcript(self, position: int, entries: list[Entry]) -> None:
        """`position` is the index of the first entry. Those that the transcript has already are skipped."""

    async def missing_artifacts(self, paths: list[str]) -> list[str]:
        """Those of these artifacts that the run does not have."""

    async def save_artifact(self, path: str, data: bytes) -> None:
        """`path` is `artifacts/HASH.SUFFIX`, as results and transcripts name it."""

    async def read_artifact(self, path: str) -> bytes | None: ...

    async def report_error(self, traceback: str) -> None:
        """Write an internal error to the engine's log."""

    async def command(self, command: Command) -> Refusal | str:
        """For the supervisor: send a command. The string says what came of it."""

    async def describe(self, node: str, offset: int) -> Refusal | str:
        """For the supervisor: a page of a node's whole result."""

    async def change_of(self, node: str) -> Refusal | Change:
        """For the supervisor, or a reviewer that picks: a node's latest change, to read that node's copy."""


class AttemptRunner(Protocol):
    """The least that a runner has. Its checks and worktrees are then those of the engine's machine."""

    async def run(self, job: Job, host: Host) -> Outcome:
        """Do one attempt."""


@runtime_checkable
class Runner(AttemptRunner, Protocol):
    """Runs the attempts and checks of one run, and keeps its worktrees.

    Cancelling `run`, `attach` or `check` must end that work and every process that it started.
    """

    async def attach(self, job: Job, host: Host) -> Outcome | None:
        """Follow an attempt that an earlier engine started, by `job.resume_token`. None if it is gone."""

    async def abandon(self, token: str) -> None:
        """End an attempt that an earlier engine started, and that is not wanted any more."""

    async def check(self, job: CheckJob, host: Host) -> CheckOutcome: ...

    async def isolates(self) -> bool:
        """Whether a node that writes gets a worktree. If not, such nodes run one at a time."""

    async def worktrees(self) -> list[str]:
        """The nodes that have a worktree, or what is left of one."""

    async def release(self, node: str) -> None:
        """Remove the node's worktree, if it has one."""

    async def close(self) -> None: ...
