"""The lines of `events.jsonl`. A released field keeps its name and meaning; see FORMAT."""

from typing import Annotated, Literal

from pydantic import Field

from flowboard.domain.caller import Caller
from flowboard.domain.caps import HigherCap
from flowboard.domain.commands import Actor
from flowboard.domain.graph.spec import Item, NodeSpec
from flowboard.domain.question import Question
from flowboard.domain.result import Change, Failure, FailureKind, Result
from flowboard.domain.settings import Checkout, Mode, Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.usage import Measure, Usage
from flowboard.domain.value import Json, Value

FORMAT = 1
# Of a run that names outside agents. A release that does not know them would run their nodes on a model.
AGENTS_FORMAT = 2
# Of a run that has a Temporal server. A release that does not know it would do the work here.
REMOTE_FORMAT = 3
NEWEST_FORMAT = REMOTE_FORMAT

RunStatus = Literal["active", "paused", "completed", "stopped", "failed"]
NodeStatus = Literal[
    "pending",
    "ready",
    "running",
    "waiting",
    "completed",
    "accepted",
    "rejected",
    "failed",
    "cancelled",
    "superseded",
    "skipped",
    # How the candidates of a `best_of` node end. The node is accepted, and never one of them.
    "won",
    "lost",
]
Picker = Literal["review", "supervisor", "person"]
# `waiting`: a headless run exited because only a person could make progress.
PauseCause = Literal[
    "asked",
    "waiting",
    "budget",
    "provider",
    "cap",
    "failures",
    "sample",
    "quality",
    "disk",
    "setup",
    "checkout",
    "lost",
    "reinstall",
    "daily_cap",
    "worker",
]
# `clashed`: the change has a merge conflict, and nothing was written.
ChangeStage = Literal["applying", "applied", "clashed", "undoing", "undone"]


class BaseEvent(Value):
    # The controller sets both as it appends.
    seq: int = 0  # from 1, and equal to the line number
    at: float = 0.0  # Unix time


class RunStarted(BaseEvent):
    type: Literal["run.started"] = "run.started"
    format: int = FORMAT
    id: str
    mode: Mode
    goal: str
    led: bool = False  # the supervisor plans it and decides when it is complete
    place: Checkout
    settings: Settings = Settings()
    snapshot: Snapshot = Snapshot()
    inputs: dict[str, Json] = {}
    deliver: str | None = None
    model: str | None = None  # as given with --model
    agent: str | None = None  # as given with --agent
    forked_from: str | None = None  # RUN@SEQ
    row_notes: tuple[str, ...] | None = None  # guesses that were made in reading files of rows
    caller: Caller | None = None  # the model that started it, if no person did
    legacy: bool | None = None  # a run of pi-agents-flow: flowboard checked none of its quotes


class RunStatusChanged(BaseEvent):
    type: Literal["run.moved"] = "run.moved"
    to: RunStatus
    by: Actor = "engine"
    cause: PauseCause | None = None
    cap: HigherCap | None = None
    reason: str = ""  # in English; shown when the catalogue does not have `code`
    deliver: str | None = None
    summary: str | None = None  # the closing words, where no node's output is the result
    code: str | None = None
    params: dict[str, Json] | None = None


class RunAdjusted(BaseEvent):
    type: Literal["run.adjusted"] = "run.adjusted"
    settings: Settings
    place: Checkout


class TurnEnding(Value):
    status: Literal["completed", "failed"]
    reason: str = ""
    result: str = ""  # as it was delivered


class RunContinued(BaseEvent):
    """A person follows up a finished run, which begins its next turn."""

    type: Literal["run.continued"] = "run.continued"
    text: str
    previous: TurnEnding
    led: bool  # from now on, as in `run.started`
    settings: Settings
    place: Checkout
    snapshot: Snapshot | None = None  # in place of the frozen one, if models or roles were added to that
    model: str | None = None  # as given with --model
    agent: str | None = None  # and with --agent
    nodes: tuple[NodeSpec, ...] = ()  # the work, where no supervisor is to plan it
    added_by: Actor = "person"  # whose rights those nodes have
    deliver: str | None = None


