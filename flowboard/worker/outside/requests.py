"""Answers what an agent asks of flowboard in mid-turn: a permission, or a call of one of its tools."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from flowboard import awake
from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.question import Question, is_yes
from flowboard.domain.result import Failure, Result
from flowboard.domain.rules.capabilities import CONTACT_TOOL, END_ROUND, SUPERVISOR_TOOLS
from flowboard.domain.transcript import NOT_RUN, ToolCall, ToolResult
from flowboard.domain.value import Json
from flowboard.llm.replies.arguments import repaired
from flowboard.research.sources.urls import is_url
from flowboard.worker.agent.conversation import SUBMIT, Conversation
from flowboard.worker.agent.result_handler import ResultHandler
from flowboard.worker.agent.submission import submit_tool
from flowboard.worker.context import Context, NeedsAnswer, ToolError
from flowboard.worker.outside.calls import AgentCall
from flowboard.worker.outside.policy import Ruling, ruling_for
from flowboard.worker.outside.questions import Questions
from flowboard.worker.outside.recorder import Recorder
from flowboard.worker.outside.turn import Turn
from flowboard.worker.outside.wire import fields, objects, string
from flowboard.worker.tools.base import Output, Tool
from flowboard.worker.tools.guard import call_tool

CALL_SECONDS = 50.0  # agents give up on a tool after 60
_MAX_QUESTION = 20_000  # characters
_MAX_QUOTED_FILES = 200
_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_KIND_WORDS = {
    "execute": "command",
    "edit": "edit",
    "delete": "deletion",
    "move": "move",
    "read": "reading of a file",
    "search": "search",
    "fetch": "request to the web",
}
_END_TURN = "End your turn now."


class Requests:
    def __init__(
        self, context: Context, conversation: Conversation, recorder: Recorder, tools: Mapping[str, Tool]
    ) -> None:
        self._context, self._contract = context, context.job.contract
        self._conversation, self._recorder, self._tools = conversation, recorder, tools
        self._result_handler = ResultHandler(context, conversation)
        self._running: dict[str, asyncio.Task[Output]] = {}  # slow calls, by what they do
        self._in_order = asyncio.Lock()
        self.questions = Questions(context, conversation)
        self.turn = Turn()

    async def close(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    # Permissions

    async def permission(self, request: dict[str, Json]) -> Json:
        turn, call = self.turn, self._recorder.merge(fields(request, "toolCall"))
        allowed = call.is_one_of([*self._tools, SUBMIT])
        if not allowed:
            ruling = await self._ruling(call)
            allowed = call.allowed = ruling.action == "allow"
            if not allowed:
                self._recorder.refuse(call, ruling.reason)
            if ruling.action == "deny":
                turn.denial, turn.calls_at_denial = ruling.reason, self._recorder.calls_made
            turn.changed.set()
        if turn.question and not allowed:
            await turn.cancelled.wait()  # a refusal would set it looking for a way round
            return _CANCELLED
        # Never "always": the agent would store that in the person's own settings.
        wanted = "allow_once" if allowed else "reject_once"
        for option in objects(request.get("options")):
            if option.get("kind") == wanted:
                return {"outcome": {"outcome": "selected", "optionId": option.get("optionId")}}
        return _CANCELLED

    async def _ruling(self, call: AgentCall) -> Ruling:
        ruling = await asyncio.to_thread(ruling_for, self._context, call)
        if reason := self._why_no_calls(starting=0):
            return Ruling("deny", reason)
        if ruling.action != "ask":
            return ruling
        call_id = self.questions.id_for(call.identity)
        answer = self.questions.answer_to(call_id)
        if answer is not None and is_yes(answer):
            self._recorder.add(self.questions.use_approval(call_id))
            return Ruling("allow")
        if answer is not None:
            return Ruling("deny", f"the person did not allow it. Their answer: {answer}")
        if not self._context.job.attended:
            return Ruling("deny", f"{ruling.reason} Nobody is there to approve it.")
        shown = json.dumps(call.arguments, ensure_ascii=False, indent=2)
        if len(shown) > _MAX_QUESTION:
            return Ruling("deny", "it needs approval, and is too long to be shown to the person.")
        what = _KIND_WORDS.get(call.kind, "call")
        text = f"Allow this {what}?\n{shown}\n\nYou are asked because {ruling.reason}"
        text = redact(text, self._context.resources.snapshot)
        self.turn.question = Question(call=call_id, text=text, options=("yes", "no"), kind="approval")
        return Ruling("ask", "it waits for the person's approval.")

    def _why_no_calls(self, starting: int) -> str | None:
        calls, turns = self._contract.limits.tool_calls, self._contract.limits.turns
        over_calls = calls is not None and self._recorder.calls_made + starting > calls
        over_turns = turns is not None and self._recorder.turns_taken > turns
        if over_calls or over_turns or self._conversation.wrapping_up:
            return "you have reached a limit."
        return self.turn.why_closed

    # flowboard's tools

    async def call(self, name: str, arguments: dict[str, Json]) -> Output:
        """A slow call goes on in the background, and the same call again picks it up."""
        identity = json.dumps([name, arguments], sort_keys=True)
        if identity not in self._running:
            self._running[identity] = asyncio.create_task(self._call(name, arguments, identity))
        task = self._running[identity]
        with suppress(TimeoutError):
            async with awake.timeout(CALL_SECONDS):
                await asyncio.wait([task])
        if not task.done():
            return Output("This is still running. Make exactly the same call again to get its result.")
        self._running.pop(identity, None)
        return task.result()

    async def _call(self, name: str, arguments: dict[str, Json], identity: str) -> Output:
        turn = self.turn
        text = json.dumps(arguments, ensure_ascii=False)
        call = ToolCall(id=self._recorder.new_id(), name=name[:200], arguments=text)
        try:
            if name == SUBMIT and self._contract.kind != "supervisor":
                async with self._in_order:
                    return await self._submit(call, arguments)
            if name in self._tools and not self._tools[name].repeatable:
                async with self._in_order:
                    return await self._use_tool(call, arguments, identity)
            return await self._use_tool(call, arguments, identity)
        except Exception as error:  # such as a full disk, which the agent cannot mend
            turn.error = error
            return Output(f"flowboard could not record this. {_END_TURN}", error=True)
        finally:
            turn.changed.set()

    async def _use_tool(self, call: ToolCall, arguments: dict[str, Json], identity: str) -> Output:
        reason = self._why_no_calls(starting=1)
        if call.name not in self._tools:
            reason = f"there is no tool '{call.name}'.{suggest(call.name, self._tools)}"
        self._recorder.add(self._recorder.reply(call))
        output = Output(NOT_RUN + (reason or ""), error=True)
        if reason is None:
            await self._recorder.flush()
            output = await self._run(self._tools[call.name], arguments, self.questions.id_for(identity))
        self._recorder.add(
            ToolResult(
                call=call.id,
                name=call.name,
                text=output.text,
                error=output.error,
                facts=output.facts,
                artifacts=output.artifacts,
            )
        )
        return output

    async def _run(self, tool: Tool, arguments: dict[str, Json], call_id: str) -> Output:
        if tool.name != CONTACT_TOOL and is_yes(self.questions.answer_to(call_id) or ""):
            self._recorder.add(self.questions.use_approval(call_id))
        try:
            output = await call_tool(tool, replace(self._context, call=call_id), arguments)
        except NeedsAnswer as waiting:
            self.turn.question = self.turn.question or waiting.question
            return Output(f"This waits for an answer, which comes as your next message. {_END_TURN}")
        if output.error or tool.name not in SUPERVISOR_TOOLS:
            return output
        self.turn.supervised = self.turn.supervised or not tool.repeatable
        if tool.name == END_ROUND:
            self.turn.result = Result(summary=string(arguments.get("note")))
            return Output(f"Noted. {_END_TURN}")
        if output.ends_turn:
            self.turn.result = Result(summary=self._recorder.last_words.strip())
            return replace(output, text=f"{output.text} {_END_TURN}")
        return output

    async def _submit(self, call: ToolCall, arguments: dict[str, Json]) -> Output:
        turn, recorder = self.turn, self._recorder
        if turn.question or turn.failure:
            return Output(f"{NOT_RUN}{turn.why_closed}", error=True)
        turn.result = None  # it takes back an earlier one, also if this one is sent back
        await self._save_quoted_files(arguments)
        reply = recorder.reply(call)
        async with recorder.lock:  # the handler reads the conversation's end
            recorder.add(reply)
            await recorder.flush_locked()
            outcome = await self._result_handler.after(reply)
        if isinstance(outcome, Result):
            turn.result = outcome
            return Output(f"Received. {_END_TURN}")
        if isinstance(outcome, Failure):
            turn.failure = outcome
            return Output(f"{outcome.message} {_END_TURN}", error=True)
        results = (entry for entry in reversed(self._conversation.entries) if isinstance(entry, ToolResult))
        return Output(next(each.text for each in results if each.call == call.id), error=True)

    async def _save_quoted_files(self, arguments: dict[str, Json]) -> None:
        """The agent reads with tools of its own, which save nothing to check its quotes against."""
        if "read" not in self._tools:
            return
        findings = repaired(arguments, submit_tool(self._contract).parameters).get("findings")
        evidence = [each for finding in objects(findings) for each in objects(finding.get("evidence"))]
        sources = dict.fromkeys(string(each.get("source")) for each in evidence)
        for source in [each for each in sources if each and not is_url(each)][:_MAX_QUOTED_FILES]:
            with suppress(ToolError, InputError, OSError):  # the check then says that it was not opened
                await self._tools["read"].run(self._context, {"path": source, "limit": 1})
