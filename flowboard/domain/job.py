"""The seam between the controller and whatever does the work. All that crosses it can be serialised."""

from typing import Literal, Protocol

from pydantic import model_validator

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.executors import ExecutorKind
from flowboard.domain.graph.spec import Kind, Limits
from flowboard.domain.models.model import Candidate
from flowboard.domain.question import Question
from flowboard.domain.result import Failure, Result
from flowboard.domain.settings import Grant
from flowboard.domain.usage import Usage
from flowboard.domain.value import Json, Value


class Shell(Value):
    """A command line whose placeholders have become variables, so that no value is read as code."""

    command: str
    variables: dict[str, str] = {}


class Contract(Value):
    """All that one attempt may do. An agent's is stored, under its digest, before its first request."""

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
    chain: tuple[Candidate, ...] = ()
    deny_families: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    ask_tools: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()  # paths outside the project that it may read: sources and skills
    allow: tuple[Grant, ...] = ()
    output_schema: dict[str, Json] | None = None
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


class Input(Value):
    """What a node is told of one that it waited for. Under `when`, that one may have failed."""

    node: str
    label: str
    status: str
    item: Json = None
    result: Result | None = None
    error: str | None = None


class Job(Value):
    contract: Contract
    inputs: tuple[Input, ...] = ()
    item: Json = None
    briefing: str = ""  # more for the first prompt: the supervisor's view, a query plan, accepted claims
    continues: int | None = None  # the earlier attempt whose transcript this one starts from
    feedback: str | None = None  # why that attempt's result was sent back; None if it was only cut off
    answers: dict[str, str] = {}  # by tool call id, when a waiting attempt is taken up again
    attended: bool = True  # False when headless: nobody is there to approve a command


Outcome = Result | Failure | Question


class LiveText(Value):
    """Output as it streams. Never logged. `reset` says that the text so far is now in the transcript."""

    node: str
    attempt: int
    kind: Literal["text", "thought", "tool", "reset"]
    text: str = ""


class Reservation(Value):
    """Leave to make one request."""

    id: int
    max_output: int  # less than was asked for when the budget is nearly spent


class Host(Protocol):
    """What the controller does for one running attempt."""

    @property
    def seq(self) -> int:
        """The number of the run's last event."""

    async def reserve(
        self, candidate: Candidate, input_tokens: int, max_output: int
    ) -> Reservation | Failure:
        """Wait for the provider's turn and for room in the budget. A failure ends the attempt."""

    async def settle(self, ticket: Reservation, usage: Usage) -> None:
        """Record what a request used, also when it failed. On cancellation the controller does it."""

    def back_off(self, provider: str, seconds: float) -> None:
        """Hold every request of the run to this provider."""

    async def switched(self, model: str, reason: str) -> None: ...

    def messages(self) -> list[str]:
        """Messages for this agent that it has not been given yet."""

    async def delivered(self, count: int) -> None:
        """The first `count` of `messages()` are now in the transcript."""

    def live(self, kind: Literal["text", "thought", "tool", "reset"], text: str = "") -> None: ...

    async def command(self, command: Command) -> Refusal | str:
        """For the supervisor: send a command. The string says what came of it."""

    async def describe(self, node: str, offset: int) -> Refusal | str:
        """For the supervisor: a page of a node's whole result."""


class Runner(Protocol):
    async def run(self, job: Job, host: Host) -> Outcome:
        """Do one attempt. Cancelling the task must end the work and every process that it started."""
