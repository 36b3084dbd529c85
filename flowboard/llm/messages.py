"""Converts a transcript to pydantic-ai's messages, and its response to the parts of a reply."""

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
    """Escape lone surrogates, which providers reject."""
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
            same_model = reply.model == request.candidate.model.key
            ids = {call.id: call.id if same_model else _portable_id(call.id) for call in reply.calls}
            parts = list(_response_parts(reply, ids, same_model=same_model))
            messages.append(wire.ModelResponse(parts, provider_name=provider if same_model else None))
        results = {entry.call: entry for entry in entries if isinstance(entry, ToolResult)}
        request_parts: list[wire.ModelRequestPart] = [
            _tool_return(results[call], sent, request) for call, sent in ids.items() if call in results
        ]
        request_parts += [_user_prompt(entry, request) for entry in entries if isinstance(entry, Prompt)]
        if request_parts:
            messages.append(wire.ModelRequest(request_parts, instructions=sendable(request.system) or None))
    return messages


def _user_prompt(prompt: Prompt, request: CompletionRequest) -> wire.UserPromptPart:
    """Anthropic caches whole blocks only, so there the shared start of a prompt is a block of its own."""
    if prompt.shared and request.candidate.model.api == "anthropic-messages":
        blocks = [prompt.text[: prompt.shared], prompt.text[prompt.shared :]]
        if all(block.strip() for block in blocks):
            return wire.UserPromptPart([sendable(block) for block in blocks])
    return wire.UserPromptPart(sendable(prompt.text))


def _portable_id(call_id: str) -> str:
    if _PORTABLE_ID.fullmatch(call_id):
        return call_id
    return "call_" + hashlib.sha256(sendable(call_id).encode()).hexdigest()[:24]


def _response_parts(
    reply: Reply, ids: dict[str, str], *, same_model: bool
) -> Iterator[wire.ModelResponsePart]:
    """Reasoning and signatures go back only to the model that made them."""
    for part in reply.parts:
        native = part.native if same_model and part.native else {}
        if isinstance(part, ToolCall):
            yield wire.ToolCallPart(
                sendable(part.name), _as_json_object(part.arguments), ids[part.id], **native
            )
        elif isinstance(part, Thought) and same_model:
            yield wire.ThinkingPart(sendable(part.text), **native)
        elif isinstance(part, Text) and (part.text.strip() or native):
            yield wire.TextPart(sendable(part.text), **native)


def _as_json_object(arguments: str) -> str:
    """Servers reject a history whose arguments are not a JSON object, even if their own model wrote them."""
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
    text = sendable(result.text)
    if result.error:
        text = f"Error: {text}"
    elif not text:
        text = "(no output)"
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
            name: getattr(part, name) for name in _NATIVE_FIELDS if getattr(part, name, None)
        }
        if isinstance(part, wire.TextPart) and (part.content or native):
            yield Text(text=_join_surrogates(part.content), native=native or None)
        elif isinstance(part, wire.ThinkingPart):
            yield Thought(text=_join_surrogates(part.content), native=native or None)
        elif isinstance(part, wire.ToolCallPart):
            call_id = part.tool_call_id or new_call_id()
            yield ToolCall(id=call_id, name=part.tool_name, arguments=_arguments(part), native=native or None)


def _arguments(call: wire.ToolCallPart) -> str:
    text = call.args
    if not isinstance(text, str):
        text = json.dumps(text or {}, ensure_ascii=False)
    if text.strip() in ("", "null"):
        return "{}"
    return _join_surrogates(text)


def _join_surrogates(text: str) -> str:
    """Rejoin an emoji whose two surrogates arrived in different frames."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
