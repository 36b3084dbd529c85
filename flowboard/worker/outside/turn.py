"""What has happened in one turn of the agent. Its requests write this, and the attempt acts on it."""

import asyncio
from dataclasses import dataclass, field

from flowboard.domain.question import Question
from flowboard.domain.result import Failure, Result


@dataclass
class Turn:
    result: Result | None = None
    failure: Failure | None = None
    question: Question | None = None
    error: Exception | None = None  # of flowboard's own, while it served the agent
    limit: str | None = None  # the limit that it has reached
    denial: str | None = None  # why its last call was not allowed
    calls_at_denial: int = 0
    steered: bool = False  # it was sent a message, which may call for more work after its result
    supervised: bool = False  # the supervisor has sent a command
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def must_stop(self) -> bool:
        return any(each is not None for each in (self.failure, self.question, self.error, self.limit))

    @property
    def why_closed(self) -> str | None:
        """Why no more calls may run."""
        if self.question:
            return "you are waiting for an answer. End your turn."
        if self.limit:
            return "you have reached a limit."
        if self.must_stop or (self.result and not self.steered):
            return "your work has ended. End your turn."
        return None
