"""The agent loop. Each pass does five things, in this order:

1. Run the tool calls of the last reply that have no result yet.
2. Decide whether that reply ends the attempt.
3. Check the limits on turns, tool calls, tokens and time.
4. Deliver the messages that were sent to the agent.
5. Call the model, and add its reply to the transcript.

An attempt ends with one of these:

- A Question: a tool needs an answer or an approval. The attempt resumes at step 1 once it has one.
- A Result: the agent gave a valid result, or the supervisor's round is over.
- A Failure: the agent kept giving invalid results, gave none in its last turn, or was stuck in a loop.
  Or the model gave no reply, even after retries and fallbacks, or the budget ran out.

Every pass starts from what the transcript holds. So a first start, a restart after a kill and a resume
after a question all take the same path.
"""

from collections.abc import Mapping

from flowboard.domain.job import Contract, Outcome
from flowboard.domain.question import Question
from flowboard.domain.result import Failure, Result
from flowboard.domain.rules.capabilities import END_ROUND
from flowboard.domain.transcript import Prompt, Reply, ToolResult
from flowboard.llm.replies.arguments import read_arguments
from flowboard.llm.request import ToolSpec
from flowboard.worker.agent.conversation import SUBMIT, Conversation, not_run, note, unanswered
from flowboard.worker.agent.corrections import WRITTEN_CALL, call_in_text, give_up, send_back
from flowboard.worker.agent.limits import END_AT_REPEATS, WARN_AT_REPEATS, Clock, limit_reached, repeats
from flowboard.worker.agent.model_caller import ModelCaller
from flowboard.worker.agent.result_handler import ResultHandler
from flowboard.worker.agent.submission import submit_tool
from flowboard.worker.agent.tool_executor import EndRoundRequest, ToolExecutor
from flowboard.worker.agent.turn_order import why_premature
from flowboard.worker.context import Context
from flowboard.worker.tools.base import Tool

_LAST_TURN_PROMPT = (
    f"You have reached {{limit}}, and this is your last turn. Call {SUBMIT} now with what you have, "
    "and list what is left undone as gaps. No other tool will run."
)
_LOOP_WARNING = (
    "You keep making the same calls and getting the same results. "
    "Do something else, or finish with what you have; otherwise you will be stopped."
)


