"""The agent loop: finish the last reply's calls, see whether that ends the attempt, and ask again.

Each pass starts from what the transcript holds, so a first start, a restart after a kill and a return from
a wait all take the same path.
"""

from collections.abc import Mapping

from flowboard.domain.job import Outcome
from flowboard.domain.result import Failure, Result
from flowboard.domain.rules.capabilities import END_ROUND
from flowboard.domain.transcript import Prompt, Reply, ToolResult
from flowboard.llm.request import ToolSpec
from flowboard.worker.agent.conversation import SUBMIT, Conversation, note
from flowboard.worker.agent.limits import END_AT_REPEATS, WARN_AT_REPEATS, Clock, limit_reached, repeats
from flowboard.worker.agent.model_caller import ModelCaller
from flowboard.worker.agent.result_handler import ResultHandler, give_up
from flowboard.worker.agent.submission import read_arguments, submit_tool
from flowboard.worker.agent.tool_executor import ToolExecutor
from flowboard.worker.context import Context
from flowboard.worker.tools.base import Tool

_WRAP_UP = (
    f"You have reached {{limit}}, and this is your last turn. Call {SUBMIT} now with what you have, "
    "and list what is left undone as gaps."
)
_CIRCLING = (
    "You keep making the same calls and getting the same results. "
    "Do something else, or finish with what you have; otherwise you will be stopped."
)


class AgentLoop:
    def __init__(self, context: Context, conversation: Conversation, tools: Mapping[str, Tool]) -> None:
        self._host, self._contract, self._conversation = context.host, context.job.contract, conversation
        self._supervising = self._contract.kind == "supervisor"
        self._clock = Clock(self._contract.limits.minutes)
        self._model = ModelCaller(context, conversation, self._clock)
        self._calls = ToolExecutor(context, conversation, tools)
        self._results = ResultHandler(context, conversation)
        self._submit = [] if self._supervising else [submit_tool(self._contract)]
        usable = () if self._contract.limits.tool_calls == 0 else tools.values()
        self._tools = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in usable]

    async def run(self) -> Outcome:
        while True:
            if reply := self._conversation.open_turn:
                outcome = await self._finish_turn(reply)
                if outcome and not (isinstance(outcome, Result) and await self._host.messages()):
                    return outcome
            if limit := limit_reached(self._contract.limits, self._conversation.counted, self._clock):
                if self._supervising:
                    return self._round_result()
                await self._wrap_up(limit)
            await self._deliver_messages()
            tools = [] if self._conversation.notes("wrap-up") else self._tools
            if failure := await self._model.ask(tools + self._submit):
                return failure

    async def _finish_turn(self, reply: Reply) -> Outcome | None:
        self._calls.end_turn = False
        if question := await self._calls.run(self._clock, images=self._model.chain.current.model.images):
            return question
        if not self._supervising:
            return await self._results.after(reply) or await self._watch_for_loop(reply)
        if self._calls.end_turn or not reply.calls:
            return self._round_result()
        return self._noted_ending(reply) or await self._watch_for_loop(reply)

    def _noted_ending(self, reply: Reply) -> Result | None:
        """Ending along with the last calls saves the supervisor a whole request in every round."""
        ending = next((call for call in reply.calls if call.name == END_ROUND), None)
        made = {call.id for call in reply.calls}
        results = (entry for entry in self._conversation.counted if isinstance(entry, ToolResult))
        if ending is None or any(result.error for result in results if result.call in made):
            return None
        return Result(summary=read_arguments(ending.arguments)["note"])

    async def _watch_for_loop(self, reply: Reply) -> Failure | None:
        count = repeats(self._conversation.counted)
        if count >= END_AT_REPEATS:
            names = ", ".join(dict.fromkeys(call.name for call in reply.calls))
            message = (
                f"The agent was in a loop: the same calls ({names}) gave the same results {count} times."
            )
            return await give_up(self._conversation, "loop", message)
        if count == WARN_AT_REPEATS:
            await self._conversation.add(Prompt(origin="engine", text=_CIRCLING))
        return None

    async def _wrap_up(self, limit: str) -> None:
        if not self._conversation.notes("wrap-up"):
            prompt = Prompt(origin="engine", text=_WRAP_UP.format(limit=limit))
            await self._conversation.add(note("wrap-up", f"Reached {limit}.", limit), prompt)

    async def _deliver_messages(self) -> None:
        if messages := await self._host.messages():
            await self._conversation.add(*(Prompt(origin="message", text=each.text) for each in messages))
            await self._host.delivered(messages[-1].id)

    def _round_result(self) -> Result:
        texts = [entry.text.strip() for entry in self._conversation.counted if isinstance(entry, Reply)]
        return Result(summary=next(filter(None, reversed(texts)), ""))
