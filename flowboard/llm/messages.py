"""Our transcript as pydantic-ai's messages, and its response as our reply."""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import groupby

from pydantic_ai import messages as wire

from flowboard.domain.transcript import Prompt, Reply, Text, Thought, ToolCall, ToolResult
from flowboard.domain.value import Json
from flowboard.llm.request import CompletionRequest, new_call_id

_NATIVE_FIELDS = ("id", "signature", "provider_name", "provider_details")
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def sendable(text: str) -> str:
    """Providers refuse a lone surrogate, so it goes as its escape."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def to_messages(request: CompletionRequest, provider: str) -> list[wire.ModelMessage]:
    messages: list[wire.ModelMessage] = []
    ids: dict[str, str] = {}  # each call's id on the wire, in the order of the calls
    shown = (
        entry
        for entry in request.entries
        if not isinstance(entry, Reply) or entry.calls or entry.text.strip()
    )
    for _, group in groupby(shown, lambda entry: isinstance(entry, Reply)):
        entries = list(group)
        for reply in (entry for entry in entries if isinstance(entry, Reply)):
            own = reply.model == request.candidate.model.key
            ids = {call.id: call.id if own else _portable(call.id) for call in reply.calls}
            parts = list(_response_parts(reply, ids, own=own))
            messages.append(wire.ModelResponse(parts, provider_name=provider if own else None))
        results = {entry.call: entry for entry in entries if isinstance(entry, ToolResult)}
        said: list[wire.ModelRequestPart] = [
            _tool_return(results[call], sent, request) for call, sent in ids.items() if call in results
        ]
        said += [wire.UserPromptPart(sendable(entry.text)) for entry in entries if isinstance(entry, Prompt)]
        if said:
            messages.append(wire.ModelRequest(said, instructions=sendable(request.system) or None))
    return messages


def _portable(call_id: str) -> str:
    if _PORTABLE_ID.fullmatch(call_id):
        return call_id
    return "call_" + hashlib.sha256(sendable(call_id).encode()).hexdigest()[:24]


def _response_parts(reply: Reply, ids: dict[str, str], *, own: bool) -> Iterator[wire.ModelResponsePart]:
    """Reasoning and signatures go back only to the model that made them."""
    for part in reply.parts:
        native = part.native if own and part.native else {}
        if isinstance(part, ToolCall):
            yield wire.ToolCallPart(sendable(part.name), _object(part.arguments), ids[part.id], **native)
        elif isinstance(part, Thought) and own:
            yield wire.ThinkingPart(sendable(part.text), **native)
        elif isinstance(part, Text) and (part.text.strip() or native):
            yield wire.TextPart(sendable(part.text), **native)


def _object(arguments: str) -> str:
    """Servers refuse a history whose calls are not JSON objects, though their own model wrote them."""
    try:
        value = json.loads(arguments)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return json.dumps({"unreadable": sendable(arguments)})
    # The second escape is JSON's, so that the server reads a backslash and not the surrogate again.
    return re.sub(
        "[\ud800-\udfff]", lambda lone: "\\" + sendable(lone[0]), json.dumps(value, ensure_ascii=False)
    )


def _tool_return(result: ToolResult, call_id: str, request: CompletionRequest) -> wire.ToolReturnPart:
    text = sendable(f"Error: {result.text}" if result.error else result.text or "(no output)")
    images = [
        wire.BinaryContent(request.images[image.path], media_type=image.media_type)
        for image in result.images
        if image.path in request.images
    ]
    if len(images) < len(result.images):
        text += "\n[The image cannot be shown to this model.]"
    return wire.ToolReturnPart(sendable(result.name), [text, *images] if images else text, call_id)


def to_parts(response: wire.ModelResponse) -> Iterator[Text | Thought | ToolCall]:
    for part in response.parts:
        native: dict[str, Json] = {
            name: held for name in _NATIVE_FIELDS if (held := getattr(part, name, None))
        }
        if isinstance(part, wire.TextPart) and (part.content or native):
            yield Text(text=_joined(part.content), native=native or None)
        elif isinstance(part, wire.ThinkingPart):
            yield Thought(text=_joined(part.content), native=native or None)
        elif isinstance(part, wire.ToolCallPart):
            given = (
                part.args if isinstance(part.args, str) else json.dumps(part.args or {}, ensure_ascii=False)
            )
            arguments = "{}" if given.strip() in ("", "null") else _joined(given)
            call_id = part.tool_call_id or new_call_id()
            yield ToolCall(id=call_id, name=part.tool_name, arguments=arguments, native=native or None)


def _joined(text: str) -> str:
    """An emoji whose two surrogates came in different frames is made one character again."""
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )
