"""What a request may have been billed, when the provider has not said. In doubt, it may be the most."""

from collections.abc import Sequence
from dataclasses import replace

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as wire

from flowboard.domain.result import Failure
from flowboard.domain.usage import Usage
from flowboard.llm.failures import ProviderError
from flowboard.llm.request import Completion, CompletionRequest
from flowboard.llm.tokens import HEADROOM

# A gateway gave up on the model, which may have gone on working.
_GATEWAY_TIMEOUTS = (408, 499, 504, 524, 598, 599)
_TURNED_AWAY = (503, 529)
SLOW_ERROR_SECONDS = 10.0  # a server error that took longer came after some work
_NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
)


def with_whole_limit(
    completion: Completion, request: CompletionRequest, response: wire.ModelResponse | None
) -> Completion:
    """For a reply whose end was not seen. The model may have gone on to its output limit."""
    return _with_bound(completion, request, response, request.max_output)


def with_unreported(
    completion: Completion, request: CompletionRequest, response: wire.ModelResponse
) -> Completion:
    """For a reply that was seen to its end, or to where it was cut. Its estimates may be too low."""
    usage = completion.usage
    if not usage.estimated:
        return completion
    if usage.output == response.usage.output_tokens:
        return _with_bound(completion, request, response, usage.output)
    output = int(usage.output * HEADROOM)
    if completion.overran:
        return _with_bound(completion, request, response, max(output, request.max_output))
    thought_unseen = request.candidate.model.reasoning and not response.thinking
    if thought_unseen or completion.cut:
        output = request.max_output
    return _with_bound(completion, request, response, min(output, request.max_output))


def _with_bound(
    completion: Completion, request: CompletionRequest, response: wire.ModelResponse | None, output: int
) -> Completion:
    usage = completion.usage
    counted = response.usage.input_tokens if response else 0
    at_most = Usage(input=counted or max(usage.input, request.max_input), output=max(usage.output, output))
    return replace(completion, at_most=at_most)


def may_be_billed(failure: Failure, causes: Sequence[BaseException], seconds: float) -> bool:
    """For a request of which no output arrived. `causes` is the chain of errors that ended it."""
    if failure.kind not in ("unavailable", "connection", "stream", "timeout"):
        return _status(causes) in _GATEWAY_TIMEOUTS
    if any(map(_was_never_sent, causes)):
        return False
    if failure.kind != "unavailable":
        return True
    status = _status(causes)
    return status in _GATEWAY_TIMEOUTS or (seconds > SLOW_ERROR_SECONDS and status not in _TURNED_AWAY)


def _was_never_sent(error: BaseException) -> bool:
    if isinstance(error, errors.ModelConnectionError):
        return error.phase in ("pool", "connect")
    return isinstance(error, _NEVER_SENT)


def _status(causes: Sequence[BaseException]) -> int | None:
    for error in causes:
        if isinstance(error, errors.ModelHTTPError):
            return error.status_code
        if isinstance(error, ProviderError):
            code = error.body.get("code") if isinstance(error.body, dict) else None
            return error.status or (code if isinstance(code, int) else None)
    return None
