"""Normalises a stream of server-sent events before a provider's SDK reads it.

Some compatible servers deviate from the formats in ways that the SDKs silently misread.
"""

import json
from collections.abc import AsyncIterator, Callable

from flowboard.domain.models.model import Api
from flowboard.domain.value import Json
from flowboard.llm.failures import ProviderError, error_in

Frame = dict[str, Json]
FrameFix = Callable[[Frame], None]

_MAX_LINE_BYTES = 64 * 1024 * 1024
_STOP_SYNONYMS = ("eos", "end", "end_turn", "stop_sequence")


class MalformedStream(Exception):
    """A response body is not a valid event stream."""


async def normalised_stream(chunks: AsyncIterator[bytes], api: Api) -> AsyncIterator[bytes]:
    """Yield each frame whole and in ASCII, as some SDKs end a line at U+2028. An error frame raises."""
    fix = _fix_for(api)
    other_text = b""  # the start of whatever is not a frame, for the error message
    has_frames = False
    async for line in _lines(chunks):
        field, _, data = line.partition(b":")
        if field == b"error":
            raise ProviderError(None, error_in(data))
        if field != b"data":
            if field and len(other_text) < 2000:
                other_text += line[:2000]
        elif data.strip() not in (b"", b"[DONE]"):
            has_frames = True
            yield _frame(data, fix)
    if other_text.strip() and not has_frames:
        error = error_in(other_text)
        if isinstance(error, str) or b'"error"' not in other_text:
            raise MalformedStream(
                f"the response is not an event stream; check the base URL and the API: {error}"
            )
        raise ProviderError(None, error)


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    pending = bytearray()
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(pending + end) if pending else end
            pending.clear()
        pending += rest
        if len(pending) > _MAX_LINE_BYTES:
            raise MalformedStream("the stream holds a line of more than 64 MB")
    yield bytes(pending)


def _frame(data: bytes, fix: FrameFix | None) -> bytes:
    try:
        frame = json.loads(data.decode("utf-8", "replace"))
        kind = frame.get("type")
    except (ValueError, AttributeError, RecursionError) as error:
        raise MalformedStream("the stream holds a frame that is not a JSON object") from error
    if frame.get("error") or kind == "error":
        raise ProviderError(None, frame.get("error") or frame)
    if kind == "response.failed":
        raise ProviderError(None, frame["response"].get("error"))
    if fix:
        fix(frame)
    name = f"event: {kind}\n" if kind else ""
    return f"{name}data: {json.dumps(frame)}\n\n".encode()


def _fix_for(api: Api) -> FrameFix | None:
    if api == "openai-completions":
        return _ChatFixer().fix
    if api.endswith("openai-responses"):
        return _fix_responses_frame
    return None


class _ChatFixer:
    """Fixes the frames of one Chat Completions stream."""

    def __init__(self) -> None:
        self._calls: list[Frame] = []  # the id and name of each call so far
        self._latest: dict[int | None, int] = {}  # the server's index -> the call that last had it
        self._details: list[Frame] = []

    def fix(self, frame: Frame) -> None:
        for choice in frame.get("choices") or ():
            frame["usage"] = frame.get("usage") or choice.pop("usage", None)
            delta = choice["delta"] = choice.get("delta") or {}
            thought = delta.get("reasoning_content") or delta.get("reasoning_text")
            if thought:
                delta |= {"reasoning_content": thought, "reasoning": None}  # some hosts send two copies
            if "reasoning_details" in delta:
                self._join_details(delta.pop("reasoning_details") or [])
            for piece in delta.get("tool_calls") or ():
                self._assign_index(piece)
            if choice.get("finish_reason") in _STOP_SYNONYMS:
                choice["finish_reason"] = "stop"
            if choice.get("finish_reason") and self._details and self._calls:
                # A call's `extra_content` is the only field that pydantic-ai sends back unchanged.
                carrier = {"index": 0, "extra_content": {"reasoning_details": self._details}}
                delta["tool_calls"] = [*(delta.get("tool_calls") or ()), carrier]
        usage = frame.get("usage")
        if usage and not usage.get("prompt_tokens_details"):
            cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0
            usage["prompt_tokens_details"] = {"cached_tokens": cached}

    def _assign_index(self, piece: Frame) -> None:
        """Give each call an index of its own, whether the server's are absent or all the same."""
        function = piece["function"] = piece.get("function") or {}
        if isinstance(function.get("arguments"), dict):
            function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
        index = self._continued_call(piece.get("index"), piece.get("id"), function)
        if index is None:
            index = len(self._calls)
            self._calls.append({"index": piece.get("index"), "last_character": ""})
        self._latest[piece.get("index")] = piece["index"] = index
        known = self._calls[index]
        arguments = (function.get("arguments") or "").rstrip()
        if arguments:
            known["last_character"] = arguments[-1]
        for holder, key in ((piece, "id"), (function, "name")):
            given = holder.pop(key, None)
            if given and given != known.get(key):  # some servers repeat both on each piece
                holder[key] = known[key] = given

    def _continued_call(self, index: int | None, call_id: str | None, function: Frame) -> int | None:
        """The position of the call that this piece continues, or None if it starts a new one."""
        latest = self._latest.get(index)
        if latest is None:
            return None
        known = self._calls[latest]
        if call_id and known.get("id") not in (None, call_id):
            for position, call in enumerate(self._calls):
                if (call["index"], call.get("id")) == (index, call_id):
                    return position
            return None if function.get("name") else latest
        opens_object = (function.get("arguments") or "{").lstrip().startswith("{")
        is_new = not call_id and function.get("name") and known["last_character"] == "}" and opens_object
        return None if is_new else latest

    def _join_details(self, pieces: list[Frame]) -> None:
        """Join OpenRouter's `reasoning_details`, which must be sent back with the calls that follow."""
        for piece in pieces:
            last = self._details[-1] if self._details else {}
            field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
            if field and all(last.get(key) == piece.get(key) for key in ("type", "index")):
                text = (last.get(field) or "") + (piece.get(field) or "")
                last.update({key: value for key, value in piece.items() if value} | {field: text})
            else:
                self._details.append(piece)


def _fix_responses_frame(frame: Frame) -> None:
    """llama.cpp opens_object a call with no item id, and then sends its arguments under the call id."""
    item = frame.get("item") or {}
    if item.get("type") == "function_call":
        item["id"] = item.get("id") or item.get("call_id")
        item["arguments"] = item.get("arguments") or ""
