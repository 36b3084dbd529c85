"""Sends an unusable reply back to the model, and ends the attempt when that does not help."""

import asyncio
from collections.abc import Collection

from flowboard.domain.job import Contract
from flowboard.domain.result import Failure, FailureKind
from flowboard.domain.transcript import Entry, Note
from flowboard.llm.replies.written_calls import written_call
from flowboard.worker.agent.conversation import SUBMIT, Conversation, note

MAX_INVALID_RESULTS = 3
WRITTEN_CALL = "a call written as text"
_SERVER_ADVICE = (
    "The model writes its tool calls as text, so none of them ran. Start its server with the tool parser "
    "for this model (vLLM and SGLang: --tool-call-parser; llama.cpp: --jinja), or choose another model."
)


async def give_up(conversation: Conversation, kind: FailureKind, message: str) -> Failure:
    """Fail the attempt. The note resets the next attempt's counters, or it would fail again at once."""
    await conversation.add(note("gave-up", message))
    return Failure(kind=kind, message=message)


async def call_in_text(conversation: Conversation, tools: Collection[str], contract: Contract) -> str | None:
    """What to tell a model whose last reply makes a call in its text."""
    wants_json = bool((contract.output_schema or {}).keys() & {"properties", "items", "$ref"})
    name = await asyncio.to_thread(written_call, conversation.entries, tools, wants_json=wants_json)
    if name is None:
        return None
    call = f"a call of {name[:80]}" if name else "a call"
    ways_out = ["start each of its lines with '> '"]
    if SUBMIT in tools:
        ways_out.insert(0, f"give your answer to {SUBMIT} as `output`")
    return (
        f"Your reply has {call} written as text, so nothing ran. Make it as a real tool call. "
        f"If you only meant to show it, {', or '.join(ways_out)}."
    )


async def send_back(
    conversation: Conversation, response: list[Entry], problem: str, fault: str | None
) -> Failure | None:
    """`fault` is the same for replies that are wrong in the same way. None if that cannot be told."""
    notes = (entry for entry in conversation.entries if isinstance(entry, Note))
    earlier = [each.data for each in notes if each.topic == "unusable"]
    await conversation.add(note("unusable", "The reply had no usable result.", fault), *response)
    if limit := conversation.notes("wrap-up"):
        message = f"The agent reached {limit[-1].data} and gave no result. Retry, or raise the node's limits."
        return await give_up(conversation, "limit", message)
    count = len(conversation.notes("unusable"))
    if count <= MAX_INVALID_RESULTS:
        return None
    message = f"The agent gave no usable result in {count} tries. It was last told: {problem}"
    if fault == WRITTEN_CALL:
        message = _SERVER_ADVICE
    failure = await give_up(conversation, "invalid_result", message)
    if fault is not None and fault in earlier:
        # Another attempt would go on with the same conversation, and pay for the same replies.
        return failure.model_copy(update={"final": True})
    return failure
