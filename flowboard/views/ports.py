"""The engine's interfaces for screens, which may not import it. A replay is given none of them."""

from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.job import LiveText
from flowboard.domain.settings import Checkout, FollowUp, RunRequest
from flowboard.store.folder import RunFolder


class RunControl(Protocol):
    async def send(self, command: Command) -> Refusal | None:
        """Send a command, and start an engine if the run then has work to do and none is alive."""

    async def follow_up(self, request: FollowUp) -> Refusal | None:
        """Begin a finished run's next turn, in a background engine. Bad input raises InputError."""

    def live(self) -> AsyncIterator[LiveText | None]:
        """Streamed text, and None whenever the log has grown. Ends when no engine is alive."""

    def elsewhere(self, recorded: Checkout) -> Checkout | None:
        """This folder and branch, if they are not the recorded ones. `Resume.place` agrees to them."""


class Launcher(Protocol):
    """`start` and `fork` return once a background engine has the run. Bad input raises InputError."""

    async def start(self, request: RunRequest) -> RunFolder: ...

    async def review_request(
        self, *, base: str | None, staged: bool, focus: str | None, fix: bool, test: str | None
    ) -> RunRequest:
        """Freeze the project's diff, for `start`."""

    async def fork(self, folder: RunFolder, at: int | None, redo: Sequence[str]) -> RunFolder: ...

    async def delete(self, folder: RunFolder) -> None: ...

    def control(self, folder: RunFolder) -> RunControl: ...