class AgentLoop:
    """Runs one attempt of an agent node, or one round of the supervisor."""

    def __init__(self, context: Context, conversation: Conversation, tools: Mapping[str, Tool]) -> None:
        contract = context.job.contract
        self._contract = contract
        self._host = context.host
        self._limits = contract.limits
        self._is_supervisor = contract.kind == "supervisor"
        self._conversation = conversation
        self._clock = Clock(contract.limits.minutes)
        self._tool_executor = ToolExecutor(context, conversation, tools)
        self._result_handler = ResultHandler(context, conversation)
        self._model_caller = ModelCaller(context, conversation, self._clock)
        self._offered = _tools_to_offer(contract, tools)

    async def run(self) -> Outcome:
        while True:
            reply = self._conversation.open_turn  # None if a prompt came after the last reply
            if reply is not None:
                # 1. Run the reply's tool calls.
                takes_images = self._model_caller.chain.current.model.images
                request = await self._tool_executor.run(self._clock, images=takes_images)
                if isinstance(request, Question):
                    return request

                # 2. Decide whether the reply ends the attempt.
                outcome = await self._outcome_of(reply, request)
                if isinstance(outcome, Failure):
                    return outcome
                # An unread message gets one more turn, because it may change the result.
                if isinstance(outcome, Result) and not await self._host.messages():
                    return outcome

            # 3. Check the limits. An agent gets one last turn to submit what it has.
            limit = limit_reached(self._limits, self._conversation.counted, self._clock)
            if limit is not None:
                if self._is_supervisor:
                    return self._last_text_as_result()
                await self._announce_last_turn(limit)

            # 4. Deliver messages.
            await self._deliver_messages()

            # 5. Call the model. The next pass finds its reply in the transcript.
            failure = await self._model_caller.ask(self._offered)
            if failure is not None:
                return failure

    async def _outcome_of(self, reply: Reply, request: EndRoundRequest | None) -> Result | Failure | None:
        """None means that the attempt continues."""
        if not reply.calls:
            names = [tool.name for tool in self._offered]
            problem = await call_in_text(self._conversation, names, self._contract)
            if problem is not None:
                response = Prompt(origin="engine", text=problem)
                return await send_back(self._conversation, [response], problem, WRITTEN_CALL)
        outcome: Result | Failure | None
        if self._is_supervisor:
            outcome = self._round_result(reply, request)
        elif await self._refuse_premature_submission(reply):
            outcome = None
        else:
            # Validates a `submit_result` call or a plain answer, and tells the model what to fix.
            outcome = await self._result_handler.after(reply)
        if outcome is not None:
            return outcome
        return await self._detect_loop(reply)

    async def _refuse_premature_submission(self, reply: Reply) -> bool:
        """A result may come with the last calls, which saves a request, but not if one of them failed."""
        conversation = self._conversation
        submissions = [call for call in reply.calls if call.name == SUBMIT]
        if not submissions or conversation.wrapping_up:
            return False
        reason = why_premature(submissions[-1], conversation.entries)
        if reason is None:
            return False
        await conversation.add(*(not_run(call, reason) for call in unanswered(conversation.entries)))
        return True

    def _round_result(self, reply: Reply, request: EndRoundRequest | None) -> Result | None:
        """A round ends when a tool ends it, when a reply calls no tool, or with a call of `end_round`.

        `end_round` may come in the same reply as other calls, which saves a request in every round.
        """
        if request is not None or not reply.calls:
            return self._last_text_as_result()
        end_round = next((call for call in reply.calls if call.name == END_ROUND), None)
        if end_round is None:
            return None
        if self._any_call_failed(reply):
            return None  # the supervisor gets another turn to fix it
        return Result(summary=read_arguments(end_round.arguments)["note"])

    def _any_call_failed(self, reply: Reply) -> bool:
        call_ids = {call.id for call in reply.calls}
        results = [entry for entry in self._conversation.counted if isinstance(entry, ToolResult)]
        return any(result.error for result in results if result.call in call_ids)

    def _last_text_as_result(self) -> Result:
        for entry in reversed(self._conversation.counted):
            if isinstance(entry, Reply) and entry.text.strip():
                return Result(summary=entry.text.strip())
        return Result(summary="")

    async def _detect_loop(self, reply: Reply) -> Failure | None:
        """Warn an agent that repeats the same calls with the same results, and later stop it."""
        count = repeats(self._conversation.counted)
        if count >= END_AT_REPEATS:
            names = ", ".join(dict.fromkeys(call.name for call in reply.calls))
            message = (
                f"The agent was in a loop: the same calls ({names}) gave the same results {count} times."
            )
            return await give_up(self._conversation, "loop", message)
        if count == WARN_AT_REPEATS:
            await self._conversation.add(Prompt(origin="engine", text=_LOOP_WARNING))
        return None

    async def _announce_last_turn(self, limit: str) -> None:
        if self._conversation.wrapping_up:
            return
        prompt = Prompt(origin="engine", text=_LAST_TURN_PROMPT.format(limit=limit))
        await self._conversation.add(note("wrap-up", f"Reached {limit}.", limit), prompt)

    async def _deliver_messages(self) -> None:
        messages = await self._host.messages()
        if not messages:
            return
        await self._conversation.add(*(Prompt(origin="message", text=message.text) for message in messages))
        await self._host.delivered(messages[-1].id)


def _tools_to_offer(contract: Contract, tools: Mapping[str, Tool]) -> list[ToolSpec]:
    """The same in every turn, since a provider's cache starts with them. The executor enforces the limits."""
    offered = []
    if contract.limits.tool_calls != 0:
        offered = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in tools.values()]
    if contract.kind != "supervisor":
        offered.append(submit_tool(contract))
    return offered
