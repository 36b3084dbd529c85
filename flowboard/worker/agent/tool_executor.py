"""Runs a reply's tool calls, and saves each result as soon as it is ready."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace

from flowboard import awake
from flowboard.domain.errors import suggest
from flowboard.domain.question import Question
from flowboard.domain.transcript import ToolCall, ToolResult
from flowboard.llm.replies.arguments import read_arguments
from flowboard.llm.replies.json_text import UnreadableJson
from flowboard.worker.agent.conversation import SUBMIT, Conversation, calls_run, not_run, unanswered
from flowboard.worker.agent.initial_messages import interrupted
from flowboard.worker.agent.limits import Clock
from flowboard.worker.agent.submission import InvalidSubmission
from flowboard.worker.agent.turn_order import why_premature
from flowboard.worker.context import Context, NeedsAnswer
from flowboard.worker.tools.base import Tool
from flowboard.worker.tools.guard import call_tool


class EndRoundRequest:
    """A tool, such as `complete`, asked that the supervisor's round end after this reply's calls."""


# What a tool call can ask of the loop.
LoopRequest = Question | EndRoundRequest


class ToolExecutor:
    def __init__(self, context: Context, conversation: Conversation, tools: Mapping[str, Tool]) -> None:
        self._context = context
        self._conversation = conversation
        self._tools = tools

    async def run(self, clock: Clock, *, images: bool) -> LoopRequest | None:
        """Run the last reply's calls that have no result yet, except `submit_result`.

        A Question is returned at once, and the later batches wait for its answer.
        """
        context = replace(self._context, images=images)
        end_round = None
        for batch in self._batches(await self._calls_within_limits()):
            if not clock.left:
                await self._conversation.add(*(not_run(call, "your time is up.") for call in batch))
                continue
            requests = await self._run_with_timeout(context, batch, clock.left)
            await context.host.live("reset")  # the tools' live output is now in their results
            for request in requests:
                if isinstance(request, Question):
                    return request
                end_round = request
        return end_round

    async def _calls_within_limits(self) -> list[ToolCall]:
        """The calls that may run. Each of the others gets a result that says why it did not."""
        contract = self._context.job.contract
        calls = unanswered(self._conversation.entries)
        if contract.kind != "supervisor":
            calls = [call for call in calls if call.name != SUBMIT]
        allowed = len(calls)
        if self._conversation.wrapping_up:
            allowed = 0
        elif contract.limits.tool_calls is not None:
            allowed = max(0, contract.limits.tool_calls - calls_run(self._conversation.counted))
        refused = calls[allowed:]
        if refused:
            await self._conversation.add(*(not_run(call, "you have reached a limit.") for call in refused))
        return calls[:allowed]

    def _batches(self, calls: list[ToolCall]) -> Iterator[list[ToolCall]]:
        """Consecutive repeatable calls run together. Others run alone, so a read sees the write before it."""
        batch: list[ToolCall] = []
        for call in calls:
            if call.name in self._tools and not self._tools[call.name].repeatable:
                if batch:
                    yield batch
                yield [call]
                batch = []
            else:
                batch.append(call)
        if batch:
            yield batch

    async def _run_with_timeout(
        self, context: Context, batch: list[ToolCall], seconds: float
    ) -> list[LoopRequest]:
        try:
            async with awake.timeout(seconds):
                return await self._run_together(context, batch)
        except TimeoutError:
            stopped = [call for call in unanswered(self._conversation.entries) if call in batch]
            await self._conversation.add(*map(interrupted, stopped))
            return []

    async def _run_together(self, context: Context, batch: list[ToolCall]) -> list[LoopRequest]:
        # Wait for every call, so that none is left running when another cannot save its result.
        outcomes = await asyncio.gather(
            *(self._run_one(context, call) for call in batch), return_exceptions=True
        )
        requests: list[LoopRequest] = []
        for outcome in outcomes:
            if isinstance(outcome, NeedsAnswer):
                requests.append(outcome.question)
            elif isinstance(outcome, BaseException):
                raise outcome
            elif outcome is not None:
                requests.append(outcome)
        return requests

    async def _run_one(self, context: Context, call: ToolCall) -> EndRoundRequest | None:
        try:
            if call.name not in self._tools:
                raise InvalidSubmission(f"you have no tool '{call.name}'.{suggest(call.name, self._tools)}")
            if reason := why_premature(call, self._conversation.entries):
                raise InvalidSubmission(reason)
            arguments = read_arguments(call.arguments)
        except (InvalidSubmission, UnreadableJson) as error:
            await self._conversation.add(not_run(call, str(error)))
            return None
        output = await call_tool(self._tools[call.name], replace(context, call=call.id), arguments)
        await self._conversation.add(
            ToolResult(
                call=call.id,
                name=call.name,
                text=output.text,
                error=output.error,
                images=output.images,
                facts=output.facts,
                artifacts=output.artifacts,
            )
        )
        return EndRoundRequest() if output.ends_turn else None
