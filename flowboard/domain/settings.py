"""The settings, graph and request that a run starts with."""

from typing import Annotated, Literal

from pydantic import Field

from flowboard.domain.caller import Caller
from flowboard.domain.draft_check import Heading
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import Amount, Count, NodeSpec
from flowboard.domain.value import Json, Value

# `network` opens the sandbox's network; `unsandboxed` runs `bash` without approval if there is no sandbox.
Grant = Literal["write", "shell", "network", "unsandboxed"]
Requirement = Literal["write", "shell", "network", "branch"]  # a flag that a graph cannot do without
Mode = Literal["graph", "swarm", "research"]
MAX_OUTAGE_MINUTES = 10_080  # a week
Concurrency = Annotated[int, Field(ge=1, le=512)]
OutageMinutes = Annotated[float, Field(ge=0, le=MAX_OUTAGE_MINUTES)]


class Budget(Value):
    cost: Amount | None = None
    tokens: Count | None = None
    minutes: Amount | None = None


class Settings(Value):
    concurrency: Concurrency = 4
    provider_concurrency: Concurrency | None = None  # concurrent requests to any one provider
    budget: Budget = Budget()
    allow: tuple[Grant, ...] = ()
    plan_review: bool = False
    max_nodes: Count = 256  # that the supervisor may add
    max_attempts: Count = 6  # of one node, when the supervisor keeps retrying it
    max_idle_rounds: Count = 8  # supervisor rounds in a row that accept nothing
    sources: tuple[str, ...] = ()  # absolute paths that agents may search and read
    web: bool = True
    semantic: str | None = None  # the model that searches sources by meaning: `auto`, a hub name or a folder
    sample: Count | None = None
    notify: str | None = None
    branch: str | None = None  # accepted changes become commits on it, and the checkout is left alone
    setup: str | None = None  # a command that makes each copy of the project ready
    # A caller's own. They have other names so that an earlier release does not run them as the person's.
    sandboxed_setup: str | None = None
    sandboxed_notify: str | None = None
    variant: str | None = None  # a label that `flowboard benchmark` groups by
    outage_minutes: OutageMinutes = 30.0  # for how long an outage is waited out before the run pauses
    wait_for_quota: bool = False  # a spent quota that names its reset time is waited out too
    length: Count | None = None  # of a research report, in words
    outline: tuple[Heading, ...] | None = None  # the headings that a research report must have
    temporal: str | None = None  # the HOST:PORT of the server through which attempts go to workers
    namespace: str | None = None
    queue: str | None = None  # for the nodes that name none


class Checkout(Value):
    folder: str
    branch: str | None = None
    any_branch: bool | None = None  # the run has a branch of its own, so the checkout's does not matter


class Graph(Value):
    """A graph file, read and with its inputs filled in."""

    goal: str
    nodes: tuple[NodeSpec, ...] = ()
    inputs: dict[str, Json] = {}
    settings: Settings = Settings()  # only the fields that the file sets are in `model_fields_set`
    deliver: str | None = None  # the node whose output is the result; by default every final node
    file: str | None = None
    lines: dict[str, int] = {}  # where `NODE` and `NODE/KEY` are in the file, for error messages
    row_notes: tuple[str, ...] = ()  # guesses that were made in reading its files of rows
    description: str = ""
    requires: tuple[Requirement, ...] = ()  # with those of the graphs that it uses
    files: dict[str, str] = {}  # the file of each node that comes from a used graph
    notes: tuple[str, ...] = ()  # what has no effect in the graphs that it uses

    def error_at(self, node: str, key: str, message: str) -> InputError:
        line = self.lines.get(f"{node}/{key}") or self.lines.get(node)
        return InputError(message, file=self.files.get(node, self.file), line=line)


class RunRequest(Value):
    """What the command line or the home screen asks for."""

    mode: Mode
    graph: Graph  # for `swarm` and `research`, only a goal
    id: str | None = None
    model: str | None = None
    agent: str | None = None
    extractive: bool = False
    caller: Caller | None = None  # its nodes then have the supervisor's rights, and not the person's
    opened: dict[str, str] = {}  # texts by project path, saved as sources so that findings can quote them
    settings: Settings = Settings()  # the fields that are set here override the graph's


class FollowUp(Value):
    """What a person asks of a finished run."""

    text: str
    node: str | None = None  # a finished agent to send it to
    model: str | None = None
    agent: str | None = None
    here: bool = False  # they agree to another folder or branch
    settings: Settings = Settings()  # the fields that are set here are added to the run's
