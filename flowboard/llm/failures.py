"""Classifies providers' errors. The text of a successful reply is never searched."""

import json
import re
from collections.abc import Mapping

from flowboard.domain.models.credential import Credential
from flowboard.domain.result import Failure, FailureKind
from flowboard.llm.stated_wait import body_wait, header_wait, limit_reset

_MAX_MESSAGE_LENGTH = 600
_MAX_RETRY_SECONDS = 24 * 3600.0
_MAX_RESET_SECONDS = 366 * 24 * 3600.0
_SHORT_WAIT_SECONDS = 60.0

# These mean that the money or the plan has run out, whatever else the error says.
_SPENT = re.compile(
    r"insufficient[_ ](balance|credits?|funds)|credit (balance|limit)|(out of|have any|no more) credits"
    r"|(?<!thinking.)(?<!reasoning.)(?<!token.)(?<!context.)(?<!retry.)"
    r"budget[_ ]?(limit[_ ])?(has been |is |was )?(exceeded|exhausted|reached|spent)"
    r"|(exceeded|crossed|over|out of)[_ ]?(your |its |the )?(\w+ly |max(imum)? )?budget(?!_tokens)"
    r"|payment[_ ](required|instrument)|arrearage|unpaid|overdue|past due|account is not active"
    r"|(package|plan|subscription) has expired|余额不足|额度不足|欠费"
)
# Gemini's way to say that the plan does not include the model. The wait that it names does not help.
_NO_ALLOWANCE = re.compile(r'\blimit: 0(?![\d.]*[1-9])|"quota_?(limit_)?value": "?0\b')
_ZAI_PLAN_CODE = re.compile(r'"code": "?(1113|1304|130[89]|131[0146-9]|132[01])\b')
_ZAI_NO_PLAN = re.compile(r'"code": "?1309\b')
_ZAI_ADVICE = "For a pay-as-you-go key, export it as ZAI_PAYG_API_KEY and use the provider zai-api."
_QUOTA = re.compile(
    r"insufficient[_ ]quota|(?<!concurrency allocated )quota[_ ]exceeded|exceeded[_ ](your )?current[_ ]quota"
    r"|billing|available balance|(monthly|weekly|5.hour|usage|spend(ing)?)[_ ]?limit|key limit exceeded"
    r"|payment method|servicequotaexceeded"
)
_DAILY = re.compile(r"per[_ -]?day|\b[tr]pd\b|daily (\w+ )?(limit|quota)")
_OVERFLOW = re.compile(
    r"request_too_large|(prompt|input) (is )?too long|exceeds? the (available )?context|exceed context limit"
    r"|maximum (context|prompt) length|context[_ ](length|window)[_ ]exceeded|too many tokens"
    r"|token limit exceeded|input token count.{0,40}exceeds|reduce the length of the messages"
    r"|greater than the context length|exceeded model token limit|context size has been exceeded"
    r"|prompt exceeds max length|total message size \d+ exceeds|decoded body exceeds \d+ bytes"
    r"|longer than the model.?s context length|range of input length should be|context window exceeds limit"
    r"|maximum allowed input length|prompt token count of \d+ exceeds|but the configured context size is"
)
_RATE = re.compile(r"rate[_ ]limit|too many requests|resource_exhausted|throttl")
_PER_MINUTE = re.compile(r"per[_ ]?min|\b[tr]pm\b")
_AUTH = re.compile(
    r"(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid|unauthorized|authentication_error"
    r"|permission_error|invalid_grant|token expired|invalidsubscription"
    r"|api[_ ]key[_ ](has |is )?(expired|invalid)|expired[_ ]api[_ ]key"
)
_NO_MODEL = re.compile(
    r"model_not_found|not_found_error|model not exist|(unknown|not a valid) model|model identifier is invalid"
)
_FILTERED = re.compile(r"content_filter|content_policy|flagged_input|requires moderation")
# Groq, Ollama and Bedrock parse the model's calls themselves, and answer with an error when they cannot.
_MALFORMED_CALL_CODES = ("tool_use_failed", "output_parse_failed")
_MALFORMED_CALL = re.compile(
    r"error parsing tool call|tool call validation failed|failed to call a function"
    r"|model produced invalid sequence as part of tooluse"
)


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
    """A call that the server could not parse is `invalid_result`, since the fault is the model's."""
    message, codes = _message(error.body), _codes(error.body)
    if _MALFORMED_CALL.match(message.lower()) or any(code in codes for code in _MALFORMED_CALL_CODES):
        return Failure(kind="invalid_result", message=_with_generation(message, error.body))
    text = json.dumps(error.body, ensure_ascii=False, default=str)[:20_000].lower()
    status = error.status or _status_in(error.body)
    if status in (400, 422):
        # A server that rejects a request may quote it, and the quoted text must not decide the kind.
        text = f"{text[:_MAX_MESSAGE_LENGTH]} {codes}"
    headers = {name.lower(): value for name, value in error.headers.items()}
    kind = _limit_kind(status, text) or _kind(status, text)
    should_retry = headers.get("x-should-retry")
    if should_retry == "true" and kind == "bad_request":
        kind = "unavailable"
    elif should_retry == "false" and kind == "unavailable":
        kind = "bad_request"
    if _ZAI_NO_PLAN.search(text):
        message = f"{message} {_ZAI_ADVICE}"
    if error.status:
        message = f"HTTP {status}: {message}"
    return Failure(kind=kind, message=message, retry_after=_retry_after(kind, headers, text))