class RunRecovered(BaseEvent):
    """An engine took over from one that died. The time between them does not count as run time."""

    type: Literal["run.recovered"] = "run.recovered"
    note: str = ""


class RunSlept(BaseEvent):
    """This much of the time up to here was not work: the engine was asleep, or the clock jumped forward."""

    type: Literal["run.slept"] = "run.slept"
    seconds: float


class ClockSetBack(BaseEvent):
    """The run has worked this much longer than `at` shows, because `at` waits for a clock that is behind."""

    type: Literal["clock.set_back"] = "clock.set_back"
    seconds: float


class NodesAdded(BaseEvent):
    type: Literal["nodes.added"] = "nodes.added"
    nodes: tuple[NodeSpec, ...]
    by: Actor = "person"


class PlanProposed(BaseEvent):
    type: Literal["plan.proposed"] = "plan.proposed"
    nodes: tuple[NodeSpec, ...]


class PlanReviewed(BaseEvent):
    type: Literal["plan.reviewed"] = "plan.reviewed"
    approved: bool
    feedback: str = ""


class NodeExpanded(BaseEvent):
    """A `for_each` node gets one child for each item, with the id NODE.ITEM."""

    type: Literal["node.expanded"] = "node.expanded"
    node: str
    items: tuple[Item, ...]


class GraphOpened(BaseEvent):
    """The members of a node's sub-graph join the run, with the ids NODE.MEMBER."""

    type: Literal["graph.opened"] = "graph.opened"
    node: str
    inputs: dict[str, Json] = {}  # its `with`, filled in


class RoundStarted(BaseEvent):
    """A loop gets its next round, with the id NODE.N. The round before is superseded."""

    type: Literal["round.started"] = "round.started"
    node: str
    reason: str | None = None  # why the round before did not end the loop
    feedback: str | None = None  # for the agents that begin the round


class NodeStatusChanged(BaseEvent):
    """A status change that does not come from an attempt: readiness, a verdict, a cancellation."""

    type: Literal["node.moved"] = "node.moved"
    node: str
    to: NodeStatus
    by: Actor = "engine"
    reason: str | None = None
    keep: tuple[int, ...] | None = None
    blocked: bool | None = None  # of a skipped member of a sub-graph: what it needs has no result


class NodeReopened(BaseEvent):
    """The node is pending again and gets another attempt."""

    type: Literal["node.reopened"] = "node.reopened"
    node: str
    by: Actor = "engine"
    feedback: str | None = None
    delay: float = 0.0


class NodeCarried(BaseEvent):
    """A fork keeps an accepted result of the run that it came from."""

    type: Literal["node.carried"] = "node.carried"
    node: str
    result: Result
    model: str | None = None


class AttemptStarted(BaseEvent):
    type: Literal["attempt.started"] = "attempt.started"
    node: str
    attempt: int
    model: str | None = None
    contract: str | None = None  # the digest that it is stored under


class AttemptSwitched(BaseEvent):
    type: Literal["attempt.switched"] = "attempt.switched"
    node: str
    model: str
    reason: str


class AttemptResumed(BaseEvent):
    type: Literal["attempt.resumed"] = "attempt.resumed"
    node: str


class AttemptCheckpointed(BaseEvent):
    """The runner has saved what it needs to find the attempt's work again, such as a remote job's id."""

    type: Literal["attempt.checkpointed"] = "attempt.checkpointed"
    node: str
    token: str


class WorkSent(BaseEvent):
    """An attempt or its check is about to go to a Temporal queue."""

    type: Literal["work.sent"] = "work.sent"
    node: str
    workflow: str
    queue: str
    check: bool = False
    draft: Change | None = None  # what the attempt's copy starts with


