"""Running a reply's tool calls, and saving each result as it comes."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace

from flowboard.domain.errors import suggest
from flowboard.domain.question import Question
from flowboard.domain.transcript import ToolCall, ToolResult
from flowboard.worker.agent.conversation import SUBMIT, Conversation, calls_run, not_run, unanswered
from flowboard.worker.agent.initial_messages import interrupted
from flowboard.worker.agent.limits import Clock
from flowboard.worker.agent.submission import InvalidSubmission, read_arguments
from flowboard.worker.context import Context, NeedsAnswer
from flowboard.worker.tools.base import Tool
from flowboard.worker.tools.guard import call_tool


class ToolExecutor:
    def __init__(self, context: Context, conversation: Conversation, tools: Mapping[str, Tool]) -> None:
        self._context, self._conversation, self._tools = context, conversation, tools
        self.end_turn = False  # a tool asked that no request follow

    async def run(self, clock: Clock, *, images: bool) -> Question | None:
        """Make the last reply's calls that have no result yet, but for `submit_result`."""
        context = replace(self._context, images=images)
        for batch in self._batches(await self._allowed()):
            if not clock.left:
                await self._conversation.add(*(not_run(call, "your time is up.") for call in batch))
                continue
            try:
                async with asyncio.timeout(clock.left):
                    questions = await self._run_together(context, batch)
            except TimeoutError:
                stopped = [call for call in unanswered(self._conversation.entries) if call in batch]
                await self._conversation.add(*map(interrupted, stopped))
                questions = []
            await context.host.live("reset")  # what a tool showed as it ran is now in its result
            if questions:
                return questions[0]
        return None

    async def _allowed(self) -> list[ToolCall]:
        contract = self._context.job.contract
        calls = [
            call
            for call in unanswered(self._conversation.entries)
            if call.name != SUBMIT or contract.kind == "supervisor"
        ]
        room = len(calls)
        if self._conversation.notes("wrap-up"):
            room = 0
        elif contract.limits.tool_calls is not None:
            room = max(0, contract.limits.tool_calls - calls_run(self._conversation.counted))
        if calls[room:]:
            await self._conversation.add(
                *(not_run(call, "you have reached a limit.") for call in calls[room:])
            )
        return calls[:room]

    def _batches(self, calls: list[ToolCall]) -> Iterator[list[ToolCall]]:
        """Repeatable calls go together, but not past any other: a read sees the write before it."""
        batch: list[ToolCall] = []
        for call in calls:
            if call.name in self._tools and not self._tools[call.name].repeatable:
                yield from filter(None, (batch, [call]))
                batch = []
            else:
                batch.append(call)
        if batch:
            yield batch

    async def _run_together(self, context: Context, batch: list[ToolCall]) -> list[Question]:
        # Every call is waited for, so that none is left running when another cannot save its result.
        ended = await asyncio.gather(
            *(self._run_one(context, call) for call in batch), return_exceptions=True
        )
        for each in ended:
            if isinstance(each, BaseException) and not isinstance(each, NeedsAnswer):
                raise each
        return [each.question for each in ended if isinstance(each, NeedsAnswer)]

    async def _run_one(self, context: Context, call: ToolCall) -> None:
        try:
            if call.name not in self._tools:
                raise InvalidSubmission(f"you have no tool '{call.name}'.{suggest(call.name, self._tools)}")
            arguments = read_arguments(call.arguments)
        except InvalidSubmission as fault:
            return await self._conversation.add(not_run(call, str(fault)))
        output = await call_tool(self._tools[call.name], replace(context, call=call.id), arguments)
        self.end_turn |= output.ends_turn
        return await self._conversation.add(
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
