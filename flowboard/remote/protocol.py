"""What passes between an engine and a worker, besides the calls of `Host`."""

from typing import Literal, Protocol

from pydantic import Field

from flowboard.domain.job import CheckJob, CheckOutcome, Job, Outcome
from flowboard.domain.runner import Host
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import FrozenRole
from flowboard.domain.value import Value
from flowboard.remote.version import exact_version
from flowboard.store.changes import FileChanges

VERSION = exact_version()  # both ends must have the same
MAX_PROJECT_BYTES = 1 << 30
MAX_PROJECT_FILES = 100_000
MAX_UPLOAD_BYTES = 500 << 20  # all the artifacts of one attempt

# A folder's files, as the ids of the blobs that list them. See `listing.py`.
Tree = tuple[str, ...]


class Ticket(Value):
    """A workflow's input. A worker of any version reads it, so its fields never change."""

    workflow: str
    queue: str
    engine_queue: str  # where the worker's calls go
    version: str
    timeout: float  # seconds without a heartbeat after which the worker counts as lost


class Trees(Value):
    project: Tree
    skills: dict[str, Tree] = Field(default_factory=dict)  # by the folder's path on the engine's machine


class Order(Value):
    """One attempt or one check. The worker gets it when it takes the ticket."""

    run: str
    run_key: str  # tells apart runs of one name
    project_key: str  # names the worker's cache of the project
    run_folder: str
    settings: Settings
    role: FrozenRole | None = None
    job: Job | None = None
    check: CheckJob | None = None
    trees: Trees
    has_no_transcript: bool = False  # of this attempt, so the worker need not ask for it

    @property
    def node(self) -> str:
        if self.job:
            return self.job.contract.node
        assert self.check is not None
        return self.check.node


class Ending(Value):
    """A workflow's result. One of its first five fields is set."""

    outcome: Outcome | None = None
    check: CheckOutcome | None = None
    refusal: str | None = None  # nothing was run
    stopped: Literal[True] | None = None
    saved_as: str | None = None  # the artifact that holds an ending which is too large for a payload
    files: FileChanges = Field(default_factory=dict)  # what it changed. The engine makes its own diff.


class Dispatch(Protocol):
    """What a worker asks of the engine, besides the calls of `Host`."""

    async def take(self, worker: str) -> Order:
        """No work begins before the engine has logged who does it."""

    async def trees(self) -> Trees:
        """The files as they are now, for when one has changed since it was listed."""

    async def blobs(self, ids: list[str]) -> list[bytes | None]:
        """The first few of these. None for one that the engine no longer has."""

    async def save_draft(self, files: FileChanges) -> None:
        """What an unfinished attempt has changed so far, from which another worker can go on."""


class RemoteHost(Host, Dispatch, Protocol):
    pass
