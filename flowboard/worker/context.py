"""The context of an attempt: its job, its host, and the resources that it shares with the run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from flowboard.domain.job import Job
from flowboard.domain.question import Question
from flowboard.domain.runner import Host
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.store.folder import RunFolder
from flowboard.worker.artifacts import Artifacts

_T = TypeVar("_T")


@dataclass
class RunResources:
    """What all the attempts of one run share on one machine."""

    project: Path
    # Where the runner keeps its copies of artifacts. In the engine's process it is the run folder, so
    # that nothing is stored twice. The rest of the run is reached through the Host.
    folder: RunFolder
    settings: Settings
    snapshot: Snapshot
    has_checkout: bool = field(default=True, kw_only=True)  # on a worker, `project` is only a cache
    _shared: dict[object, Any] = field(default_factory=dict)

    def shared(self, make: "Callable[[RunResources], _T]") -> _T:
        """Call `make(resources)` once per run and cache the value. Its `aclose` is awaited at the end."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: _T = self._shared[make]
        return made

    async def aclose(self) -> None:
        while self._shared:
            _, made = self._shared.popitem()
            if hasattr(made, "aclose"):
                await made.aclose()


class ToolError(Exception):
    """A tool call failed. The model is shown the message and continues."""


class NeedsAnswer(Exception):
    """The attempt must wait. Once answered, the same call is made again from its start."""

    def __init__(self, question: Question) -> None:
        self.question = question


@dataclass(frozen=True)
class Context:
    """One attempt's job, host and working folder. For a tool, also the call being made."""

    resources: RunResources
    job: Job
    host: Host
    workspace: Path  # the project, or a writer's own worktree of it
    call: str = ""
    images: bool = False  # whether the current model accepts images
    unsent_artifacts: list[str] = field(default_factory=list)

    @property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.resources.folder, self.host, self.unsent_artifacts)

    def ask(self, text: str, options: tuple[str, ...] = (), *, approval: bool = False) -> str:
        if self.call in self.job.answers:
            return self.job.answers[self.call]
        kind = "approval" if approval else "question"
        raise NeedsAnswer(Question(call=self.call, text=text, options=options, kind=kind))
