"""An attempt's transcript, and the loop's state as derived from it.

The loop keeps no counters of its own. Everything is computed from the entries, so a restart changes nothing.
"""

from typing import Literal

from flowboard.domain.transcript import NOT_RUN, Entry, Note, Prompt, Reply, ToolCall, ToolResult
from flowboard.domain.value import Json
from flowboard.worker.transcript import AttemptTranscript

SUBMIT = "submit_result"

Topic = Literal[
    "restart",  # the counters begin again here
    "resume",  # a new attempt continues here with the same counters
    "retry",
    "switch",
    "compaction",
    "wrap-up",
    "cut",
    "unusable",  # a reply was neither a call nor a result
    "checked",  # a result's problems went back to the agent
    "gave-up",
    # Only with an outside agent:
    "plan",
    "asked",  # it was stopped, to wait for an answer
    "answered",
    "approved",  # a person's yes is used up
    "session",
    "unsandboxed",
    "full",
]


def note(topic: Topic, text: str, data: Json = None) -> Note:
    return Note(topic=topic, text=text, data=data)


def not_run(call: ToolCall, reason: str) -> ToolResult:
    return ToolResult(call=call.id, name=call.name, text=NOT_RUN + reason, error=True)


class Conversation:
    def __init__(self, transcript: AttemptTranscript) -> None:
        self._transcript = transcript
        self.entries = transcript.entries

    async def add(self, *entries: Entry) -> None:
        """The entries are stored in one write."""
        await self._transcript.add(*entries)

    @property
    def counted(self) -> list[Entry]:
        """The entries that count towards the limits: those since the last restart."""
        return since(self.entries, "restart")

    def notes(self, topic: Topic) -> list[Note]:
        return [entry for entry in self.counted if isinstance(entry, Note) and entry.topic == topic]

    @property
    def wrapping_up(self) -> bool:
        """Whether a limit was reached, and the agent was told that it has one last turn."""
        return bool(self.notes("wrap-up"))

    @property
    def open_turn(self) -> Reply | None:
        """The last reply, unless a prompt came after it."""
        for entry in reversed(self.entries):
            if isinstance(entry, Prompt | Reply):
                return entry if isinstance(entry, Reply) else None
        return None


def since(entries: list[Entry], *topics: Topic) -> list[Entry]:
    """The entries after the last note on one of these topics; with no such note, all."""
    for index in range(len(entries) - 1, -1, -1):
        entry = entries[index]
        if isinstance(entry, Note) and entry.topic in topics:
            return entries[index + 1 :]
    return entries


def last_turn(entries: list[Entry]) -> list[Entry]:
    """The last reply, and the entries after it."""
    for index in range(len(entries) - 1, -1, -1):
        if isinstance(entries[index], Reply):
            return entries[index:]
    return []


def unanswered(entries: list[Entry]) -> list[ToolCall]:
    """The last reply's tool calls that have no result yet."""
    turn = last_turn(entries)
    answered = {entry.call for entry in turn if isinstance(entry, ToolResult)}
    return [
        call for reply in turn if isinstance(reply, Reply) for call in reply.calls if call.id not in answered
    ]


def tool_results(entries: list[Entry]) -> list[ToolResult]:
    return [entry for entry in entries if isinstance(entry, ToolResult) and entry.name != SUBMIT]


def calls_run(entries: list[Entry]) -> int:
    return sum(not result.not_run for result in tool_results(entries))
