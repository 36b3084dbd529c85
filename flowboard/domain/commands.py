"""The commands that the board, the command line and the supervisor send to a run."""

from typing import Annotated, Literal

from pydantic import Field

from flowboard.domain.caps import HigherCap
from flowboard.domain.graph.spec import Count, NodeSpec
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.messages.wording import Reader, with_advice, worded
from flowboard.domain.settings import Budget, Checkout, Concurrency, OutageMinutes, Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.value import Value
from flowboard.i18n import deferred, english, translated

Actor = Literal["person", "supervisor", "engine"]


class Refusal(Message):
    """Why a command changed nothing, and what to do instead.

    `reason` holds both in English, worded for whoever sent the command.
    """

    cap: HigherCap | None = None  # the supervisor has reached a cap, so the run pauses too
    action: NextAction | None = None

    @staticmethod
    def because(
        message: Message, action: NextAction | None = None, cap: HigherCap | None = None
    ) -> "Refusal":
        with english():
            reason = with_advice(message.reason, action, "terminal")
        return Refusal(reason=reason, code=message.code, params=message.params, action=action, cap=cap)

    def words_for(self, reader: Reader) -> str:
        """The reason, marked, with the next action as a command line, a key or a tool."""
        return deferred(lambda: self._words_for(reader))

    def _words_for(self, reader: Reader) -> str:
        text = worded(self.code, self.params)
        if text is None:
            return translated(self.reason)
        return with_advice(text, self.action, reader)


class _Command(Value):
    by: Actor = "person"
    from_caller: bool | None = None  # sent over MCP, and so not by the run's own supervisor


class _Verdict(_Command):
    node: str
    # The attempt of each node that the judge was shown. If given, any other attempt is refused.
    shown: dict[str, int] | None = None


class Pause(_Command):
    type: Literal["pause"] = "pause"


class Resume(_Command):
    """Resume the run. Limits that are given here replace the old ones."""

    type: Literal["resume"] = "resume"
    budget: Budget = Budget()
    concurrency: Concurrency | None = None
    max_nodes: Count | None = None
    max_attempts: Count | None = None
    outage_minutes: OutageMinutes | None = None
    wait_for_quota: bool | None = None
    setup: str | None = None  # empty for none
    place: Checkout | None = None  # the person agrees to continue in this other folder or branch


class Continue(_Command):
    """Follow up a finished run. A supervisor plans the new turn, unless `node` or `nodes` is given."""

    type: Literal["continue"] = "continue"
    text: str
    node: str | None = None  # a finished agent that gets the text as more work
    nodes: tuple[NodeSpec, ...] = ()  # or the turn's whole graph, whose last node is its result
    settings: Settings | None = None  # each of these replaces the run's own
    place: Checkout | None = None
    snapshot: Snapshot | None = None
    model: str | None = None
    agent: str | None = None
    result: str = ""  # what the run has delivered, to keep in the log


class Stop(_Command):
    type: Literal["stop"] = "stop"


class Accept(_Verdict):
    """On a node whose change was undone, this applies it again."""

    type: Literal["accept"] = "accept"
    here: bool | None = None  # write its change although the checkout is on another branch now
    reason: str = ""
    keep: tuple[int, ...] | None = None  # the findings to keep, counted from 1; None keeps all


class Reject(_Verdict):
    type: Literal["reject"] = "reject"
    reason: str = ""


class Retry(_Verdict):
    """On a `for_each` node, this retries its failed items."""

    type: Literal["retry"] = "retry"
    feedback: str = ""


class RetryFailed(_Command):
    """Retry every failed node whose `Failure.cause` or message contains this text."""

    type: Literal["retry_failed"] = "retry_failed"
    cause: str = ""


class Cancel(_Command):
    type: Literal["cancel"] = "cancel"
    node: str


class Undo(_Command):
    """Revert a node's applied change."""

    type: Literal["undo"] = "undo"
    node: str
    here: bool | None = None  # as for Accept


class UndoAll(_Command):
    """Undo every applied change, the latest first."""

    type: Literal["undo_all"] = "undo_all"
    here: bool | None = None


class SetCheck(_Command):
    """Correct the command of a node's acceptance check."""

    type: Literal["set_check"] = "set_check"
    node: str
    run: str


class Answer(_Command):
    type: Literal["answer"] = "answer"
    node: str  # or `supervisor`
    text: str


class Ask(_Command):
    """The supervisor asks the person: for itself, or by passing on the question of `node`."""

    type: Literal["ask"] = "ask"
    text: str
    options: tuple[str, ...] = ()
    node: str | None = None


class Steer(_Command):
    type: Literal["steer"] = "steer"
    node: str  # or `supervisor`
    text: str


class AddNodes(_Command):
    type: Literal["add_nodes"] = "add_nodes"
    nodes: tuple[NodeSpec, ...]


class ApprovePlan(_Command):
    type: Literal["approve_plan"] = "approve_plan"
    nodes: tuple[NodeSpec, ...] | None = None  # the proposal as the person edited it; None approves all of it
    always: bool = False  # also approve every later plan of this run


class RevisePlan(_Command):
    type: Literal["revise_plan"] = "revise_plan"
    feedback: str


class RecordDecision(_Command):
    """With the kind `waive`, which only a person may use, `target` is a quality check."""

    type: Literal["record_decision"] = "record_decision"
    target: str
    kind: str
    reason: str


class Complete(_Command):
    """The result is a node's output, or the summary, or the summary followed by that output."""

    type: Literal["complete"] = "complete"
    node: str | None = None
    summary: str | None = None


Command = Annotated[
    Pause
    | Resume
    | Continue
    | Stop
    | Accept
    | Reject
    | Retry
    | RetryFailed
    | Cancel
    | Undo
    | UndoAll
    | SetCheck
    | Answer
    | Ask
    | Steer
    | AddNodes
    | ApprovePlan
    | RevisePlan
    | RecordDecision
    | Complete,
    Field(discriminator="type"),
]
