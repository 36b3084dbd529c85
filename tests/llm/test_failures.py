"""How providers' errors are classed, and which waits are read from them."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from flowboard.llm.failures import ProviderError, failure_of
from tests.support.asking import answer_to
from tests.support.model_server import raw
from tests.support.model_wire import sse

PER_MINUTE = "Rate limit reached on tokens per minute (TPM). Please try again in {}. See /settings/billing"
PER_DAY = "Rate limit reached on tokens per day (TPD). Please try again in {}. See /settings/billing"
HOURS = 3600


def failure(status, message, headers=None, **fields):
    return failure_of(ProviderError(status, {"message": message, **fields}, headers))


def gemini(limit, *quota_ids):
    message = (
        f"You exceeded your current quota. Quota exceeded for metric: requests, limit: {limit}, model: m"
    )
    details = [{"violations": [{"quotaId": name} for name in quota_ids]}, {"retryDelay": "37s"}]
    found = failure(429, message, status_text="RESOURCE_EXHAUSTED", details=details)
    return found.kind, found.retry_after


@pytest.mark.parametrize("status", [None, 400, 401, 403, 413, 429, 500])
@pytest.mark.parametrize(
    "message",
    [
        "budget_exceeded",
        "Budget has been exceeded! Current cost: 26.07, Max budget: 25.0, tpm: 100",
        "ExceededBudget: End User=a over budget. Spend=1.1, Budget=1",
        "No deployments available - crossed budget: Exceeded budget for deployment",
        "You have exceeded your monthly budget",
        "Your newly created team doesn't have any credits yet.",
        "Arrearage: Access denied, please make sure your account is in good standing.",
        "Model access is denied due to INVALID_PAYMENT_INSTRUMENT",
        "Your account has an unpaid invoice",
        "您的账户已欠费",
    ],
)
def test_a_spent_budget_or_an_unpaid_account_is_a_quota_under_any_status(status, message):
    assert failure(status, message).kind == "quota"


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "thinking budget exceeded: the most is 24576", "bad_request"),
        (400, "max_tokens must be over budget_tokens", "bad_request"),
        (400, "Invalid argument, limit: 0", "bad_request"),
        (429, "Limit of 3 requests per min (RPM). Raise it by adding a payment method.", "rate_limit"),
        (429, "concurrency allocated quota exceeded", "rate_limit"),
        (429, "Rate limit exceeded: free-models-per-day", "quota"),
        (429, "Too many tokens per day, please wait before trying again.", "quota"),
        (400, "The input (9 tokens) is longer than the model's context length (8 tokens).", "overflow"),
        (400, "Range of input length should be [1, 30720]", "overflow"),
        (400, "invalid params, context window exceeds limit (2013)", "overflow"),
        (400, "Input length 9 exceeds the maximum allowed input length of 8 tokens.", "overflow"),
        (400, "prompt token count of 9 exceeds the limit of 8", "overflow"),
        (400, "API key expired. Please renew the API key.", "auth"),
        (500, "error parsing tool call: raw='{\"billing\"', err=unexpected end", "invalid_result"),
    ],
)
def test_wordings(status, message, kind):
    assert failure(status, message).kind == kind


def test_a_code_after_a_long_message_still_counts():
    assert failure(400, "word " * 300, type="budget_exceeded").kind == "quota"


def test_geminis_limits():
    assert gemini(10, "RequestsPerMinute") == ("rate_limit", 37)
    assert gemini(250, "RequestsPerMinute", "RequestsPerDay") == ("quota", 37)
    assert gemini(0, "RequestsPerMinute") == ("quota", None)


def test_a_key_without_zais_coding_plan_is_pointed_to_the_other_provider():
    found = failure(429, "套餐已到期", code="1309")
    assert found.kind == "quota" and "zai-api" in found.message
    assert failure(429, "High concurrency", code="1302").kind == "rate_limit"


def test_what_a_malformed_call_says_does_not_class_the_error():
    found = failure(400, "Bad call.", code="tool_use_failed", failed_generation="read(budget_exceeded")
    assert (found.kind, found.message) == ("invalid_result", "Bad call. The call was: read(budget_exceeded")


@pytest.mark.parametrize(
    ("message", "kind", "seconds"),
    [
        (PER_MINUTE.format("38.2s"), "rate_limit", 38.2),
        (PER_MINUTE.format("1m2.5s"), "rate_limit", 62.5),
        (PER_MINUTE.format("250ms"), "rate_limit", 0.25),
        (PER_DAY.format("12s"), "rate_limit", 12),
        (PER_DAY.format("2h9m38s"), "quota", 7778),
        ("Token rate limit exceeded. Please retry after 6 seconds.", "rate_limit", 6),
        ("Rate limit: try again in 2 minutes and 5 seconds", "rate_limit", 125),
        ("Usage limit reached. It resets in 3 days, 2 hours.", "quota", 74 * HOURS),
        ("Rate limit: try again in 2 different ways", "rate_limit", None),
        ("Rate limit: try again later", "rate_limit", None),
        ("Usage limit reached. It resets at 2001-01-01 00:00 UTC", "quota", None),
        ("Usage limit reached. It resets at 2999-13-45", "quota", None),
    ],
)
def test_a_wait_in_the_sentence(message, kind, seconds):
    for status in (429, None):
        found = failure(status, message)
        assert (found.kind, found.retry_after) == (kind, seconds)


async def test_a_wait_is_read_from_an_error_inside_a_stream():
    found = (await answer_to(raw([sse({"error": {"message": PER_MINUTE.format("38.2s")}})]))).outcome
    assert (found.kind, found.retry_after) == ("rate_limit", 38.2)


def test_a_quotas_reset_time_is_read_wherever_it_stands():
    wait = 50 * HOURS
    date, epoch = datetime.now(UTC) + timedelta(seconds=wait), int(time.time() + wait)
    beijing = f"{date + timedelta(hours=8):%Y-%m-%d %H:%M:%S}"
    spent = "Usage limit reached."
    for found in (
        failure(400, f"{spent} You will regain access on {date:%Y-%m-%d at %H:%M} UTC."),
        failure(429, f"{spent} Your limit will reset at {beijing}", code="1308"),
        failure(429, f"您的限额将在 {beijing} 重置。", code="1308"),
        failure(429, f"{spent} Your limit will reset at {date.isoformat()}"),
        failure(429, spent, resets_at=epoch),
        failure(429, spent, reset_at=date.isoformat()),
        failure(429, spent, {"retry-after": "5"}, resets_in_seconds=wait),
        failure(429, spent, metadata={"headers": {"X-RateLimit-Reset": str(epoch * 1000)}}),
        failure(429, spent, {"Retry-After": str(wait)}),
        failure(429, spent, {"x-ratelimit-reset-requests": "50h0m0s", "x-ratelimit-remaining-requests": "0"}),
        failure(429, spent, {"anthropic-ratelimit-tokens-reset": f"{date:%Y-%m-%dT%H:%M:%SZ}"}),
    ):
        assert (found.kind, found.retry_after) == ("quota", pytest.approx(wait, abs=600)), found.message


def test_only_a_limit_that_is_used_up_gives_its_reset():
    headers = {"x-ratelimit-reset-requests": "9h", "x-ratelimit-remaining-requests": "14"}
    headers |= {"x-ratelimit-reset-tokens": "7.5s", "x-ratelimit-remaining-tokens": "0"}
    assert failure(429, "Slow down", headers).retry_after == 7.5
    assert failure(503, "Busy", headers).retry_after is None


@pytest.mark.parametrize("value", ["nan", "inf", "soon", "", "Mon, 99 Jan 99999 00:00:00 GMT"])
def test_an_unreadable_wait_is_none(value):
    assert failure(429, "Slow down", {"retry-after": value}).retry_after is None
