"""Prompts an agent until there is an outcome, and watches each turn while it runs.

Most attempts take one turn. Another follows a message that had to wait, a limit, or a denied call that
ended the turn. A turn that simply ends is a failure: only a result through flowboard's tools is a success.
"""

import asyncio
from contextlib import suppress
from contextvars import ContextVar

from acp import RequestError

from flowboard import awake
from flowboard.current_run import cancel_if_lost
from flowboard.domain.job import Outcome, PendingMessage
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.result import Failure, Result
from flowboard.domain.rules.capabilities import END_ROUND
from flowboard.domain.transcript import Prompt
from flowboard.domain.value import Json
from flowboard.worker.agent.conversation import SUBMIT, Conversation, calls_run, note, tool_results
from flowboard.worker.agent.corrections import give_up
from flowboard.worker.agent.limits import GRACE_SECONDS, Clock
from flowboard.worker.agent.own_work import own_entries
from flowboard.worker.context import Context
from flowboard.worker.outside import failures
from flowboard.worker.outside.process import AgentProcess
from flowboard.worker.outside.progress import Progress
from flowboard.worker.outside.prompts import AFTER_DENIAL, BEFORE_MESSAGE, LAST_TURN, as_message, next_prompt
from flowboard.worker.outside.questions import asked_note
from flowboard.worker.outside.recorder import Recorder
from flowboard.worker.outside.requests import Requests
from flowboard.worker.outside.session import Session
from flowboard.worker.outside.tool_server import ToolServer
from flowboard.worker.outside.turn import Turn
from flowboard.worker.outside.wire import string

CANCEL_SECONDS = 5.0  # for a cancelled turn to end
CLOSING_SECONDS = 30.0  # for a turn to end after its result; that is when agents report what it cost
SHORTEST_LAST_TURN = 20.0  # seconds
# How often a quiet turn looks at its limits, the budget and its messages. On a worker each look costs more.
TICK_SECONDS = ContextVar("tick_seconds", default=0.25)
_MAX_DENIED_TURNS = 10
_CALLS_IN_LAST_TURN = 3  # some agents need a call of their own to find a tool