class WorkTaken(BaseEvent):
    """Until this is logged, the workflow has run nothing."""

    type: Literal["work.taken"] = "work.taken"
    node: str
    workflow: str
    worker: str


class WorkSaved(BaseEvent):
    """What a remote attempt has changed so far. It is for the next worker, and is never applied."""

    type: Literal["work.saved"] = "work.saved"
    node: str
    draft: Change | None = None


class WorkEnded(BaseEvent):
    type: Literal["work.ended"] = "work.ended"
    node: str
    workflow: str


class QueueWaiting(BaseEvent):
    """Why a queue's work is not being done. With no `code`, that wait is over."""

    type: Literal["queue.waiting"] = "queue.waiting"
    queue: str
    reason: str = ""
    code: str | None = None
    params: dict[str, Json] | None = None


class AttemptFinished(BaseEvent):
    type: Literal["attempt.finished"] = "attempt.finished"
    node: str
    result: Result | None = None
    failure: Failure | None = None


class RequestStarted(BaseEvent):
    """Its `seq` is the request's id."""

    type: Literal["request.started"] = "request.started"
    node: str
    model: str
    reserved: Usage
    output_cost: float = 0.0  # the part of the reserved cost that is for the reply


class RequestFinished(BaseEvent):
    type: Literal["request.finished"] = "request.finished"
    node: str
    request: int
    usage: Usage
    held: Usage | None = None  # what may have been billed in addition
    failure: FailureKind | None = None


class ProviderWaiting(BaseEvent):
    """Requests to the model are held. From `until` on, single probes are sent until one is answered."""

    type: Literal["provider.waiting"] = "provider.waiting"
    model: str
    kind: FailureKind
    error: str
    since: float  # `outage_minutes` count from here
    until: float
    stated: bool = False  # the provider asked for this wait
    probes: int = 0  # that have failed
    given_up: bool = False  # a node that has no other model pauses the run

    def binds(self, now: float) -> bool:
        """Whether the provider has asked that nothing be sent yet."""
        return self.stated and now < self.until


class ProviderRecovered(BaseEvent):
    type: Literal["provider.recovered"] = "provider.recovered"
    model: str


class UsageReported(BaseEvent):
    """Usage that no reservation preceded: the runner learned of it only afterwards."""

    type: Literal["usage.reported"] = "usage.reported"
    node: str
    model: str
    usage: Usage


class UsageUnreported(BaseEvent):
    """What an outside agent has not reported in full of this attempt. It replaces the attempt's last one."""

    type: Literal["usage.unreported"] = "usage.unreported"
    node: str
    model: str
    measures: tuple[Measure, ...]
    missed: tuple[Measure, ...] = ()  # those that it should have reported by now, and gave no figure for


class CheckStarted(BaseEvent):
    type: Literal["check.started"] = "check.started"
    node: str


class CheckInterrupted(BaseEvent):
    """The check was stopped before it had a verdict, and will run again."""

    type: Literal["check.interrupted"] = "check.interrupted"
    node: str


class CheckFinished(BaseEvent):
    type: Literal["check.finished"] = "check.finished"
    node: str
    passed: bool
    output: str
    tip: str | None = None  # of the run's branch, when the check began


class CheckOutdated(BaseEvent):
    """Another change was written after the check began, so it runs again on the files with both."""

    type: Literal["check.outdated"] = "check.outdated"
    node: str


class CheckChanged(BaseEvent):
    """A person has corrected the check of a node, and so of its items."""

    type: Literal["check.changed"] = "check.changed"
    node: str
    run: str


class ReviewRequested(BaseEvent):
    """The node's latest result goes to its reviewer, a node of its own that is added or reopened."""

    type: Literal["review.requested"] = "review.requested"
    node: str
    reviewer: NodeSpec


class ReviewFinished(BaseEvent):
    type: Literal["review.finished"] = "review.finished"
    node: str
    outcome: Literal["pass", "fail", "error"]  # `error`: the reviewer gave no whole verdict
    report: str


