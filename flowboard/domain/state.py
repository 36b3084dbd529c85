"""The state of a run, built from its events.

Nodes and attempts are immutable, so `copy` is shallow, and a view can detect a changed node by identity.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from flowboard.domain.caps import HigherCap
from flowboard.domain.commands import Actor
from flowboard.domain.events import (
    ChangeStatusChanged,
    CheckFinished,
    DecisionRecorded,
    MessageSent,
    NodeStatus,
    PauseCause,
    Picker,
    PickRequested,
    ProviderWaiting,
    QuestionAsked,
    QueueWaiting,
    RequestStarted,
    ReviewFinished,
    RunContinued,
    RunStarted,
    RunStatus,
)
from flowboard.domain.graph.spec import SUPERVISOR, Check, Item, NodeSpec
from flowboard.domain.result import Change, Failure, Result
from flowboard.domain.settings import Checkout, Settings
from flowboard.domain.subgraphs.nesting import output_of
from flowboard.domain.usage import NO_USAGE, Measure, Usage
from flowboard.domain.value import Json

FAULTY: frozenset[NodeStatus] = frozenset({"failed", "rejected", "cancelled"})
SETTLED: frozenset[NodeStatus] = FAULTY | {"accepted", "skipped", "superseded", "won", "lost"}
ENDED: frozenset[RunStatus] = frozenset({"completed", "stopped", "failed"})


class Attempt(NamedTuple):
    number: int
    status: Literal["running", "waiting", "completed", "failed", "cancelled"]
    queued_at: float
    started_at: float
    ended_at: float | None = None
    requested_model: str | None = None
    model: str | None = None
    switches: tuple[str, ...] = ()  # why each fallback model was used
    contract: str | None = None
    usage: Usage = NO_USAGE
    result: Result | None = None
    failure: Failure | None = None
    check: CheckFinished | None = None
    check_start_seq: int = 0
    check_interrupted: bool = False  # so its copy may hold whatever that check had written
    review: ReviewFinished | None = None
    answers: tuple[tuple[str, str], ...] = ()  # tool call id and answer
    feedback: str | None = None  # that it was started with
    carried: bool = False  # kept from the run that this one was forked from
    resume_token: str | None = None  # with which its runner can find the work again
    reported: tuple[tuple[str, Usage], ...] = ()  # by model: the part of `usage` that was not reserved
    correction: float = 0.0  # seconds to add to its span: less for sleep, more for a clock that was set back
    made_by: tuple[str, int] | None = None  # of a `best_of` node: the candidate, and its attempt
    # Of an attempt that was sent to a Temporal queue.
    workflow: str | None = None
    queue: str | None = None
    worker: str | None = None
    check_worker: str | None = None
    draft: Change | None = None  # what it has changed so far

    def seconds(self, until: float) -> float:
        """How long it had worked at that time, which is usually its end."""
        return max(0.0, until - self.started_at + self.correction)

    held: Usage = NO_USAGE  # may have been billed in addition to `usage`

    @property
    def is_free(self) -> bool:
        """An attempt that a kill or a pause interrupted does not count against the node."""
        return self.failure is not None and (self.failure.pauses_run or self.failure.kind == "interrupted")


class Placement(NamedTuple):
    """An attempt or a check that is with a Temporal server."""

    node: str
    queue: str
    check: bool
    worker: str | None = None


class Contest(NamedTuple):
    """A `best_of` node's candidates since they were last started."""

    candidates: tuple[str, ...]
    start_seq: int
    request: PickRequested | None = None
    winner: str | None = None


