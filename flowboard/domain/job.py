"""The values that pass between the engine and a runner. Each can be sent as JSON."""

from typing import Literal

from pydantic import model_validator

from flowboard.domain.draft_check import Flag, Heading
from flowboard.domain.executors import ExecutorKind
from flowboard.domain.graph.spec import Kind, Limits
from flowboard.domain.models.model import Candidate
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.question import Question
from flowboard.domain.result import Change, Evidence, Failure, Result
from flowboard.domain.settings import Grant
from flowboard.domain.value import Json, Value

INHERITED = 0  # in place of an attempt's number: the conversation of the node that this one continues


class Shell(Value):
    """A command line whose placeholders have become variables, so that no value is read as code."""

    command: str
    variables: dict[str, str] = {}


class Contract(Value):
    """What one attempt may do. An agent's is stored, under its digest, before its first request."""

    node: str
    attempt: int
    executor: ExecutorKind = "agent"
    kind: Kind | Literal["supervisor"] = "work"
    task: str = ""
    limits: Limits  # for an agent, every field is set
    shell: Shell | None = None  # set for a command node
    confined: bool = False  # a model wrote the command, so it runs as the `bash` tool would
    writes: bool = False  # a model decides what it writes, so in git it gets a worktree
    step: str | None = None  # set for a built-in step
    role: str | None = None  # set for an agent, with the fields below
    system_prompt: str = ""
    chain: tuple[Candidate, ...] = ()  # empty if `agent` is set
    agent: OutsideAgent | None = None  # the outside agent that does the work in place of a model
    deny_families: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    ask_tools: tuple[str, ...] = ()
    ask_changes: tuple[str, ...] | None = None  # servers whose tools need approval unless they only read
    readable: tuple[str, ...] = ()  # paths outside the project that it may read: sources and skills
    allow: tuple[Grant, ...] = ()
    output_schema: dict[str, Json] | None = None
    verdicts: tuple[str, ...] = ()  # if any: a prose answer will not do, and `verdict` is one of these
    reviews: bool = False  # it judges another node's result, and only reads a copy that has `Job.change`
    citable: tuple[str, ...] | None = None  # the claim ids that a research writer or reviewer may cite
    inputs: tuple[str, ...] = ()  # NODE:ATTEMPT of each result that it is given

    @model_validator(mode="before")
    @classmethod
    def _name_executor(cls, fields: Json) -> Json:
        """The contracts of the first release do not state it."""
        if isinstance(fields, dict) and "executor" not in fields:
            if fields.get("shell"):
                return {**fields, "executor": "command"}
            if fields.get("step"):
                return {**fields, "executor": "step"}
        return fields

    @property
    def first_model(self) -> str | None:
        """The key of the model that it starts on, or of its outside agent."""
        if self.agent:
            return self.agent.key
        return self.chain[0].model.key if self.chain else None


class Input(Value):
    """The outcome of one of a node's dependencies. With `when`, the dependency may have failed."""

    node: str
    label: str
    status: str
    item: Json = None
    result: Result | None = None
    error: str | None = None


class DraftTerms(Value):
    """What a research writer's draft is checked against or, for its reviewer, the flags that it may clear."""

    question: str = ""
    claims: dict[str, tuple[Evidence, ...]] = {}  # each claim's quotes, by its id
    length: int | None = None
    outline: tuple[Heading, ...] = ()
    flags: tuple[Flag, ...] = ()
    draft: str | None = None  # that the flags are in


class Job(Value):
    contract: Contract
    inputs: tuple[Input, ...] = ()
    item: Json = None
    briefing: str = ""  # more for the first prompt: the supervisor's view, a query plan, accepted claims
    briefing_head: int = 0  # how many characters at its start are the same in each of the supervisor's rounds
    continues: int | None = None  # the earlier attempt whose transcript this one starts from
    inherits: str | None = None  # the node whose conversation it goes on from, if it has none of its own
    feedback: str | None = None  # why that attempt's result was sent back; None if it was only interrupted
    answers: dict[str, str] = {}  # by tool call id, when a waiting attempt resumes
    attended: bool = True  # False when headless: nobody is there to approve a command
    # What its copy starts with: the change of the attempt that it continues, or the one that it reviews.
    change: Change | None = None
    judged: tuple[Change, ...] = ()  # the applied changes that its briefing shows, which it may quote
    setup: str | None = None  # run in a new copy before any work
    shown: dict[str, int] = {}  # for the supervisor: the attempt of each node as its briefing shows it
    resume_token: str | None = None  # the last checkpoint of this attempt, or of the one that it continues
    draft_terms: DraftTerms | None = None


Outcome = Result | Failure | Question
LiveKind = Literal["text", "thought", "tool", "progress", "reset"]  # `progress` replaces the line before


class LiveText(Value):
    """Output as it streams. Never logged. `reset` says that the text so far is now in the transcript."""

    node: str
    attempt: int
    kind: LiveKind
    text: str = ""


class RequestTerms(Value):
    """What the engine should know of a request before it reserves for it."""

    more_than: int = 0  # the reply did not fit this output limit
    overruns: bool = False  # the model has ignored an output limit
    alternatives: tuple[str, ...] = ()  # other models that would do, best first
    is_fallback: bool = False  # the model is not the attempt's first
    is_trial: bool = False  # a tiny request that tests the model, which an outage does not hold


class Redirect(Value):
    """The model is held because of `failure`, and this one of the alternatives is not."""

    model: str
    failure: Failure


class RetryAdvice(Value):
    """What the engine makes of a request's failure."""

    can_wait: bool = False  # it may be an outage, for which no attempt is used up
    held: bool = False  # the next `reserve` for this model waits
    probe: int = 0  # if the request was a probe of an outage: which, from 1


class Reservation(Value):
    """A budget reservation for one request."""

    id: int
    max_output: int  # less than was asked for when the budget is low


class PendingMessage(Value):
    """A message that an agent has not been given yet."""

    id: int  # later messages have higher ids
    text: str


class SavedSource(Value):
    """What a run has saved under one source's name. With no version and no failure, it is unknown."""

    name: str
    versions: tuple[str, ...] = ()  # hashes of its texts, newest first
    failure: str | None = None  # why it cannot be fetched


class CheckJob(Value):
    """An acceptance check of one attempt's result."""

    node: str
    shell: Shell
    stdin: str  # the result's text
    minutes: float
    confined: bool = False  # the supervisor wrote the command
    writes: bool = False  # the node may have a worktree, and the check then runs there
    change: Change | None = None
    setup: str | None = None


class CheckOutcome(Value):
    passed: bool
    output: str
    started: bool = True  # False if it could not run at all, which says nothing about the result