class Turns:
    def __init__(
        self,
        context: Context,
        conversation: Conversation,
        recorder: Recorder,
        requests: Requests,
        progress: Progress,
        session: Session,
    ) -> None:
        self._host, self._contract = context.host, context.job.contract
        self._conversation, self._recorder, self._requests = conversation, recorder, requests
        self._progress, self._session = progress, session
        self._clock = Clock(self._contract.limits.minutes)
        self._call_limit = self._contract.limits.tool_calls
        self._denied_turns = 0
        self._steering: asyncio.Task[None] | None = None
        self._steers = session.takes_steering

    async def run(self, agent: OutsideAgent, process: AgentProcess, server: ToolServer) -> Outcome:
        in_session = self._session.resumed
        with awake.watching():
            while True:
                await self._take_messages(await self._host.messages())
                text = next_prompt(self._contract, self._conversation.entries, in_session=in_session)
                turn = self._requests.turn = Turn()
                in_session, stop_reason, trouble = True, None, None
                try:
                    stop_reason = await self._take_turn(turn, text)
                except RequestError as error:
                    trouble = failures.refused(agent, error, process, starting=False)
                except ConnectionError:
                    trouble = await failures.went_away(agent, process, starting=False)
                if await self._goes_on(turn, can_continue=stop_reason is not None):
                    continue
                outcome = await self._outcome(turn) or trouble
                tool = END_ROUND if self._contract.kind == "supervisor" else SUBMIT
                words = self._recorder.last_words
                return outcome or failures.no_result(
                    agent, tool, stop_reason or "", words, has_tools=server.listed
                )

    # One turn

    async def _take_turn(self, turn: Turn, text: str) -> str | None:
        """The turn's stop reason, or None if it did not end when it was cancelled."""
        await cancel_if_lost()
        if self._conversation.wrapping_up:
            seconds = min(GRACE_SECONDS, (self._contract.limits.minutes or GRACE_SECONDS) * 60)
            self._clock = Clock(max(seconds, SHORTEST_LAST_TURN) / 60)
            self._call_limit = self._recorder.calls_made + _CALLS_IN_LAST_TURN
        self._recorder.last_words = ""
        prompt = asyncio.create_task(self._session.prompt(text))
        prompt.add_done_callback(lambda _: turn.changed.set())
        try:
            await self._watch(turn, prompt)
            if not prompt.done():
                await self._cancel(turn)
                await asyncio.wait([prompt], timeout=CANCEL_SECONDS)
            if self._steering:
                await asyncio.wait([self._steering], timeout=CANCEL_SECONDS)
        except asyncio.CancelledError:
            await self._cancel(turn)
            raise
        finally:
            ended = prompt.done()
            await _ended(prompt, self._steering)
            self._recorder.end_turn()
            await self._recorder.flush()
        if ended and not prompt.exception():
            self._progress.count_tokens(prompt.result())
        over_budget = await self._progress.save()
        turn.failure = turn.failure or over_budget
        if turn.error:
            raise turn.error
        return string(prompt.result().get("stopReason")) if ended else None

    async def _watch(self, turn: Turn, prompt: "asyncio.Task[dict[str, Json]]") -> None:
        """Returns when the turn has ended, or must."""
        closing: Clock | None = None
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS.get()):
                    await turn.changed.wait()
            turn.changed.clear()
            await cancel_if_lost()
            await self._recorder.flush()
            over_budget = await self._progress.save()
            turn.failure, turn.limit = turn.failure or over_budget, self._limit_reached()
            if turn.result is None or turn.steered:
                closing = None
            elif closing is None:
                closing = Clock(CLOSING_SECONDS / 60)
            if prompt.done() or turn.must_stop or (closing and not closing.left):
                return
            await self._offer_messages(turn)

    async def _cancel(self, turn: Turn) -> None:
        await self._session.cancel()
        turn.cancelled.set()

    def _limit_reached(self) -> str | None:
        limits = self._contract.limits
        if self._call_limit is not None and self._recorder.calls_made > self._call_limit:
            return f"the tool call limit of {limits.tool_calls}"
        if not self._clock.left:
            return f"the time limit of {limits.minutes or 0:g} min"
        if self._conversation.wrapping_up:
            return None
        if limits.turns and self._recorder.turns_taken > limits.turns:
            return f"the turn limit of {limits.turns}"
        if limits.tokens and self._progress.spent.tokens >= limits.tokens:
            return f"the token limit of {limits.tokens:,}"
        return None

    # Messages

    async def _offer_messages(self, turn: Turn) -> None:
        if not self._steers or turn.result or (self._steering and not self._steering.done()):
            return
        if messages := await self._host.messages():
            self._steering = asyncio.create_task(self._steer(turn, messages))

    async def _steer(self, turn: Turn, messages: list[PendingMessage]) -> None:
        if await self._session.steer("\n\n".join(as_message(each.text) for each in messages)):
            turn.steered = True
            await self._take_messages(messages)
        else:
            self._steers = False  # they wait for the end of the turn

    async def _take_messages(self, messages: list[PendingMessage]) -> None:
        if messages:
            self._recorder.add(*(Prompt(origin="message", text=each.text) for each in messages))
            await self._recorder.flush()
            await self._host.delivered(messages[-1].id)

    # After a turn

    async def _goes_on(self, turn: Turn, *, can_continue: bool) -> bool:
        """If so, the conversation ends with what the agent is to be told."""
        if not can_continue or turn.question or turn.failure:
            return False
        if turn.result:
            return await self._has_late_message()
        if self._conversation.wrapping_up or (turn.limit and self._contract.kind == "supervisor"):
            return False
        if turn.limit:
            prompt = Prompt(origin="engine", text=LAST_TURN.format(limit=turn.limit))
            await self._conversation.add(note("wrap-up", f"Reached {turn.limit}.", turn.limit), prompt)
            return True
        ended_by_denial = turn.denial and turn.calls_at_denial == self._recorder.calls_made
        if ended_by_denial and self._denied_turns < _MAX_DENIED_TURNS:
            self._denied_turns += 1
            await self._conversation.add(
                Prompt(origin="engine", text=AFTER_DENIAL.format(reason=turn.denial))
            )
            return True
        return bool(await self._host.messages())

    async def _has_late_message(self) -> bool:
        if not await self._host.messages():
            return False
        if self._contract.kind != "supervisor":
            await self._conversation.add(Prompt(origin="engine", text=BEFORE_MESSAGE))
        return True

    async def _outcome(self, turn: Turn) -> Outcome | None:
        if turn.question:
            await self._conversation.add(asked_note(turn.question))
            return turn.question
        if turn.result:  # it is paid for, whatever happened after it
            return self._measured(turn.result)
        if turn.failure:
            return turn.failure
        if turn.supervised or (
            self._contract.kind == "supervisor" and turn.limit and self._recorder.calls_made
        ):
            return Result(summary=self._recorder.last_words.strip())
        return await self._limit_failure(turn)

    async def _limit_failure(self, turn: Turn) -> Failure | None:
        reached = self._conversation.notes("wrap-up")
        limit = reached[-1].data if reached else turn.limit
        if limit is None:
            return None
        message = f"The agent reached {limit} and gave no result. Retry, or raise the node's limits."
        return await give_up(self._conversation, "limit", message)

    def _measured(self, result: Result) -> Result:
        """Again, since a call may have been under way when the result came, or have come after it."""
        entries = own_entries(self._conversation.entries)
        facts = tuple(fact for each in tool_results(entries) for fact in each.facts)
        return result.model_copy(update={"facts": facts, "tool_calls": calls_run(entries)})


async def _ended(*tasks: "asyncio.Task[Json] | None") -> None:
    running = [task for task in tasks if task]
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
