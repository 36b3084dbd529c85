"""A connected model: sends one request, and turns the response into a reply or a failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import httpx2
from google.auth import exceptions as google_errors
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from flowboard import awake
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Reply
from flowboard.domain.usage import Usage
from flowboard.domain.value import Json
from flowboard.llm import transport
from flowboard.llm.billing import may_be_billed, with_unreported, with_whole_limit
from flowboard.llm.failures import ProviderError, failure_of
from flowboard.llm.frames import MalformedStream
from flowboard.llm.messages import sendable, to_messages, to_parts
from flowboard.llm.output_meter import OutputMeter
from flowboard.llm.request import Completion, CompletionRequest, Listener
from flowboard.llm.stale_thinking import ask_without_stale_thinking
from flowboard.llm.temperature import with_temperature
from flowboard.llm.tokens import estimate_entry, estimate_preamble, priced

_TIMED_OUT = Failure(kind="timeout", message="no reply was finished within the attempt's time limit")


@dataclass(frozen=True)
class Endpoint:
    model: Model
    settings: Callable[[CompletionRequest], dict[str, Json]]
    http: httpx2.AsyncClient | None = None

    async def ask(self, request: CompletionRequest, listen: Listener) -> Completion:
        return await ask_without_stale_thinking(request, lambda each: self._ask(each, listen))

    async def _ask(self, request: CompletionRequest, listen: Listener) -> Completion:
        stream: StreamedResponse | None = None
        tools = [
            ToolDefinition(
                name=tool.name,
                description=sendable(tool.description),
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in request.tools
        ]
        began = time.monotonic()
        try:
            async with (
                awake.timeout(request.seconds) as limit,
                model_request_stream(
                    self.model,
                    to_messages(request, self.model.system),
                    model_settings=cast(
                        ModelSettings,
                        {
                            "max_tokens": request.max_output,
                            **with_temperature(self.settings(request), request.candidate),
                        },
                    ),
                    model_request_parameters=ModelRequestParameters(function_tools=tools),
                    instrument=False,
                ) as stream,
            ):
                whole = await _read(stream, OutputMeter(request.max_output), listen)
        except Exception as error:  # on a malformed stream, an SDK's parser may raise anything
            failure = _TIMED_OUT
            if not limit.expired():
                failure = _failure(error, transport.idle_seconds(request.candidate.model))
            billed = may_be_billed(failure, _causes(error), time.monotonic() - began)
            return _failed(failure, stream.get() if stream else None, request, billed=billed)
        response = stream.get()
        if whole:
            return _completion(response, request)
        reply = _reply(response, request, complete=False)
        cut = Completion(reply, reply.usage, cut=True, overran=True)
        return with_unreported(cut, request, response)

    async def aclose(self) -> None:
        if self.http:
            await self.http.aclose()


async def _read(stream: StreamedResponse, meter: OutputMeter, listen: Listener) -> bool:
    """False if the reply went on past its limit. One that passes it with its last piece is kept whole."""
    async for event in stream:
        written = _written(event)
        if written and meter.overrun:
            return False
        meter.add(written)
        _notify_listener(event, listen)
    return True


def _piece(event: wire.ModelResponseStreamEvent) -> object:
    return event.part if isinstance(event, wire.PartStartEvent) else getattr(event, "delta", None)


def _written(event: wire.ModelResponseStreamEvent) -> str:
    match _piece(event):
        case wire.TextPart(content=text) | wire.ThinkingPart(content=text):
            return text
        case wire.TextPartDelta(content_delta=more) | wire.ThinkingPartDelta(content_delta=more):
            return more or ""
        case wire.ToolCallPart(tool_name=name, args=arguments):
            return f"{name} {_as_written(arguments)}"
        case wire.ToolCallPartDelta(tool_name_delta=more_name, args_delta=arguments):
            return (more_name or "") + _as_written(arguments)
    return ""


def _as_written(arguments: str | dict[str, Json] | None) -> str:
    if isinstance(arguments, dict):
        return " ".join(map(str, arguments.values()))  # JSON's escapes are not the model's tokens
    return arguments or ""


def _notify_listener(event: wire.ModelResponseStreamEvent, listen: Listener) -> None:
    match _piece(event):
        case wire.TextPartDelta(content_delta=text) | wire.TextPart(content=text) if text:
            listen("text", text)
        case wire.ThinkingPartDelta(content_delta=thought) | wire.ThinkingPart(content=thought) if thought:
            listen("thought", thought)
        case wire.ToolCallPart(tool_name=name):
            listen("tool", f"{name}\n")


def _reply(response: wire.ModelResponse, request: CompletionRequest, *, complete: bool) -> Reply:
    """The reply with its usage. Counts that the provider left out or did not finish are estimated."""
    model, reported = request.candidate.model, response.usage
    reply = Reply(model=model.key, parts=tuple(to_parts(response)))
    input_tokens, output_tokens = reported.input_tokens, reported.output_tokens
    if not input_tokens:
        input_tokens = estimate_preamble(request.system, request.tools)
        input_tokens += sum(map(estimate_entry, request.entries))
    if not (complete and output_tokens):
        output_tokens = max(output_tokens, estimate_entry(reply))
    estimated = (input_tokens, output_tokens) != (reported.input_tokens, reported.output_tokens)
    usage = Usage(
        input=input_tokens, output=output_tokens, cached=reported.cache_read_tokens, estimated=estimated
    )
    usage = priced(usage, model.prices, cache_writes=reported.cache_write_tokens)
    return reply.model_copy(update={"usage": usage})


def _failed(
    failure: Failure, response: wire.ModelResponse | None, request: CompletionRequest, *, billed: bool
) -> Completion:
    if failure.kind == "invalid_result":  # the model wrote a whole reply, which the provider refused
        response = response or wire.ModelResponse([wire.TextPart(failure.message)])
        usage = _reply(response, request, complete=False).usage
        return with_unreported(Completion(failure, usage), request, response)
    if response is None:
        return with_whole_limit(Completion(failure), request, None) if billed else Completion(failure)
    reply = _reply(response, request, complete=False)
    if billed or reply.parts:
        return with_whole_limit(Completion(failure, reply.usage), request, response)
    return Completion(failure, reply.usage) if response.usage.input_tokens else Completion(failure)


def _completion(response: wire.ModelResponse, request: CompletionRequest) -> Completion:
    finish, details = response.finish_reason, response.provider_details or {}
    reply = _reply(response, request, complete=finish is not None)
    reason = details.get("refusal") or details.get("block_reason") or details.get("finish_reason")
    window_full = reply.usage.input >= 0.99 * request.candidate.model.context_window
    if reason == "model_context_window_exceeded" or (finish == "length" and window_full and not reply.parts):
        failure = Failure(kind="overflow", message="the request filled the context window")
    elif finish == "content_filter":
        failure = Failure(kind="refused", message=f"the model or its content filter refused: {reason}")
    elif reason == "MALFORMED_FUNCTION_CALL":  # Gemini
        failure = Failure(kind="invalid_result", message="The call was malformed.")
    elif finish in (None, "error") or response.state != "complete":
        how = f"with '{reason}'" if reason else "before the reply was complete"
        failure = Failure(kind="stream", message=f"the stream ended {how}")
    else:
        # llama.cpp's Responses API reports a truncated reply as complete.
        at_limit = (
            request.candidate.model.api == "openai-responses" and reply.usage.output == request.max_output
        )
        completion = Completion(reply, reply.usage, cut=finish == "length" or at_limit)
        return with_unreported(completion, request, response)
    if failure.kind == "stream" and reply.usage.estimated:
        return with_whole_limit(Completion(failure, reply.usage), request, response)
    return with_unreported(Completion(failure, reply.usage), request, response)


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    inner = error.__cause__
    while inner is not None and inner not in causes:
        causes.append(inner)
        inner = inner.__cause__
    return causes


def _failure(error: BaseException, idle_seconds: float) -> Failure:
    """The SDKs wrap the transport's errors, so the innermost cause is examined first."""
    for cause in reversed(_causes(error)):
        failure = _known_failure(cause, idle_seconds)
        if failure:
            return failure
    return Failure(kind="stream", message=f"the reply could not be read: {type(error).__name__}: {error}")


