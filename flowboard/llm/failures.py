"""Classifies providers' errors. The text of a successful reply is never searched."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from flowboard.domain.models.credential import Credential
from flowboard.domain.result import Failure, FailureKind

_MAX_MESSAGE_LENGTH = 600
_MAX_RETRY_SECONDS = 24 * 3600.0

_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|quota[_ ]exceeded|exceeded[_ ](your )?current[_ ]quota"
    r"|billing|out of budget|(available|credit) balance|(monthly|weekly|5.hour|usage|spending)[_ ]limit"
    r"|key limit exceeded|\"code\": \"?(1113|1308|1310)\b|余额不足|额度不足"
)
_OVERFLOW = re.compile(
    r"request_too_large|(prompt|input) (is )?too long|exceeds? the (available )?context|exceed context limit"
    r"|maximum (context|prompt) length|context[_ ](length|window)[_ ]exceeded|too many tokens"
    r"|token limit exceeded|input token count.{0,40}exceeds|reduce the length of the messages"
    r"|greater than the context length|exceeded model token limit|context size has been exceeded"
    r"|prompt exceeds max length|total message size \d+ exceeds"
)
_RATE = re.compile(r"rate[_ ]limit|too many requests|resource_exhausted|throttl")
_PER_MINUTE = re.compile(r"per[_ ]?min|\b[tr]pm\b")
_AUTH = re.compile(
    r"(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid|unauthorized|authentication_error"
    r"|permission_error|invalid_grant|token expired|invalidsubscription"
)
_NO_MODEL = re.compile(r"model_not_found|not_found_error|model not exist|(unknown|not a valid) model")
_FILTERED = re.compile(r"content_filter|content_policy|flagged_input|requires moderation")
_RETRY_DELAY = re.compile(r'"retrydelay": "(\d+(?:\.\d+)?)s"')  # Google puts it in the body


class ProviderError(Exception):
    """An error response, or (with no status) an error inside a stream whose status was a success."""

    def __init__(self, status: int | None, body: object, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.body, self.headers = status, body, headers or {}


def error_in(data: bytes) -> object:
    """The error that a body holds: its JSON, or else its text."""
    text = data.decode("utf-8", "replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        return body["error"]
    return body


def failure_of(error: ProviderError) -> Failure:
    text = json.dumps(error.body, ensure_ascii=False, default=str)[:20_000].lower()
    status = error.status or _status_in(error.body)
    # A server that rejects a request may quote it, and the quoted text must not decide the kind.
    kind = _kind(status, text[:_MAX_MESSAGE_LENGTH] if status in (400, 422) else text)
    should_retry = error.headers.get("x-should-retry")
    if should_retry == "true" and kind == "bad_request":
        kind = "unavailable"
    elif should_retry == "false" and kind == "unavailable":
        kind = "bad_request"
    message = _message(error.body)
    if error.status:
        message = f"HTTP {status}: {message}"
    return Failure(kind=kind, message=message, retry_after=_retry_after(error.headers, text))


def _kind(status: int | None, text: str) -> FailureKind:
    if status == 413:
        return "overflow"
    # A per-minute limit is temporary, though its message may mention the billing page.
    if status == 429 and _PER_MINUTE.search(text):
        return "rate_limit"
    if status == 402 or _QUOTA.search(text):
        return "quota"
    if status == 429 or _RATE.search(text):
        return "rate_limit"
    if _OVERFLOW.search(text):
        return "overflow"
    if _FILTERED.search(text):
        return "refused"
    if status in (401, 403) or _AUTH.search(text):
        return "auth"
    if status == 404 or _NO_MODEL.search(text):
        return "model_missing"
    if status is None:
        return "bad_request" if "invalid_request" in text else "unavailable"
    return "unavailable" if status >= 500 or status in (408, 409) else "bad_request"


def _status_in(body: object) -> int | None:
    code = body.get("code") if isinstance(body, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else None


def _message(body: object) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if not isinstance(body, dict):
        return " ".join(str(body or "no reason was given").split())
    inner = body.get("error") or body.get("Error") or body.get("message") or body.get("Message")
    message = _message(inner) if inner else json.dumps(body, ensure_ascii=False, default=str)
    metadata = body.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None  # behind OpenRouter
    return f"{message} ({_message(upstream)})" if upstream else message


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    header = headers.get("retry-after", "")
    in_body = _RETRY_DELAY.search(text)
    parsers: list[Callable[[], float]] = [
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(in_body[1] if in_body else header),
        lambda: parsedate_to_datetime(header).timestamp() - time.time(),
    ]
    for parse in parsers:
        with suppress(ValueError):
            return min(_MAX_RETRY_SECONDS, max(0.0, parse()))
    return None


def redacted(failure: Failure, credential: Credential) -> Failure:
    """Remove keys, which servers quote in their errors, and only then truncate, so that no half is left."""
    message = failure.message
    for secret in (credential.key, *credential.headers.values()):
        # Shorter values are the dummy keys of local servers, such as "none", and are ordinary words.
        for word in secret.split():
            if len(word) >= 8:
                message = message.replace(word, "[key]")
    return failure.model_copy(update={"message": message[:_MAX_MESSAGE_LENGTH]})
