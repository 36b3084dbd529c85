"""A server that parses the model's calls itself answers a malformed one with an error, and gives no reply."""

from flowboard.domain.result import Failure
from flowboard.domain.transcript import Note, Prompt
from flowboard.worker.agent.conversation import Conversation, last_turn, note

MAX_IN_A_ROW = 3


async def report_malformed_call(conversation: Conversation, failure: Failure) -> bool:
    """Tell the model what was wrong. False if it has been told too often since its last reply."""
    entries = last_turn(conversation.counted) or conversation.counted
    told = sum(isinstance(entry, Note) and entry.data == failure.kind for entry in entries)
    if told >= MAX_IN_A_ROW:
        return False
    text = (
        "The server could not read your tool call, so nothing ran. Call the tool again, by its exact name, "
        f"with JSON arguments that fit its schema. The server said: {failure.message}"
    )
    await conversation.add(
        note("retry", "The server rejected a malformed tool call.", failure.kind),
        Prompt(origin="engine", text=text),
    )
    return True