class Node(NamedTuple):
    spec: NodeSpec
    status: NodeStatus = "pending"
    added_by: Actor = "person"
    attempts: tuple[Attempt, ...] = ()
    since: float = 0.0  # when the status last changed, and at which event
    seq: int = 0
    moved_by: Actor = "engine"
    reason: str | None = None  # given with the verdict, the skip or the cancellation
    keep: tuple[int, ...] | None = None
    unmet: int = 0  # dependencies that are not accepted
    unsettled: int = 0  # dependencies that may still change
    spent_attempts: int = 0  # since a person or the supervisor last reopened it
    not_before: float = 0.0
    feedback: str | None = None  # for the next attempt
    question: QuestionAsked | None = None
    messages: tuple[MessageSent, ...] = ()  # not delivered yet
    delivered_messages: tuple[str, ...] = ()  # those that were, for an attempt that starts a new conversation
    change: ChangeStatusChanged | None = None
    applied_seq: int = 0  # the event at which its change was last written; a failed undo does not move it
    parent: str | None = None  # the batch, loop or sub-graph that holds it; then its value and its position
    item: Item | None = None
    position: int = 0
    children: tuple[str, ...] | None = None  # its items, rounds or members, once it has them
    scope: dict[str, Json] | None = None  # of an open sub-graph: the inputs that its members get
    blocked: bool = False  # it is skipped because what it needs has no result
    in_past_round: bool = False  # a later round of its loop has begun
    replaced_by: str | None = None
    review_of: tuple[str, int] | None = None  # of a reviewer: the node and the attempt that it judges
    contest: Contest | None = None
    candidate_of: str | None = None
    picker: Picker | None = None  # of a candidate that has passed: who is picking among it and its rivals
    picks: PickRequested | None = None  # of a reviewer that was asked to pick among candidates
    turn: int = 1  # of the run: the latest in which it was added or was at work

    @property
    def counted_attempts(self) -> int:
        """Those that count against the run's cap."""
        return sum(not attempt.is_free for attempt in self.attempts)

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def dependencies(self) -> tuple[str, ...]:
        """The nodes that it waits for. A node that holds others waits for those too."""
        return self.spec.dependencies + (self.children or ())

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def result(self) -> Result | None:
        """The last attempt's result, with only the findings that the person kept."""
        result = self.attempts[-1].result if self.attempts else None
        if result is None or self.keep is None:
            return result
        kept = tuple(found for number, found in enumerate(result.findings, 1) if number in self.keep)
        if len(kept) == len(result.findings):
            return result
        # The summary and output describe all the findings, and would reintroduce the dropped ones.
        summary = f"{len(kept)} of {len(result.findings)} findings were kept."
        output = "\n".join(f"- {found.claim}" for found in kept) or None
        return result.model_copy(update={"findings": kept, "summary": summary, "output": output})

    @property
    def failure(self) -> Failure | None:
        return self.attempts[-1].failure if self.attempts else None

    @property
    def awaits_retry(self) -> bool:
        """An interrupted command may have had its effect, so only a person restarts it."""
        return self.status == "failed" and self.failure is not None and self.failure.kind == "interrupted"

    @property
    def awaits_supervisor(self) -> bool:
        if self.status == "waiting":
            return self.question is not None and self.question.of == "supervisor"
        return self.status == "completed" and self.judge == "supervisor"

    @property
    def mid_attempt(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].status in ("running", "waiting")

    @property
    def fault(self) -> str | None:
        """The error: the verdict's reason, or else the last attempt's failure."""
        if self.status not in FAULTY:
            return None
        if self.reason:
            return self.reason
        return self.failure.message if self.failure else self.status

    @property
    def usage(self) -> Usage:
        if len(self.attempts) == 1:
            return self.attempts[0].usage
        return sum((attempt.usage for attempt in self.attempts), NO_USAGE)

    @property
    def held(self) -> Usage:
        return sum((attempt.held for attempt in self.attempts if attempt.held.tokens), NO_USAGE)

    @property
    def undone(self) -> bool:
        """It was accepted, but its change has been taken out again."""
        return self.change is not None and self.change.to == "undone"

    @property
    def judge(self) -> Literal["auto", "check", "review", "person", "supervisor", "rivals"]:
        """Whose verdict a completed node waits for."""
        change, attempt = self.change, self.last
        if change and change.to == "clashed":
            own_writers = change.conflicts_with and "supervisor" in (change.by, self.added_by)
            return "supervisor" if own_writers and change.by != "person" else "person"
        if change and change.to == "applying":
            return "auto"
        if self.candidate_of:  # the later stages are its node's
            unchecked = self.spec.check_command and not (attempt and attempt.check)
            return "check" if unchecked else self.picker or "rivals"
        policy = self.spec.accept
        if isinstance(policy, Check):
            if policy.run and not (attempt and attempt.check):
                return "check"
            if policy.review and not (attempt and attempt.review):
                return "review"
            if attempt and attempt.review and attempt.review.outcome == "error":
                return "person"
            policy = policy.then or "auto"
        if policy == "auto" or policy == "supervisor":
            return policy
        return "person"