class Entry(Value):
    id: str
    variant: int = 0  # its place in `best_of`; read only when the candidate is added
    feedback: str | None = None


class ContestEvent(BaseEvent):
    node: str  # that has `best_of`


class CandidatesStarted(ContestEvent):
    """These candidates are added or reopened, and the node waits for a winner."""

    type: Literal["candidates.started"] = "candidates.started"
    entries: tuple[Entry, ...]
    by: Actor = "engine"


class PickRequested(ContestEvent):
    type: Literal["pick.requested"] = "pick.requested"
    judge: Picker
    shown: dict[str, int]  # the attempt of each candidate that is left
    reviewer: NodeSpec | None = None
    error: str | None = None  # why the reviewer could not pick


class PickWithdrawn(ContestEvent):
    type: Literal["pick.withdrawn"] = "pick.withdrawn"


class PickRefused(ContestEvent):
    """The reviewer fails every candidate that it was shown."""

    type: Literal["pick.refused"] = "pick.refused"
    report: str


class CandidatePicked(ContestEvent):
    """The candidate's latest attempt becomes the node's, and waits for the node's remaining stages."""

    type: Literal["candidate.picked"] = "candidate.picked"
    candidate: str
    by: Actor = "engine"
    reason: str = ""
    review: str | None = None  # the reviewer's report, if its pick also passes the result


class ChangeStatusChanged(BaseEvent):
    type: Literal["change.moved"] = "change.moved"
    node: str
    to: ChangeStage
    by: Actor = "engine"
    detail: str = ""
    keep: tuple[int, ...] | None = None  # of the verdict that takes effect once the change is applied
    commit: str | None = None  # that applied or undid it on the run's branch
    conflicts_with: tuple[str, ...] | None = None  # the run's own nodes that changed the conflicting files


class QuestionAsked(BaseEvent):
    type: Literal["question.asked"] = "question.asked"
    node: str
    question: Question
    of: Literal["person", "supervisor"]


class QuestionAnswered(BaseEvent):
    type: Literal["question.answered"] = "question.answered"
    node: str
    text: str
    by: Actor


class MessageSent(BaseEvent):
    type: Literal["message.sent"] = "message.sent"
    node: str
    text: str
    by: Actor


class MessagesDelivered(BaseEvent):
    type: Literal["messages.delivered"] = "messages.delivered"
    node: str
    count: int


class DecisionRecorded(BaseEvent):
    type: Literal["decision.recorded"] = "decision.recorded"
    target: str
    kind: str
    reason: str
    by: Actor


Event = Annotated[
    RunStarted
    | RunStatusChanged
    | RunAdjusted
    | RunContinued
    | RunRecovered
    | RunSlept
    | ClockSetBack
    | NodesAdded
    | PlanProposed
    | PlanReviewed
    | NodeExpanded
    | GraphOpened
    | RoundStarted
    | NodeStatusChanged
    | NodeReopened
    | NodeCarried
    | AttemptStarted
    | AttemptSwitched
    | AttemptResumed
    | AttemptCheckpointed
    | WorkSent
    | WorkTaken
    | WorkSaved
    | WorkEnded
    | QueueWaiting
    | AttemptFinished
    | RequestStarted
    | RequestFinished
    | ProviderWaiting
    | ProviderRecovered
    | UsageReported
    | UsageUnreported
    | CheckStarted
    | CheckInterrupted
    | CheckFinished
    | CheckOutdated
    | CheckChanged
    | ReviewRequested
    | ReviewFinished
    | CandidatesStarted
    | PickRequested
    | PickWithdrawn
    | PickRefused
    | CandidatePicked
    | ChangeStatusChanged
    | QuestionAsked
    | QuestionAnswered
    | MessageSent
    | MessagesDelivered
    | DecisionRecorded,
    Field(discriminator="type"),
]