def _known_failure(error: BaseException, idle_seconds: float) -> Failure | None:
    match error:
        case ProviderError():
            return failure_of(error)
        case errors.ModelHTTPError():
            return failure_of(ProviderError(error.status_code, error.body, error.headers))
        case httpx2.ReadTimeout():
            message = f"nothing came for {idle_seconds:g} seconds (the setting httpIdleTimeoutMs)"
            return Failure(kind="stream", message=message)
        case httpx2.LocalProtocolError():  # its text would quote the header
            return Failure(kind="auth", message="the key or a header holds a character that cannot be sent")
        case MalformedStream() | errors.ModelEmptyResponseError() | httpx2.RemoteProtocolError():
            return Failure(kind="stream", message=str(error))
        case errors.ModelConnectionError(phase="read"):
            return Failure(kind="stream", message=str(error))
        case httpx2.TransportError() | errors.ModelConnectionError():
            return Failure(
                kind="connection", message=f"the connection failed: {str(error) or type(error).__name__}"
            )
        case google_errors.RefreshError(retryable=False):
            return Failure(kind="auth", message=f"the Google login was refused: {error}")
        case errors.ModelAuthenticationError():
            return Failure(kind="auth", message=str(error))
        case errors.UserError() | errors.ModelRequestRejectedError():
            return Failure(kind="bad_request", message=str(error))
    return None
