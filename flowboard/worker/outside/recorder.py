"""Turns an agent's updates into live text and transcript entries, with keys masked and sizes bounded."""

import asyncio
import json
import time
from collections.abc import Collection
from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.job import LiveKind
from flowboard.domain.result import Fact, as_text
from flowboard.domain.transcript import NOT_RUN, Entry, Reply, Text, Thought, ToolCall, ToolResult
from flowboard.domain.value import Json
from flowboard.domain.words import one_line
from flowboard.worker.agent.conversation import SUBMIT, Conversation, note, tool_results
from flowboard.worker.agent.initial_messages import interrupted
from flowboard.worker.agent.live import LiveRelay
from flowboard.worker.context import Context
from flowboard.worker.outside.calls import CHANGING_KINDS, AgentCall
from flowboard.worker.outside.wire import fields, objects, string

MAX_TEXT = 50_000  # characters of one message, output or argument
MAX_STORED = 16_000_000  # characters in all; after that, only the calls' names and facts are stored
_KEY_ROOM = 4096  # kept past a limit until it is masked, so that no key is cut in two
_SETTLED_SECONDS = 1.0  # a call's input arrives in pieces
_SHORT_TEXT = 200
_PLAN_MARKS = {"completed": "x", "in_progress": "~"}


class Recorder:
    def __init__(
        self, context: Context, conversation: Conversation, live: LiveRelay, our_tools: Collection[str]
    ) -> None:
        self._conversation, self._live, self._our_tools = conversation, live, our_tools
        self._model = context.job.contract.first_model or ""
        self._workspace = context.workspace.resolve()
        self._prefix = f"call{len(conversation.entries)}"
        self._ids = 0
        self._calls: dict[str, AgentCall] = {}  # by the agent's id
        self._unstored: dict[AgentCall, float] = {}  # with the time of each one's last update
        self._open: dict[AgentCall, ToolCall] = {}  # stored, and without a result
        self._entries: list[Entry] = []
        self._kind: LiveKind = "text"
        self._text = ""
        self._plan = ""
        self._room = MAX_STORED
        self._finished_calls = len(tool_results(conversation.counted))
        self.turns_taken = _turns_in(conversation.counted)
        self.last_words = ""
        self.lock = asyncio.Lock()  # held by whoever adds to the conversation

    @property
    def calls_made(self) -> int:
        started = [call for call in self._unstored if not call.is_one_of(self._our_tools)]
        return self._finished_calls + len(self._open) + len(started)

    def update(self, update: dict[str, Json]) -> None:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            self._stream("text", string(fields(update, "content").get("text")))
        elif kind == "agent_thought_chunk":
            self._stream("thought", string(fields(update, "content").get("text")))
        elif kind in ("tool_call", "tool_call_update"):
            self.merge(update, begins=kind == "tool_call")
        elif kind == "plan":
            self._record_plan(objects(update.get("entries")))

    def merge(self, update: dict[str, Json], *, begins: bool = False) -> AgentCall:
        key = string(update.get("toolCallId"))
        call = self._calls.get(key)
        is_new = call is None or not key or (begins and call.finished)  # an id may be used again
        begins_turn = is_new and not self._unstored and not self._open
        if call is None or is_new:
            self.end_text()
            call = self._calls[key] = AgentCall(self.new_id())
            self._unstored[call] = 0.0
        call.merge(update, MAX_TEXT + _KEY_ROOM)
        if begins_turn and not call.is_one_of([SUBMIT]):
            self.turns_taken += 1
        if call in self._unstored:
            self._unstored[call] = time.monotonic()
            if is_new and not call.is_one_of(self._our_tools):
                self._live.write("tool", f"{call.kind} {one_line(self._bounded(call.title), 200)}\n")
        if call.finished:
            self._finish(call)
            call.forget_output()
        return call

    def refuse(self, call: AgentCall, reason: str) -> None:
        call.refusal = reason
        self._finish(call)

    def new_id(self) -> str:
        self._ids += 1
        return f"{self._prefix}.{self._ids}"

    def add(self, *entries: Entry) -> None:
        self.end_text()
        self._finished_calls += len(tool_results(list(entries)))
        self._entries += entries

    def reply(self, *parts: Text | Thought | ToolCall) -> Reply:
        return Reply(model=self._model, parts=parts)

    def end_text(self) -> None:
        text, self._text = self._text, ""
        if not text.strip():
            return
        if self._kind == "text":
            self.last_words = _cut(text, MAX_TEXT)
        if self._room > 0:
            text = self._bounded(text)
            self._entries.append(self.reply(Text(text=text) if self._kind == "text" else Thought(text=text)))

    def end_turn(self) -> None:
        """A call that has not finished by now has an unknown outcome."""
        self.end_text()
        for call in list(self._unstored):
            self._store(call)
        self.add(*map(cut_short, self._open.values()))
        self._open.clear()

    async def flush(self) -> None:
        async with self.lock:
            await self.flush_locked()

    async def flush_locked(self) -> None:
        for call, updated in list(self._unstored.items()):
            if call.under_way and time.monotonic() - updated > _SETTLED_SECONDS:
                self._store(call)  # so that a kill does not lose a long command
        entries, self._entries = self._entries, []
        if not entries:
            return
        await self._conversation.add(*entries)
        self._live.write("reset", "")
        if self._text:  # it is not in the transcript yet
            self._live.write(self._kind, self._text)

    def _stream(self, kind: LiveKind, text: str) -> None:
        if kind != self._kind:
            self.end_text()
            self._kind = kind
        text = text[: MAX_TEXT + _KEY_ROOM - len(self._text)]
        if text:
            self._text += text
            self._live.write(kind, text)

    def _record_plan(self, steps: list[dict[str, Json]]) -> None:
        lines = (
            f"[{_PLAN_MARKS.get(string(step.get('status')), ' ')}] {string(step.get('content'))}"
            for step in steps
        )
        plan = "\n".join(lines)
        if plan and plan != self._plan and self._room > 0:
            self._plan = plan
            self.add(note("plan", self._bounded(f"Plan\n{plan}")))

    def _store(self, call: AgentCall) -> None:
        del self._unstored[call]
        if call.is_one_of(self._our_tools):
            return  # the server records those itself
        given = list(call.arguments.items())[:20]
        arguments = {self._bounded(name): self._bounded(as_text(value)) for name, value in given}
        text = json.dumps(arguments, ensure_ascii=False)
        self._open[call] = ToolCall(id=call.transcript_id, name=_cut(call.kind, 40), arguments=text)
        self._entries.append(self.reply(self._open[call]))

    def _finish(self, call: AgentCall) -> None:
        if call in self._unstored:
            self._store(call)
        stored = self._open.pop(call, None)
        if stored is None:
            return
        if call.refusal:
            result = ToolResult(call=stored.id, name=stored.name, text=NOT_RUN + call.refusal, error=True)
        else:
            text, facts = self._bounded(call.output), self._facts(call, call.exit_code)
            result = ToolResult(call=stored.id, name=stored.name, text=text, error=call.failed, facts=facts)
        self._finished_calls += 1
        self._entries.append(result)

    def _facts(self, call: AgentCall, exit_code: str) -> tuple[Fact, ...]:
        if call.kind == "execute":
            return (Fact(kind="ran", subject=_cut(call.command or call.title, 4000), detail=exit_code),)
        if call.kind not in CHANGING_KINDS or call.failed:
            return ()
        names = dict.fromkeys(self._relative(path) for path in call.paths[:100])
        return tuple(Fact(kind="changed", subject=_cut(name, 1000)) for name in names)

    def _relative(self, given: str) -> str:
        path = Path(given)
        return str(path.relative_to(self._workspace)) if path.is_relative_to(self._workspace) else given

    def _bounded(self, text: str) -> str:
        if self._room <= 0:
            return _cut(text, _SHORT_TEXT)
        text = _cut(text, MAX_TEXT)
        self._room -= len(text) + _SHORT_TEXT
        if self._room <= 0:
            self._entries.append(note("full", "The transcript is full. From here on, it has only the calls."))
        return text


def _turns_in(entries: list[Entry]) -> int:
    """An agent does not report its model's turns. Calls that are under way together are taken for one."""
    turns = 0
    under_way: set[str] = set()
    for entry in entries:
        if isinstance(entry, ToolResult):
            under_way.discard(entry.call)
        elif isinstance(entry, Reply) and entry.calls:
            turns += not under_way
            under_way.update(call.id for call in entry.calls)
    return turns


def cut_short(call: ToolCall) -> ToolResult:
    """The result of a call whose end was not seen. A command still counts as run."""
    result = interrupted(call)
    if call.name != "execute":
        return result
    arguments = fields(json.loads(call.arguments))
    command = string(arguments.get("command") or arguments.get("title"))
    return result.model_copy(update={"facts": (Fact(kind="ran", subject=command[:4000], detail="unknown"),)})


def _cut(text: str, limit: int) -> str:
    kept = last_known_keys().text(text[: limit + _KEY_ROOM])
    if len(text) > limit + _KEY_ROOM - 1:  # its end may be the start of a key
        kept = last_known_keys().split_unfinished(kept)[0]
    elif len(kept) <= limit:
        return kept
    return f"{kept[:limit]}\n[The rest is left out.]"