def _limit_kind(status: int | None, text: str) -> FailureKind | None:
    """Tells a limit that passes in a moment from one that lasts for hours, or until someone pays."""
    if status == 402 or _SPENT.search(text) or _ZAI_PLAN_CODE.search(text):
        return "quota"
    if status == 413:
        return "overflow"
    throttled = status == 429 or _RATE.search(text)
    if throttled and _NO_ALLOWANCE.search(text):
        return "quota"
    # The messages of these passing limits may link to the billing page. Groq's day is a sliding window.
    if "rate limit reached" in text and 0 < (body_wait(text) or 0) <= _SHORT_WAIT_SECONDS:
        return "rate_limit"
    if throttled and _DAILY.search(text):
        return "quota"
    if throttled and _PER_MINUTE.search(text):
        return "rate_limit"
    if _QUOTA.search(text):
        return "quota"
    return "rate_limit" if throttled else None


def _kind(status: int | None, text: str) -> FailureKind:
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
    return "unavailable" if status >= 500 or status in (408, 409, 424) else "bad_request"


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


def _codes(body: object) -> str:
    """The fields that name the error. They may come after a message of any length."""
    if not isinstance(body, dict):
        return ""
    own = [str(body[name])[:80].lower() for name in ("code", "type", "status") if body.get(name)]
    return " ".join([*own, _codes(body.get("error"))])


def _with_generation(message: str, body: object) -> str:
    generation = body.get("failed_generation") if isinstance(body, dict) else None
    return f"{message} The call was: {generation}" if generation else message


def _retry_after(kind: FailureKind, headers: Mapping[str, str], text: str) -> float | None:
    """The wait that is asked for or, for a quota, the time until it resets."""
    in_header, in_body = header_wait(headers), body_wait(text)
    if kind == "quota":
        # A gateway may put the same short Retry-After on every refusal.
        reset = max(in_header or 0, in_body or 0) or limit_reset(headers)
        if not reset or _NO_ALLOWANCE.search(text):
            return None
        return min(_MAX_RESET_SECONDS, reset)
    wait = in_header or in_body
    if not wait and kind == "rate_limit":
        wait = limit_reset(headers)
    return min(_MAX_RETRY_SECONDS, wait) if wait else in_header


def redacted(failure: Failure, credential: Credential) -> Failure:
    """Remove keys, which servers quote in their errors, and only then truncate, so that no half is left."""
    message = failure.message
    for secret in (credential.key, *credential.headers.values()):
        # Shorter values are the dummy keys of local servers, such as "none", and are ordinary words.
        for word in secret.split():
            if len(word) >= 8:
                message = message.replace(word, "[key]")
    return failure.model_copy(update={"message": message[:_MAX_MESSAGE_LENGTH]})
