"""Mends a stream of server-sent events before a provider's SDK reads it.

Servers that are only nearly compatible bend the formats in ways that the SDKs misread without a word.
"""

import json
from collections.abc import AsyncIterator, Callable

from flowboard.domain.models.model import Api
from flowboard.domain.value import Json
from flowboard.llm.failures import ProviderError, error_in

Frame = dict[str, Json]
Mend = Callable[[Frame], None]

_LONGEST_LINE = 64 * 1024 * 1024
_NATURAL_ENDS = ("eos", "end", "end_turn", "stop_sequence")


class MalformedStream(Exception):
    pass


async def normalised_stream(chunks: AsyncIterator[bytes], api: Api) -> AsyncIterator[bytes]:
    """Each frame whole and in ASCII, as some SDKs end a line at U+2028. An error frame is raised."""
    mend = _mender(api)
    stray, framed = b"", False
    async for line in _lines(chunks):
        field, _, data = line.partition(b":")
        if field == b"error":
            raise ProviderError(None, error_in(data))
        if field != b"data":
            stray += line[:2000] if field and len(stray) < 2000 else b""
        elif data.strip() not in (b"", b"[DONE]"):
            framed = True
            yield _frame(data, mend)
    if stray.strip() and not framed:
        if isinstance(error := error_in(stray), str) or b'"error"' not in stray:
            raise MalformedStream(f"the answer is no event stream; check the base URL and the API: {error}")
        raise ProviderError(None, error)


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    pending = bytearray()
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(pending + end) if pending else end
            pending.clear()
        pending += rest
        if len(pending) > _LONGEST_LINE:
            raise MalformedStream("the stream holds a line of more than 64 MB")
    yield bytes(pending)


def _frame(data: bytes, mend: Mend | None) -> bytes:
    try:
        frame = json.loads(data.decode("utf-8", "replace"))
        kind = frame.get("type")
    except (ValueError, AttributeError, RecursionError) as error:
        raise MalformedStream("the stream holds a frame that is not a JSON object") from error
    if frame.get("error") or kind == "error":
        raise ProviderError(None, frame.get("error") or frame)
    if kind == "response.failed":
        raise ProviderError(None, frame["response"].get("error"))
    if mend:
        mend(frame)
    name = f"event: {kind}\n" if kind else ""
    return f"{name}data: {json.dumps(frame)}\n\n".encode()


def _mender(api: Api) -> Mend | None:
    if api == "openai-completions":
        return _Completions().mend
    return _mend_responses if api.endswith("openai-responses") else None


class _Completions:
    def __init__(self) -> None:
        self._calls: list[Frame] = []  # the id and name of each call so far
        self._latest: dict[int | None, int] = {}  # the server's index -> the call that last had it
        self._details: list[Frame] = []

    def mend(self, frame: Frame) -> None:
        for choice in frame.get("choices") or ():
            frame["usage"] = frame.get("usage") or choice.pop("usage", None)
            delta = choice["delta"] = choice.get("delta") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning_text"):
                delta |= {"reasoning_content": thought, "reasoning": None}  # some hosts send two copies
            if "reasoning_details" in delta:
                self._gather(delta.pop("reasoning_details") or [])
            for piece in delta.get("tool_calls") or ():
                self._number(piece)
            if choice.get("finish_reason") in _NATURAL_ENDS:
                choice["finish_reason"] = "stop"
            if choice.get("finish_reason") and self._details and self._calls:
                # A call's `extra_content` is the one thing that pydantic-ai keeps and sends back unread.
                carrier = {"index": 0, "extra_content": {"reasoning_details": self._details}}
                delta["tool_calls"] = [*(delta.get("tool_calls") or ()), carrier]
        if (usage := frame.get("usage")) and not usage.get("prompt_tokens_details"):
            cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0
            usage["prompt_tokens_details"] = {"cached_tokens": cached}

    def _number(self, piece: Frame) -> None:
        """Give each call an index of its own, whether the server's are absent or all the same."""
        function = piece["function"] = piece.get("function") or {}
        if isinstance(function.get("arguments"), dict):
            function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
        index = self._continued(piece.get("index"), piece.get("id"), function)
        if index is None:
            index = len(self._calls)
            self._calls.append({"index": piece.get("index"), "tail": ""})
        self._latest[piece.get("index")] = piece["index"] = index
        known = self._calls[index]
        known["tail"] = (function.get("arguments") or "").rstrip()[-1:] or known["tail"]
        for holder, key in ((piece, "id"), (function, "name")):
            given = holder.pop(key, None)
            if given and given != known.get(key):  # some servers repeat both on each piece
                holder[key] = known[key] = given

    def _continued(self, index: int | None, call_id: str | None, function: Frame) -> int | None:
        latest = self._latest.get(index)
        if latest is None:
            return None
        known = self._calls[latest]
        if call_id and known.get("id") not in (None, call_id):
            twins = (
                at
                for at, call in enumerate(self._calls)
                if (call["index"], call.get("id")) == (index, call_id)
            )
            return next(twins, None if function.get("name") else latest)
        opens = (function.get("arguments") or "{").lstrip().startswith("{")
        starts_anew = not call_id and function.get("name") and known["tail"] == "}" and opens
        return None if starts_anew else latest

    def _gather(self, pieces: list[Frame]) -> None:
        """Join OpenRouter's `reasoning_details`, which it wants back with the calls that they led to."""
        for piece in pieces:
            last = self._details[-1] if self._details else {}
            field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
            if field and all(last.get(key) == piece.get(key) for key in ("type", "index")):
                text = (last.get(field) or "") + (piece.get(field) or "")
                last.update({key: value for key, value in piece.items() if value} | {field: text})
            else:
                self._details.append(piece)


def _mend_responses(frame: Frame) -> None:
    """llama.cpp opens a call with no item id, and then sends its arguments under the call id."""
    item = frame.get("item") or {}
    if item.get("type") == "function_call":
        item["id"] = item.get("id") or item.get("call_id")
        item["arguments"] = item.get("arguments") or ""
