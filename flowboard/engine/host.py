"""The controller as one running attempt sees it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

from flowboard.domain import events as ev
from flowboard.domain.commands import AddNodes, Command, Refusal
from flowboard.domain.errors import listed
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.job import LiveText, Reservation
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Failure
from flowboard.domain.rules.errors import Refused, find_node
from flowboard.domain.usage import Usage
from flowboard.engine.budget import out_of_time
from flowboard.views.guidance import step_within_round
from flowboard.views.text.results import result_page

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller


class AttemptHost:
    def __init__(self, controller: "Controller", node: str, attempt: int) -> None:
        self._controller, self._state = controller, controller.state
        self._node, self._attempt = node, attempt
        # If the budget lowered the last request's output: the account of that, should the reply not fit.
        self.shortfall: Callable[[], Failure] | None = None

    @property
    def current(self) -> bool:
        """False once the attempt has been ended from outside. It may then record nothing more."""
        node = self._state.node(self._node)
        return node.status == "running" and len(node.attempts) == self._attempt

    @property
    def seq(self) -> int:
        return self._state.seq

    async def reserve(
        self, candidate: Candidate, input_tokens: int, max_output: int
    ) -> Reservation | Failure:
        if self._node == SUPERVISOR and self._state.status == "paused" and self._state.cause == "cap":
            return Failure(kind="budget", message=self._state.reason)
        budget = self._controller.budget
        granted = await budget.grant(self._node, candidate.model, input_tokens, max_output)
        if isinstance(granted, Failure):
            return granted
        if late := out_of_time(self._state, self._state.at):
            return late
        lowered = granted.reserved.output < max_output
        self.shortfall = (
            partial(budget.shortfall, candidate.model, input_tokens, max_output) if lowered else None
        )
        reservation = Reservation(id=self._state.seq + 1, max_output=granted.reserved.output)
        await self._record(granted)
        return reservation

    async def settle(self, reservation: Reservation, usage: Usage) -> None:
        if reservation.id in self._state.requests:
            await self._record(ev.RequestFinished(node=self._node, request=reservation.id, usage=usage))

    def back_off(self, provider: str, seconds: float) -> None:
        self._controller.budget.back_off(provider, seconds)

    async def switched(self, model: str, reason: str) -> None:
        await self._record(ev.AttemptSwitched(node=self._node, model=model, reason=reason))

    def messages(self) -> list[str]:
        return [message.text for message in self._state.node(self._node).messages]

    async def delivered(self, count: int) -> None:
        await self._record(ev.MessagesDelivered(node=self._node, count=count))

    def live(self, kind: Literal["text", "thought", "tool", "reset"], text: str = "") -> None:
        for watcher in self._controller.watchers:
            watcher(LiveText(node=self._node, attempt=self._attempt, kind=kind, text=text))

    async def command(self, command: Command) -> Refusal | str:
        if self._node != SUPERVISOR:
            return Refusal(reason="Only the supervisor can do that.")
        if refusal := await self._controller.send(command.model_copy(update={"by": "supervisor"})):
            return refusal
        if self._state.status == "completed":
            return "The run is complete."
        done = "Done."
        if isinstance(command, AddNodes):
            names = listed((spec.id for spec in command.nodes), 20)
            done = (
                f"Proposed for the person's review: {names}." if self._state.proposal else f"Added {names}."
            )
        return f"{done} Next: {step_within_round(self._state)}."

    async def describe(self, node: str, offset: int) -> Refusal | str:
        try:
            return result_page(self._state, find_node(self._state, node), offset)
        except Refused as refused:
            return refused.refusal

    async def _record(self, event: ev.Event) -> None:
        if not self.current:
            raise asyncio.CancelledError
        self._controller.commit([event])
        await self._controller.synced()