@dataclass
class RunState:
    start: RunStarted
    settings: Settings
    place: Checkout
    seq: int = 1
    at: float = 0.0  # of the last event
    status: RunStatus = "active"
    cause: PauseCause | None = None
    cap: HigherCap | None = None
    reason: str = ""
    deliver: str | None = None
    summary: str | None = None  # the closing words of a completed run
    nodes: dict[str, Node] = field(default_factory=dict)
    # Ordered sets, to find the nodes with a status without scanning all of them.
    by_status: dict[NodeStatus, dict[str, None]] = field(
        default_factory=lambda: {status: {} for status in get_args(NodeStatus)}
    )
    dependants: dict[str, tuple[str, ...]] = field(default_factory=dict)
    supervisor: Node = field(default_factory=lambda: Node(NodeSpec(id=SUPERVISOR, role=SUPERVISOR)))
    supervised: bool = False  # it plans the run, or judges some node
    proposal: tuple[NodeSpec, ...] = ()  # awaits plan review
    decisions: tuple[DecisionRecorded, ...] = ()
    user_messages: tuple[str, ...] = ()  # what the person has told the supervisor, oldest first
    last_message_seq: int = 0  # the last event in which the person sent it a message
    round_start_seq: int = 0  # the event with which its latest round began
    last_seen_seq: int = 0  # the same, for its last successful round
    last_verdict_seq: int = 0  # the last event in which it judged a node
    idle_rounds: int = 0
    usage: Usage = NO_USAGE
    usage_by_model: dict[str, Usage] = field(default_factory=dict)
    held: Usage = NO_USAGE  # may have been billed in addition to `usage`; counts against the budget
    requests: dict[int, RequestStarted] = field(default_factory=dict)  # started and not finished
    checking: set[str] = field(default_factory=set)  # the nodes whose acceptance check is running
    last_change_seq: int = 0  # the last event at which a change was written, or was about to be
    busy_seconds: float = 0.0  # time in which anything ran, up to the last event
    streak: tuple[str, int] = ("", 0)  # the cause of the latest item failures, and how many in a row
    code: str | None = None  # with `params`: the catalogue entry that `reason` was made from, if any
    params: dict[str, Json] | None = None
    held_by_person: bool = False  # they, or a signal, asked for a pause, and it has not been resumed
    asleep_seconds: float = 0.0  # left out of `busy_seconds`
    waits: dict[str, ProviderWaiting] = field(default_factory=dict)  # by model
    answered_at: dict[str, float] = field(default_factory=dict)  # by model: its last whole reply
    # By outside agent: how many attempts have not reported a measure in full, and what it failed to report.
    unreported: Counter[tuple[str, Measure]] = field(default_factory=Counter)
    missed_reports: frozenset[tuple[str, Measure]] = frozenset()
    follow_ups: tuple[RunContinued, ...] = ()  # each began a turn
    placements: dict[str, Placement] = field(default_factory=dict)  # by workflow, until it has ended
    queue_waits: dict[str, QueueWaiting] = field(default_factory=dict)  # by queue

    @property
    def id(self) -> str:
        return self.start.id

    @property
    def goal(self) -> str:
        return self.start.goal

    @property
    def turn(self) -> int:
        return len(self.follow_ups) + 1

    @property
    def request(self) -> str:
        """What the current turn is for: the latest follow-up, or else the goal."""
        return self.follow_ups[-1].text if self.follow_ups else self.start.goal

    def of_this_turn(self, *statuses: NodeStatus) -> Iterator[Node]:
        """`having`, without what earlier turns left."""
        turn = self.turn
        return (node for node in self.having(*statuses) if node.turn == turn)

    def take_settings(self, event: RunContinued) -> None:
        """`start` holds what is frozen, so what a follow-up adds to that goes there too."""
        self.settings, self.place = event.settings, event.place
        update: dict[str, object] = {"led": event.led, "snapshot": event.snapshot or self.start.snapshot}
        if event.model or event.agent:
            update |= {"model": event.model, "agent": event.agent}
        self.start = self.start.model_copy(update=update)

    @property
    def supervisor_planned(self) -> bool:
        """Whether the supervisor plans the run and decides when it is complete."""
        return self.start.led

    @property
    def caller_supervises(self) -> bool:
        """Whether the caller that started the run stands in for the supervisor, which takes no rounds."""
        return self.start.caller is not None and not self.supervisor_planned

    @property
    def busy(self) -> bool:
        return bool(self.by_status["running"] or self.checking) or self.supervisor.status == "running"

    def check_is_outdated(self, node: Node) -> bool:
        """Whether another change of the run has been written since the check of this node's change began."""
        attempt = node.last
        if node.change or not (attempt and attempt.check and attempt.result and attempt.result.change):
            return False
        return 0 < attempt.check_start_seq < self.last_change_seq

    def elapsed(self, now: float) -> float:
        if not self.busy:
            return self.busy_seconds
        return self.busy_seconds + max(0.0, now - self.at)

    def node(self, node_id: str) -> Node:
        """A node of the graph, or the supervisor, whose attempts are its rounds."""
        return self.supervisor if node_id == SUPERVISOR else self.nodes[node_id]

    def having(self, *statuses: NodeStatus) -> Iterator[Node]:
        return (self.nodes[node_id] for status in statuses for node_id in self.by_status[status])

    def output(self, node_id: str) -> Json:
        """A node's output. That of a `for_each` node is the list of its items' outputs."""
        node = self.nodes[node_id]
        if node.children is not None and node.spec.for_each is None:
            return output_of(self, node)
        if node.children is not None:
            return [self.output(child) for child in node.children]
        result = node.result
        if result is None:
            return None
        return result.summary if result.output is None else result.output

    def copy(self) -> "RunState":
        return replace(
            self,
            nodes=dict(self.nodes),
            by_status={status: dict(ids) for status, ids in self.by_status.items()},
            dependants=dict(self.dependants),
            usage_by_model=dict(self.usage_by_model),
            requests=dict(self.requests),
            waits=dict(self.waits),
            placements=dict(self.placements),
            queue_waits=dict(self.queue_waits),
            answered_at=dict(self.answered_at),
            unreported=self.unreported.copy(),
            checking=set(self.checking),
        )
